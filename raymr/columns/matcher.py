"""A backtracking matcher for the plain part of Python's regular expressions, on ASCII.

It tries the alternatives in the order that `re` does, and gives up on a text as soon as it looks at
a byte beyond ASCII. `re` itself parses the pattern and decides which characters each set has.
"""

import re
from functools import lru_cache
from re import _compiler, _parser  # type: ignore[attr-defined]
from re import _constants as sre  # type: ignore[attr-defined]
from typing import Any, NamedTuple

import numpy as np

from raymr.columns.texts import Texts
from raymr.kernels.compiled import Array, Out, helper, kernel

U = np.uint64
# Each instruction has up to three arguments.
ONE, RUN, FORK, JUMP, MARK, AT, DONE = range(7)
START, END, END_OR_NEWLINE, BOUNDARY = range(4)
ANCHORS = {
    sre.AT_BEGINNING: START,
    sre.AT_BEGINNING_STRING: START,
    sre.AT_END: END_OR_NEWLINE,
    sre.AT_END_STRING: END,
    sre.AT_BOUNDARY: BOUNDARY,
}
SETS = sre.LITERAL, sre.NOT_LITERAL, sre.IN, sre.ANY
OUTSIDE, INSIDE, BEYOND_ASCII = range(3)  # a byte, as to a set
WORD_SET = 0
FAILED, UNSURE = -1, -2
UNSET = -1  # the marks of a group that took no part
NEWLINE = ord("\n")
# Counted repeats of more than a set are written out.
MAX_INSTRUCTIONS = 1000
STACK_DEPTH = 4096


class Mode(NamedTuple):
    from_start: bool = False
    to_end: bool = False
    every: bool = False


class Found(NamedTuple):
    """Row i has the matches `marks[offsets[i] : offsets[i + 1]]`, unless it is `unsure`.

    Group g lies between the marks 2g and 2g + 1.
    """

    marks: Array
    offsets: Array
    unsure: Array


class Program(NamedTuple):
    instructions: Array
    sets: Array
    groups: int
    least_length: int

    def most_matches(self, texts: Texts, mode: Mode) -> int:
        return texts.text_bytes // self.least_length if mode.every else len(texts)

    def find(self, texts: Texts, mode: Mode) -> Found:
        marks = np.empty((self.most_matches(texts, mode) + 1, 2 * self.groups + 2), np.int64)
        offsets = np.zeros(len(texts) + 1, np.int64)
        unsure = np.zeros(len(texts), bool)
        stack = np.empty((STACK_DEPTH, 3), np.int64)
        given = *texts.spans, self.instructions, self.sets, tuple(mode)
        count = _find_matches(*given, marks, offsets, unsure, stack)
        return Found(marks[:count], offsets, unsure)


class _UnsupportedError(Exception):
    pass


@lru_cache(256)
def program_for(pattern: re.Pattern[Any]) -> Program | None:
    if not isinstance(pattern.pattern, str) or pattern.flags & re.MULTILINE:
        return None
    tree = _parser.parse(pattern.pattern, pattern.flags & ~re.DEBUG)
    writer = _Writer(pattern.flags & ~re.DEBUG)
    try:
        writer.write(tree)
    except _UnsupportedError:
        return None
    writer.emit(DONE)
    sets = np.array(writer.sets, np.uint8)
    return Program(np.array(writer.code), sets, pattern.groups, tree.getwidth()[0])


def first_matches(pattern: re.Pattern[str], texts: Texts) -> Texts:
    """Group 1 of each text's first match, or else all of it. A text with none gives empty text."""
    group = min(pattern.groups, 1)
    spans = np.zeros((2, len(texts)), np.int64)
    unsure = np.arange(len(texts))
    if program := program_for(pattern):
        found = program.find(texts, Mode())
        spans[:, np.diff(found.offsets) > 0] = found.marks[:, 2 * group : 2 * group + 2].T.clip(0)
        unsure = np.flatnonzero(found.unsure)
    matches = Texts(texts.data, spans[0], spans[1])
    if not len(unsure):
        return matches
    searches = map(pattern.search, texts[unsure].tolist())
    others = [(match and match[group]) or "" for match in searches]
    return matches.patched(unsure, Texts.from_strings(others))


