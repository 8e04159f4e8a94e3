"""Lines as keys and values, and the parts of a key that Hadoop's `-k` options name."""

import logging
import re
from typing import NamedTuple

import numpy as np

from raymr.base.errors import InputError
from raymr.columns.batch import Batch
from raymr.columns.texts import Texts
from raymr.kernels.compiled import Array, Out, kernel

log = logging.getLogger("raymr")

OPTION = re.compile(r"-k\s*\S+|\S+")
SPEC = re.compile(
    r"-k\s*0*([1-9]\d{0,8})(?:\.0*([1-9]\d{0,8}))?([nr]*)(?:,(\d{1,9})(?:\.(\d{1,9}))?([nr]*))?"
)


class Fields(NamedTuple):
    """A line's key is its first `in_key` fields. One with no more than those is all key."""

    separator: bytes
    in_key: int

    def pairs(self, lines: Texts) -> Batch:
        found = _separators(lines, self.separator, self.in_key, step=len(self.separator))
        ends = np.where(found < 0, lines.ends, found)
        starts = np.minimum(ends + len(self.separator), lines.ends)
        return Batch(
            key=Texts(lines.data, lines.starts, ends), value=Texts(lines.data, starts, lines.ends)
        )


class Part(NamedTuple):
    """What a `Spec` names of each key. A length is negative if a part ends before it starts."""

    texts: Texts
    is_missing: Array
    lengths: Array


class Spec(NamedTuple):
    """A part of a key, as `sort -k` names it. A last field or character of 0 is the end."""

    first_field: int = 1
    first_character: int = 1
    last_field: int = 0
    last_character: int = 0
    flags: str = ""

    def part_of(self, keys: Texts, separator: bytes) -> Part:
        """A part is missing if it starts past the key's last byte, as an empty last field does."""
        starts = _field_starts(keys, separator, self.first_field) + self.first_character - 1
        starts = np.minimum(starts, keys.ends)
        ends = keys.ends
        if self.last_field and self.last_character:
            ends = _field_starts(keys, separator, self.last_field) + self.last_character
        elif self.last_field:
            ends = _field_starts(keys, separator, self.last_field + 1) - len(separator)
        ends = np.minimum(ends, keys.ends)
        texts = Texts(keys.data, starts, np.maximum(starts, ends))
        return Part(texts, starts == keys.ends, ends - starts)


def parse_specs(options: str) -> tuple[Spec, ...]:
    """Options with no `-k` are for the whole key."""
    specs = []
    general_flags = ""
    for option in OPTION.findall(options):
        if match := SPEC.fullmatch(option):
            field, character, flags, last_field, last_character, more_flags = match.groups("")
            first = int(field), int(character or 1)
            last = int(last_field or 0), int(last_character or 0)
            specs.append(Spec(*first, *last, flags + more_flags))
        elif option in ("-n", "-r", "-nr"):
            general_flags += option[1:]
        elif option == "-rn":
            log.warning("The key option -rn has no effect, as in Hadoop. Write it -nr.")
        else:
            raise InputError(f"{options!r} are no key options that raymr knows, such as -k2,2nr.")
    if options and not specs:
        specs = [Spec()]
    return tuple(spec._replace(flags=spec.flags or general_flags) for spec in specs)


def _field_starts(keys: Texts, separator: bytes, field: int) -> Array:
    """A key without that field has it after a further separator.

    Hadoop counts the later bytes of a long separator twice, so from the third field on it starts
    late. Its sort order and its parts depend on that.
    """
    if field == 1:
        return keys.starts
    found = _separators(keys, separator, field - 1, step=1)
    starts = found + 1 + (field - 1) * (len(separator) - 1)
    return np.where(found < 0, keys.ends + len(separator), starts)


def _separators(texts: Texts, separator: bytes, number: int, step: int) -> Array:
    """Where each text has its nth separator, or -1. The search goes on `step` bytes after each."""
    found = np.full(len(texts), -1, np.int64)
    wanted = np.frombuffer(separator, np.uint8)
    _find_separators(texts.data, texts.starts, texts.ends, wanted, number, step, found)
    return found


@kernel
def _find_separators(
    data: Array, starts: Array, ends: Array, separator: Array, number: int, step: int, found: Out
) -> None:
    for row in range(len(starts)):
        at = starts[row]
        left = number
        while at + len(separator) <= ends[row]:
            same = 0
            while same < len(separator) and data[at + same] == separator[same]:
                same += 1
            if same < len(separator):
                at += 1
            elif left > 1:
                at += step
                left -= 1
            else:
                found[row] = at
                break
