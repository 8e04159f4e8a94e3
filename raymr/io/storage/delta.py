"""Delta Lake: the `deltalake` package reads a table's log, which raymr takes as a manifest."""

import datetime as dt
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from importlib.util import find_spec
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote, unquote

import pyarrow as pa

from raymr.base.errors import InputError, RaymrError, RunError
from raymr.base.secrets import without_secrets
from raymr.io.storage.files import File, modified_time
from raymr.io.storage.manifest import Manifest, Part
from raymr.io.storage.partitions import folder_name
from raymr.io.storage.place import Place
from raymr.io.storage.uris import is_uri

if TYPE_CHECKING:
    from deltalake import DeltaTable

FORMAT = "delta"
LOG = "_delta_log"
# With these features, a table's rows are still those of its Parquet files.
READABLE = {"timestampNtz", "v2Checkpoint", "vacuumProtocolCheck", "columnMapping", "typeWidening"}
# For each option of Arrow's, the variable that it falls back on, which is also deltalake's option.
S3_OPTIONS = {
    "access_key": "AWS_ACCESS_KEY_ID",
    "secret_key": "AWS_SECRET_ACCESS_KEY",
    "session_token": "AWS_SESSION_TOKEN",
    "region": "AWS_REGION",
}


class LibraryError(RunError):
    """A failure inside deltalake."""


def is_table(place: Place) -> bool:
    return (place / LOG).is_folder()


@dataclass(frozen=True)
class Version:
    """A table as it was when it was opened."""

    place: Place
    table: "DeltaTable"
    number: int

    @classmethod
    def latest(cls, place: Place) -> "Version | None":
        """None if nothing has been committed there. It raises for a table that would be misread."""
        require_deltalake(place)
        from deltalake import DeltaTable
        from deltalake.exceptions import TableNotFoundError

        if not is_table(place):
            return None
        with explaining(place):
            try:
                table = DeltaTable(uri_of(place), storage_options=storage_options(place))
            except TableNotFoundError:
                return None
        version = cls(place, table, table.version())
        version.refuse(set(table.protocol().reader_features or ()) - READABLE, "read")
        if version.properties.get("delta.columnMapping.mode", "none") != "none":
            version.refuse({"columnMapping"}, "read")
        return version

    @property
    def properties(self) -> Mapping[str, str]:
        return self.table.metadata().configuration

    @property
    def schema(self) -> pa.Schema:
        return pa.schema(self.table.schema().to_arrow())

    def refuse(self, features: set[str], verb: str) -> None:
        if features:
            names = ", ".join(sorted(features)).replace("deletionVectors", "deletion vectors")
            raise InputError(
                f"{self.place.name} is a Delta table with {names}, which raymr cannot {verb}. "
                "Use a table without that."
            )

    @cached_property
    def manifest(self) -> Manifest:
        """Each part is named as in a result folder, and is `staged` at its file's real path."""
        keys = self.table.metadata().partition_columns
        with explaining(self.place):
            actions = pa.table(self.table.get_add_actions())
        wanted = ["path", "size_bytes", "modification_time", "num_records"]
        files = actions.select([*wanted, "partition"] if keys else wanted).to_pylist()
        parts = []
        for file in sorted(files, key=itemgetter("modification_time", "path")):
            if is_uri(file["path"]) or file["path"].startswith("/"):
                self.refuse({"files outside its folder, as in a shallow clone"}, "read")
            path = unquote(file["path"])
            name = folders_for({key: file["partition"][key] for key in keys}) + quote(path, "")
            rows = (
                1 if file["num_records"] is None else file["num_records"]
            )  # then it may have some
            parts.append(Part(name, rows, file["size_bytes"], staged=path))
        schema = self.schema
        return Manifest(FORMAT, schema.names, parts, partition_by=keys).with_schema(schema)


def current_files(folder: Place, folders: tuple[str, ...]) -> Iterator[File]:
    """A table without files has one of no bytes, which tells its columns."""
    try:
        version = Version.latest(folder)
    except LibraryError as error:
        raise InputError(str(error)) from None
    if not version:
        raise InputError(f"{folder.name} is a Delta table whose first write has not finished.")
    table = version.manifest
    if not table.parts:
        yield File(folder / LOG, 0, None, manifest=table.for_part(Part(LOG, 0, 0)))
    found = folder.children(recursive=True)
    for part in table.parts:
        place = folder / part.path
        info = found.get(part.path)
        if info is None or info.size != part.bytes:
            raise InputError(f"{place.name} is missing, or not as the Delta table's log lists it.")
        yield File(
            place,
            info.size,
            modified_time(info, place),
            manifest=table.for_part(part),
            folders=(*folders, *part.name.split("/")[:-1]),
        )


def folders_for(partition: Mapping[str, object]) -> str:
    def encoded(value: object) -> bytes | None:
        return value if isinstance(value, bytes | None) else as_logged(value).encode()

    return "".join(f"{folder_name(key, encoded(value))}/" for key, value in partition.items())


def as_logged(value: object) -> str:
    """A partition's value, as Delta's protocol spells it."""
    match value:
        case bool():
            return str(value).lower()
        case dt.datetime() if value.tzinfo:
            return value.astimezone(dt.UTC).isoformat("T", "microseconds").replace("+00:00", "Z")
        case dt.datetime():
            return value.isoformat(" ", "microseconds")
        case Decimal():
            return f"{value:f}"
        case float():
            return repr(value).replace("inf", "Infinity").replace("nan", "NaN")
    return str(value)


def require_deltalake(place: Place) -> None:
    if not find_spec("deltalake"):
        raise InputError(
            f"{place.name} is a Delta table, which needs raymr's extra `delta`. "
            "Install raymr[delta], or run: pip install deltalake"
        )


def uri_of(place: Place) -> str:
    if place.is_local:
        return Path(place.path).as_uri()
    if place.filesystem.type_name != "s3":
        raise InputError(f"{place.name}: raymr takes Delta tables only on a disk or on s3://.")
    return f"s3://{quote(place.path)}"


def storage_options(place: Place) -> dict[str, str]:
    """The store and the keys that raymr itself uses, so that deltalake looks nowhere else."""
    if place.is_local:
        return {}
    _, (given,) = place.filesystem.__reduce__()
    if not given["access_key"]:
        given |= {name: os.getenv(S3_OPTIONS[name]) for name in S3_OPTIONS if name != "region"}
    options = {S3_OPTIONS[name]: given[name] for name in S3_OPTIONS if given[name]}
    if endpoint := given["endpoint_override"]:
        url = endpoint if "://" in endpoint else f"{given['scheme']}://{endpoint}"
        options |= {"AWS_ENDPOINT_URL": url, "AWS_ALLOW_HTTP": str(url.startswith("http:")).lower()}
    if given["anonymous"]:
        options["AWS_SKIP_SIGNATURE"] = "true"
    return options


@contextmanager
def explaining(place: Place) -> Iterator[None]:
    try:
        yield
    except RaymrError:
        raise
    except Exception as error:  # deltalake raises some as the base class
        cause = without_secrets(str(error).partition("\n   0:")[0])
        raise LibraryError(f"The Delta table {place.name}: {cause}") from None
