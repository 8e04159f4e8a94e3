"""`_SUCCESS`: what a result folder holds."""

import base64
import json
import re
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, NamedTuple

import pyarrow as pa

from raymr.base.errors import InputError
from raymr.columns.row import plain_names
from raymr.io.storage.place import Place

NAME = "_SUCCESS"
# Versions 2 and 3 only added fields, so their defaults are what the earlier ones meant.
VERSION = 3
PART_NAME = re.compile(r"([^/]*=[^/]*/)*part-\d{5,}(\.csv|\.jsonl|\.parquet)?(\.gz|\.zst)?")
NUMBER = re.compile(r"\d+(?=[^/\d]*$)")


class Part(NamedTuple):
    """The last three are stated only for text that was written otherwise than the manifest says."""

    name: str
    rows: int
    bytes: int
    header_bytes: int = 0
    staged: str | None = None  # where it is while a commit to an object store goes on
    columns: tuple[str, ...] | None = None
    quoted: bool | None = None
    exact: bool | None = None

    @classmethod
    def from_json(cls, stated: dict[str, Any]) -> "Part":
        part = cls(**stated)
        return part._replace(columns=tuple(part.columns)) if part.columns else part

    @property
    def path(self) -> str:
        """Where it is now, from the result's folder."""
        return self.staged or self.name

    @property
    def folder(self) -> str:
        return self.name.rpartition("/")[0]

    def numbered(self, number: int) -> "Part":
        return self._replace(name=NUMBER.sub(f"{number:05}", self.name))


@dataclass(frozen=True)
class Manifest:
    format: str
    columns: list[str]
    parts: list[Part] = field(default_factory=list)
    quoted: bool = False  # whether any field is in CSV quotes; if not, a quote is just text
    types: list[str] | None = None
    shape: tuple[int, int] | None = None
    dtype: str | None = None
    index_base: int | None = None
    arrow_schema: str | None = None
    partition_by: list[str] = field(default_factory=list)
    exact: bool = False  # an empty field is null, and empty text is in quotes
    parts_written: int | None = None  # since it was new, if it has been changed

    def with_schema(self, schema: pa.Schema | None) -> "Manifest":
        """`types` is for people. Only Arrow's own encoding holds every type."""
        if not schema:
            return self
        encoded = schema_as_text(schema.remove_metadata())
        return replace(self, types=list(map(str, schema.types)), arrow_schema=encoded)

    @cached_property
    def schema(self) -> pa.Schema | None:
        """None if the rows made no table."""
        if self.arrow_schema:
            return schema_from_text(self.arrow_schema)
        if not self.types:
            return None
        names = self.columns or plain_names(len(self.types), pairs=False)
        return pa.schema(zip(names, self.types, strict=False))

    @property
    def is_plain(self) -> bool:
        """Whether a part by itself is delimited text or Parquet that holds every column."""
        return self.format != "jsonl" and not self.partition_by

    @cached_property
    def types_by_name(self) -> dict[str, pa.DataType]:
        return {column.name: column.type for column in self.schema or ()}

    @property
    def is_hadoop_text(self) -> bool:
        """Whether its columns hold only numbers and text, whatever values were written."""
        return self.format in ("csv", "tsv") and not self.exact

    @property
    def has_headers(self) -> bool:
        return any(part.header_bytes for part in self.parts[-1:])

    @property
    def rows(self) -> int:
        return sum(part.rows for part in self.parts)

    @property
    def is_blank(self) -> bool:
        """Whether it was written from no records, and so says nothing about later ones."""
        return not (self.columns or self.rows)

    @property
    def next_number(self) -> int:
        return len(self.parts) if self.parts_written is None else self.parts_written

    def reads_like(self, other: "Manifest") -> bool:
        is_quoted_alike = self.quoted == other.quoted and self.exact == other.exact
        return is_quoted_alike and self.columns == other.columns

    def for_part(self, part: Part) -> "Manifest":
        """Without what only concerns other parts. An empty table's one part has every column."""
        key = part.quoted, part.exact, bool(part.folder)
        if key not in self._views:
            self._views[key] = replace(
                self,
                parts=[],
                parts_written=None,
                quoted=self.quoted if part.quoted is None else part.quoted,
                exact=self.exact if part.exact is None else part.exact,
                partition_by=self.partition_by if part.folder else [],
            )
        return self._views[key]

    @cached_property
    def _views(self) -> dict[object, "Manifest"]:
        return {}

    def as_bytes(self) -> bytes:
        """A part has one line, which keeps a large table's manifest small and quick to write."""
        stated = _without_nones(
            {member.name: getattr(self, member.name) for member in fields(self)}
        )
        parts = [_without_nones(part._asdict()) for part in stated.pop("parts")]
        head = json.dumps({"raymr": VERSION} | stated, indent=1).removesuffix("\n}")
        lines = ",\n  ".join(map(json.dumps, parts))
        return f'{head},\n "parts": [\n  {lines}\n ]\n}}\n'.encode()

    def write(self, folder: Place) -> None:
        (folder / NAME).write_bytes(self.as_bytes())

    @staticmethod
    def read(folder: Place) -> "Manifest | None":
        """None if raymr did not write the folder. Hadoop and Spark leave a `_SUCCESS` too."""
        place = folder / NAME
        if not place.info().is_file:
            return None
        text = place.read_bytes()
        if not text.startswith(b'{\n "raymr"'):
            return None
        try:
            stated = json.loads(text)
            version = stated.pop("raymr")
            if version <= VERSION:
                parts = list(map(Part.from_json, stated["parts"]))
                shape = stated.get("shape") and tuple(stated["shape"])
                return Manifest(**stated | {"parts": parts, "shape": shape})
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(
                f"{place.name} is damaged ({error}). Write the result again."
            ) from None
        raise InputError(f"{folder.name} has format version {version}. Upgrade raymr to read it.")


def _without_nones(stated: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in stated.items() if value is not None}


def schema_as_text(schema: pa.Schema) -> str:
    return base64.b64encode(schema.serialize()).decode()


def schema_from_text(text: str) -> pa.Schema:
    return pa.ipc.read_schema(pa.py_buffer(base64.b64decode(text)))
