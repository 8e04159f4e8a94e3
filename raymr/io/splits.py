"""The tasks that read a source."""

import logging
import math
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate, groupby
from operator import itemgetter
from typing import Protocol

from raymr.engine.chunks import stored
from raymr.engine.context import current, timed
from raymr.engine.shuffle.coordinator import ShuffleCoordinator
from raymr.engine.task import Feed, Labelled, Step, Task, cut_evenly, size_of, then, unchanged
from raymr.io.options import TextOptions
from raymr.io.readers import Reader, Split, TextReader
from raymr.io.source import and_more, describe_readers
from raymr.io.storage.remote import WINDOW_BYTES
from raymr.io.tables.parquet import ParquetReader
from raymr.io.text import bad_lines
from raymr.io.text.blocks import TextBlock, may_hold
from raymr.io.text.fields import QUOTE, split_fields
from raymr.io.text.rows import Dialect

log = logging.getLogger("raymr")


class Piece(Protocol):
    """What a reader fetches, such as a block of text or an Arrow table."""

    @property
    def nbytes(self) -> int: ...


@dataclass(frozen=True)
class Raw:
    """A piece of a task's nth split."""

    number: int
    piece: Piece

    def __len__(self) -> int:
        return 1

    @property
    def nbytes(self) -> int:
        return self.piece.nbytes


@dataclass
class TasksDone:
    """How many of an input's tasks have read to their end."""

    count: int = 0

    def add(self, other: "TasksDone") -> None:
        self.count += other.count


Fetch = Callable[[Sequence[Split]], Iterator[Raw]]
# The bytes that one task should take of so many.
Share = Callable[[int], int]


def read_tasks(
    coordinator: ShuffleCoordinator,
    options: TextOptions,
    readers: Sequence[Reader],
    packed: bool = True,
    is_table: bool = False,
) -> list[Task]:
    """Tasks that each fetch some splits and parse them. Unless `packed`, a split has its own."""
    sizes = coordinator.sizes
    share_of = sizes.table_task_bytes if is_table else sizes.task_bytes
    for line in describe_readers(readers):
        log.info(line)
    tally = coordinator.stats.tally
    allowed = options.allowed_bad_lines
    if titles := sum(reader.titles for reader in readers if isinstance(reader, TextReader)):
        tally.counters["title lines passed over"] += titles
    most = coordinator.settings.split_bytes
    task_bytes = share_of(sum(reader.file.size for reader in readers))
    # Splits that fill their tasks exactly keep the actors in step.
    size = math.ceil(task_bytes / math.ceil(task_bytes / most))
    source = uuid.uuid4().hex
    readers = [_key_promise(reader, f"{source} {number}") for number, reader in enumerate(readers)]
    by_file = [list(reader.splits(_split_bytes(reader, size, most))) for reader in readers]
    splits = _uncut_where_quotes_span_lines(coordinator, by_file, share_of)
    parse = partial(_parse, source=source, allowed=allowed)
    groups = _even_runs(splits, share_of) if packed else ([split] for split in splits)
    tasks = _make_tasks(groups, _fetch, parse)

    def check() -> None:
        bad_lines.check(tally, source, allowed)
        if tally.finding(TasksDone, source).count == len(tasks):
            for reader in readers:
                if isinstance(reader, TextReader):
                    reader.check_promise(tally)

    coordinator.scheduler.on_progress.append(check)
    return tasks


def share_out(coordinator: ShuffleCoordinator, tasks: list[Task]) -> list[Task]:
    """The same rows, with no task that would keep the other actors waiting for a slow function.

    A row group or a compressed file cannot be cut, so a small one is read first, and its rows are.
    """
    sizes = coordinator.sizes
    total = sum(task.size for task in tasks)
    fair_share = total / sizes.workers
    large = [task for task in tasks if fair_share < task.size <= sizes.partition_limit]
    if not (sizes.user_code and large):
        return tasks
    outputs = coordinator.run_each("read", [[task] for task in then(large, stored)])
    read = dict(zip(large, outputs, strict=True))
    shared = []
    for task in tasks:
        if task not in read:
            shared.append(task)
        elif shards := read[task]:
            count = math.ceil(task.size / sizes.task_bytes(total))
            parts = cut_evenly(shards, max(1, math.ceil(size_of(shards) / count)))
            shared += [Task(task.name, unchanged, [part], size_of(part)) for part in parts]
    return shared


