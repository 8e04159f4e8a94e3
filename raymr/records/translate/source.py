"""A function's syntax tree. Its source counts only if that compiles to the function's bytecode.

A file may have changed since it was imported, and one line may hold several lambdas.
"""

import __future__

import ast
import linecache
import warnings
from collections.abc import Iterator
from functools import lru_cache
from types import CodeType, FunctionType

from raymr.records.translate.limits import UnknownError

Definition = ast.FunctionDef | ast.Lambda
# Lambdas are numbered by their lines from here on, which tells which code came from which.
FIRST_MARK = 10**9


def definition_of(function: FunctionType) -> Definition:
    code = function.__code__
    text = "".join(linecache.getlines(code.co_filename, function.__globals__))
    for definition, compiled in _definitions(text, code.co_firstlineno, _future_flags(code)):
        if _without_places(compiled) == _without_places(code):
            return definition
    raise UnknownError(f"the source of {function.__name__} is missing or has changed")


def _future_flags(code: CodeType) -> int:
    return code.co_flags & __future__.annotations.compiler_flag


# Each result asks again, and so does each round of a loop.
@lru_cache(256)
def _definitions(text: str, line: int, flags: int) -> list[tuple[Definition, CodeType]]:
    """The functions that start on this line, each with the code that it may have become."""
    try:
        with warnings.catch_warnings(action="ignore"):  # the user has seen them at the import
            return list(_compile_definitions(ast.parse(text), line, flags))
    except (SyntaxError, ValueError):
        return []


def _compile_definitions(
    module: ast.Module, line: int, flags: int
) -> Iterator[tuple[Definition, CodeType]]:
    around = [node for node in module.body if _first_line(node) <= line <= (node.end_lineno or 0)]
    marked: dict[int, Definition] = {}
    for node in (node for statement in around for node in ast.walk(statement)):
        if isinstance(node, ast.FunctionDef) and _first_line(node) == line:
            marked[line] = node
        elif isinstance(node, ast.Lambda) and node.lineno == line:
            node.lineno = node.end_lineno = FIRST_MARK + len(marked)
            node.col_offset = node.end_col_offset = 0
            marked[node.lineno] = node
    flags |= ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
    # A notebook compiles each statement alone, and calls differ if no import is in sight.
    for statements in (module.body, around):
        whole = compile(ast.Module(statements, []), "", "exec", flags, dont_inherit=True)
        for code in _nested(whole):
            definition = marked.get(code.co_firstlineno)
            if definition and code.co_name == getattr(definition, "name", "<lambda>"):
                yield definition, code


def _first_line(node: ast.stmt) -> int:
    return min(part.lineno for part in [node, *getattr(node, "decorator_list", [])])


def _nested(code: CodeType) -> Iterator[CodeType]:
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from _nested(constant)


def _without_places(code: CodeType) -> CodeType:
    constants = (_without_places(c) if isinstance(c, CodeType) else c for c in code.co_consts)
    return code.replace(co_firstlineno=1, co_linetable=b"", co_consts=tuple(constants))
