"""A result folder that is kept up: rows are added to it, and partitions replaced or dropped."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import compress

import pyarrow as pa
from pyarrow import fs

from raymr.base.errors import InputError, RunError
from raymr.io.results.commit import commit_in_place, settle
from raymr.io.results.layout import FORMATS, Layout, Mode
from raymr.io.results.merging import merged, renumbered, require_same_layout
from raymr.io.results.parts import PartWriter
from raymr.io.results.spec import OutputSpec, When
from raymr.io.results.target import Target, refuse_inside, writing
from raymr.io.storage import manifest
from raymr.io.storage.locks import Confirm, locked
from raymr.io.storage.manifest import Manifest, Part
from raymr.io.storage.partitions import Partition, partition_of
from raymr.io.storage.place import Place
from raymr.io.tables.folders import partition_table

# Says which rows of a table of partitions' values are to go.
Choose = Callable[[pa.Table], Sequence[bool]]


@dataclass(frozen=True, kw_only=True)
class KeptFolder(Target):
    """`base` is the table as it was before the run looked at any input."""

    mode: Mode
    base: Manifest | None
    base_modified: int | None

    def check(self) -> set[str]:
        if self.base:
            refuse_inside(self.place, self.inputs)
            return set()
        try:
            return super().check()
        except InputError:
            if Manifest.read(self.place):  # another writer has just made it
                return set()
            raise

    def commit_folder(self, staging: Place, files: Sequence[str], result: Manifest) -> None:
        with locked(self.place) as confirm:
            table = settle(self.place, confirm)
            if table is None:
                self.replace_folder(staging, files, result, confirm)
                return
            name = self.place.name
            require_same_layout(name, table, result.format, result.partition_by)
            removed = self._replaced(table, result)
            is_whole = table.is_blank or (
                self.mode is Mode.REPLACE_PARTITIONS and not table.partition_by
            )
            if not (result.rows or (is_whole and (removed or result.columns))):
                return
            new = replace(result, parts=renumbered(result.parts, table))
            kept = [part for part in table.parts if part.rows and part not in removed]
            if new.is_blank:
                _leave_empty(self.place, staging, table, confirm)
                return
            if is_whole:
                whole = replace(new, parts_written=table.next_number + len(new.parts))
            else:
                whole = merged(name, table, kept, new)
            _commit(
                self.place, staging, table, whole, dict(zip(new.parts, files, strict=True)), confirm
            )

    def drop_partitions(self, choose: Choose) -> int:
        with self.staging() as staging, locked(self.place) as confirm:
            table = settle(self.place, confirm)
            dropped = chosen_partitions(self.place.name, table, choose)
            assert table
            kept = [part for part in table.parts if partition_of(part.folder) not in dropped]
            if not kept:
                _leave_empty(self.place, staging, table, confirm)
            elif dropped:
                whole = replace(table, parts=kept, parts_written=table.next_number)
                _commit(self.place, staging, table, whole, {}, confirm)
        return len(dropped)

    def _replaced(self, table: Manifest, result: Manifest) -> set[Part]:
        if self.mode is Mode.APPEND:
            return set()
        partitions = {partition_of(part.folder) for part in result.parts if part.rows}
        replaced = replaced_parts(self.place.name, self.base, table, partitions)
        if self._was_overwritten(table, replaced):
            raise _conflict(self.place.name)
        return replaced

    def _was_overwritten(self, table: Manifest, parts: set[Part]) -> bool:
        """An overwrite numbers its parts from 0 again, and they may have the earlier sizes."""
        before = self.base_modified
        if before is None or (self.place / manifest.NAME).info().mtime_ns == before:
            return False
        infos = self.place.filesystem.get_file_info([(self.place / p.path).path for p in parts])
        return table == self.base or any((info.mtime_ns or 0) > before for info in infos)


def replaced_parts(
    name: str, base: Manifest | None, table: Manifest, partitions: set[Partition]
) -> set[Part]:
    """Those of these partitions. The new rows may have been made from them as they were."""

    def parts_in(result: Manifest | None) -> dict[tuple[str, int], Part]:
        return {
            (part.name, part.bytes): part
            for part in (result.parts if result else ())
            if part.rows and (not table.partition_by or partition_of(part.folder) in partitions)
        }

    replaced = parts_in(table)
    if changed := replaced.keys() ^ parts_in(base).keys():
        raise _conflict(f"{name}/{min(changed)[0].rpartition('/')[0]}")
    return set(replaced.values())


def _conflict(name: str) -> RunError:
    return RunError(
        f"Another write has changed {name} during this run, so this one is not committed. "
        "Run it again."
    )


def chosen_partitions(name: str, table: Manifest | None, choose: Choose) -> set[Partition]:
    if not table or not table.partition_by:
        raise InputError(f"{name} is no partitioned table. Name the folder above its partitions.")
    partitions = list(dict.fromkeys(partition_of(p.folder) for p in table.parts if p.folder))
    return set(compress(partitions, choose(partition_table(table, partitions))))


def _leave_empty(place: Place, staging: Place, table: Manifest, confirm: Confirm) -> None:
    """One empty part keeps all the columns."""
    has_header = bool(table.columns) and table.has_headers
    spec = OutputSpec(
        table.schema or pa.schema(dict.fromkeys(table.columns, pa.null())),
        header=When(has_header),
        exact=When(table.exact),
    )
    layout = Layout(FORMATS[table.format], is_file=False)
    file = PartWriter(spec, layout.format, staging).stage("", [])
    part = Part(layout.part_name(table.next_number), 0, file.size, file.header_bytes)
    whole = replace(table, parts=[part], parts_written=table.next_number + 1)
    _commit(place, staging, table, whole, {part: file.name}, confirm)


def _commit(
    place: Place,
    staging: Place,
    table: Manifest,
    whole: Manifest,
    added: dict[Part, str],
    confirm: Confirm,
) -> None:
    with writing(place):
        targets = [place / part.name for part in added]
        found = place.filesystem.get_file_info([target.path for target in targets])
        for target, info in zip(targets, found, strict=True):
            if info.type != fs.FileType.NotFound:
                raise InputError(f"{target.name} is not raymr's, and is in the way. Move it.")
        removed = {part.name for part in table.parts} - {part.name for part in whole.parts}
        commit_in_place(place, staging, added, whole, removed, confirm)
