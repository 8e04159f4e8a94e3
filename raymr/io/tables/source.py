"""Many files as one table: their columns meet by name, and folders add theirs."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import compress, pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from raymr.columns import arrow
from raymr.columns.batch import Batch
from raymr.engine.errors import InputError, RaymrError
from raymr.io.readers import Reader, followed_by
from raymr.io.source import Inputs, examined
from raymr.io.storage.files import File
from raymr.io.tables.delimited import delimited_file
from raymr.io.tables.folders import folder_columns
from raymr.io.tables.json_lines import NO_FIELD, is_json, json_file
from raymr.io.tables.parquet import Bounded, ParquetReader, is_parquet, parquet_file
from raymr.io.tables.samples import guessed_types
from raymr.io.tables.table_file import TableFile, Types, WholeTableOptions
from raymr.io.tables.types import common_types
from raymr.io.text.head import require_column

Found = tuple[str, pa.Schema]

# Of the files that a filter rules out, so many are looked at, or a nightly job would open years.
MAX_SKIPPED_LOOKS = 100


def table_file(options: WholeTableOptions, file: File) -> TableFile:
    if is_parquet(file):
        return parquet_file(file)
    return json_file(options, file) if is_json(file) else delimited_file(options, file)


@dataclass(frozen=True, eq=False)
class Table:
    """The files of one result. `folders` has a row for each of them."""

    name: str
    options: WholeTableOptions
    files: list[TableFile]
    folders: dict[str, pa.Array]
    asked: Types

    @classmethod
    def of(
        cls, inputs: Inputs, options: WholeTableOptions, conditions: Sequence[Bounded]
    ) -> "Table":
        """Files that the conditions rule out tell their columns, but cannot fail the run."""
        files, asked = inputs.files(), options.asked
        folders = folder_columns(files, asked)
        found = _looked_at(files, _allowed(folders, conditions, len(files)), options)
        if not all(found):
            wanted = _allowed(folders, _on_folders_alone(conditions, found), len(files))
            found = _looked_at(files, wanted, options, found)
        kept = {name: own.filter(list(map(bool, found))) for name, own in folders.items()}
        _require_one_header(opened := list(filter(None, found)), options)
        return cls(inputs.name, options, opened, kept, asked)

    @property
    def is_open_ended(self) -> bool:
        """Whether only reading every line shows the columns and their types."""
        wanted, seen = self.options.wanted_columns, {n for own in self.files for n in own.names}
        settled = wanted and set(wanted) <= self.asked.keys() & seen
        return any(own.is_open_ended for own in self.files) and not settled

    def rules_out_folders(self, condition: Bounded) -> bool:
        on_folders = condition.columns <= self.folders.keys()
        return on_folders and bool(_on_folders_alone([condition], self.files))

    def can_use(self, condition: Bounded) -> bool:
        has_row_groups = any(file.has_row_groups for file in self.files)
        return self.rules_out_folders(condition) or (has_row_groups and condition.is_comparison)

    def schema(self, seen: Sequence[Found] = ()) -> pa.Schema:
        """With the columns that were `seen` in the lines of open-ended files."""
        names, types = self._names(seen), self._types(seen)
        if not names:
            return pa.schema(dict.fromkeys(self.options.wanted_columns, pa.null()))
        for name in self.asked:
            require_column(self.name, name, names, exactly=True)
        picked = [
            names[require_column(self.name, own, names)] for own in self.options.wanted_columns
        ]
        return pa.schema({name: types.get(name, pa.null()) for name in picked or names})

    def readers(self, names: list[str] | None, conditions: Sequence[Bounded] = ()) -> list[Reader]:
        """They yield Arrow tables with those of the named columns that their file has."""
        types, on_folders = self._types(), list(filter(self.rules_out_folders, conditions))
        allowed = _allowed(self.folders, on_folders, len(self.files))
        folders = {n: own for n, own in self.folders.items() if names is None or n in names}
        readers = []
        for number, own in compress(enumerate(self.files), allowed):
            if own.names or own.is_open_ended:
                reader = _skipping(self._reader(own, names, types), own, types, conditions)
                values = {name: folders[name][number] for name in folders if name not in own.names}
                readers.append(followed_by(reader, partial(_with_constants, own.file.name, values)))
        return readers

    def _reader(self, own: TableFile, names: list[str] | None, types: Types) -> Reader:
        if own.is_open_ended:
            return own.reader(names or self.options.wanted_columns, self.asked, set(self.asked))
        wanted = own.names if names is None else [name for name in names if name in own.names]
        stated = {field.name: field.type for field in own.schema} if own.schema else types
        # A file without any of the columns is read by its first one, which gives its length.
        return own.reader(wanted or own.names[:1], {**stated, **self.asked}, set(self.asked))

    def _names(self, seen: Sequence[Found]) -> list[str]:
        """The files' own, then the folders'. A manifest says where those stood."""
        own = [name for file in self.files for name in file.names]
        own += [name for _, schema in seen for name in schema.names if name not in self.folders]
        names = dict.fromkeys(name for name in [*own, *self.folders] if name != NO_FIELD)
        result = self.files[0].file.manifest if self.files else None
        stored = [name for name in result.columns if name in names] if result else []
        return list(dict.fromkeys([*stored, *names]))

    @cached_property
    def _heads(self) -> list[Found]:
        stated = [(own.file.name, own.schema) for own in self.files if own.schema]
        names, wanted = self._names(()), self.options.wanted_columns
        picked = {own for n, own in enumerate(names, 1) if not wanted or {own, str(n)} & {*wanted}}
        return [*stated, *guessed_types(self.files, {*names} - picked | self.asked.keys())]

    def _types(self, seen: Sequence[Found] = ()) -> dict[str, pa.DataType]:
        found = [
            (file, pa.schema(field for field in schema if field.name not in self.asked))
            for file, schema in [*self._heads, *seen]
        ]
        folders = {name: column.type for name, column in self.folders.items()}
        return folders | common_types(found) | dict(self.asked)


def _looked_at(
    files: list[File],
    wanted: list[bool],
    options: WholeTableOptions,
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
            return table_file(options, file)
        except RaymrError:
            if file.name not in sampled:
                raise
            return None

    return examined(look, files)


def _on_folders_alone(
    conditions: Sequence[Bounded], files: Iterable[TableFile | None]
) -> list[Bounded]:
    """A folder's name says nothing of a column that the files have themselves."""
    in_files = {name for file in files if file for name in file.names}
    return [condition for condition in conditions if condition.columns.isdisjoint(in_files)]


