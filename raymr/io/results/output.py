"""Running a result's last tasks into a stream, one file, or a folder of parts."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import pyarrow as pa

from raymr.base.units import MB
from raymr.columns.types import common_schema, conformed_table, plain_schema
from raymr.engine.chunks import runs
from raymr.engine.shuffle.coordinator import ShuffleCoordinator
from raymr.engine.task import Task, then
from raymr.io.results import written_columns
from raymr.io.results.layout import Layout
from raymr.io.results.parquet import PARQUET
from raymr.io.results.parts import PartWriter, Staged, part_tasks
from raymr.io.results.spec import Format, OutputSpec
from raymr.io.results.target import Target
from raymr.io.results.text_formats import for_the_driver
from raymr.io.storage.manifest import Manifest, Part

HELD_BACK_BYTES = 8 * MB


def print_rows(
    coordinator: ShuffleCoordinator,
    tasks: list[Task],
    spec: OutputSpec,
    format: Format,
    stream: Any,
) -> None:
    """Printing starts late, so that all but a long result come whole or not at all."""
    pieces = _encoded(coordinator, "print", tasks, spec, format)

    def late() -> Iterator[Any]:
        for run in runs(pieces, HELD_BACK_BYTES, lambda piece: piece.nbytes):
            coordinator.scheduler.has_delivered = True
            yield from run

    format.write(spec, stream, late())


def _encoded(
    coordinator: ShuffleCoordinator, stage: str, tasks: list[Task], spec: OutputSpec, format: Format
) -> Iterator[Any]:
    return coordinator.chunks(
        stage, then(then(tasks, partial(format.encode, spec)), for_the_driver)
    )


def write_target(
    coordinator: ShuffleCoordinator,
    tasks: list[Task],
    spec: OutputSpec,
    layout: Layout,
    target: Target,
) -> None:
    """With `partition_by`, the rows come sorted by those columns."""
    tally, format = coordinator.stats.tally, layout.format
    coordinator.scheduler.on_progress.append(partial(written_columns.names_seen, tally))
    if layout.is_file:
        with target.new_file() as stream:
            format.write(spec, stream, _encoded(coordinator, "write", tasks, spec, format))
        return
    keys = layout.partition_by if spec.schema.names else ()
    with target.staging() as staging:
        stored = pa.schema((f for f in spec.schema if f.name not in keys), spec.schema.metadata)
        writer = PartWriter(replace(spec, schema=stored), format, staging)
        tasks = then(
            part_tasks(coordinator, tasks, keys, layout.parts, spec.keeps_empty_parts), writer
        )
        outputs = coordinator.stream("write", tasks, len(tasks))
        files = [file for shards in outputs for file in writer.staged(coordinator, shards)]
        if not files:  # one empty part keeps all the columns
            files, keys = [replace(writer, spec=spec).stage("", [])], ()
        if format is PARQUET and not spec.schema.names:
            schema, files = _with_one_schema(writer, files)
            columns = schema.names
        else:
            columns, schema = written_columns.columns_seen(tally, spec, format)
        parts = [
            Part(file.folder + layout.part_name(number), file.rows, file.size, file.header_bytes)
            for number, file in enumerate(files)
        ]
        manifest = Manifest(
            format.name,
            columns,
            parts,
            quoted=True in tally.seen[written_columns.QUOTES],
            shape=spec.shape,
            dtype=spec.dtype,
            index_base=spec.index_base if spec.shape else None,
            partition_by=list(keys),
            exact=bool(spec.exact),
        )
        target.commit_folder(staging, [file.name for file in files], manifest.with_schema(schema))


def _with_one_schema(writer: PartWriter, files: list[Staged]) -> tuple[pa.Schema, list[Staged]]:
    """A part whose values were all None, say, has a type that other readers would trip over."""
    from pyarrow import parquet

    filesystem = writer.staging.filesystem
    paths = [(writer.staging / file.name).path for file in files]
    schemas = [plain_schema(parquet.read_schema(path, filesystem=filesystem)) for path in paths]
    wanted = common_schema(schemas)

    def rewritten(path: str) -> Staged:
        table = parquet.read_table(path, filesystem=filesystem)
        return writer.stage("", [conformed_table(table, wanted)])

    found = zip(files, paths, schemas, strict=True)
    return wanted, [file if own == wanted else rewritten(path) for file, path, own in found]
