"""JSON Lines as tables.

A block goes to the first parser that is sure of it: the one for flat objects, Arrow's, or Python's.
So the rows are always those that `json.loads` gives, except that numbers keep their digits.
"""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import islice

import pyarrow as pa

from raymr.base.errors import InputError
from raymr.columns.row import plain_names
from raymr.columns.texts import Texts
from raymr.columns.types import MISFIT
from raymr.engine.context import outside_a_run
from raymr.io.readers import Reader, TextReader, as_is
from raymr.io.storage.files import File
from raymr.io.tables import fast_json
from raymr.io.tables.guess import Guesses, WiderValueError, are_keys_data, merge_guesses
from raymr.io.tables.json_guess import (
    MAX_DEPTH,
    guess_column,
    holds_nothing_new,
    usual_keys,
    values_by_key,
)
from raymr.io.tables.schema import Types
from raymr.io.tables.table_file import Request, Survey, TableFile, WholeTableOptions
from raymr.io.tables.values import from_json, json_with_digits, misfits
from raymr.io.text import bad_lines
from raymr.io.text.blocks import LINE_END, TextBlock, first_blocks
from raymr.io.text.fields import split_lines, trim_spaces
from raymr.io.text.head import MIN_HEAD_BYTES, Head
from raymr.io.text.json_tape import UNUSUAL, scan

SUFFIXES = ".jsonl", ".ndjson", ".json"
# So many lines tell whether the rows are objects, arrays or single values, and how text looks.
LOOKED_AT_LINES = 100
# With more fields than these, of which a line has few, the keys are data.
MAX_SPARSE_COLUMNS = 1000
# Gives a table its length where the lines have no field that is wanted.
NO_FIELD = "\0"
SURROGATE, ESCAPED_SURROGATE = re.compile("[\ud800-\udfff]"), re.compile(r"\\u[dD][89a-fA-F]")

Objects = dict[int, dict[str, object]]  # by the start of their line


def is_json(file: File) -> bool:
    if file.manifest:
        return file.manifest.format == "jsonl"
    if file.suffix in SUFFIXES:
        return True
    block = next(first_blocks(file, MIN_HEAD_BYTES), None)
    return bool(block and re.match(rb'\s*\{\s*["}]', block.text))


def json_values(
    block: TextBlock, loads: Callable[[str], object] = json.loads
) -> Iterator[tuple[int, str, object]]:
    """Each line that is not blank: where it starts, its text and its value."""
    return _parse_lines(block, split_lines(block), loads)


def valid_lines(block: TextBlock) -> Texts:
    """The lines that `json_values` gives, trimmed. Only unusual ones are parsed to tell."""
    lines = split_lines(block)
    _, roots = scan(lines)
    is_valid = roots != UNUSUAL
    if is_valid.all():
        return lines
    starts = [start for start, _, _ in _parse_lines(block, lines[~is_valid], json.loads)]
    is_valid[lines.starts.searchsorted(starts)] = True
    return trim_spaces(lines[is_valid])


def _parse_lines(
    block: TextBlock, lines: Texts, loads: Callable[[str], object]
) -> Iterator[tuple[int, str, object]]:
    for start, line in zip(lines.starts.tolist(), lines.tolist(), strict=True):
        try:
            value = loads(line)
        except (ValueError, RecursionError):
            if line.strip():
                bad_lines.reject(block, [start], "is no JSON value. Each needs a line of its own.")
        else:
            yield start, line, value


def json_file(options: WholeTableOptions, file: File, surveyed: Guesses | None) -> TableFile:
    if file.manifest and (schema := file.manifest.schema):
        schema = pa.schema(
            field for field in schema if field.name not in file.manifest.partition_by
        )
        parser = Parser(file, options, dict, tuple(schema.names), is_settled=True)
        return TableFile(file, schema.names, parser.reader, schema)
    head = Head.of(file)
    parser = _choose_parser(head, options)
    guesses = parser.guess_from(head) if surveyed is None else surveyed
    names = tuple(dict.fromkeys([*guesses, *parser.names]))
    parser = replace(parser, names=names, is_settled=head.whole or surveyed is not None)
    survey = Survey(
        file,
        "JSON Lines",
        as_is,
        learn=parser.learn,
        start=guesses,
        is_urgent=not guesses,
        may_add_columns=True,
    )
    return TableFile(
        file,
        list(guesses),
        parser.reader,
        guesses=guesses,
        survey=None if parser.is_settled else survey,
        is_json=True,
    )


def _choose_parser(head: Head, options: WholeTableOptions) -> "Parser":
    text = head.block.text
    items = []
    for line in bytes(text).splitlines()[:LOOKED_AT_LINES]:
        with suppress(ValueError, RecursionError):
            items.append(json.loads(line))
    if (len(items) < 2 and re.match(rb"\s*\[\s*\{", text)) or re.match(rb"\s*[\[{]\s*[\r\n]", text):
        raise InputError(
            f"{head.file.name} is one JSON document, but a table has one object a line. "
            "For a list of objects, `jq -c '.[]'` writes that."
        )
    kinds = {type(item) if type(item) in (dict, list) else object for item in items}
    if kinds == {list}:
        return Parser(head.file, options, list, plain_names(max(map(len, items))))
    objects = [item for item in items if type(item) is dict]
    shape = object if kinds == {object} else dict
    return Parser(head.file, options, shape, tuple(values_by_key(objects)), usual_keys(objects))


