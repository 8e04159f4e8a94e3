"""Enums: text whose order is that of a list of categories.

A batch holds an enum as plain text, with the categories in its type. So it hashes, joins and
prints as text does. Other libraries know it as an ordered dictionary.
"""

import json
from collections.abc import Iterable

import pyarrow as pa

# The metadata in which Polars lists a field's categories, each as its length in bytes, `;`, and
# its text. An Arrow type has no place for them.
CATEGORIES = b"_PL_ENUM_VALUES2"
ORDERED_DICTIONARY = pa.dictionary(pa.int32(), pa.large_string(), ordered=True)


class EnumType(pa.ExtensionType):
    def __init__(self, categories: Iterable[str]) -> None:
        self.categories = tuple(categories)
        super().__init__(pa.large_string(), "raymr.enum")

    def __arrow_ext_serialize__(self) -> bytes:
        return json.dumps(self.categories).encode()

    @classmethod
    def __arrow_ext_deserialize__(cls, storage: pa.DataType, serialised: bytes) -> "EnumType":
        return cls(json.loads(serialised))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, EnumType) and self.categories == other.categories

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(self.categories)

    def __str__(self) -> str:
        return f"enum {list(self.categories)!r:.80}"


pa.register_extension_type(EnumType(()))


def from_text(text: pa.Array, kind: EnumType) -> pa.Array:
    column = pa.ExtensionArray.from_storage(kind, text.cast(pa.large_string()))
    if ranks(column).null_count > text.null_count:
        raise ValueError(f"some values are not in the {kind}")
    return column


def ranks(column: pa.Array) -> pa.Array:
    """Each value's place among the categories."""
    from pyarrow import compute

    return compute.index_in(column.storage, _categories(column.type))


def to_dictionary(column: pa.Array) -> pa.Array:
    return pa.DictionaryArray.from_arrays(ranks(column), _categories(column.type), ordered=True)


def _categories(kind: EnumType) -> pa.Array:
    return pa.array(kind.categories, pa.large_string())


def lacks_categories(field: pa.Field) -> bool:
    """Whether it is an ordered dictionary of text, whose metadata does not list that text."""
    kind = field.type
    texts = pa.string(), pa.large_string(), pa.string_view()
    is_ordered_text = pa.types.is_dictionary(kind) and kind.ordered and kind.value_type in texts
    return is_ordered_text and not listed_enum(field)


def with_categories(field: pa.Field, categories: Iterable[str]) -> pa.Field:
    """The field, with these categories in its metadata."""
    texts = (category.encode() for category in categories)
    return field.with_metadata({CATEGORIES: b"".join(b"%d;%b" % (len(t), t) for t in texts)})


def listed_enum(field: pa.Field) -> EnumType | None:
    """The enum that the field's metadata describes."""
    if not pa.types.is_dictionary(field.type) or CATEGORIES not in (field.metadata or {}):
        return None
    data = field.metadata[CATEGORIES]
    categories = []
    end = 0
    while end < len(data):
        start = data.index(b";", end) + 1
        end = start + int(data[end : start - 1])
        categories.append(data[start:end].decode())
    return EnumType(categories)


def schema_with_categories(table: pa.Table) -> pa.Schema:
    """pandas lists an ordered column's categories only in the column's dictionary."""
    schema = table.schema
    for place, field in enumerate(table.schema):
        if lacks_categories(field):
            dictionaries = (chunk.dictionary.to_pylist() for chunk in table.column(place).chunks)
            categories = (text for texts in dictionaries for text in texts if text is not None)
            schema = schema.set(place, with_categories(field, dict.fromkeys(categories)))
    return schema
