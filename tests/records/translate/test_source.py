"""A function's source counts only if it is the function's own."""

import ast
import functools
import importlib.util
import linecache
import re
from pathlib import Path

import pytest

import raymr
from raymr.records.translate.table import OPERATIONS
from tests.records.translate.ways import reasons, rows_as_columns


@pytest.fixture
def lines(save):
    return raymr.read_lines(save("ab\n" * 1000))


def test_each_lambda_of_a_line_is_told_from_the_others(lines):
    steps = [lambda s: s[0], lambda s: s[1], (lambda n: lambda s: len(s) + n)(1), lambda s: 1.0]
    datasets = list(map(lines.apply, steps))
    assert [repr(set(dataset)) for dataset in datasets] == ["{'a'}", "{'b'}", "{3}", "{1.0}"]
    assert all(map(rows_as_columns, datasets))


def test_a_name_means_what_the_function_sees(lines):
    def len(text):
        return text * 2

    assert set(lines.apply(lambda line: len(line))) == {"abab"}


def test_a_wrapper_is_not_taken_for_what_it_wraps(lines):
    def shouting(function):
        @functools.wraps(function)
        def wrapper(line):
            return function(line).upper()

        return wrapper

    @shouting
    def first(line):
        return line[0]

    firsts = lines.apply(first)
    assert set(firsts) == {"A"}
    assert rows_as_columns(firsts)


def test_source_that_has_changed_or_is_missing_is_not_used(lines, save):
    spec = importlib.util.spec_from_file_location(
        "steps", save("key = lambda s: s[:1]\n", "steps.py")
    )
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    save("key = lambda s: s[1:]\n", "steps.py")
    for function in module.key, eval("lambda s: s[:1]"):
        keys = lines.apply(function)
        assert set(keys) == {"a"}
        assert reasons(keys) == {"the source of <lambda> is missing or has changed": 1}


def test_a_cell_whose_statements_were_compiled_one_by_one(lines, monkeypatch):
    cell = "import re\ndef letters(line):\n    return re.findall('[a-z]', line)\n"
    monkeypatch.setitem(linecache.cache, "<cell>", (0, None, cell.splitlines(True), "<cell>"))
    names = {"__name__": "__main__"}
    for statement in ast.parse(cell).body:
        exec(compile(ast.Module([statement], []), "<cell>", "exec"), names)
    letters = lines.map(names["letters"])
    assert letters.count() == 2000
    assert rows_as_columns(letters)


def test_the_manual_lists_every_operation():
    page = (Path(raymr.__file__).parents[1] / "docs/functions-as-columns.md").read_text()
    listed = set(re.findall(r"\w+", " ".join(re.findall(r"`([^`\n]+)`", page))))
    by_syntax = {"_operator", "raymr.records.translate.table", "raymr.records.stand_ins"}
    names = {op.__name__ for op in OPERATIONS if getattr(op, "__module__", "") not in by_syntax}
    assert names - listed == {"getattr"}
