"""Running a result's last tasks into a stream, one file, or a folder of parts."""

import uuid
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from pathlib import PurePosixPath
from typing import Any, NamedTuple

import pyarrow as pa

from raymr.engine.chunks import runs
from raymr.engine.context import doing, timed
from raymr.engine.coordinator import ShuffleCoordinator
from raymr.engine.errors import InputError
from raymr.engine.settings import MB
from raymr.engine.task import Labelled, Task, then
from raymr.io.matrices.writers import MATRIX_FORMATS
from raymr.io.results.formats import TABLE_FORMATS, Form, Format, combine_tables, for_the_driver
from raymr.io.results.target import Target, writing
from raymr.io.results.written_columns import QUOTES, common_schema, names_seen, types_seen
from raymr.io.storage.manifest import Manifest, Part
from raymr.io.storage.place import PathLike, Place
from raymr.io.storage.staging import MARKER

FORMATS = {format.name: format for format in TABLE_FORMATS + MATRIX_FORMATS}
HELD_BACK_BYTES = 8 * MB
SUFFIXES = {".txt": "tsv"} | {f".{name}": name for name in FORMATS}
# These would become folders of plain text with a misleading name.
UNWRITTEN = (".gz", ".bz2", ".zst", ".zip", ".json", ".jsonl", ".xlsx")


class Staged(NamedTuple):
    name: str
    size: int
    rows: int


def choose_format(path: PathLike, asked: str | None, is_matrix: bool) -> tuple[Format, bool]:
    """The format, and whether the result is one file."""
    name = str(path)
    by_suffix = None if name.endswith("/") else SUFFIXES.get(PurePosixPath(name).suffix.lower())
    if name == "-" or name.lower().endswith(UNWRITTEN):
        raise InputError(
            f"raymr cannot write {name}. Name a folder, or a file ending in {' '.join(SUFFIXES)}; "
            "or leave out -o to print."
        )
    if asked and by_suffix and asked != by_suffix:
        raise InputError(f"{name} asks for {by_suffix}, but --format for {asked}. Drop --format.")
    if asked and asked not in FORMATS:
        raise InputError(f"--format is tsv, csv or parquet, not {asked!r}.")
    chosen = FORMATS[by_suffix or asked or "tsv"]
    if chosen.for_matrices and not (is_matrix and by_suffix):
        raise InputError(f"Only a matrix can be written as {chosen.name}, to a file named so.")
    return chosen, by_suffix is not None


def print_rows(
    coordinator: ShuffleCoordinator, tasks: list[Task], form: Form, format: Format, stream: Any
) -> None:
    """Printing starts late, so that all but a long result come whole or not at all."""
    pieces = _encoded(coordinator, "print", tasks, form, format)
    late = chain.from_iterable(runs(pieces, HELD_BACK_BYTES, lambda piece: piece.nbytes))
    format.write(form, stream, late, False)


def _encoded(
    coordinator: ShuffleCoordinator, stage: str, tasks: list[Task], form: Form, format: Format
) -> Iterator[Any]:
    return coordinator.chunks(
        stage, then(then(tasks, partial(format.encode, form)), for_the_driver)
    )


def write_target(
    coordinator: ShuffleCoordinator, tasks: list[Task], form: Form, format: Format, target: Target
) -> None:
    coordinator.scheduler.on_progress.append(partial(names_seen, coordinator.stats.tally))
    if target.is_file:
        with target.new_file() as stream:
            format.write(form, stream, _encoded(coordinator, "write", tasks, form, format), False)
    else:
        with target.staging() as staging:
            _write_folder(coordinator, tasks, form, format, target, staging)


def _write_folder(
    coordinator: ShuffleCoordinator,
    tasks: list[Task],
    form: Form,
    format: Format,
    target: Target,
    staging: Place,
) -> None:
    tasks = then(tasks, partial(_write_part, form, format, staging))
    files: list[Staged] = []
    for shards in coordinator.stream("write", tasks, len(tasks)):
        if shards and shards[0].label:
            files.append(shards[0].label)
        elif shards:
            files.append(_stage(form, format, staging, coordinator.take(shards)))
    files = files or [_stage(form, format, staging, [])]
    suffix = "" if format.name == "tsv" else f".{format.name}"
    tally, is_text = coordinator.stats.tally, format.name != "parquet"
    files = files if is_text else _with_one_schema(form, format, staging, files)
    schema = pa.schema([]) if form.lines and is_text else form.schema
    manifest = Manifest(
        format.name,
        schema.names or (names_seen(tally) if is_text else _schema(staging, files[0]).names),
        [Part(f"part-{n:05}{suffix}", file.rows, file.size) for n, file in enumerate(files)],
        True in tally.seen[QUOTES],
        types_seen(tally, schema) if is_text else None,
        form.shape,
        form.dtype,
        form.index_base if form.shape else None,
    )
    target.commit_folder(staging, [file.name for file in files], manifest)


def _with_one_schema(
    form: Form, format: Format, staging: Place, files: list[Staged]
) -> list[Staged]:
    """A part whose values were all None, say, has a type that other readers would trip over."""
    from pyarrow import parquet

    if form.schema.names:
        return files
    schemas = [_schema(staging, file) for file in files]
    wanted = common_schema(schemas)

    def rewritten(file: Staged) -> Staged:
        table = parquet.read_table((staging / file.name).path, filesystem=staging.filesystem)
        return _stage(form, format, staging, [combine_tables([wanted.empty_table(), table])])

    return [f if own == wanted else rewritten(f) for f, own in zip(files, schemas, strict=True)]


def _schema(staging: Place, file: Staged) -> Any:
    from pyarrow import parquet

    return parquet.read_schema((staging / file.name).path, filesystem=staging.filesystem)


def _write_part(form: Form, format: Format, staging: Place, chunks: Iterable[Any]) -> Iterator[Any]:
    pieces = iter(format.encode(form, chunks))
    if not _can_see(staging):
        yield from for_the_driver(pieces)
    elif (first := next(pieces, None)) is not None:
        with doing("write"):
            staged = _stage(form, format, staging, timed("kernel", chain([first], pieces)))
        yield Labelled(staged)


def _can_see(staging: Place) -> bool:
    """A folder of the same name on this node's own disk would not hold the driver's marker."""
    try:
        return (staging / MARKER).exists()
    except OSError:
        return False


def _stage(form: Form, format: Format, staging: Place, pieces: Iterable[Any]) -> Staged:
    """Each attempt has a file of its own, so a slow twin cannot disturb the one that won."""
    place = staging / uuid.uuid4().hex
    with writing(staging), place.filesystem.open_output_stream(place.path, None) as stream:
        rows = format.write(form, stream, pieces, True)
        return Staged(place.base_name, stream.tell(), rows)