def _allowed(folders: dict[str, pa.Array], conditions: Sequence[Bounded], count: int) -> list[bool]:
    """A file that lacks a folder's column may hold that column itself."""
    allowed = [True] * count
    for condition in conditions:
        if condition.columns and condition.columns <= folders.keys():
            values = Batch(**folders).pick(condition.columns)
            unknown = np.any([arrow.nulls(own) for own in values.columns.values()], axis=0)
            allowed = (allowed & (unknown | condition.holds(values))).tolist()
    return allowed


def _skipping(
    reader: Reader, own: TableFile, types: Types, conditions: Sequence[Bounded]
) -> Reader:
    """A row group's bounds say nothing of a column that is converted afterwards."""
    if not isinstance(reader, ParquetReader) or not own.schema:
        return reader
    exact = {field.name for field in own.schema if types[field.name] == field.type}
    return replace(
        reader, conditions=[c for c in conditions if c.is_comparison and c.columns <= exact]
    )


def _require_one_header(files: list[TableFile], options: WholeTableOptions) -> None:
    named = [
        own for own in files if own.samples and not own.file.manifest and options.header is None
    ]
    for first, second in pairwise(named):
        in_rows = any(name in own.samples[name] for own in (first, second) for name in own.names)
        if set(first.names).isdisjoint(second.names) or (in_rows and first.names != second.names):
            raise InputError(
                f"{first.file.name} starts with {first.names!r:.100} and {second.file.name} with "
                f"{second.names!r:.100}. These could be two headers, or rows like the others. "
                "Pass header=True or header=False."
            )


def _with_constants(file: str, values: dict[str, pa.Scalar], table: pa.Table) -> pa.Table:
    """A late JSON line may bring a field of a folder's name. Filters have gone by the folder."""
    for name, value in values.items():
        if name in table.column_names and value.is_valid:
            if others := set(map(str, table[name].drop_null().to_pylist())) - {str(value)}:
                raise InputError(
                    f"{file}: its folder says that {name!r} is {value}, but a line has "
                    f"{min(others)!r:.60}. Rename the folder or the field."
                )
            table = table.drop_columns([name])
        if name not in table.column_names:
            table = table.append_column(name, pa.repeat(value, len(table)))
    return table


def one_file_reader(
    file: File,
    options: WholeTableOptions,
    pick: Callable[[pa.Schema], list[str]],
    convert: Callable[[pa.Table], Any],
    as_text: bool = True,
) -> Reader:
    """For a built-in job: `convert` gets the columns that `pick` names, in that order.

    With `as_text`, a JSON field may hold both numbers and text.
    """
    own = table_file(options, file)
    table = Table(file.name, options, [own], folder_columns([file], {}), {})
    names = pick(table.schema())
    if own.is_open_ended and as_text:
        table = replace(table, asked=dict.fromkeys(names, pa.string()))
    reader: Any = table.readers(names)[0]
    note = f", column{'s' * (len(names) > 1)} {' and '.join(names)}"
    described = replace(reader, description=reader.description + note)
    return followed_by(described, partial(_picked, file.name, names, convert))


def _picked(
    file: str, names: list[str], convert: Callable[[pa.Table], Any], table: pa.Table
) -> Any:
    columns = [table[n] if n in table.column_names else pa.nulls(len(table)) for n in names]
    try:
        return convert(pa.Table.from_arrays(columns, names))
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
        raise InputError(f"{file}: a column cannot be used: {error}") from None
