"""Writing to a Delta table: raymr's tasks write its Parquet files, and `deltalake` its log."""

import uuid
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import pyarrow as pa

from raymr.base.errors import InputError, RaymrError
from raymr.io.results import delta_log
from raymr.io.results.commit import move_in
from raymr.io.results.delta_types import delta_type
from raymr.io.results.fitting import fitted_schema
from raymr.io.results.kept import Choose, chosen_partitions, replaced_parts
from raymr.io.results.layout import Mode
from raymr.io.results.merging import require_same_layout
from raymr.io.results.target import OUR_NAMES, Target, refuse_inside, refuse_partition, writing
from raymr.io.storage import delta
from raymr.io.storage.delta import Version
from raymr.io.storage.manifest import Manifest, Part
from raymr.io.storage.partitions import Partition, partition_of
from raymr.io.storage.place import Place
from raymr.io.storage.staging import LITTER, sync


@dataclass(frozen=True, kw_only=True)
class DeltaTarget(Target):
    """`base` is the table as it was before the run looked at any input."""

    mode: Mode | None
    base: Manifest | None

    @classmethod
    def at(cls, place: Place, mode: Mode | None, overwrite: bool) -> "DeltaTarget":
        version = delta_log.writable_version(place)
        base = version.manifest if version else None
        return cls(place, is_file=False, overwrite=overwrite, mode=mode, base=base)

    def stored_schema(self, table: Manifest | None, rows: pa.Schema) -> pa.Schema:
        """For rows that join this `table`, or that begin one."""
        fitted = fitted_schema(self.place.name, table, rows) if table else rows
        required = {field.name for field in self._lasting_fields() if not field.nullable}
        return pa.schema(
            pa.field(field.name, delta_type(field.name, field.type), field.name not in required)
            for field in fitted
        )

    def _lasting_fields(self) -> list[pa.Field]:
        """Only `overwrite` drops what the table says of its columns."""
        return list(self.base.schema or ()) if self.base and self.mode else []

    def check(self) -> set[str]:
        """Files that are replaced stay until a vacuum, so any write may read the table itself."""
        place = self.place
        with writing(place):
            delta.uri_of(place)
            refuse_inside(place, self.inputs)
            refuse_partition(place)
            if self.base and not (self.mode or self.overwrite):
                raise self.exists_error()
            if place.exists() and not self.base:
                names = set(place.children()) - LITTER if place.is_folder() else {place.name}
                if not (all(n.startswith(OUR_NAMES) for n in names) or delta.is_table(place)):
                    raise InputError(f"{place.name} is no Delta table. Choose another output.")
        return set()

    def commit_folder(self, staging: Place, files: Sequence[str], result: Manifest) -> None:
        place = self.place
        ending = f"-{uuid.uuid4()}.parquet"
        sources = {
            part._replace(name=part.name.removesuffix(".parquet") + ending): staging / file
            for part, file in zip(result.parts, files, strict=True)
            if part.rows
        }
        result = replace(result, parts=list(sources))
        partitions = delta_log.partitions_of(result, result.parts)
        if not (result.schema or self.base):
            raise InputError(f"There are no rows, and so no columns, to begin {place.name} with.")
        # With this folder there, the files of a first write that breaks off pass for no table.
        place.filesystem.create_dir((place / delta.LOG).path)
        if place.is_local:
            sync(sources.values())
        move_in(place, sources, confirm=lambda: None)
        try:
            delta_log.until_committed(place, partial(self._commit, result, partitions))
        except RaymrError as error:
            # A request that has failed inside deltalake may yet arrive at an object store.
            is_final = place.is_local or not isinstance(error, delta.LibraryError)
            if is_final and not _has_landed(result, Version.latest(place)):
                for part in result.parts:
                    with suppress(OSError):
                        place.filesystem.delete_file((place / part.name).path)
            raise

    def drop_partitions(self, choose: Choose) -> int:
        dropped: set[Partition] = set()

        def drop(version: Version | None) -> bool:
            nonlocal dropped
            table = version.manifest if version else None
            dropped = chosen_partitions(self.place.name, table, choose)
            assert version and table
            parts = [part for part in table.parts if partition_of(part.folder) in dropped]
            delta_log.change_files(version, [], parts)
            return True

        delta_log.until_committed(self.place, drop)
        return len(dropped)

    def _commit(
        self, result: Manifest, partitions: list[dict[str, object]], version: Version | None
    ) -> bool:
        if _has_landed(result, version):  # though that attempt reported an error
            return True
        name = self.place.name
        added = delta_log.add_actions(result.parts, partitions)
        if version is None:
            delta_log.create(self.place, result, added)
            return True
        if not (self.mode or self.overwrite):
            raise self.exists_error()
        table = version.manifest
        require_same_layout(name, table, delta.FORMAT, result.partition_by)
        removed: set[Part] = set()
        if self.mode is Mode.REPLACE_PARTITIONS:
            touched = {partition_of(delta.folders_for(partition)) for partition in partitions}
            removed = replaced_parts(name, self.base, table, touched)
        if result.schema and delta_log.lacks_local_times(version, result.schema):
            delta_log.allow_local_times(version)
            return False
        if not self.mode or (self.mode is Mode.REPLACE_PARTITIONS and not table.partition_by):
            kept = {(field.name, field.type): field for field in self._lasting_fields()}
            fields = (kept.get((f.name, f.type), f) for f in result.schema or version.schema)
            delta_log.replace_all(version, added, pa.schema(fields))
            return True
        if added and (columns := _new_columns(name, table, result)):
            delta_log.add_columns(version, columns)
            return False
        delta_log.change_files(version, added, removed)
        return True


def _has_landed(result: Manifest, version: Version | None) -> bool:
    listed = {part.path for part in version.manifest.parts} if version else set()
    return any(part.name in listed for part in result.parts)


def _new_columns(name: str, table: Manifest, result: Manifest) -> pa.Schema:
    new = {}
    for column, kind in result.types_by_name.items():
        stored = table.types_by_name.get(column)
        if stored is None:
            new[column] = kind
        elif stored != kind:
            raise InputError(
                f"The column {column!r} is {stored} in {name}, but {kind} in the new rows. "
                "Cast it with with_columns."
            )
    return pa.schema(new)
