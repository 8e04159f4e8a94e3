"""The tasks that read a source."""

import logging
import math
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from typing import Any

from raymr.engine.chunks import runs
from raymr.engine.context import current, timed
from raymr.engine.shuffle.coordinator import ShuffleCoordinator
from raymr.engine.task import Feed, Labelled, Step, Task
from raymr.io.options import TextOptions
from raymr.io.readers import Reader, Split, TextReader
from raymr.io.source import described
from raymr.io.storage.remote import WINDOW_BYTES
from raymr.io.text import bad_lines
from raymr.io.text.blocks import may_hold
from raymr.io.text.fields import QUOTE, split_fields

log = logging.getLogger("raymr")


@dataclass(frozen=True)
class Raw:
    """A piece of a task's nth split."""

    number: int
    piece: Any

    def __len__(self) -> int:
        return 1

    @property
    def nbytes(self) -> int:
        return self.piece.nbytes


Fetch = Callable[[Sequence[Split]], Iterator[Raw]]


def read_tasks(
    coordinator: ShuffleCoordinator,
    options: TextOptions,
    readers: Sequence[Reader],
    packed: bool = True,
) -> list[Task]:
    """Unless they are `packed`, splits have a task each."""
    for line in described(readers):
        log.info(line)
    tally, allowed = coordinator.stats.tally, options.allowed_bad_lines
    if titles := sum(reader.titles for reader in readers if isinstance(reader, TextReader)):
        tally.counters["title lines passed over"] += titles
    most = coordinator.settings.split_bytes
    task = coordinator.sizes.task_bytes(sum(reader.file.size for reader in readers))
    size = math.ceil(task / math.ceil(task / most))  # splits that fill tasks keep actors in step
    key = uuid.uuid4().hex
    readers = [_keyed(reader, f"{key} {number}") for number, reader in enumerate(readers)]
    splits = _uncut_where_quotes_span_lines(
        coordinator, [[*r.splits(_split_bytes(r, size, most))] for r in readers]
    )
    tasks = _tasks(coordinator, splits, _fetch, partial(_parse, key=key, allowed=allowed), packed)

    def check() -> None:
        bad_lines.check(tally, key, allowed)
        if tally.totals[key] == len(tasks):
            for reader in readers:
                if isinstance(reader, TextReader) and reader.promise:
                    reader.check_rows(tally.totals[reader.promise.key])

    coordinator.scheduler.on_progress.append(check)
    return tasks


def _split_bytes(reader: Reader, wanted: int, most: int) -> int:
    """Each pass over a split of an object costs two requests, so it has a least size."""
    if reader.file.place.is_local or not isinstance(reader, TextReader):
        return wanted
    least = min(most, WINDOW_BYTES * (1 + _has_quotes(reader)))
    count = max(1, reader.file.size // max(wanted, least))
    return math.ceil(reader.file.size / count) or 1


def _has_quotes(reader: Reader) -> bool:
    return isinstance(reader, TextReader) and bool(reader.dialect and reader.dialect.quotes)


def _keyed(reader: Reader, key: str) -> Reader:
    if isinstance(reader, TextReader) and reader.promise:
        return replace(reader, promise=replace(reader.promise, key=key))
    return reader


def _tasks(
    coordinator: ShuffleCoordinator,
    splits: list[Split],
    fetch: Fetch,
    step: Step,
    packed: bool = True,
) -> list[Task]:
    """Small splits and files share a task, so that its combiner and its shards see more data."""
    tasks = []
    limit = coordinator.sizes.task_bytes(sum(split.size for split in splits))
    for run in runs(splits, limit, lambda split: split.size) if packed else ([s] for s in splits):
        (reader, start, *_), others = run[0], len({split.reader.file.name for split in run}) - 1
        name = (
            reader.file.name + f" from {start}" * bool(start) + f" and {others} more" * bool(others)
        )
        size = sum(split.size for split in run)
        tasks.append(Task(name, partial(step, run), [Feed(partial(fetch, run))], size))
    return tasks


def _fetch(splits: Sequence[Split]) -> Iterator[Raw]:
    for number, (reader, start, stop, _) in enumerate(splits):
        for piece in reader.fetch(start, stop):
            yield Raw(number, piece)


def _fetch_quoted(splits: Sequence[Split]) -> Iterator[Raw]:
    for number, (reader, start, stop, _) in enumerate(splits):
        if may_hold(reader.file, start, stop, QUOTE):
            yield from (Raw(number, piece) for piece in reader.fetch(start, stop))


def _parse(splits: Sequence[Split], raws: Iterable[Raw], key: str, allowed: float) -> Iterator[Any]:
    context, spans = current(), dict[int, range]()
    context.source = key
    for reader, start, stop, _ in splits:
        spans[id(reader)] = range(spans.get(id(reader), range(start, stop)).start, stop)

    def counted(raws: Iterable[Raw]) -> Iterator[Any]:
        for raw in raws:
            context.tally.bytes_read += raw.nbytes
            yield raw.piece
            bad_lines.check(context.tally, key, allowed)

    for number, own in groupby(raws, lambda raw: raw.number):
        reader = splits[number].reader
        context.place, context.span = reader.file.name, spans[id(reader)]
        for chunk in timed("parse", reader.parse(counted(own))):
            context.tally.records_read += len(chunk)
            yield chunk
    bad_lines.check(context.tally, key, allowed)
    context.tally.totals[key] += 1


def _uncut_where_quotes_span_lines(
    coordinator: ShuffleCoordinator, files: list[list[Split]]
) -> list[Split]:
    """A line end inside quotes ends no row, so such a file can be read only from its start."""
    suspects = [s for splits in files for s in splits if len(splits) > 1 and _has_quotes(s.reader)]
    tasks = _tasks(coordinator, suspects, _fetch_quoted, _find_spanning_quotes)
    found = {shard.label for shard in coordinator.run("check quotes", tasks)} if tasks else set()
    result = []
    for splits in filter(None, files):
        first, last = splits[0], splits[-1]
        whole = first._replace(stop=last.stop, size=last.stop - first.start)
        result += [whole] if first.reader.file.name in found else splits
    return result


def _find_spanning_quotes(splits: Sequence[Any], raws: Iterable[Raw]) -> Iterator[Labelled]:
    for raw in raws:
        block, dialect = raw.piece, splits[raw.number].reader.dialect
        if QUOTE in block.raw and split_fields(block, dialect).multiline:
            yield Labelled(block.file.name)