class _Writer:
    def __init__(self, flags: int) -> None:
        self._flags = flags
        self._repeats_around = 0
        self.code: list[list[int]] = []
        self.sets: list[list[int]] = []
        self._add_set((sre.IN, [(sre.CATEGORY, sre.CATEGORY_WORD)]))

    def emit(self, operation: int, first: int = 0, second: int = 0, third: int = 0) -> list[int]:
        if len(self.code) > MAX_INSTRUCTIONS:
            raise _UnsupportedError
        self.code.append([operation, first, second, third])
        return self.code[-1]

    def write(self, items: Any) -> None:  # noqa: ANN401 (the private tree of `re`)
        for item in items:
            match item:
                case operation, _ if operation in SETS:
                    self.emit(ONE, self._add_set(item))
                case sre.AT, anchor if anchor in ANCHORS:
                    self.emit(AT, ANCHORS[anchor])
                case sre.SUBPATTERN, (None, 0, 0, body):
                    self.write(body)
                # What a repeated group keeps from earlier rounds is an accident of `re`.
                case sre.SUBPATTERN, (group, 0, 0, body) if not self._repeats_around:
                    self.emit(MARK, 2 * group)
                    self.write(body)
                    self.emit(MARK, 2 * group + 1)
                case sre.BRANCH, (_, choices):
                    self._write_choices(choices)
                case sre.MAX_REPEAT, (least, most, body) if len(body) == 1 and body[0][0] in SETS:
                    self.emit(RUN, self._add_set(body[0]), least, most)
                case sre.MAX_REPEAT | sre.MIN_REPEAT, (least, most, body) if body.getwidth()[0]:
                    self._write_repeat(body, least, most, is_greedy=item[0] is sre.MAX_REPEAT)
                case _:
                    raise _UnsupportedError

    def _write_choices(self, choices: list[Any]) -> None:
        jumps = []
        for choice in choices[:-1]:
            fork = self.emit(FORK, len(self.code) + 1)
            self.write(choice)
            jumps.append(self.emit(JUMP))
            fork[2] = len(self.code)
        self.write(choices[-1])
        for jump in jumps:
            jump[1] = len(self.code)

    def _write_repeat(self, body: object, least: int, most: int, is_greedy: bool) -> None:
        self._repeats_around += most > 1
        for _ in range(least):
            self.write(body)
        forks = []
        for _ in range(1 if most == sre.MAXREPEAT else most - least):
            forks.append(len(self.code))
            self.emit(FORK)
            self.write(body)
        if most == sre.MAXREPEAT:
            self.emit(JUMP, forks[0])
        for fork in forks:
            again, onward = fork + 1, len(self.code)
            self.code[fork][1:3] = (again, onward) if is_greedy else (onward, again)
        self._repeats_around -= most > 1

    def _add_set(self, item: object) -> int:
        one = _compiler.compile(_parser.SubPattern(_parser.State(), [item]), self._flags)
        members = [INSIDE if one.match(chr(byte)) else OUTSIDE for byte in range(128)]
        self.sets.append(members + [BEYOND_ASCII] * 128)
        return len(self.sets) - 1


@helper
def _test_anchor(data: Array, start: int, end: int, at: int, anchor: int, sets: Array) -> int:
    if anchor == START:
        return int(at == start)
    if anchor != BOUNDARY:
        return int(
            at == end or (anchor == END_OR_NEWLINE and at + 1 == end and data[at] == NEWLINE)
        )
    before = sets[WORD_SET, data[U(at - 1)]] if at > start else OUTSIDE
    after = sets[WORD_SET, data[U(at)]] if at < end else OUTSIDE
    return BEYOND_ASCII if max(before, after) == BEYOND_ASCII else int(before != after)


@helper
def _match_at(  # noqa: C901 (one case for each instruction)
    data: Array,
    start: int,
    end: int,
    at: int,
    code: Array,
    sets: Array,
    to_end: bool,
    marks: Array,
    stack: Array,
) -> int:
    """Where the match ends, or `FAILED` or `UNSURE`. After a failure the marks are as they were.

    The stack holds (instruction, position, least position) to try later, or (~mark, old value).
    """
    step = depth = 0
    while depth < STACK_DEPTH:
        operation, first = code[U(step), 0], code[U(step), 1]
        step += 1
        verdict = INSIDE
        if operation == ONE:
            verdict = sets[U(first), data[U(at)]] if at < end else OUTSIDE
            at += 1
        elif operation == RUN:
            least, most = at + code[U(step - 1), 2], min(end, at + code[U(step - 1), 3])
            while at < most and sets[U(first), data[U(at)]] == INSIDE:
                at += 1
            if at < most and data[U(at)] > 127:
                return UNSURE
            if at > least:
                stack[U(depth), 0], stack[U(depth), 1], stack[U(depth), 2] = step, at - 1, least
                depth += 1
            verdict = int(at >= least)
        elif operation == MARK:
            stack[U(depth), 0], stack[U(depth), 1] = ~first, marks[U(first)]
            marks[U(first)], depth = at, depth + 1
        elif operation == FORK:
            stack[U(depth), 0], stack[U(depth), 1], stack[U(depth), 2] = code[step - 1, 2], at, at
            step, depth = first, depth + 1
        elif operation == JUMP:
            step = first
        elif operation == AT:
            verdict = _test_anchor(data, start, end, at, first, sets)
        elif at == end or not to_end:
            return at
        else:
            verdict = OUTSIDE
        if verdict == BEYOND_ASCII:
            return UNSURE
        if verdict == OUTSIDE:
            while depth and stack[U(depth - 1), 0] < 0:
                depth -= 1
                marks[~stack[U(depth), 0]] = stack[U(depth), 1]
            if not depth:
                return FAILED
            step, at = stack[U(depth - 1), 0], stack[U(depth - 1), 1]
            stack[U(depth - 1), 1] -= 1
            depth -= at == stack[U(depth - 1), 2]
    return UNSURE


@kernel
def _find_matches(
    data: Array,
    starts: Array,
    ends: Array,
    code: Array,
    sets: Array,
    mode: tuple[bool, ...],
    found: Out,
    offsets: Out,
    unsure: Out,
    stack: Out,
) -> int:
    """`found` gets a row of marks for each match. To find `every` one, none may be empty."""
    from_start, to_end, every = mode
    count = first = 0
    while code[first, 0] == MARK:
        first += 1
    has_opener = code[first, 0] == ONE or (code[first, 0] == RUN and code[first, 2] > 0)
    can_skip = has_opener and not from_start
    openers = sets[code[first, 1] if can_skip else WORD_SET]
    found[0, :] = UNSET
    for row in range(len(starts)):
        at = start = starts[row]
        end = ends[row]
        while at <= end:
            while can_skip and at < end and openers[data[U(at)]] == OUTSIDE:
                at += 1
            stop = _match_at(data, start, end, at, code, sets, to_end, found[count], stack)
            if stop != FAILED:
                found[count, 0], found[count, 1] = at, stop
                unsure[row] = stop == UNSURE
                count += stop != UNSURE
                found[count, :] = UNSET
            if from_start or stop == UNSURE or (stop != FAILED and not every):
                break
            at = at + 1 if stop == FAILED else stop
        offsets[row + 1] = count
    return count