@dataclass(frozen=True)
class Parser:
    """Its lines are objects, arrays or single values, as `shape` says."""

    file: File
    options: WholeTableOptions
    shape: type
    names: tuple[str, ...]  # of the fields that have been seen
    usual_keys: float = 0
    is_settled: bool = False  # no line has a field or a value that the guesses lack

    @cached_property
    def asked(self) -> Types:
        return self.options.asked

    @property
    def _checked(self) -> Types:
        return self.asked if self.options.checks_unread_columns else {}

    def reader(self, request: Request) -> Reader:
        return TextReader(self.file, "JSON Lines", partial(self._read_table, request))

    def _read_table(self, request: Request, block: TextBlock) -> pa.Table:
        known = self._types(request.guesses, request.stated)
        wanted = {name: known[name] for name in [*request.names, *self._checked]}
        try:
            columns, rows = self._read_compiled(block, known, wanted)
        except MISFIT:
            stated = {name: kind for name, kind in wanted.items() if name in request.stated}
            objects = self._read_objects(block, stated)
            if not self.is_settled:
                self._require_known(request, objects)
            columns = {
                name: from_json(_field(objects, name), known[name]) for name in request.names
            }
            rows = len(objects)
        return pa.table(
            {name: columns[name] for name in request.names} or {NO_FIELD: pa.nulls(rows)}
        )

    def _types(self, guesses: Guesses, stated: Types) -> Types:
        return {name: guess.type for name, guess in guesses.items()} | dict(stated)

    def _read_compiled(self, block: TextBlock, known: Types, wanted: Types) -> fast_json.Columns:
        if self.shape is not dict:
            raise ValueError("not objects")
        has_no_members = all(map(fast_json.has_no_members, wanted.values()))
        ignores_others = self.is_settled or (bool(self.options.columns) and has_no_members)
        names = [name for name in self.names if name in known or self.options.columns]
        return fast_json.read_columns(block, names, wanted, None if ignores_others else known)

    def _require_known(self, request: Request, objects: Objects) -> None:
        known = request.guesses
        for name, guess in self._learn_from_objects(known, objects).items():
            matters = name in request.names or not self.options.columns
            is_wider = name not in known or guess.type != known[name].type
            if matters and is_wider and name not in self.asked:
                raise WiderValueError(f"{self.file.name}: a late line widens the field {name!r}.")

    def guess_from(self, head: Head) -> Guesses:
        """Python's parser sees the first lines, and shows what their text looks like."""
        ends = [end.end() for end in islice(LINE_END.finditer(head.block.text), LOOKED_AT_LINES)]
        cut = ends[-1] if len(ends) == LOOKED_AT_LINES else head.block.size
        guesses: Guesses = {}
        with outside_a_run():
            for part in filter(len, [head.block.part(0, cut), head.block.after(cut)]):
                for block in bad_lines.decodable_parts(part):
                    guesses = self.learn(guesses, block)
        return guesses

    def learn(self, guesses: Guesses, block: TextBlock) -> Guesses:
        """Python's parser sees only the blocks that may change a guess."""
        asked = {name: kind for name, kind in self.asked.items() if name in guesses}
        known = self._types(guesses, asked)
        if known and self.shape is dict:
            with suppress(*MISFIT):
                columns, _ = fast_json.read_columns(block, list(known), known, known)
                guessed = guesses.keys() - asked.keys()
                if all(holds_nothing_new(guesses[name], columns[name]) for name in guessed):
                    return guesses
        return self._learn_from_objects(guesses, self._read_objects(block, self._checked))

    def _learn_from_objects(self, guesses: Guesses, objects: Objects) -> Guesses:
        fields = values_by_key(objects.values())
        count = len(fields.keys() | guesses.keys())
        if are_keys_data(count, self.usual_keys, MAX_SPARSE_COLUMNS):
            picked = {name.casefold() for name in self.options.wanted_columns}
            if not picked:
                raise InputError(
                    f"{self.file.name} has {count:,} different fields or more, and a line has few, "
                    "so its keys seem to be data. Use read_json, or name the fields with columns=."
                )
            fields = {name: fields[name] for name in fields if name.casefold() in picked}
        try:
            found = {name: guess_column(values) for name, values in fields.items()}
        except RecursionError:
            raise InputError(
                f"{self.file.name} has a value that is nested over {MAX_DEPTH} levels deep, "
                "which is too deep for a column. Use read_json."
            ) from None
        return merge_guesses([guesses, found])

    def _read_objects(self, block: TextBlock, stated: Types) -> Objects:
        """Without the bad lines, which include those with a value that does not fit its type."""
        objects = dict(self._lines_as_objects(block))
        for name, kind in stated.items():
            starts = list(objects)
            values = _field(objects, name)
            bad = [starts[number] for number in misfits(partial(from_json, kind=kind), values)]
            bad_lines.reject(block, bad, f"has no {kind} in {name!r}. Mend it, or change types=.")
            for start in bad:
                del objects[start]
        return objects

    def _lines_as_objects(self, block: TextBlock) -> Iterator[tuple[int, dict[str, object]]]:
        for start, line, item in json_values(block, json_with_digits):
            text = json.dumps(item, ensure_ascii=False) if ESCAPED_SURROGATE.search(line) else ""
            if SURROGATE.search(text):
                problem = "holds half a surrogate pair, which is no text. read_json keeps it."
                bad_lines.reject(block, [start], problem)
            elif self.shape is object:
                yield start, {"value": item}
            elif self.shape is dict and isinstance(item, dict):
                yield start, item
            elif self.shape is list and isinstance(item, list):
                names = [*self.names, *plain_names(len(item), False)[len(self.names) :]]
                yield start, dict(zip(names, item, strict=False))
            else:
                problem = "is not of the same kind as the table's rows. read_json takes any value."
                bad_lines.reject(block, [start], problem)


def _field(objects: Objects, name: str) -> list[object]:
    return [item.get(name) for item in objects.values()]
