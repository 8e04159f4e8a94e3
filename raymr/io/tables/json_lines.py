"""JSON Lines as tables.

A block goes to the first parser that is sure of it: the one for flat objects, Arrow's, or Python's.
So the rows are always those that `json.loads` gives.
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
from raymr.columns.texts import Texts
from raymr.columns.types import MISFIT
from raymr.engine.errors import InputError
from raymr.io.readers import Reader, TextReader
from raymr.io.storage.files import File
from raymr.io.tables.flat_json import flat_columns
from raymr.io.tables.table_file import TableFile, Types, WholeTableOptions
from raymr.io.tables.types import USUAL_TYPES, advice
from raymr.io.tables.values import from_json, misfits, parsed
from raymr.io.text import bad_lines
from raymr.io.text.blocks import TextBlock, line_number
from raymr.io.text.fields import MAYBE_SPACE, split_lines, trimmed
from raymr.io.text.head import Head

types = pa.types
SUFFIXES = ".jsonl", ".ndjson", ".json"
SAMPLE_LINES = 50
# Gives a table its length where the lines have no field that is wanted.
NO_FIELD = "\0"
MINUS_ZERO = re.compile(rb"-0[\s,\]}]")
OTHER_SPACE = MAYBE_SPACE.translate(None, b" \t")
SURROGATE, ESCAPED_SURROGATE = re.compile("[\ud800-\udfff]"), re.compile(r"\\u[dD][89a-fA-F]")


def is_json(file: File) -> bool:
    if file.manifest:
        return file.manifest.format == "jsonl"
    return file.suffix in SUFFIXES or bool(re.match(rb'\{\s*["}]', Head.of(file).block.text))


def json_values(block: TextBlock) -> Iterator[tuple[int, str, Any]]:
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
        return TableFile(
            file, schema.names, partial(Parser(dict, tuple(schema.names)).reader, file), schema
        )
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
    names = list(dict.fromkeys(chain.from_iterable(objects)))
    names = list(plain_names(max(map(len, items)))) if shape is list else names
    parser = Parser(shape, tuple(names), tuple(sorted(texts)), only_wanted=bool(options.columns))
    return TableFile(file, names, partial(parser.reader, file), is_open_ended=True)


@dataclass(frozen=True)
class Parser:
    """Its lines are objects, arrays or single values, as `shape` says.

    Arrow is told the fields that are known to be `texts`, or it would take some for times.
    """

    shape: type
    names: tuple[str, ...]  # those of the first lines
    texts: tuple[str, ...] = ()
    only_wanted: bool = True

    def reader(self, file: File, wanted: list[str], known: Types, asked: set[str]) -> Reader:
        convert = partial(self._table, wanted if self.only_wanted else None, known)
        return TextReader(file, "JSON Lines", convert)

    def _table(self, wanted: list[str] | None, known: Types, block: TextBlock) -> pa.Table:
        try:
            return self._compiled(wanted, known, block)
        except MISFIT:
            return self._by_python(wanted, known, block)

    def _compiled(self, wanted: list[str] | None, known: Types, block: TextBlock) -> pa.Table:
        if self.shape is not dict:
            raise ValueError("not objects")
        lines = _object_lines(block)
        stated = dict.fromkeys(self.texts, pa.string()) | {n: _as_json(k) for n, k in known.items()}
        found = flat_columns(lines, self.names) or _by_arrow(block, pa.schema(stated), len(lines))
        columns = {name: own for name, own in found.items() if wanted is None or name in wanted}
        if any(_may_differ(column, block) for column in columns.values()):
            raise ValueError("not as Python reads it")
        typed = {name: _typed(found[name], kind) for name, kind in known.items() if name in found}
        return _table({name: typed.get(name, own) for name, own in columns.items()}, len(lines))

    def _by_python(self, wanted: list[str] | None, known: Types, block: TextBlock) -> pa.Table:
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

    def _objects(self, block: TextBlock) -> Iterator[tuple[int, dict[str, Any]]]:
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
                names = [*self.names, *plain_names(len(item), False)[len(self.names) :]]
                yield start, dict(zip(names, item, strict=False))
            else:
                problem = "is not of the same kind as the table's rows. read_json takes any value."
                bad_lines.reject(block, [start], problem)


def _table(columns: dict[str, pa.Array], rows: int) -> pa.Table:
    return pa.table(columns or {NO_FIELD: pa.nulls(rows)})


def _object_lines(block: TextBlock) -> Texts:
    """The lines that are not blank, trimmed. It raises if any is not within braces."""
    whole = split_lines(block)
    lines, data = trimmed(whole), whole.data
    if lines.text_bytes < whole.text_bytes:
        margins = Texts(data, whole.starts, lines.starts), Texts(data, lines.ends, whole.ends)
        if any(margin.holds(OTHER_SPACE).any() for margin in margins):
            raise ValueError("white space that JSON does not have")
    lines = lines if (filled := lines.ends > lines.starts).all() else lines[filled]
    in_braces = (data[lines.starts] == ord("{")) & (data[lines.ends - 1] == ord("}"))
    if not len(lines) or not in_braces.all():
        raise ValueError("not all objects")
    return lines


def _by_arrow(block: TextBlock, stated: pa.Schema, rows: int) -> dict[str, pa.Array]:
    table = _read(block, stated)
    untimed = pa.schema({own.name: _as_json(own.type, True) for own in table.schema})
    table = table if untimed == table.schema else _read(block, untimed)
    if len(table) != rows:
        raise ValueError("not one object a line")
    table.validate(full=b"\\" in block.raw or any(map(types.is_nested, untimed.types)))
    return {
        name: column.chunk(0)
        for name, column in zip(table.column_names, table.columns, strict=True)
        # Arrow gives a field that it was told of even if no line has it.
        if column.null_count < rows or any(own in block.raw for own in _spellings(name))
    }


def _typed(column: pa.Array, kind: pa.DataType) -> pa.Array:
    if column.type == kind:
        return column
    if arrow.is_text(column.type) and not types.is_nested(kind):
        return parsed(column, kind)
    is_number = types.is_integer(kind) or types.is_floating(kind)
    if column.type == pa.null() or (column.type == pa.int64() and is_number):
        return column.cast(kind)
    raise TypeError(kind)


def _spellings(name: str) -> set[bytes]:
    return {json.dumps(name, ensure_ascii=escaped).encode() for escaped in (False, True)}


def _read(block: TextBlock, schema: pa.Schema) -> pa.Table:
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


def _may_differ(column: pa.Array, block: TextBlock) -> bool:
    """Arrow makes floats of integers past 64 bits, and of any that stand among floats.

    That rounds the large ones, and gives `-0` a sign.
    """
    if types.is_struct(column.type):
        return any(_may_differ(field, block) for field in column.flatten())
    if types.is_list(column.type):
        return _may_differ(column.values, block)
    if not types.is_floating(column.type):
        return False
    values = arrow.to_numpy(column)
    if np.signbit(values[values == 0]).any() and MINUS_ZERO.search(block.text):
        return True
    return bool((np.abs(values) >= 2**53).any())


def _column(block: TextBlock, name: str, starts: list[int], values: list[Any]) -> pa.Array:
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
