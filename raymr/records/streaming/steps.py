"""What a streaming job's tasks do. Between programs, lines are batches of keys and values."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, groupby

import numpy as np

from raymr.columns.batch import Batch
from raymr.columns.texts import SLACK, Texts, join_rows
from raymr.engine.chunks import gathered
from raymr.engine.context import current, memory
from raymr.engine.shuffle.sorting import external_sort
from raymr.io.results.delimited import text_of
from raymr.io.text.blocks import TextBlock
from raymr.io.text.fields import split_lines
from raymr.records.chunk import Records, batched
from raymr.records.streaming.aggregate import aggregated
from raymr.records.streaming.comparator import Comparator
from raymr.records.streaming.conf import Conf
from raymr.records.streaming.programs import Program

AGGREGATE = "aggregate"
REDUCER_INPUT = "stream.reduce.input.field.separator"


def mapped(program: Program, conf: Conf, chunks: Iterable[Batch]) -> Iterator[Batch]:
    """A process reads from one file only, and is told which part of it."""
    for (path, span), batches in groupby(chunks, lambda _: (current().place, current().span)):
        told = conf | {
            "mapreduce.map.input.file": path,
            "mapreduce.map.input.start": span.start,
            "mapreduce.map.input.length": len(span),
        }
        yield from _run(program, told, "map", (_text([lines.value]) for lines in batches))


def combined(
    program: Program, conf: Conf, order: Comparator, chunks: Iterable[Batch]
) -> Iterator[Batch]:
    """A combiner's keys have as many fields as the mapper's, if it can write them that way."""
    like_map = conf.output_of("map").separator == conf.separator(REDUCER_INPUT)
    for pairs in gathered(chunks, memory() // 8):
        ordered = pairs.take(order.argsort(pairs))
        yield from _run(program, conf, "map" if like_map else "reduce", _lines(conf, [ordered]))


def reduced(
    program: Program | None, conf: Conf, order: Comparator, chunks: Iterable[Batch]
) -> Iterator[Batch]:
    """Without a program, the pairs are only sorted."""
    ordered = filter(len, external_sort(order.argsort, chunks))
    if program is None:
        yield from ordered
    elif program.command.lower() == AGGREGATE:
        yield from aggregated(ordered)
    elif (first := next(ordered, None)) is not None:
        yield from _run(program, conf, "reduce", _lines(conf, chain([first], ordered)))
    else:
        # Hadoop runs a reducer that has no input, but heeds only its exit status.
        deque(program.run([], conf.variables, counted=False), maxlen=0)


def as_records(conf: Conf, chunks: Iterable[Batch]) -> Iterator[Records]:
    """Each output line's fields between tabs. A key without a value has no separator after it."""
    separator = conf.separator("mapreduce.output.textoutputformat.separator")
    marks = Texts.from_bytes([b"", separator])
    for pairs in filter(len, chunks):
        between = marks[(pairs.value.lengths > 0).astype(np.int64)]
        text = _text([pairs.key, between, pairs.value])
        lines = text.decode(errors="surrogateescape").split("\n")[:-1]
        yield from batched(tuple(line.split("\t")) for line in lines)


def _lines(conf: Conf, chunks: Iterable[Batch]) -> Iterator[bytes]:
    separator = Texts.from_bytes([conf.separator(REDUCER_INPUT)])
    for pairs in chunks:
        yield _text([pairs.key, separator[np.zeros(len(pairs), np.int64)], pairs.value])


def _run(program: Program, conf: Conf, step: str, blocks: Iterable[bytes]) -> Iterator[Batch]:
    fields = conf.output_of(step)
    for data in program.run(blocks, conf.variables):
        block = TextBlock(None, 0, bytearray(data + bytes(SLACK)), len(data))  # type: ignore[arg-type]
        yield fields.pairs(split_lines(block))


def _text(columns: list[Texts]) -> bytes:
    """A line for each row."""
    return text_of(join_rows(columns, [b""] * (len(columns) - 1) + [b"\n"])).tobytes()
