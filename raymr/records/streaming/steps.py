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
from raymr.records.chunk import Records, batch_records
from raymr.records.streaming.aggregate import aggregate_pairs
from raymr.records.streaming.comparator import Comparator
from raymr.records.streaming.conf import Conf
from raymr.records.streaming.programs import Program

AGGREGATE = "aggregate"
REDUCER_INPUT = "stream.reduce.input.field.separator"


def run_mapper(program: Program, conf: Conf, chunks: Iterable[Batch]) -> Iterator[Batch]:
    """A process reads from one file only, and is told which part of it."""
    for (path, span), batches in groupby(chunks, lambda _: (current().place, current().span)):
        file_conf = conf | {
            "mapreduce.map.input.file": path,
            "mapreduce.map.input.start": span.start,
            "mapreduce.map.input.length": len(span),
        }
        blocks = (_join_lines([lines.column("value", Texts)]) for lines in batches)
        yield from _run(program, file_conf, "map", blocks)


def run_combiner(
    program: Program, conf: Conf, order: Comparator, chunks: Iterable[Batch]
) -> Iterator[Batch]:
    """A combiner's keys have as many fields as the mapper's, if it can write them that way."""
    like_map = conf.output_of("map").separator == conf.separator(REDUCER_INPUT)
    step = "map" if like_map else "reduce"
    for pairs in gathered(chunks, memory() // 8):
        ordered = pairs.take(order.argsort(pairs))
        yield from _run(program, conf, step, _reducer_input(conf, [ordered]))


def run_reducer(
    program: Program | None, conf: Conf, order: Comparator, chunks: Iterable[Batch]
) -> Iterator[Batch]:
    """Without a program, the pairs are only sorted."""
    ordered = filter(len, external_sort(order.argsort, chunks))
    if program is None:
        yield from ordered
    elif program.command.lower() == AGGREGATE:
        yield from aggregate_pairs(ordered)
    elif first := next(ordered, None):
        yield from _run(program, conf, "reduce", _reducer_input(conf, chain([first], ordered)))
    else:
        # Hadoop runs a reducer that has no input, but heeds only its exit status.
        deque(program.run([], conf.variables, counted=False), maxlen=0)


def as_records(conf: Conf, chunks: Iterable[Batch]) -> Iterator[Records]:
    """Each output line's fields between tabs. A key without a value has no separator after it."""
    separator = conf.separator("mapreduce.output.textoutputformat.separator")
    marks = Texts.from_bytes([b"", separator])
    for pairs in filter(len, chunks):
        values = pairs.column("value", Texts)
        between = marks[(values.lengths > 0).astype(np.int64)]
        text = _join_lines([pairs.column("key", Texts), between, values])
        lines = text.decode(errors="surrogateescape").split("\n")[:-1]
        yield from batch_records(tuple(line.split("\t")) for line in lines)


def _reducer_input(conf: Conf, chunks: Iterable[Batch]) -> Iterator[bytes]:
    separator = Texts.from_bytes([conf.separator(REDUCER_INPUT)])
    for pairs in chunks:
        between = separator[np.zeros(len(pairs), np.int64)]
        yield _join_lines([pairs.column("key", Texts), between, pairs.column("value", Texts)])


def _run(program: Program, conf: Conf, step: str, blocks: Iterable[bytes]) -> Iterator[Batch]:
    fields = conf.output_of(step)
    for data in program.run(blocks, conf.variables):
        block = TextBlock(None, 0, bytearray(data + bytes(SLACK)), len(data))  # type: ignore[arg-type]
        yield fields.pairs(split_lines(block))


def _join_lines(columns: list[Texts]) -> bytes:
    """A line for each row, with nothing between its columns."""
    return text_of(join_rows(columns, [b""] * (len(columns) - 1) + [b"\n"])).tobytes()
