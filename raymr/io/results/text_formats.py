"""TSV, CSV and JSON Lines. Actors encode and compress; whoever can reach the file writes."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np
import pyarrow as pa

from raymr.base.units import MB
from raymr.columns.batch import Batch, as_arrow
from raymr.columns.texts import Texts, join_rows
from raymr.engine.chunks import runs
from raymr.engine.context import current, doing
from raymr.io.results.cells import as_json
from raymr.io.results.delimited import CSV, TSV, Encoded, Style, text_of, width_of
from raymr.io.results.nested import json_text
from raymr.io.results.spec import Format, OutputSpec, Piece, ResultChunk, Sink
from raymr.io.results.written_columns import WrittenColumns
from raymr.kernels.compiled import Array

P = TypeVar("P", bound=Piece)

# Large enough to make an object's cost negligible, small enough to keep the driver responsive.
PIECE_BYTES = 4 * MB


class Codec(NamedTuple):
    ending: str
    level: int  # the one that the codec's own command takes by default


CODECS = {"gzip": Codec(".gz", 6), "zstd": Codec(".zst", 3)}


def gather_pieces(pieces: Iterable[Piece]) -> Iterator[Piece]:
    """The pieces in sizes that are worth an object each, for their way to the driver."""
    for run in _runs_of(pieces):
        texts = [piece for piece in run if isinstance(piece, Encoded)]
        if texts:
            yield _join_pieces(texts)
        else:
            yield from run


def _runs_of(pieces: Iterable[P]) -> Iterator[list[P]]:
    return runs(pieces, PIECE_BYTES, lambda piece: piece.nbytes)


def _join_pieces(run: list[Encoded]) -> Encoded:
    with doing("write"):
        return Encoded.concat(run) if len(run) > 1 else run[0]


def _encode_chunks(
    encode_chunk: Callable[[OutputSpec, ResultChunk, WrittenColumns], Encoded],
    spec: OutputSpec,
    chunks: Iterable[ResultChunk],
) -> Iterator[Encoded]:
    def encode_each() -> Iterator[Encoded]:
        for chunk in filter(len, chunks):
            written = current().tally.finding(WrittenColumns)
            with doing("write"):
                encoded = encode_chunk(spec, chunk, written)
            written.has_quotes |= encoded.quoted
            yield encoded

    if not spec.compression:
        yield from encode_each()
        return
    # Each piece is compressed by itself, since readers take such members for one stream.
    for run in _runs_of(encode_each()):
        piece = _join_pieces(run)
        with doing("write"):
            data = np.frombuffer(_compress(spec.compression, piece.data), np.uint8)
        yield replace(piece, data=data)


def _compress(codec: str, data: bytes | Array) -> pa.Buffer:
    return pa.Codec(codec, CODECS[codec].level).compress(data)


def _write_text(
    style: Style | None, spec: OutputSpec, stream: Sink, pieces: Iterable[Encoded]
) -> int:
    pieces = iter(pieces)
    first = next(pieces, None)
    header = first.header if first else _header_without_rows(style, spec)
    if header or not first:  # even an empty file needs a member, if it is compressed
        stream.write(_compress(spec.compression, header) if spec.compression else header)
    if first:
        stream.write(first.data.data)
        for piece in pieces:
            stream.write(piece.data.data)
    return len(header)


def _header_without_rows(style: Style | None, spec: OutputSpec) -> bytes:
    names = spec.header_for(spec.schema.names, 0)
    return style.under(spec, names).header(names) if style else b""


def _encode_delimited(
    style: Style, spec: OutputSpec, chunk: ResultChunk, written: WrittenColumns
) -> Encoded:
    names = chunk.names
    style = style.under(spec, names)
    if not isinstance(chunk, Batch):
        chunk = chunk.as_batch() or chunk
    if not isinstance(chunk, Batch):
        records = chunk.records()
        encoded = style.encode_records(records)
        header = spec.header_for(names, width_of(records[0]))
        written.note_records(records, header or names)
    elif spec.lines:
        encoded = style.encode_lines(chunk)
        header = spec.header_for(names, 1)
        written.note_lines(encoded.data)
    else:
        encoded = style.encode_batch(chunk, style.first_separator(spec))
        header = spec.header_for(names, len(chunk.names))
        if not spec.schema.names:
            written.note_table(chunk, header or names)
    return replace(encoded, header=style.header(header))


def _encode_json_lines(spec: OutputSpec, chunk: ResultChunk, written: WrittenColumns) -> Encoded:
    if not isinstance(chunk, Batch):
        records = (
            record._asdict() if hasattr(record, "_asdict") else record for record in chunk.records()
        )
        # Half a surrogate pair becomes the escape that it was read from.
        text = "\n".join([*map(as_json, records), ""]).encode(errors="backslashreplace")
        written.note_no_table()
        return Encoded(np.frombuffer(text, np.uint8), len(chunk))
    columns = list(map(as_arrow, chunk.columns.values()))
    values = columns[0] if spec.lines else pa.StructArray.from_arrays(columns, chunk.names)
    if not spec.schema.names:
        written.note_table(chunk, chunk.names)
    return Encoded(text_of(join_rows([Texts.of_bytes(json_text(values))], [b"\n"])), len(chunk))


def _text_format(name: str, style: Style | None) -> Format:
    encode_chunk = partial(_encode_delimited, style) if style else _encode_json_lines
    return Format(name, partial(_encode_chunks, encode_chunk), partial(_write_text, style))


TEXT_FORMATS = [_text_format("tsv", TSV), _text_format("csv", CSV), _text_format("jsonl", None)]