def _split_bytes(reader: Reader, wanted: int, most: int) -> int:
    """Each pass over a split of an object costs two requests, so it has a least size."""
    if reader.file.place.is_local or not isinstance(reader, TextReader):
        return wanted
    passes = 2 if _quoting_dialect(reader) else 1
    least = min(most, WINDOW_BYTES * passes)
    count = max(1, reader.file.size // max(wanted, least))
    return math.ceil(reader.file.size / count) or 1


def _quoting_dialect(reader: Reader) -> Dialect | None:
    """The reader's dialect, if it has one in which quotes count."""
    if isinstance(reader, TextReader) and reader.dialect and reader.dialect.quotes:
        return reader.dialect
    return None


def _key_promise(reader: Reader, key: str) -> Reader:
    if isinstance(reader, TextReader) and reader.promise:
        return replace(reader, promise=replace(reader.promise, key=key))
    return reader


def _make_tasks(groups: Iterable[list[Split]], fetch: Fetch, step: Step) -> list[Task]:
    tasks = []
    for group in map(_with_row_groups_joined, groups):
        size = sum(split.size for split in group)
        feed = Feed(partial(fetch, group))
        tasks.append(Task(_task_name(group), partial(step, group), [feed], size))
    return tasks


def _even_runs(splits: list[Split], share_of: Share) -> Iterator[list[Split]]:
    """Small splits and files share a task, so that its combiner and its shards see more data.

    A split goes to the task in whose share of the whole its middle lies.
    """
    ends = list(accumulate(split.size for split in splits))
    total = max(ends, default=0)
    count = math.ceil(total / share_of(total))
    tasks = (
        (2 * end - split.size) * count // (2 * total + 1)
        for split, end in zip(splits, ends, strict=True)
    )
    for _, run in groupby(zip(tasks, splits, strict=True), itemgetter(0)):
        yield list(map(itemgetter(1), run))


def _with_row_groups_joined(splits: list[Split]) -> list[Split]:
    """Each split of a Parquet file reads its footer."""
    joined = splits[:1]
    for split in splits[1:]:
        last = joined[-1]
        goes_on = split.reader is last.reader and split.start == last.stop
        if goes_on and isinstance(split.reader, ParquetReader):
            joined[-1] = last._replace(stop=split.stop, size=last.size + split.size)
        else:
            joined.append(split)
    return joined


def _task_name(splits: Sequence[Split]) -> str:
    first = splits[0]
    name = first.reader.file.name
    if first.start:
        name += f" from {first.start}"
    return and_more(name, len({split.reader.file.name for split in splits}) - 1)


def _fetch(splits: Sequence[Split]) -> Iterator[Raw]:
    for number, (reader, start, stop, _) in enumerate(splits):
        for piece in reader.fetch(start, stop):
            yield Raw(number, piece)


def _fetch_quoted(splits: Sequence[Split]) -> Iterator[Raw]:
    for number, (reader, start, stop, _) in enumerate(splits):
        if may_hold(reader.file, start, stop, QUOTE):
            yield from (Raw(number, piece) for piece in reader.fetch(start, stop))


def _parse(
    splits: Sequence[Split], raws: Iterable[Raw], source: str, allowed: float
) -> Iterator[Sized]:
    context = current()
    context.source = source
    spans: dict[int, range] = {}
    for reader, start, stop, _ in splits:
        earlier = spans.get(id(reader))
        spans[id(reader)] = range(start if earlier is None else earlier.start, stop)

    def count_pieces(raws: Iterable[Raw]) -> Iterator[Piece]:
        for raw in raws:
            context.tally.bytes_read += raw.nbytes
            yield raw.piece
            bad_lines.check(context.tally, source, allowed)

    for number, of_split in groupby(raws, lambda raw: raw.number):
        reader = splits[number].reader
        context.place = reader.file.name
        context.span = spans[id(reader)]
        for chunk in timed("parse", reader.parse(count_pieces(of_split))):
            context.tally.records_read += len(chunk)
            yield chunk
    bad_lines.check(context.tally, source, allowed)
    context.tally.finding(TasksDone, source).count += 1


def _uncut_where_quotes_span_lines(
    coordinator: ShuffleCoordinator, files: list[list[Split]], share_of: Share
) -> list[Split]:
    """A line end inside quotes ends no row, so such a file can be read only from its start."""
    cut = [split for splits in files if len(splits) > 1 for split in splits]
    suspects = [split for split in cut if _quoting_dialect(split.reader)]
    tasks = _make_tasks(_even_runs(suspects, share_of), _fetch_quoted, _find_spanning_quotes)
    found = {shard.label for shard in coordinator.run("check quotes", tasks)} if tasks else set()
    result = []
    for splits in filter(None, files):
        first, last = splits[0], splits[-1]
        whole = first._replace(stop=last.stop, size=last.stop - first.start)
        result += [whole] if first.reader.file.name in found else splits
    return result


def _find_spanning_quotes(splits: Sequence[Split], raws: Iterable[Raw]) -> Iterator[Labelled]:
    for raw in raws:
        block = raw.piece
        dialect = _quoting_dialect(splits[raw.number].reader)
        assert isinstance(block, TextBlock) and dialect
        if QUOTE in block.raw and split_fields(block, dialect).multiline:
            yield Labelled(block.file.name)
