"""Many files as one table: their columns meet by name, and folders add theirs."""

from collections.abc import Callable, Iterable, Sequence, Sized
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import compress, pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from raymr.base.errors import InputError, RaymrError
from raymr.columns import arrow
from raymr.columns.batch import Batch
from raymr.columns.doubts import Doubt, with_doubt
from raymr.io.readers import Convert, Reader, TextReader, in_turn
from raymr.io.source import Inputs, Paths, examine_files
from raymr.io.storage.files import File
from raymr.io.tables.delimited import delimited_file
from raymr.io.tables.folders import folder_columns
from raymr.io.tables.guess import Guess, Guesses, merge_guesses
from raymr.io.tables.json_lines import is_json, json_file
from raymr.io.tables.parquet import (
    Bounded,
    ParquetReader,
    is_parquet,
    parquet_file,
    with_coded_text,
)
from raymr.io.tables.schema import Types, common_types
from raymr.io.tables.table_file import Request, Survey, TableFile, WholeTableOptions
from raymr.io.text.head import require_column

# Of the files that a filter rules out, so many are looked at, or a nightly job would open years.
MAX_SKIPPED_LOOKS = 100


def table_file(
    options: WholeTableOptions, file: File, surveyed: Guesses | None = None
) -> TableFile:
    if is_parquet(file):
        return parquet_file(file)
    return (json_file if is_json(file) else delimited_file)(options, file, surveyed)


class Surveyed(NamedTuple):
    """What a survey showed of a file, which had this size and time then."""

    size: int
    modified: int | None
    guesses: Guesses


class TableInputs(Inputs):
    """It remembers what surveys have shown of its files, for as long as those stay the same."""

    options: WholeTableOptions

    def __init__(self, paths: Paths, options: WholeTableOptions) -> None:
        super().__init__(paths, options)
        self._surveyed: dict[str, Surveyed] = {}

    def remember(self, file: File, guesses: Guesses) -> None:
        self._surveyed[file.place.path] = Surveyed(file.size, file.modified, guesses)

    def look_at(self, file: File) -> TableFile:
        known = self._surveyed.get(file.place.path)
        if known and known.size == file.size and known.modified == file.modified:
            return table_file(self.options, file, known.guesses)
        return table_file(self.options, file)


