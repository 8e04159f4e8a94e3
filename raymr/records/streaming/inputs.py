"""The lines that mappers read, and how Hadoop shares them out."""

import codecs
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from raymr.base.units import MB
from raymr.columns.batch import Batch
from raymr.columns.texts import SLACK
from raymr.io.readers import Split, TextReader, lines_of
from raymr.io.storage.files import File
from raymr.io.text.blocks import TextBlock

HDFS_BLOCK_BYTES = 128 * MB
# A file's last split may be this many times as large as the others.
LAST_SPLIT_RATIO = 1.1


def hadoop_readers(files: Sequence[File], maps: int, least_bytes: int) -> list["HadoopReader"]:
    share = sum(file.size for file in files) // max(maps, 1)
    size = max(1, least_bytes, min(share, HDFS_BLOCK_BYTES))
    return [HadoopReader(line_reader(file), size) for file in files]


@dataclass(frozen=True)
class HadoopReader:
    """Makes the splits that Hadoop would, so an empty file has one too."""

    text: TextReader
    split_bytes: int
    description = "lines"

    @property
    def file(self) -> File:
        return self.text.file

    def splits(self, size: int) -> Iterator[Split]:
        if not self.file.splittable:
            yield from (split._replace(reader=self) for split in self.text.splits(size))
            return
        start = 0
        end = self.file.size
        while (end - start) / self.split_bytes > LAST_SPLIT_RATIO:
            yield Split(self, start, start + self.split_bytes, self.split_bytes)
            start += self.split_bytes
        yield Split(self, start, end, end - start)

    def fetch(self, start: int, stop: int) -> Iterator[TextBlock]:
        """A line that starts right at a cut belongs to the split before it."""
        # An empty block makes the mapper run even if the split has no line.
        yield TextBlock(self.file, start, bytearray(SLACK), 0)
        yield from self.text.fetch(start + 1 if start else 0, min(stop + 1, self.file.size))

    def parse(self, pieces: Iterator[TextBlock]) -> Iterator[Batch]:
        return self.text.parse(pieces)


def line_reader(file: File) -> TextReader:
    return TextReader(replace(file, verbatim=file.encoding == "utf-8"), "lines", _lines)


def _lines(block: TextBlock) -> Batch:
    """Only the byte order mark at a file's start is dropped."""
    if block.offset == 0 and block.raw.startswith(codecs.BOM_UTF8, 0, block.size):
        block = block.after(len(codecs.BOM_UTF8))
    return lines_of(block)
