"""Reading whole tables: CSV, TSV, JSON Lines and Parquet."""

import json
import re
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import pyarrow as pa

from raymr.columns.arrow import common_type, plain_schema, plain_type
from raymr.columns.batch import Batch
from raymr.engine.context import current
from raymr.engine.errors import InputError
from raymr.engine.task import Step
from raymr.io.readers import Reader, TextReader
from raymr.io.source import Paths, Source, TextOptions
from raymr.io.storage.files import File
from raymr.io.tables.layout import fitting_rows, table_layout
from raymr.io.tables.parquet import Bounded, ParquetReader, is_parquet, parquet_schema
from raymr.io.text import bad_lines
from raymr.io.text.blocks import Block
from raymr.io.text.fields import split_lines
from raymr.io.text.head import Head, require_column
from raymr.io.text.rows import Rows

# Only what prints back as it was written is a number, so `007` and `1e5` stay text.
NUMBERS = {
    pa.int64(): r"0|-?[1-9][0-9]{0,17}",
    pa.float64(): r"-?(0|[1-9][0-9]{0,14})|-?(0|[1-9][0-9]*)\.[0-9]+([eE][+-]?[0-9]+)?",
}


@dataclass(frozen=True, kw_only=True)
class WholeTableOptions(TextOptions):
    delimiter: str | None = None
    header: bool = True
    columns: Sequence[str] | None = None
    types: Mapping[str, Any] | None = None


class Columns(NamedTuple):
    """A file's columns, and its reader for some of them, which yields Arrow tables.

    Parquet has a `schema`. Delimited text has `samples` of each column, which may be numbers.
    """

    names: list[str]
    reader: Callable[[list[str]], Reader]
    schema: pa.Schema | None = None
    samples: dict[str, list[str]] | None = None


class TableSource(Source):
    """After `look_up` it has the table's `names`, and its `schema` if the files' heads tell."""

    def __init__(self, paths: Paths, options: WholeTableOptions) -> None:
        super().__init__(paths, self._whole_reader, options)
        self.options = options
        self.names: list[str] = []
        self.schema: pa.Schema | None = None
        self._found: dict[str, Columns] = {}
        self._asked: dict[str, pa.DataType] = {}
        self._types: dict[str, pa.DataType] = {}

    def look_up(self) -> None:
        super().look_up()
        files = {file.name: self._found[file.name] for file in self.files}
        self.names = list(dict.fromkeys(name for own in files.values() for name in own.names))
        for name in self.options.types or () if self.names else ():
            require_column(self.paths[0], name, self.names)
        asked = _stored_types(self.files) | dict(self.options.types or {})
        self._asked = {name: _arrow_type(name, kind) for name, kind in asked.items()}
        self._types = _common_types(files, self._asked) | self._asked
        unknown = [own for own in files.values() if own.schema is None and own.samples is None]
        known = all(name in self._asked for own in unknown for name in own.names)
        self.schema = pa.schema({name: self._types[name] for name in self.names}) if known else None

    @property
    def has_row_groups(self) -> bool:
        return any(isinstance(reader, ParquetReader) for reader in self.readers)

    def readers_of(self, names: list[str], conditions: Sequence[Bounded]) -> list[Reader]:
        """A file that has none of the columns is read by its first, which gives its length."""
        readers = []
        for file in self.files:
            own = self._found[file.name]
            reader = own.reader([name for name in names if name in own.names] or own.names[:1])
            if isinstance(reader, ParquetReader) and own.schema:
                exact = {f.name for f in own.schema if self._types[f.name] == f.type}
                reader = replace(reader, conditions=[c for c in conditions if c.columns <= exact])
            readers.append(reader)
        return readers

    def conformer(self, names: list[str]) -> Step:
        """The step that turns the readers' tables into batches of one schema."""
        return partial(_conformed, names, self._types, set(self._asked))

    def _whole_reader(self, file: File) -> Reader:
        self._found[file.name] = found = _columns_of(self.options, file)
        return found.reader(found.names)


def _columns_of(options: WholeTableOptions, file: File) -> Columns:
    if is_parquet(file):
        schema = plain_schema(parquet_schema(file))
        numbers = [
            require_column(file.name, n, schema.names) for n in options.columns or schema.names
        ]
        schema = pa.schema(map(schema.field, numbers))
        return Columns(schema.names, partial(ParquetReader, file, "Parquet", _as_it_is), schema)
    head = Head.of(file)
    if file.suffix in (".jsonl", ".ndjson", ".json") or head.block.raw.startswith(b'{"'):
        objects = (_object(line.fields[0]) or {} for line in head.lines())
        names = list(options.columns or dict.fromkeys(name for item in objects for name in item))
        convert = partial(_json_table, names, options.columns is None)
        return Columns(names, lambda _: TextReader(file, "JSON Lines", convert))
    layout = table_layout(file, options.delimiter)
    if not layout.names or not (options.header or file.manifest):
        width = max((len(row.fields) for row in head.rows(layout.dialect)[:1]), default=0)
        layout = replace(layout, names=[f"column_{n + 1}" for n in range(width)], skip=0, titles=0)
    names = list(options.columns or layout.names)
    places = {name: require_column(file.name, name, layout.names) for name in names if layout.names}
    rows = [row.fields for row in head.rows(layout.dialect) if row.offset >= layout.skip]
    samples = {name: [row[at] for row in rows if row[at:]] for name, at in places.items()}
    if not head.whole:  # rows may follow, though none is in sight
        samples = {name: values or [""] for name, values in samples.items()}

    def reader(wanted: list[str]) -> Reader:
        convert = partial(_text_table, {n: places.get(n, 0) for n in wanted}, len(layout.names))
        return TextReader(file, layout.description, convert, layout.dialect, layout.skip)

    return Columns(names, reader, samples={name: [] for name in names} | samples)