@dataclass(frozen=True, eq=False)
class Table:
    """The files of one result. `folders` has a row for each of them."""

    name: str
    options: WholeTableOptions
    files: list[TableFile]
    folders: dict[str, pa.Array]
    asked: Types

    @classmethod
    def of(cls, inputs: TableInputs, conditions: Sequence[Bounded]) -> "Table":
        """Files that the conditions rule out tell their columns, but cannot fail the run."""
        files = inputs.files()
        options = inputs.options
        folders = folder_columns(files, options.asked)
        found = _look_at_files(files, _folders_allow(folders, conditions, len(files)), inputs)
        if not all(found):
            wanted = _folders_allow(folders, _on_folders_alone(conditions, found), len(files))
            found = _look_at_files(files, wanted, inputs, found)
        kept = {name: column.filter(list(map(bool, found))) for name, column in folders.items()}
        opened = list(filter(None, found))
        if options.header is None:
            _require_one_header(opened)
        return cls(inputs.name, options, opened, kept, options.asked)

    def rules_out_folders(self, condition: Bounded) -> bool:
        on_folders = condition.columns <= self.folders.keys()
        return on_folders and bool(_on_folders_alone([condition], self.files))

    def can_use(self, condition: Bounded) -> bool:
        has_row_groups = any(file.has_row_groups for file in self.files)
        return self.rules_out_folders(condition) or (has_row_groups and condition.is_comparison)

    def schema(self) -> pa.Schema:
        names = self._names
        wanted = self.options.wanted_columns
        if not names:
            return pa.schema(dict.fromkeys(wanted, pa.null()))
        for name in self.asked:
            require_column(self.name, name, names, exactly=True)
        picked = [names[require_column(self.name, name, names)] for name in wanted]
        return pa.schema(map(self._field, dict.fromkeys(picked or names)))

    def surveys(self, conditions: Sequence[Bounded]) -> list[Survey]:
        """One for each file whose later rows may change the schema."""
        files = {file.file.name: file for _, file in self._allowed_files(conditions)}
        surveys = [file.survey for file in files.values() if file.survey]
        wanted = set(self.options.wanted_columns)
        is_stated = wanted and wanted <= self.asked.keys() & set(self._names)
        return [survey for survey in surveys if survey.is_urgent or not is_stated]

    def readers(self, names: list[str], conditions: Sequence[Bounded] = ()) -> list[Reader]:
        """They yield Arrow tables with those of the named columns that their file has.

        For CSV, `TextReader.parse` splits the fields, and `delimited.Parser` makes the columns.
        """
        readers = []
        for number, file in self._allowed_files(conditions):
            if file.names or (file.file.size and file.is_json):
                folders = [
                    name for name in names if name in self.folders and name not in file.names
                ]
                values = {name: self.folders[name][number] for name in folders}
                reader = _skip_row_groups(
                    file.reader(self._request(file, names)), self.types, conditions
                )
                readers.append(_then_convert(reader, partial(_with_constants, values)))
        return readers

    def _request(self, file: TableFile, names: list[str]) -> Request:
        """A late line of JSON may have any column that is not in its folder's name."""
        held = set(file.names)
        if file.is_json and not file.schema:
            held |= (self.guesses.keys() | self.asked.keys()) - self.folders.keys()
        stated = {field.name: field.type for field in file.schema or ()} | dict(self.asked)
        guesses = {name: guess for name, guess in self.guesses.items() if name in held}
        # A file without any of the columns is read by its first one, which gives its length.
        return Request([name for name in names if name in held] or file.names[:1], stated, guesses)

    def _allowed_files(self, conditions: Sequence[Bounded]) -> Iterable[tuple[int, TableFile]]:
        on_folders = list(filter(self.rules_out_folders, conditions))
        return compress(
            enumerate(self.files), _folders_allow(self.folders, on_folders, len(self.files))
        )

    @cached_property
    def _names(self) -> list[str]:
        """The files' columns, then the folders', unless a manifest gives their order."""
        names = dict.fromkeys(
            [
                *(name for file in self.files for name in file.names),
                *self.folders,
                *self._listed_types,
            ]
        )
        result = self.files[0].file.manifest if self.files else None
        stored = [name for name in result.columns if name in names] if result else []
        return list(dict.fromkeys([*stored, *names]))

    @cached_property
    def _listed_types(self) -> Types:
        """A table may have gained a column that none of the files at hand has."""
        results = {id(found.file.manifest): found.file.manifest for found in self.files}.values()
        named = (result for result in results if result and result.columns)
        return {
            name: kind
            for result in named
            for name, kind in result.types_by_name.items()
            if name not in result.partition_by
        }

    @cached_property
    def guesses(self) -> dict[str, Guess]:
        return merge_guesses(file.guesses for file in self.files)

    @cached_property
    def _first_holders(self) -> dict[str, File]:
        return {name: file.file for file in reversed(self.files) for name in file.guesses}

    @cached_property
    def types(self) -> Types:
        stated = ((file.file.name, file.schema) for file in self.files if file.schema)
        guessed = (
            (self._first_holders[name].name, [pa.field(name, guess.type)])
            for name, guess in self.guesses.items()
        )
        found = [
            (file, pa.schema(field for field in fields if field.name not in self.asked))
            for file, fields in [*stated, *guessed]
        ]
        folders = {name: column.type for name, column in self.folders.items()}
        return {**self._listed_types, **folders} | common_types(found) | dict(self.asked)

    def _field(self, name: str) -> pa.Field:
        field = pa.field(name, self.types[name])
        file = self._first_holders.get(name)
        if not file or file.manifest or name in self.asked:
            return field
        value = self.guesses[name].doubtful_value
        return with_doubt(field, Doubt(file.name, name, value) if value else None)


