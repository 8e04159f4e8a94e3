"""`_SUCCESS`: what a result folder holds."""

import base64
import json
import re
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property

import pyarrow as pa

from raymr.base.errors import InputError
from raymr.columns.row import plain_names
from raymr.io.storage.place import Place

NAME = "_SUCCESS"
# Version 2 only added fields, so their defaults are what version 1 meant.
VERSION = 2
PART_NAME = re.compile(r"([^/]*=[^/]*/)*part-\d{5,}(\.csv|\.jsonl|\.parquet)?(\.gz|\.zst)?")


@dataclass(frozen=True)
class Part:
    name: str
    rows: int
    bytes: int
    header_bytes: int = 0
    staged: str | None = None  # where it is while a commit to an object store goes on

    @property
    def path(self) -> str:
        """Where it is now, from the result's folder."""
        return self.staged or self.name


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

    def write(self, folder: Place) -> None:
        stated = asdict(self, dict_factory=lambda items: {k: v for k, v in items if v is not None})
        fields = {"raymr": VERSION} | stated
        (folder / NAME).write_bytes(json.dumps(fields, indent=1).encode() + b"\n")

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
            fields = json.loads(text)
            version = fields.pop("raymr")
            if version <= VERSION:
                parts = [Part(**part) for part in fields["parts"]]
                shape = fields.get("shape") and tuple(fields["shape"])
                return Manifest(**fields | {"parts": parts, "shape": shape})
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(
                f"{place.name} is damaged ({error}). Write the result again."
            ) from None
        raise InputError(f"{folder.name} has format version {version}. Upgrade raymr to read it.")


def schema_as_text(schema: pa.Schema) -> str:
    return base64.b64encode(schema.serialize()).decode()


def schema_from_text(text: str) -> pa.Schema:
    return pa.ipc.read_schema(pa.py_buffer(base64.b64decode(text)))
