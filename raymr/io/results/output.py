"""Running a result's last tasks into a stream, one file, or a folder of parts."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import pyarrow as pa

from raymr.base.units import MB
from raymr.columns.types import cast_table, common_schema, plain_schema
from raymr.engine.chunks import runs
from raymr.engine.shuffle.coordinator import ShuffleCoordinator
from raymr.engine.task import Task, then
from raymr.io.results.layout import Layout
from raymr.io.results.parquet import PARQUET
from raymr.io.results.parts import PartWriter, Staged, part_tasks
from raymr.io.results.spec import Format, OutputSpec, Piece, Sink, When
from raymr.io.results.target import Target
from raymr.io.results.text_formats import gather_pieces
from raymr.io.results.written_columns import WrittenColumns
from raymr.io.storage.manifest import Manifest, Part

HELD_BACK_BYTES = 8 * MB


def print_rows(
    coordinator: ShuffleCoordinator,
    tasks: list[Task],
    spec: OutputSpec,
    format: Format,
    stream: Sink,
) -> None:
    """Printing waits for the first megabytes, so a short result comes whole or not at all."""
    pieces = _fetch_encoded(coordinator, "print", tasks, spec, format)

    def held_back() -> Iterator[Piece]:
        for run in runs(pieces, HELD_BACK_BYTES, lambda piece: piece.nbytes):
            coordinator.scheduler.has_delivered = True
            yield from run

    format.write(spec, stream, held_back())


def _fetch_encoded(
    coordinator: ShuffleCoordinator, stage: str, tasks: list[Task], spec: OutputSpec, format: Format
) -> Iterator[Piece]:
    encoding = then(tasks, partial(format.encode, spec))
    return coordinator.chunks(stage, then(encoding, gather_pieces))


def write_target(
    coordinator: ShuffleCoordinator,
    tasks: list[Task],
    spec: OutputSpec,
    layout: Layout,
    target: Target,
) -> None:
    """With `partition_by`, the rows come sorted by those columns."""
    tally = coordinator.stats.tally
    coordinator.scheduler.on_progress.append(lambda: tally.finding(WrittenColumns).common_names())
    if not layout.is_file:
        _write_folder(coordinator, tasks, spec, layout, target)
        return
    with target.new_file() as stream:
        pieces = _fetch_encoded(coordinator, "write", tasks, spec, layout.format)
        layout.format.write(spec, stream, pieces)


def _write_folder(
    coordinator: ShuffleCoordinator,
    tasks: list[Task],
    spec: OutputSpec,
    layout: Layout,
    target: Target,
) -> None:
    format = layout.format
    keys = layout.partition_by if spec.schema.names else ()
    with target.staging() as staging:
        stored = [field for field in spec.schema if field.name not in keys]
        part_spec = replace(spec, schema=pa.schema(stored, spec.schema.metadata))
        writer = PartWriter(part_spec, format, staging)
        tasks = part_tasks(coordinator, tasks, keys, layout.parts, spec.keeps_empty_parts)
        outputs = coordinator.stream("write", then(tasks, writer), len(tasks))
        files = [file for shards in outputs for file in writer.staged(coordinator, shards)]
        if not files:  # one empty part keeps all the columns
            files = [replace(writer, spec=spec).stage("", [])]
        written = coordinator.stats.tally.finding(WrittenColumns)
        if format is PARQUET and not spec.schema.names:
            schema, files = _unify_schemas(writer, files)
            columns = schema.names
        else:
            columns, schema = written.names_and_schema(spec, format)
        parts = [
            Part(file.folder + layout.part_name(number), file.rows, file.size, file.header_bytes)
            for number, file in enumerate(files)
        ]
        manifest = Manifest(
            format.name,
            columns,
            parts,
            quoted=written.has_quotes,
            shape=spec.shape,
            dtype=spec.dtype,
            index_base=spec.index_base if spec.shape else None,
            partition_by=list(layout.partition_by),
            exact=spec.exact is When.ALWAYS,
        )
        target.commit_folder(staging, [file.name for file in files], manifest.with_schema(schema))


def _unify_schemas(writer: PartWriter, files: list[Staged]) -> tuple[pa.Schema, list[Staged]]:
    """A part whose values were all None, say, has a type that other readers would trip over."""
    from pyarrow import parquet

    filesystem = writer.staging.filesystem
    paths = [(writer.staging / file.name).path for file in files]
    schemas = [plain_schema(parquet.read_schema(path, filesystem=filesystem)) for path in paths]
    wanted = common_schema(schemas)

    def rewrite(path: str) -> Staged:
        table = parquet.read_table(path, filesystem=filesystem)
        return writer.stage("", [cast_table(table, wanted)])

    found = zip(files, paths, schemas, strict=True)
    return wanted, [file if schema == wanted else rewrite(path) for file, path, schema in found]
