"""JSON Lines as tables.

Arrow parses a block of objects. Wherever it fails, or may have lost digits, Python's parser
decides, so the rows are always those that `json.loads` gives.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from types import NoneType
from typing import Any

import numpy as np
import pyarrow as pa

from raymr.columns import arrow
from raymr.columns.row import plain_names
from raymr.engine.errors import InputError
from raymr.io.readers import Reader, TextReader
from raymr.io.storage.files import File
from raymr.io.tables.table_file import TableFile, Types, WholeTableOptions
from raymr.io.tables.types import USUAL_TYPES, advice
from raymr.io.tables.values import MISFIT, from_json, misfits, parsed
from raymr.io.text import bad_lines
from raymr.io.text.blocks import Block, line_number
from raymr.io.text.fields import split_lines, trimmed
from raymr.io.text.head import Head

types = pa.types
SUFFIXES = ".jsonl", ".ndjson", ".json"
SAMPLE_LINES = 50
# Gives a table its length where the lines have no field that is wanted.
NO_FIELD = "\0"
SURROGATE, ESCAPED_SURROGATE = re.compile("[\ud800-\udfff]"), re.compile(r"\\u[dD][89a-fA-F]")


def is_json(file: File) -> bool:
    if file.manifest:
        return file.manifest.format == "jsonl"
    return file.suffix in SUFFIXES or bool(re.match(rb'\{\s*["}]', Head.of(file).block.text))


def json_values(block: Block) -> Iterator[tuple[int, str, Any]]:
    """Each line that is not blank: where it starts, its text and its value."""
    lines = split_lines(block)
    for start, line in zip(lines.starts.tolist(), lines.tolist(), strict=True):
        try:
            value = json.loads(line)
        except (ValueError, RecursionError):
            if line.strip():
                bad_lines.reject(block, [start], "is no JSON value. Each needs a line of its own.")
        else:
            yield start, line, value


def json_file(options: WholeTableOptions, file: File) -> TableFile:
    if file.manifest and (schema := file.manifest.schema):
        schema = pa.schema(own for own in schema if own.name not in file.manifest.partition_by)
        return TableFile(file, schema.names, partial(Parser(dict).reader, file), schema)
    head, items = Head.of(file), []
    for line in islice(bytes(head.block.text).splitlines(), SAMPLE_LINES):
        with suppress(ValueError, RecursionError):
            items.append(json.loads(line))
    is_one_list = len(items) < 2 and re.match(rb"\s*\[\s*\{", head.block.text)
    if is_one_list or re.match(rb"\s*[\[{]\s*[\r\n]", head.block.text):
        raise InputError(
            f"{file.name} is one JSON document, but a table has one object a line. "
            "For a list of objects, `jq -c '.[]'` writes that."
        )
    kinds = {type(item) if type(item) in (dict, list) else object for item in items}
    shape = kinds.pop() if len(kinds) == 1 else dict
    objects = [item for item in items if type(item) is dict] if shape is dict else []
    texts = {name for item in objects for name, value in item.items() if type(value) is str}
    parser = Parser(shape, tuple(sorted(texts)), only_wanted=bool(options.columns))
    names = list(dict.fromkeys(chain.from_iterable(objects)))
    return TableFile(file, names, partial(parser.reader, file), is_open_ended=True)


@dataclass(frozen=True)
class Parser:
    """Its lines are objects, arrays or single values, as `shape` says.

    Arrow is told the fields that are known to be `texts`, or it would take some for times.
    """

    shape: type
    texts: tuple[str, ...] = ()
    only_wanted: bool = True

    def reader(self, file: File, wanted: list[str], known: Types, asked: set[str]) -> Reader:
        own = {name: kind for name, kind in known.items() if name in wanted or not self.only_wanted}
        convert = partial(self._table, wanted if self.only_wanted else None, own)
        return TextReader(file, "JSON Lines", convert)

    def _table(self, wanted: list[str] | None, known: Types, block: Block) -> pa.Table:
        try:
            return self._by_arrow(wanted, known, block)
        except MISFIT:
            return self._by_python(wanted, known, block)

    def _by_arrow(self, wanted: list[str] | None, known: Types, block: Block) -> pa.Table:
        lines = trimmed(split_lines(block))
        firsts = lines.data[lines.starts[lines.ends > lines.starts]]
        if not len(firsts) or (firsts != ord("{")).any() or self.shape is not dict:
            raise ValueError("not all objects")
        stated = dict.fromkeys(self.texts, pa.string()) | {n: _as_json(k) for n, k in known.items()}
        table = _read(block, pa.schema(stated))
        if (
            untimed := pa.schema({f.name: _as_json(f.type, True) for f in table.schema})
        ) != table.schema:
            table = _read(block, untimed)
        columns = {
            name: column.chunk(0)
            for name, column in zip(table.column_names, table.columns, strict=True)
            if wanted is None or name in wanted
        }
        if len(table) != len(firsts) or any(map(_may_be_rounded, columns.values())):
            raise ValueError("not as Python reads it")
        for name in [name for name, own in columns.items() if own.null_count == len(own)]:
            if not any(spelling in block.raw for spelling in _spellings(name)):
                del columns[name]  # Arrow was told of it, but no line has it
        has_escapes = b"\\" in block.raw
        for name, column in columns.items():
            column.validate(full=has_escapes or types.is_nested(column.type))
            if known.get(name, column.type) != column.type:
                columns[name] = parsed(column, known[name])
        return _table(columns, len(table))

    def _by_python(self, wanted: list[str] | None, known: Types, block: Block) -> pa.Table:
        rows = dict(self._objects(block))
        for name, kind in known.items():
            starts, values = list(rows), [row.get(name) for row in rows.values()]
            bad = [starts[number] for number in misfits(partial(from_json, kind=kind), values)]
            bad_lines.reject(block, bad, f"has no {kind} in {name!r}. Mend it, or change types=.")
            for start in bad:
                del rows[start]
        columns = {}
        for name in dict.fromkeys(chain.from_iterable(rows.values())):
            if wanted is None or name in wanted:
                values = [row.get(name) for row in rows.values()]
                given = known.get(name)
                columns[name] = (
                    _column(block, name, list(rows), values)
                    if given is None
                    else from_json(values, given)
                )
        return _table(columns, len(rows))

    def _objects(self, block: Block) -> Iterator[tuple[int, dict[str, Any]]]:
        for start, line, item in json_values(block):
            text = json.dumps(item, ensure_ascii=False) if ESCAPED_SURROGATE.search(line) else ""
            if SURROGATE.search(text):
                problem = "holds half a surrogate pair, which is no text. read_json keeps it."
                bad_lines.reject(block, [start], problem)
            elif self.shape is object:
                yield start, {"value": item}
            elif self.shape is dict and isinstance(item, dict):
                yield start, item
            elif self.shape is list and isinstance(item, list):
                yield start, dict(zip(plain_names(len(item)), item, strict=True))
            else:
                problem = "is not of the same kind as the table's rows. read_json takes any value."
                bad_lines.reject(block, [start], problem)


def _table(columns: dict[str, pa.Array], rows: int) -> pa.Table:
    return pa.table(columns or {NO_FIELD: pa.nulls(rows)})


def _spellings(name: str) -> set[bytes]:
    return {json.dumps(name, ensure_ascii=escaped).encode() for escaped in (False, True)}


def _read(block: Block, schema: pa.Schema) -> pa.Table:
    from pyarrow import json as arrow_json

    whole = arrow_json.ReadOptions(use_threads=False, block_size=block.size + 1)
    options = arrow_json.ParseOptions(explicit_schema=schema)
    return arrow_json.read_json(pa.py_buffer(block.text), whole, options).combine_chunks()


def _as_json(kind: pa.DataType, inferred: bool = False) -> pa.DataType:
    """The type that Arrow should parse. Only a whole column of text is converted afterwards."""
    if types.is_struct(kind):
        own = pa.struct([field.with_type(_as_json(field.type, inferred)) for field in kind])
    elif types.is_list(kind):
        own = pa.list_(kind.value_field.with_type(_as_json(kind.value_type, inferred)))
    elif types.is_temporal(kind) or types.is_decimal(kind):
        return pa.string()
    elif (
        types.is_integer(kind)
        or arrow.is_text(kind)
        or kind in (pa.float64(), pa.bool_(), pa.null())
    ):
        return kind
    else:
        raise TypeError(kind)
    if own != kind and not inferred:
        raise TypeError(kind)
    return own


def _may_be_rounded(column: pa.Array) -> bool:
    """Arrow makes floats of integers past 64 bits, and of any that stand among floats."""
    if types.is_struct(column.type):
        return any(map(_may_be_rounded, column.flatten()))
    if types.is_list(column.type):
        return _may_be_rounded(column.values)
    return types.is_floating(column.type) and bool((np.abs(arrow.to_numpy(column)) >= 2**53).any())


def _column(block: Block, name: str, starts: list[int], values: list[Any]) -> pa.Array:
    def convert(count: int) -> pa.Array:
        return pa.array(values[:count], _type_of(values[:count]))

    try:
        return convert(len(values))
    except MISFIT:
        good, bad = 0, len(values)
        while bad - good > 1:
            try:
                convert(middle := (good + bad) // 2)
                good = middle
            except MISFIT:
                bad = middle
    raise InputError(
        f"{block.file.name} line {line_number(block.file, block.offset + starts[good])}: the field "
        f"{name!r} holds {values[good]!r:.60}, and no one type holds that and its other values. "
        f"{advice(name)}"
    )


def _type_of(values: list[Any]) -> pa.DataType:
    """Arrow's own guess would make a float of a bool."""
    kinds = set(map(type, values)) - {NoneType}
    if kinds == {dict}:
        objects = list(filter(None, values))
        names = dict.fromkeys(chain.from_iterable(objects))
        return pa.struct({name: _type_of([own.get(name) for own in objects]) for name in names})
    if kinds == {list}:
        return pa.list_(_type_of(list(chain.from_iterable(filter(None, values)))))
    if kinds == {int} and max(filter(None, values), default=0) >= 2**63:
        return pa.uint64()
    (kind,) = {float} if kinds == {int, float} else kinds or {NoneType}
    return USUAL_TYPES.get(kind, pa.null())