def _as_it_is(table: pa.Table) -> pa.Table:
    return table


def _stored_types(files: Sequence[File]) -> dict[str, Any]:
    """What the manifest says, if all the files are parts of results that agree."""
    found = {
        (tuple(m.columns), tuple(m.types or ())) if (m := file.manifest) else ((), ())
        for file in files
    }
    names, types = found.pop() if len(found) == 1 else ((), ())
    return dict(zip(names or (f"column_{n + 1}" for n in range(len(types))), types, strict=False))


def _arrow_type(name: str, kind: Any) -> pa.DataType:
    try:
        return plain_type(pa.field(name, kind).type)
    except (TypeError, ValueError):
        raise InputError(
            f"types= has {kind!r} for {name!r}. Give an Arrow type, or a name such as 'int64'."
        ) from None


def _common_types(files: Mapping[str, Columns], asked: Container[str]) -> dict[str, pa.DataType]:
    """One type for each column in all the files, so that equal keys stay equal."""
    samples: dict[str, list[str]] = {}
    for name, values in (item for own in files.values() for item in (own.samples or {}).items()):
        samples.setdefault(name, []).extend(values)
    types = {name: _guessed_type(values) for name, values in samples.items()}
    first_files: dict[str, str] = {}
    for place, own in files.items():
        for field in own.schema or ():
            first = first_files.setdefault(field.name, place)
            if field.name in asked or field.name in samples:
                continue
            if (earlier := types.setdefault(field.name, field.type)) != field.type:
                try:
                    types[field.name] = common_type([earlier, field.type])
                except pa.ArrowException:
                    raise InputError(
                        f"The column {field.name!r} is {earlier} in {first}, but {field.type} in "
                        f"{place}. Name one type, such as types={{{field.name!r}: 'string'}}."
                    ) from None
    return types


def _guessed_type(values: list[str]) -> pa.DataType:
    fitting = (t for t, form in NUMBERS.items() if all(re.fullmatch(form, v) for v in values if v))
    if not any(values):
        return pa.string() if values else pa.null()
    return next(fitting, pa.string())


def _conformed(
    names: list[str], types: Mapping[str, pa.DataType], asked: set[str], tables: Iterable[pa.Table]
) -> Iterator[Batch]:
    for table in tables:
        for batch in Batch.from_arrow(table):
            columns = (batch.columns.get(name) or pa.nulls(len(batch)) for name in names)
            typed = (
                _as_type(n, c, types.get(n), n in asked)
                for n, c in zip(names, columns, strict=True)
            )
            yield Batch(**dict(zip(names, typed, strict=True)))


def _as_type(name: str, column: pa.Array, kind: pa.DataType | None, asked: bool) -> pa.Array:
    if kind is None or column.type == kind:
        return column
    from pyarrow import compute

    try:
        if pa.types.is_large_string(column.type) and not pa.types.is_string(kind):
            column = compute.if_else(compute.equal(column, ""), None, column)
            if not asked and kind == pa.int64():
                fits = compute.match_substring_regex(column, "^(0|-?[1-9][0-9]*)$")
                if len(odd := column.filter(compute.invert(fits))):
                    raise pa.ArrowInvalid(f"it holds {odd[0].as_py()!r:.60}")
        return column.cast(kind)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
        raise InputError(
            f"{current().place}: the column {name!r} is not all {kind}: {error}. "
            f"Name its type, such as types={{{name!r}: 'string'}}."
        ) from None


def _text_table(places: dict[str, int], width: int, rows: Rows) -> pa.Table:
    rows = fitting_rows(rows, width, width, "Check the line, and the delimiter.")
    rows = rows.only(rows.filled_widths() > 0)
    return pa.table({name: rows.column(number).to_arrow() for name, number in places.items()})


def _object(line: str) -> dict[str, Any] | None:
    try:
        return item if isinstance(item := json.loads(line), dict) else None
    except (ValueError, RecursionError):
        return None


def _json_table(names: list[str], strict: bool, block: Block) -> pa.Table:
    lines, objects, known = split_lines(block), [], set(names)
    for start, line in zip(lines.starts.tolist(), lines.tolist(), strict=True):
        if (item := _object(line)) is not None and not (strict and item.keys() - known):
            objects.append(item)
        elif item is not None:
            problem = "has a field that the first lines lack. List those you want in columns=."
            bad_lines.reject(block, [start], problem)
        elif line.strip():
            bad_lines.reject(block, [start], "is no JSON object.")
    try:
        return pa.table({name: [item.get(name) for item in objects] for name in names})
    except (pa.ArrowException, OverflowError) as error:
        raise InputError(f"{block.file.name}: a field's values differ in type: {error}") from None
