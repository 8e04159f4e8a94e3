"""The commits to a Delta table's log. Each fails if anyone else has committed since its version."""

import json
import time
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING

import pyarrow as pa

from raymr.base.errors import InputError, RaymrError
from raymr.columns.types import leaves
from raymr.io.storage import delta
from raymr.io.storage.delta import Version
from raymr.io.storage.manifest import Manifest, Part
from raymr.io.storage.partitions import partition_of
from raymr.io.storage.place import Place
from raymr.io.storage.staging import uninterrupted
from raymr.io.tables.folders import partition_table

if TYPE_CHECKING:
    from deltalake.transaction import AddAction, CommitProperties

# These ask nothing of a writer, unless one of the marks below shows that the table uses them.
WRITABLE = delta.READABLE | {
    *("appendOnly", "changeDataFeed", "domainMetadata"),
    *("invariants", "checkConstraints", "generatedColumns", "identityColumns"),
}
MARKS = {
    "delta.invariants": "invariants",
    "delta.constraints.": "checkConstraints",
    "delta.generationExpression": "generatedColumns",
    "delta.identity.": "identityColumns",
}


def writable_version(place: Place) -> Version | None:
    version = Version.latest(place)
    if version:
        settings = " ".join([*version.properties, version.table.schema().to_json()])
        used = {feature for mark, feature in MARKS.items() if mark in settings}
        listed = set(version.table.protocol().writer_features or ())
        version.refuse(used | (listed - WRITABLE), "write")
    return version


def until_committed(place: Place, attempt: Callable[[Version | None], bool]) -> None:
    """`attempt` says whether it is done. deltalake's own retry would not see what has changed."""
    version = writable_version(place)
    while True:
        with uninterrupted():
            try:
                if attempt(version):
                    return
                version = writable_version(place)
            except RaymrError:
                raise
            except Exception:
                tried, version = version, writable_version(place)
                if _number_of(tried) == _number_of(version):
                    with delta.explaining(place):
                        raise


def _number_of(version: Version | None) -> int | None:
    return version.number if version else None


def partitions_of(result: Manifest, parts: Sequence[Part]) -> list[dict[str, object]]:
    if not result.partition_by:
        return [{} for _ in parts]
    rows = partition_table(result, [partition_of(part.folder) for part in parts]).to_pylist()
    for name, value in (item for row in rows for item in row.items()):
        if value == "" or isinstance(value, bytes):
            raise InputError(
                f"Delta Lake cannot keep {value!r:.60} in the partition column {name!r}. "
                "Use null for empty text, and text for bytes."
            )
    return rows


def add_actions(parts: Sequence[Part], partitions: list[dict[str, object]]) -> list["AddAction"]:
    from deltalake.transaction import AddAction

    now = _milliseconds()
    actions = []
    for part, partition in zip(parts, partitions, strict=True):
        values = {key: None if v is None else delta.as_logged(v) for key, v in partition.items()}
        statistics = json.dumps({"numRecords": part.rows})
        actions.append(AddAction(part.name, part.bytes, values, now, True, statistics))
    return actions


def create(place: Place, result: Manifest, added: list["AddAction"]) -> None:
    from deltalake import Schema
    from deltalake.transaction import create_table_with_add_actions

    assert result.schema
    create_table_with_add_actions(
        delta.uri_of(place),
        Schema.from_arrow(result.schema),
        added,
        partition_by=result.partition_by,
        storage_options=delta.storage_options(place),
        commit_properties=_without_retries(),
    )


def change_files(version: Version, added: list["AddAction"], removed: Iterable[Part]) -> None:
    from deltalake.transaction import RemoveAction

    now = _milliseconds()
    removals = [
        RemoveAction(part.path, True, now, part.bytes, _logged_values(part)) for part in removed
    ]
    if added or removals:
        version.table.create_write_transaction(
            [*added, *removals],
            "append",
            version.table.schema(),
            version.manifest.partition_by,
            commit_properties=_without_retries(),
        )


def _logged_values(part: Part) -> dict[str, str | None]:
    """A change feed needs them for the files that are removed."""
    return {
        name: None if text is None else text.decode() for name, text in partition_of(part.folder)
    }


def replace_all(version: Version, added: list["AddAction"], schema: pa.Schema) -> None:
    version.table.create_write_transaction(
        [*added],
        "overwrite",
        schema,
        version.manifest.partition_by,
        commit_properties=_without_retries(),
    )


def lacks_local_times(version: Version, schema: pa.Schema) -> bool:
    """Whether the table has to gain the feature for times without a zone."""
    has_feature = "timestampNtz" in (version.table.protocol().writer_features or ())
    return not has_feature and pa.timestamp("us") in leaves(pa.struct(schema))


def allow_local_times(version: Version) -> None:
    from deltalake import TableFeatures

    version.table.alter.add_feature(
        TableFeatures.TimestampWithoutTimezone,
        allow_protocol_versions_increase=True,
        commit_properties=_without_retries(),
    )


def add_columns(version: Version, columns: pa.Schema) -> None:
    from deltalake import Schema

    version.table.alter.add_columns(
        Schema.from_arrow(columns).fields, commit_properties=_without_retries()
    )


def _without_retries() -> "CommitProperties":
    from deltalake.transaction import CommitProperties

    return CommitProperties(max_commit_retries=0)


def _milliseconds() -> int:
    return time.time_ns() // 10**6
