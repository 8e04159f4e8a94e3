"""How a result is laid out: its format and codec, and whether it is one file or which parts."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from numbers import Integral
from pathlib import PurePosixPath

from raymr.base.errors import InputError
from raymr.base.messages import Flag
from raymr.engine.settings import MAX_COUNT
from raymr.io.matrices.writers import MATRIX_FORMATS
from raymr.io.results.parquet import PARQUET
from raymr.io.results.spec import Format
from raymr.io.results.text_formats import CODECS, TEXT_FORMATS
from raymr.io.storage import delta
from raymr.io.storage.place import PathLike
from raymr.io.storage.uris import display_name

FORMATS = {format.name: format for format in [*TEXT_FORMATS, PARQUET, *MATRIX_FORMATS]}
SUFFIXES = {".txt": "tsv", ".ndjson": "jsonl"} | {f".{name}": name for name in FORMATS}
ENDINGS = {codec.ending: name for name, codec in CODECS.items()}
# These would become folders of plain text with a misleading name.
UNWRITTEN = (*ENDINGS, ".bz2", ".xz", ".zip", ".json", ".xlsx")


class Mode(Enum):
    APPEND = "append"
    REPLACE_PARTITIONS = "replace_partitions"

    @classmethod
    def of(cls, name: object, is_folder: bool, is_matrix: bool, overwrite: bool) -> "Mode | None":
        flag = Flag("mode")
        if name is None:
            return None
        if name not in [mode.value for mode in cls]:
            raise InputError(
                flag,
                f" is append or replace_partitions, not {name!r:.80}. To replace all, pass ",
                Flag("overwrite", True),
                ".",
            )
        if overwrite:
            raise InputError(flag, " keeps other rows, and ", Flag("overwrite"), " none. Pass one.")
        if is_matrix:
            raise InputError("A matrix is written whole, with no ", flag, ".")
        if not is_folder:
            raise InputError(flag, " updates a folder. Name one, with no extension.")
        return cls(name)


@dataclass(frozen=True)
class Layout:
    format: Format
    is_file: bool = True
    compression: str | None = None
    partition_by: tuple[str, ...] = ()
    parts: int | None = None
    header: bool | None = None  # None unless the user has chosen
    is_delta: bool = False  # its Parquet parts are listed in Delta Lake's log

    def __post_init__(self) -> None:
        if self.compression not in (None, *CODECS):
            raise InputError(Flag("compression"), f" is gzip or zstd, not {self.compression!r}.")
        if self.parts is not None and not (
            isinstance(self.parts, Integral) and 0 < self.parts <= MAX_COUNT
        ):
            raise InputError(
                Flag("parts"), f" is a whole number from 1 to {MAX_COUNT:,}, not {self.parts!r}."
            )
        if self.is_file and (self.partition_by or self.parts):
            raise InputError(
                Flag("partition_by"),
                " and ",
                Flag("parts"),
                " make a folder. Name one, with no extension.",
            )
        if not isinstance(self.header, bool | None):
            raise InputError("header= is True or False. For other names, rename the columns.")
        if self.header and self.format.name not in ("csv", "tsv"):
            raise InputError(f"Only CSV and TSV can have a header, and this is {self.format.name}.")

    @classmethod
    def of(
        cls,
        path: PathLike,
        is_matrix: bool,
        format: str | None,
        compression: str | None,
        partition_by: Sequence[str],
        parts: int | None,
        header: bool | None,
    ) -> "Layout":
        name = display_name(str(path))
        by_suffix, codec = _read_suffixes(name)
        if format and by_suffix and format != by_suffix:
            raise InputError(
                f"{name} asks for {by_suffix}, but ",
                Flag("format"),
                f" for {format}. Drop ",
                Flag("format"),
                ".",
            )
        is_delta = format == delta.FORMAT
        if is_delta and is_matrix:
            raise InputError(
                "A matrix makes no Delta table. Select its columns to make it a table."
            )
        format = "parquet" if is_delta else format
        if format and format not in FORMATS:
            raise InputError(
                Flag("format"), f" is tsv, csv, jsonl, parquet or delta, not {format!r}."
            )
        chosen = FORMATS[by_suffix or format or "tsv"]
        if chosen.for_matrices and not (is_matrix and by_suffix):
            raise InputError(f"Only a matrix can be written as {chosen.name}, to a file named so.")
        if is_matrix and partition_by:
            raise InputError("A matrix is not partitioned. Select its columns to make it a table.")
        if by_suffix and chosen is not PARQUET and compression not in (None, codec):
            raise InputError(
                f"A single file's name says how it is compressed, and {name} does not say "
                f"{compression}. Text may end in .gz or .zst, as in out.csv.gz."
            )
        return cls(
            chosen,
            bool(by_suffix),
            compression or codec,
            tuple(partition_by),
            parts,
            header,
            is_delta,
        )

    def part_name(self, number: int) -> str:
        suffix = "" if self.format.name == "tsv" else f".{self.format.name}"
        is_packed_whole = self.format is not PARQUET  # Parquet compresses inside the file
        ending = CODECS[self.compression].ending if self.compression and is_packed_whole else ""
        return f"part-{number:05}{suffix}{ending}"


def _read_suffixes(name: str) -> tuple[str | None, str | None]:
    """The format and the codec that a single file's name asks for."""
    if name.endswith("/"):
        return None, None
    path = PurePosixPath(name.lower())
    inner = SUFFIXES.get(PurePosixPath(path.stem).suffix)
    if path.suffix in ENDINGS and inner and FORMATS[inner] in TEXT_FORMATS:
        return inner, ENDINGS[path.suffix]
    if name == "-" or path.suffix in UNWRITTEN:
        raise InputError(
            f"raymr cannot write {name}. Name a folder, or a file ending in {' '.join(SUFFIXES)}. "
            "Text may have .gz or .zst after that. Without an output, a command prints its rows."
        )
    return SUFFIXES.get(path.suffix), None