def _look_at_files(
    files: list[File],
    wanted: list[bool],
    inputs: TableInputs,
    earlier: Iterable[TableFile | None] = (),
) -> list[TableFile | None]:
    """Each wanted file, and a sample of the others. Those seen `earlier` are not opened again."""
    skipped = [file.name for file, is_wanted in zip(files, wanted, strict=True) if not is_wanted]
    sampled = set(skipped[:: -(len(skipped) // MAX_SKIPPED_LOOKS + 1)])
    unopened = set(skipped) - sampled
    known = {seen.file.name: seen for seen in earlier if seen}

    def look(file: File) -> TableFile | None:
        if file.name in known or file.name in unopened:
            return known.get(file.name)
        try:
            return inputs.look_at(file)
        except RaymrError:
            if file.name not in sampled:
                raise
            return None

    return examine_files(look, files)


def _on_folders_alone(
    conditions: Sequence[Bounded], files: Iterable[TableFile | None]
) -> list[Bounded]:
    """A folder's name says nothing of a column that the files have themselves."""
    in_files = {name for file in files if file for name in file.names}
    return [condition for condition in conditions if condition.columns.isdisjoint(in_files)]


def _folders_allow(
    folders: dict[str, pa.Array], conditions: Sequence[Bounded], count: int
) -> list[bool]:
    """A file that lacks a folder's column may hold that column itself."""
    allowed = [True] * count
    for condition in conditions:
        if condition.columns and condition.columns <= folders.keys():
            values = Batch(**folders).pick(condition.columns)
            unknown = np.any([arrow.nulls(column) for column in values.columns.values()], axis=0)
            allowed = (allowed & (unknown | condition.holds(values))).tolist()
    return allowed


def _skip_row_groups(reader: Reader, types: Types, conditions: Sequence[Bounded]) -> Reader:
    """A row group's bounds say nothing of a column that is converted afterwards."""
    if not isinstance(reader, ParquetReader) or not reader.schema:
        return reader
    exact = {field.name for field in reader.schema if types[field.name] == field.type}
    return replace(reader, conditions=[c for c in conditions if c.columns <= exact])


def _require_one_header(files: list[TableFile]) -> None:
    headers = [(file.file.name, file.header) for file in files if file.header]
    for (name, header), (other_name, other) in pairwise(headers):
        if header.names == other.names or (header.is_sure and other.is_sure):
            continue
        if header.recurs or other.recurs or set(header.names).isdisjoint(other.names):
            starts = [
                f"{list(one.names)!r:.100}" if one.names else "data" for one in (header, other)
            ]
            raise InputError(
                f"{name} starts with {starts[0]} and {other_name} with {starts[1]}. These could be "
                "two headers, or rows like the others. Pass header=True or header=False."
            )


def _then_convert(reader: Reader, convert: Convert, note: str = "") -> Reader:
    """The reader with a further step after its `convert`, and a note after its description."""
    assert isinstance(reader, TextReader | ParquetReader)
    both = partial(in_turn, reader.convert, convert)
    return replace(reader, convert=both, description=reader.description + note)


def _with_constants(values: dict[str, pa.Scalar], table: pa.Table) -> pa.Table:
    for name, value in values.items():
        table = table.append_column(name, pa.repeat(value, len(table)))
    return table


def one_file_reader(
    file: File,
    options: WholeTableOptions,
    pick: Callable[[pa.Schema], list[str]],
    convert: Callable[[pa.Table], Sized],
    takes_coded: bool = False,
) -> Reader:
    """For a built-in job: `convert` gets the columns that `pick` names, in that order.

    They are text unless the file states their types, so no guess can be wrong.
    """
    found = table_file(options, file)
    folders = folder_columns([file], {})
    names = pick(Table(file.name, options, [found], folders, {}).schema())
    if not found.schema:
        read = [name for name in names if name in found.names] or found.names[:1]
        options = replace(options, columns=read, types=dict.fromkeys(read, str))
        found = table_file(options, file)
    table = Table(file.name, options, [found], folders, options.asked)
    reader = table.readers(names)[0]
    if takes_coded:
        reader = with_coded_text(reader, table.types)
    note = f", {'columns' if len(names) > 1 else 'column'} {' and '.join(names)}"
    return _then_convert(reader, partial(_convert_picked, file.name, names, convert), note)


def _convert_picked(
    file: str, names: list[str], convert: Callable[[pa.Table], Sized], table: pa.Table
) -> Sized:
    columns = [table[n] if n in table.column_names else pa.nulls(len(table)) for n in names]
    try:
        return convert(pa.Table.from_arrays(columns, names))
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
        raise InputError(f"{file}: a column cannot be used: {error}") from None
