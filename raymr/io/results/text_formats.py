"""TSV, CSV and JSON Lines. Actors encode and compress; whoever can reach the file writes."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa

from raymr.base.units import MB
from raymr.columns.batch import Batch, as_arrow
from raymr.columns.texts import Texts, join_rows
from raymr.engine.chunks import runs
from raymr.engine.context import current, doing
from raymr.io.results import written_columns
from raymr.io.results.cells import as_json
from raymr.io.results.delimited import CSV, TSV, Encoded, Style, text_of
from raymr.io.results.nested import json_text
from raymr.io.results.spec import Format, OutputSpec

# Large enough to make an object's cost negligible, small enough to keep the driver responsive.
PIECE_BYTES = 4 * MB
# Each codec's ending, and the level that its own command takes by default.
CODECS = {"gzip": (".gz", 6), "zstd": (".zst", 3)}


def for_the_driver(pieces: Iterable[Any]) -> Iterator[Any]:
    """Encoded pieces in sizes that are worth an object each."""
    for run in runs(pieces, PIECE_BYTES, lambda piece: piece.nbytes):
        with doing("write"):
            joined = [Encoded.concat(run)] if isinstance(run[0], Encoded) and len(run) > 1 else run
        yield from joined


def _encode(
    encode_chunk: Callable[[OutputSpec, Any], Encoded], spec: OutputSpec, chunks: Iterable[Any]
) -> Iterator[Encoded]:
    """Each piece is compressed by itself, since readers take such members for one stream."""

    def pieces() -> Iterator[Encoded]:
        for chunk in filter(len, chunks):
            with doing("write"):
                encoded = encode_chunk(spec, chunk)
            current().tally.see(written_columns.QUOTES, encoded.quoted)
            yield encoded

    for piece in for_the_driver(pieces()) if spec.compression else pieces():
        with doing("write"):
            data = np.frombuffer(_packed(spec, piece.data), np.uint8)
        yield replace(piece, data=data)


def _packed(spec: OutputSpec, data: Any) -> Any:
    if not spec.compression:
        return data
    return pa.Codec(spec.compression, CODECS[spec.compression][1]).compress(data)


def _write(style: Style | None, spec: OutputSpec, stream: Any, pieces: Iterable[Encoded]) -> int:
    first = next(pieces := iter(pieces), None)
    names = spec.header_for(spec.schema.names, 0)
    header = first.header if first else style.under(spec, names).header(names) if style else b""
    if header or not first:
        stream.write(_packed(spec, header))
    for piece in chain([first], pieces) if first else ():
        stream.write(piece.data.data)
    return len(header)


def _delimited(style: Style, spec: OutputSpec, chunk: Any) -> Encoded:
    names = chunk.names
    chunk = chunk if isinstance(chunk, Batch) else chunk.as_batch() or chunk
    style = style.under(spec, names)
    if spec.lines:
        encoded, width = style.encode_lines(chunk), 1
        written_columns.note_lines(encoded.data)
    elif isinstance(chunk, Batch):
        encoded, width = style.encode_batch(chunk, style.first_separator(spec)), len(chunk.names)
        if not spec.schema.names:
            written_columns.note_table(chunk, spec.header_for(names, width) or names)
    else:
        encoded = style.encode_records(records := chunk.records())
        width = len(records[0]) if isinstance(records[0], tuple) else 1
        written_columns.note_records(records, spec.header_for(names, width) or names)
    return replace(encoded, header=style.header(spec.header_for(names, width)))


def _json_lines(spec: OutputSpec, chunk: Any) -> Encoded:
    if not isinstance(chunk, Batch):
        records = (r._asdict() if hasattr(r, "_asdict") else r for r in chunk.records())
        # Half a surrogate pair becomes the escape that it was read from.
        text = "\n".join([*map(as_json, records), ""]).encode(errors="backslashreplace")
        written_columns.note_no_table()
        return Encoded(np.frombuffer(text, np.uint8), len(chunk))
    columns = list(map(as_arrow, chunk.columns.values()))
    values = columns[0] if spec.lines else pa.StructArray.from_arrays(columns, chunk.names)
    if not spec.schema.names:
        written_columns.note_table(chunk, chunk.names)
    return Encoded(text_of(join_rows([Texts.of_bytes(json_text(values))], [b"\n"])), len(chunk))


TEXT_FORMATS = [
    Format("tsv", partial(_encode, partial(_delimited, TSV)), partial(_write, TSV)),
    Format("csv", partial(_encode, partial(_delimited, CSV)), partial(_write, CSV)),
    Format("jsonl", partial(_encode, _json_lines), partial(_write, None)),
]
