"""Rows that outlive the process that made them."""

import hashlib
import logging
from dataclasses import replace
from functools import partial

from raymr.engine.shuffle.coordinator import ShuffleCoordinator
from raymr.engine.shuffle.sizes import Sizes
from raymr.engine.task import Task, rows_of
from raymr.io.options import TextOptions
from raymr.io.results.checkpoints import CheckpointFolder, Whole
from raymr.io.results.parts import PartWriter, Staged, zip_parts
from raymr.io.results.spec import OutputSpec
from raymr.io.results.target import lasting_place, refuse_inside
from raymr.io.splits import read_tasks
from raymr.io.storage.uris import display_name
from raymr.plan.digest import DoubtError, Fingerprint
from raymr.plan.facts import Facts
from raymr.plan.fingerprint import fingerprint
from raymr.plan.node import Node, Ready, Usage, frozen, walk
from raymr.plan.sources import Reading
from raymr.records.saved import SAVED, SavedReader, by_name
from raymr.records.shared import Captured

log = logging.getLogger("raymr")


@frozen
class Checkpoint(Node):
    """For each result it is replaced by a `Restore` or a `Save`, or, in doubt, by its input."""

    path: str
    version: object

    def __str__(self) -> str:
        return f"checkpoint at {display_name(self.path)}"

    def derive(self) -> Facts:
        return replace(self.input.facts, partitioning=None)

    def looked_up(self, inputs: tuple[Node, ...]) -> Node:
        root = lasting_place(self.path)
        lineage = walk(inputs[0])
        usage = Usage.total(lineage)
        refuse_inside(root, usage.places)
        CheckpointFolder(root, "").check()
        try:
            current = fingerprint(inputs[0], self.version)
        except DoubtError as doubt:
            log.warning(f"The checkpoint {root.name} is not used, since {doubt}.")
            return inputs[0]
        folder = CheckpointFolder(root, current.digest)
        if whole := folder.whole():
            planned = replace(inputs[0].facts, partitioning=None)
            facts = replace(planned, schema=whole.schema)
            usage = replace(usage, user_code=False, tolerances=())
            return Restore((), folder, current, whole, facts, usage, planned)
        scans = [node for node in lineage if isinstance(node, Reading)]
        # A resumed run could neither count nor list what its finished parts have passed over.
        has_bad_lines = any(scan.source.options.allowed_bad_lines for scan in scans)
        may_resume = not (has_bad_lines or usage.tolerances)
        input_types = tuple(str(scan.facts.schema) for scan in scans)
        return Save(inputs, folder, current, may_resume, input_types)


@frozen
class Restore(Node):
    folder: CheckpointFolder
    fingerprint: Fingerprint
    whole: Whole
    known: Facts
    lineage: Usage
    planned_facts: Facts

    outlives_run = True

    def __str__(self) -> str:
        return f"read the checkpoint {self.folder.root.name}"

    def derive(self) -> Facts:
        return self.known

    def as_first_planned(self) -> Node:
        return replace(self, known=self.planned_facts)

    @property
    def usage(self) -> Usage:
        return replace(self.lineage, files=(*self.lineage.files, *self.whole.files))

    @property
    def saved_fingerprint(self) -> Fingerprint:
        return self.fingerprint

    def lower(self, coordinator: ShuffleCoordinator) -> Ready:
        log.warning(
            f"Reading the checkpoint {self.folder.root.name} in place of computing it. Files and "
            "variables that a function reads by itself are not tracked: if those have changed, "
            "pass a new version=."
        )
        tasks = _restore_tasks(coordinator, self.fingerprint, self.whole)
        return self.ready(tasks, replace(self.facts, schema=self.whole.schema))


@frozen
class Save(Node):
    folder: CheckpointFolder
    fingerprint: Fingerprint
    may_resume: bool
    input_types: tuple[str, ...]

    outlives_run = True

    def __str__(self) -> str:
        return f"write the checkpoint {self.folder.root.name}"

    def derive(self) -> Facts:
        return replace(self.input.facts, partitioning=None)

    @property
    def saved_fingerprint(self) -> Fingerprint:
        return self.fingerprint

    def lower(self, coordinator: ShuffleCoordinator) -> Ready:
        self.folder.begin()
        with self.folder.blaming_other_runs():
            parts = self._write_parts(coordinator)
        whole = self.folder.commit(parts, self.facts.schema)
        return self.ready(_restore_tasks(coordinator, self.fingerprint, whole))

    def _write_parts(self, coordinator: ShuffleCoordinator) -> list[Staged]:
        folder = self.folder
        keys = _part_keys(coordinator, self.tasks_in, self.input_types)
        shuffled = any(stage.partition_bytes for stage in coordinator.stats.stages)
        parts = folder.finished(keys) if self.may_resume and not shuffled else {}
        if parts:
            log.warning(
                f"The checkpoint {folder.root.name} has {len(parts)} of its {len(keys)} parts."
            )
        writer = PartWriter(OutputSpec(), SAVED, folder.place)
        tasks = {
            key: task.then(partial(zip_parts, [""])).then(writer).then(partial(folder.noting, key))
            for key, task in zip(keys, self.tasks_in, strict=True)
            if key not in parts
        }
        outputs = coordinator.stream("checkpoint", list(tasks.values()), len(tasks))
        for key, shards in zip(tasks, outputs, strict=True):
            (parts[key],) = writer.staged(coordinator, shards)
            if shards[0].label != parts[key]:  # the driver has written it
                folder.note(key, parts[key])
        return [parts[key] for key in keys]


def _part_keys(
    coordinator: ShuffleCoordinator, tasks: list[Task], types: tuple[str, ...]
) -> list[str]:
    """A part is good for a later run only if that has the same tasks, and the same input types."""
    cuts = [(task.name, task.size, rows_of(task.reads())) for task in tasks]
    digest = hashlib.blake2b(
        repr((cuts, types, coordinator.settings)).encode(), digest_size=8
    ).hexdigest()
    return [f"{digest}-{number}" for number in range(len(tasks))]


def _restore_tasks(coordinator: ShuffleCoordinator, saved: Fingerprint, whole: Whole) -> list[Task]:
    classes = Captured(by_name(saved.classes), coordinator, None)
    readers = [SavedReader(file, classes) for file in whole.files]
    sizes = coordinator.sizes
    if sizes.is_pinned:
        # The run that writes a checkpoint has more steps in its pinned region than one that reads
        # it. Both must cut the rows alike, so the sizes cannot depend on those steps.
        sizes = Sizes.pinned(coordinator.settings, user_code=True)
    with coordinator.sized_by(sizes):
        return read_tasks(coordinator, TextOptions(), readers)
