"""What a streaming job's tasks do. Between programs, lines are batches of keys and values."""

from collections.abc import Iterable, Iterator
from itertools import groupby

import numpy as np

from raymr.columns.batch import Batch
from raymr.columns.texts import SLACK, Texts, join_rows
from raymr.engine.chunks import gathered
from raymr.engine.context import current, memory
from raymr.engine.sorting import external_sort
from raymr.io.results.delimited import text_of
from raymr.io.text.blocks import TextBlock
from raymr.io.text.fields import split_lines
from raymr.records.chunk import Records, batched
from raymr.records.streaming.aggregate import aggregated
from raymr.records.streaming.conf import Conf
from raymr.records.streaming.programs import Program

AGGREGATE = "aggregate"
REDUCER_INPUT = "stream.reduce.input.field.separator"


def mapped(program: Program, conf: Conf, chunks: Iterable[Batch]) -> Iterator[Batch]:
    """A process reads from one file only, and is told which part of it."""
    for (path, span), own in groupby(chunks, lambda _: (current().place, current().span)):
        told = conf | {
            "mapreduce.map.input.file": path,
            "mapreduce.map.input.start": span.start,
            "mapreduce.map.input.length": len(span),
        }
        yield from _run(program, told, "map", (_text([lines.value], [b"\n"]) for lines in own))


def combined(program: Program, conf: Conf, chunks: Iterable[Batch]) -> Iterator[Batch]:
    """A combiner's keys have as many fields as the mapper's, if it can write them that way."""
    like_map = conf.output_of("map").separator == conf.separator(REDUCER_INPUT)
    for pairs in gathered(chunks, memory() // 8):
        ordered = pairs.take(conf.key_rules.argsort(pairs))
        yield from _run(program, conf, "map" if like_map else "reduce", _lines(conf, [ordered]))


def reduced(program: Program | None, conf: Conf, chunks: Iterable[Batch]) -> Iterable[Batch]:
    """Without a program, the pairs are only sorted."""
    ordered = external_sort(conf.key_rules.argsort, chunks)
    if program is None:
        return ordered
    if program.command == AGGREGATE:
        return aggregated(ordered)
    return _run(program, conf, "reduce", _lines(conf, ordered))


def as_records(conf: Conf, chunks: Iterable[Batch]) -> Iterator[Records]:
    """Each output line's fields between tabs. A key without a value has no separator after it."""
    separator = conf.separator("mapreduce.output.textoutputformat.separator")
    marks = Texts.from_bytes([b"", separator])
    for pairs in filter(len, chunks):
        between = marks[(pairs.value.lengths > 0).astype(np.int64)]
        text = _text([pairs.key, between, pairs.value], [b"", b"", b"\n"])
        lines = text.decode(errors="surrogateescape").split("\n")[:-1]
        yield from batched(tuple(line.split("\t")) for line in lines)


def _lines(conf: Conf, chunks: Iterable[Batch]) -> Iterator[bytes]:
    return (_text([own.key, own.value], [conf.separator(REDUCER_INPUT), b"\n"]) for own in chunks)


def _run(program: Program, conf: Conf, step: str, blocks: Iterable[bytes]) -> Iterator[Batch]:
    fields = conf.output_of(step)
    for data in program.run(blocks, conf.variables):
        block = TextBlock(None, 0, bytearray(data + bytes(SLACK)), len(data))  # type: ignore[arg-type]
        yield fields.pairs(split_lines(block))


def _text(columns: list[Texts], separators: list[bytes]) -> bytes:
    return text_of(join_rows(columns, separators)).tobytes()
