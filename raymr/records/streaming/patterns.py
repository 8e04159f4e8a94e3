"""Hadoop's patterns for input paths."""

import re
from collections.abc import Iterator
from urllib.parse import quote

from raymr.base.errors import InputError
from raymr.io.storage.listing import expand_wildcards
from raymr.io.storage.place import Place, is_hidden
from raymr.io.storage.uris import display_name

URI = re.compile(r"([a-z][a-z0-9]+:/.*?)(\?\w+=.*)?", re.DOTALL | re.IGNORECASE)
ESCAPED = re.compile(r"\\(.)", re.DOTALL)
# An escaped character, a set, or any other character.
TOKEN = re.compile(r"\\.|\[[!^]?\]?(?:\\.|[^][\\])*\]|.", re.DOTALL)


def input_paths(patterns: str) -> list[str]:
    """What an `-input` stands for, as paths that raymr reads the same way."""
    return [path for pattern in _cut_at_commas(patterns) for path in _paths(pattern)]


def _paths(given: str) -> list[str]:
    uri = URI.fullmatch(given)
    pattern, options = uri.groups("") if uri else (given, "")
    if "\\" not in pattern and not _has_wildcard(pattern):
        return [given]
    found: list[tuple[str, Place]] = []
    for flat in _expand_braces(pattern):
        root, names = _fixed_start(flat)
        start = Place.of((root or ".") + options)
        for place, way in _matches(start, names, []):
            below = "/".join(way)
            found.append((root + (quote(below) if uri else below) + options, place))
    if not found and not Place.of(given).exists():
        raise InputError(
            f"-input {display_name(given)}: no such file or folder, and nothing matches it."
        )
    # If raymr's own reading of the pattern finds the same, the pattern is kept. It is listed faster
    # than many paths, and has its folders checked.
    by_raymr = [place.path for place, *_ in expand_wildcards(Place.of(given))]
    if not found or by_raymr == [place.path for _, place in found]:
        return [given]
    return [f"./{path}" if path.startswith(("-", "~")) else path for path, _ in found]


def _has_wildcard(pattern: str) -> bool:
    return any(character in "*?[{" for character in ESCAPED.sub("", pattern))


def _depths(pattern: str) -> Iterator[tuple[int, str, int]]:
    """The place of each character that is not escaped, and how many braces are open after it."""
    depth = 0
    for match in re.finditer(r"\\.|.", pattern, re.DOTALL):
        if match[0] == "{":
            depth += 1
        elif match[0] == "}" and depth:
            depth -= 1
        yield match.start(), match[0], depth


def _cut_at_commas(pattern: str) -> list[str]:
    commas = [at for at, character, depth in _depths(pattern) if character == "," and not depth]
    return [
        pattern[start + 1 : stop]
        for start, stop in zip([-1, *commas], [*commas, len(pattern)], strict=True)
    ]


def _expand_braces(pattern: str) -> list[str]:
    """Braces that hold a slash become several patterns, which may match a file twice."""
    opened = None
    for at, character, depth in _depths(pattern):
        if character == "{" and depth == 1:
            opened = at
        elif opened is not None and not depth:
            before, choices, after = pattern[:opened], pattern[opened + 1 : at], pattern[at + 1 :]
            if "/" in choices:
                patterns = (before + choice + after for choice in _cut_at_commas(choices))
                return [flat for each in patterns for flat in _expand_braces(each)]
            opened = None
    return [pattern]


def _fixed_start(pattern: str) -> tuple[str, list[str]]:
    """The folder before the first wildcard, with its slash, and the names' patterns below it."""
    names = pattern.rstrip("/").split("/")
    fixed = next((n for n, name in enumerate(names) if _has_wildcard(name)), len(names) - 1)
    root = "".join(ESCAPED.sub(r"\1", name) + "/" for name in names[:fixed])
    return root, [name for name in names[fixed:] if name not in ("", ".")]


def _matches(
    place: Place, patterns: list[str], way: list[str]
) -> Iterator[tuple[Place, list[str]]]:
    """Each match, with the names on the way to it. Only a path's last name can hide it."""
    if not patterns:
        if not is_hidden(place.base_name):
            yield place, way
        return
    pattern, *rest = patterns
    if _has_wildcard(pattern):
        regex = _regex(pattern)
        names = list(filter(regex.fullmatch, place.children())) if place.is_folder() else []
    else:
        name = ESCAPED.sub(r"\1", pattern)
        names = [name] if (place / name).exists() else []
    for name in names:
        yield from _matches(place / name, rest, [*way, name])


def _regex(pattern: str) -> re.Pattern[str]:
    """Hadoop hands escapes and sets to a regular expression, so `\\d` is a digit."""
    parts = []
    depth = 0
    for token in TOKEN.findall(pattern):
        if token == "{":
            depth += 1
            parts.append("(?:")
        elif token == "}" and depth:
            depth -= 1
            parts.append(")")
        elif token == "," and depth:
            parts.append("|")
        elif token.startswith("[!"):
            parts.append("[^" + token[2:])
        elif token.startswith(("[", "\\")):
            parts.append(token)
        else:
            parts.append({"*": ".*", "?": "."}.get(token, re.escape(token)))
    try:
        if "[" not in parts:
            return re.compile("".join(parts), re.DOTALL | re.ASCII)
        problem = "a [ is not closed"
    except re.error as error:
        problem = "a { is not closed" if depth else error.msg
    raise InputError(
        f"In the -input pattern {pattern}, {problem}. Put \\ before a plain character."
    )
