"""Rows that outlive the process that made them."""

import hashlib
import logging
from dataclasses import replace
from functools import partial
from typing import Any

from raymr.engine.shuffle.coordinator import ShuffleCoordinator
from raymr.engine.shuffle.sizes import Sizes
from raymr.engine.task import Task, rows_of
from raymr.io.options import TextOptions
from raymr.io.results.checkpoints import CheckpointFolder, Whole
from raymr.io.results.parts import PartWriter, Staged, zip_parts
from raymr.io.results.spec import OutputSpec
from raymr.io.results.target import lasting_place, refuse_inside
from raymr.io.splits import read_tasks
from raymr.io.storage.uris import shown
from raymr.plan.digest import DoubtError
from raymr.plan.facts import Facts
from raymr.plan.fingerprint import Fingerprint, fingerprint
from raymr.plan.node import Node, Ready, Usage, frozen, walk
from raymr.plan.sources import Reading
from raymr.records.saved import SAVED, SavedReader, by_name
from raymr.records.shared import Captured

log = logging.getLogger("raymr")


@frozen
class Checkpoint(Node):
    """For each result it is replaced by a `Restore` or a `Save`, or, in doubt, by its input."""

    path: str
    version: Any

    def __str__(self) -> str:
        return f"checkpoint at {shown(self.path)}"

    def derive(self) -> Facts:
        return replace(self.input.facts, partitioning=None)

    def looked_up(self, inputs: tuple[Node, ...]) -> Node:
        root, lineage = lasting_place(self.path), walk(inputs[0])
        refuse_inside(root, (usage := Usage.total(lineage)).places)
        CheckpointFolder(root, "").check()
        try:
            own = fingerprint(inputs[0], self.version)
        except DoubtError as doubt:
            log.warning(f"The checkpoint {root.name} is not used, since {doubt}.")
            return inputs[0]
        folder = CheckpointFolder(root, own.digest)
        if whole := folder.whole():
            planned = replace(inputs[0].facts, partitioning=None)
            facts, usage = replace(planned, schema=whole.schema), replace(usage, user_code=False)
            return Restore((), folder, own, whole, facts, usage, planned)
        # Lines that the finished parts passed over would be neither counted nor listed.
        lenient = any(
            isinstance(n, Reading) and n.source.options.allowed_bad_lines for n in lineage
        )
        guessed = [str(node.facts.schema) for node in lineage if isinstance(node, Reading)]
        return Save(inputs, folder, own, may_resume=not lenient, input_types=tuple(guessed))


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

    def lower(self, coordinator: ShuffleCoordinator) -> Ready:
        log.warning(
            f"Reading the checkpoint {self.folder.root.name} in place of computing it. Files and "
            "variables that a function reads by itself are not tracked: if those have changed, "
            "pass a new version=."
        )
        tasks = _restored(coordinator, self.fingerprint, self.whole)
        return self.ready(tasks, schema=self.whole.schema)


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

    def lower(self, coordinator: ShuffleCoordinator) -> Ready:
        self.folder.begin()
        with self.folder.blaming_other_runs():
            parts = self._written(coordinator)
        whole = self.folder.commit(parts, self.facts.schema)
        return self.ready(_restored(coordinator, self.fingerprint, whole))

    def _written(self, coordinator: ShuffleCoordinator) -> list[Staged]:
        folder, keys = self.folder, _keys(coordinator, self.tasks_in, self.input_types)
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


def _keys(coordinator: ShuffleCoordinator, tasks: list[Task], types: tuple[str, ...]) -> list[str]:
    """A part is good for a later run only if that has the same tasks, and the same input types."""
    cuts = [(task.name, task.size, rows_of(task.reads())) for task in tasks]
    digest = hashlib.blake2b(
        repr((cuts, types, coordinator.settings)).encode(), digest_size=8
    ).hexdigest()
    return [f"{digest}-{number}" for number in range(len(tasks))]


def _restored(coordinator: ShuffleCoordinator, own: Fingerprint, whole: Whole) -> list[Task]:
    classes = Captured(by_name(own.classes), coordinator, None)
    readers, sizes = [SavedReader(file, classes) for file in whole.files], coordinator.sizes
    if sizes.is_pinned:  # the same in the run that wrote it, whose region has more steps
        sizes = Sizes.pinned(coordinator.settings, user_code=True)
    with coordinator.sized_by(sizes):
        return read_tasks(coordinator, TextOptions(), readers)
