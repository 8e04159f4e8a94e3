"""Chunks as files that a later process reads: pickles, each after its length and checksum."""

import pickle
import struct
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import IO

import numpy as np

from raymr.base.errors import InputError
from raymr.engine.chunks import stored
from raymr.engine.task import Chunk
from raymr.io.readers import Split
from raymr.io.results.delimited import Encoded
from raymr.io.results.spec import Format, OutputSpec
from raymr.io.storage.files import File
from raymr.kernels.compiled import Array
from raymr.records.classes import adopt, class_names, name_of
from raymr.records.shared import Captured

FRAME = struct.Struct("<QI")


def by_name(classes: Sequence[type]) -> dict[tuple[str, str], type]:
    """Classes that share a name are left out."""
    counts = Counter(map(name_of, classes))
    return {name_of(cls): cls for cls in classes if counts[name_of(cls)] == 1}


def _encode(_: OutputSpec, chunks: Iterable[Chunk]) -> Iterator[Encoded]:
    for chunk in stored(chunks):
        pickled = pickle.dumps(chunk, pickle.HIGHEST_PROTOCOL)
        data = pickle.dumps((class_names(), pickled), pickle.HIGHEST_PROTOCOL)
        frame = FRAME.pack(len(data), zlib.crc32(data)) + data
        yield Encoded(np.frombuffer(frame, np.uint8), len(chunk))


def _write(_: OutputSpec, stream: IO[bytes], pieces: Iterable[Encoded]) -> None:
    for piece in pieces:
        stream.write(piece.data.data)


SAVED = Format("checkpoint", _encode, _write)


@dataclass(frozen=True)
class SavedReader:
    """A record's class becomes the one of the same name among `classes`, not a copy of its own."""

    file: File
    classes: Captured[dict[tuple[str, str], type]]

    description = "part of a checkpoint"

    def splits(self, size: int) -> Iterator[Split]:
        yield Split(self, 0, self.file.size, self.file.size)

    def fetch(self, start: int, stop: int) -> Iterator[Array]:
        with self.file.open() as raw:
            while head := raw.read(FRAME.size):
                # A head that was cut short is filled up, and so fails the check.
                size, checksum = FRAME.unpack(head.ljust(FRAME.size, b"\xff"))
                data = raw.read(min(size, stop))
                if zlib.crc32(data) != checksum:
                    raise InputError(f"{self.file.name} is damaged. Delete the checkpoint.")
                yield np.frombuffer(data, np.uint8)

    def parse(self, pieces: Iterator[Array]) -> Iterator[Chunk]:
        classes = self.classes.load()
        for piece in pieces:
            names, pickled = pickle.loads(piece.data)
            adopt({token: classes[name] for token, name in names.items() if name in classes})
            yield pickle.loads(pickled)
