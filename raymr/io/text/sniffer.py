"""The one sniffer: from a file's head to its delimiter, its title lines and its first row."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import mode
from typing import NamedTuple, NoReturn

from raymr.base.errors import InputError
from raymr.base.messages import Flag
from raymr.io.options import FieldOptions
from raymr.io.text import quotes
from raymr.io.text.fields import QUOTE, split_fields
from raymr.io.text.head import MAX_TITLE_LINES, Head, Row, plain_dialect
from raymr.io.text.header import Verdict, column_kinds, count_titles, judge_top_row
from raymr.io.text.layout import Layout
from raymr.io.text.numerals import Kind, is_number
from raymr.io.text.rows import SPACES, Dialect

DELIMITERS = ",", "\t", ";", "|"
# These match a delimiter where it cannot be part of a number or a sentence, or be padding.
CLEAR_USE = {",": re.compile(rb",(?! )(?:(?<!\d,)|(?!\d))"), "\t": re.compile(rb"\t(?<![,;]\t)")}
RULE = re.compile(r"(?=.*[-=]{3})[-=+|:\s]*")
BRACKETED = re.compile(r"(<[^<>]*>|\([^()]*\)|\[[^\[\]]*\]),?")  # a whole row, such as `<A, B>`
SPACED_NUMBERS = re.compile(r"[-+.\de]+\s+[-+.\de]+(\s+[-+.,\de]+)*")
QUOTED = re.compile(r'"((?:[^"]|"")*)"')

Names = Callable[[list[str]], object]


class Fit(NamedTuple):
    """How well a dialect suits a file. Each field outranks those after it."""

    has_wanted_names: bool
    is_flawless: bool  # no title, and every row as wide as the first
    most_rows_fit: bool
    divides_most_rows: bool
    is_clear: bool  # unlike the commas of `1,5;2,5` or of `Lee, Tom;Wu, M`
    has_tabs: bool  # which hardly any value holds
    width: int
    all_rows_fit: bool
    rows_kept: int


@dataclass(frozen=True)
class Sniffed:
    """The head in one dialect. Below the `titles` comes the `top` row, which may be a header."""

    head: Head
    options: FieldOptions
    dialect: Dialect
    rows: list[Row]
    titles: int
    has_wanted_names: bool
    is_by_hand: bool

    @property
    def top(self) -> Row:
        return self.rows[self.titles]

    @cached_property
    def body(self) -> list[Row]:
        return self.rows[self.titles + 1 :]

    @cached_property
    def names(self) -> list[str]:
        """R starts each row with a name in quotes, and gives that column no cell in the header."""
        names = self.top.filled
        block = self.head.block
        rows = self.top, *self.body
        start_quoted = all(block.raw[row.offset - block.offset] == QUOTE for row in rows)
        is_short = {len(row.fields) for row in self.body} == {len(self.top.fields) + 1}
        return ["", *names] if start_quoted and is_short and len(names) > 1 else names

    @cached_property
    def kinds(self) -> list[Kind]:
        return column_kinds(self.body)

    @cached_property
    def verdict(self) -> Verdict:
        has_row_names = len(self.names) > len(self.top.filled)
        return Verdict.HEADER if has_row_names else judge_top_row(self.top, self.body, self.kinds)

    @cached_property
    def fitting(self) -> int:
        """How many rows of the body are as wide as the top."""
        least, most = len(self.names), max(len(self.names), len(self.top.fields))
        return sum(len(row.filled) <= most and least <= len(row.fields) for row in self.body)

    @cached_property
    def divided(self) -> int:
        """How many rows have more than one field."""
        return sum(len(row.filled) > 1 for row in self.rows)

    @property
    def fit(self) -> Fit:
        delimiter = self.dialect.first
        all_fit = self.fitting == len(self.body)
        most_fit = len(self.names) > 1 and 2 * self.fitting >= len(self.body)
        is_clear = delimiter not in CLEAR_USE or CLEAR_USE[delimiter].search(self.head.block.text)
        return Fit(
            has_wanted_names=self.has_wanted_names,
            is_flawless=most_fit and all_fit and not self.titles,
            most_rows_fit=most_fit,
            divides_most_rows=2 * self.divided > len(self.rows),
            is_clear=bool(self.divided and is_clear),
            has_tabs=bool(self.divided) and delimiter == "\t",
            width=len(self.names),
            all_rows_fit=all_fit,
            rows_kept=len(self.body),
        )

    def without_titles(self) -> "Sniffed":
        return replace(self, titles=0, has_wanted_names=False)

    def data(self, has_header: bool) -> list[Row]:
        return self.body if has_header else self.rows[self.titles :]

    def layout(self, has_header: bool) -> Layout:
        if not self.rows:
            return Layout(self.dialect, self.head.end, 0)
        is_named = self.has_wanted_names and len(self.names) > 1
        is_all_quoted = all(self.top.quoted) and not all(map(is_number, self.top.fields))
        layout = Layout(
            self.dialect,
            self._start_of(self.data(has_header)),
            names=tuple(self.names) if has_header else (),
            titles=self.titles,
            numeric=tuple(
                n for n, kind in enumerate(self.kinds) if kind in (Kind.NUMBER, Kind.DATE)
            ),
            is_surely_header=has_header and (is_named or self.verdict is Verdict.HEADER),
            quotes_mean_text=not (self.is_by_hand or is_all_quoted),
            doubts_quotes=self.options.quote == "auto",
            is_by_hand=self.is_by_hand,
        )
        widths = (len(row.filled) for row in self.data(has_header))
        return layout.with_width(len(self.names) if has_header else mode(widths))

    def _start_of(self, data: Sequence[Row]) -> int:
        """Right after the row above, since a bad line in between is for the reader to report."""
        end = data[0].offset if data else self.head.end
        above = [row for row in self.head.rows(self.dialect) if row.offset < end]
        if above:
            return self.head.end_of(above[-1], self.dialect)
        return self.head.skip_to([Row(self.head.block.offset, [])])

    def ask_about_header(self, otherwise: str) -> NoReturn:
        raise InputError(
            f"{self.head.place(self.top)} could be a header with the names "
            f"{self.top.filled!r:.100}, or {otherwise}. Pass ",
            Flag("header", True),
            " or ",
            Flag("header", False),
            ".",
        )


@dataclass(frozen=True)
class Sniffer:
    """A row that passes `is_wanted` is the top row.

    Graphs and matrices are often typed `by_hand`: with spaces, aligned tabs, brackets or arrows.
    """

    head: Head
    options: FieldOptions
    is_wanted: Names | None = None
    by_hand: bool = False
    comments: bool = False

    def sniff(self) -> Sniffed:
        given = self.options.delimiter or self.head.delimiter
        delimiters = [given] if given else self._delimiters
        readings = [self.read(self._dialect_for(delimiter)) for delimiter in delimiters]
        usable = [reading for reading in readings if reading.rows]
        if not usable:
            self._require_closed_quotes(readings[0].dialect)
            return readings[0]
        best = max(usable, key=lambda reading: reading.fit)
        if self.by_hand and not given and self._is_spaced(best):
            return self.read(self._dialect_for(SPACES))
        return self._try_aligned(best) if self.by_hand and best.dialect.first == "\t" else best

    def read(self, dialect: Dialect) -> Sniffed:
        dialect = self.options.apply_quoting(replace(dialect, comments=self.comments))
        rows = self.head.rows(dialect)
        if self.by_hand:
            first = rows[: MAX_TITLE_LINES + 2]
            rules = [row for row in first if RULE.fullmatch(" ".join(row.fields))]
            rows[: len(first)] = [self._recut_header(row) for row in first if row not in rules]
        is_wanted = self.is_wanted or (lambda _: False)
        named = [n for n, row in enumerate(rows[: MAX_TITLE_LINES + 1]) if is_wanted(row.filled)]
        titles = named[0] if named else count_titles(rows, dialect.first == SPACES)
        return Sniffed(self.head, self.options, dialect, rows, titles, bool(named), self.by_hand)

    def _recut_header(self, row: Row) -> Row:
        """A header may be typed with another separator than the rows below it."""
        if len(row.filled) != 1 or not self.is_wanted:
            return row
        words = re.split(r"(?:[\s,;|:：，]|->)+", row.fields[0])
        return Row(row.offset, words) if len(words) <= 3 and self.is_wanted(words) else row

    @cached_property
    def lines(self) -> list[str]:
        return [line.fields[0] for line in self.head.lines(self.comments)]

    @property
    def _delimiters(self) -> list[str]:
        """Where several fit equally well, the first wins."""
        text = bytes(self.head.block.text)
        usual = "\t" if self.head.file.suffix in (".tsv", ".tab") else ","
        others = [*DELIMITERS, "->"] if self.by_hand else DELIMITERS
        found = [usual, *(one for one in others if one != usual and one.encode() in text)]
        is_from_r = re.match(rb'"[^"\r\n]*" "', text)
        return [*found, SPACES] if is_from_r else found

    def _dialect_for(self, delimiter: str) -> Dialect:
        dialect = replace(plain_dialect(delimiter), trim_quoted=self.by_hand)
        if not self.by_hand:
            return dialect
        if dialect.first == "," and any("，" in QUOTED.sub("", line) for line in self.lines):
            dialect = replace(dialect, aliases=(("，", ","),))
        pairs = [
            match[1][0] + match[1][-1] for match in map(BRACKETED.fullmatch, self.lines) if match
        ]
        is_bracketed = 2 * len(pairs) > len(self.lines) and len(set(pairs)) == 1
        return replace(dialect, brackets=pairs[0]) if is_bracketed else dialect

    def _is_spaced(self, best: Sniffed) -> bool:
        """Spaces separate only if nothing else does, since names hold them too."""
        rows, lines = best.rows[best.titles :], self.lines[best.titles :]
        undivided = [row for row in rows if len(row.filled) == 1 and len(row.fields[0].split()) > 1]
        divided = [row for row in rows if len(row.filled) > 1]
        if len(undivided) >= len(divided):
            return True
        numbers = [line for line in lines if SPACED_NUMBERS.fullmatch(line)]
        if 2 * len(numbers) > len(lines) and any(" " in line for line in numbers):
            return True
        are_words = not any(re.search("[ ,]", field) for row in divided for field in row.fields)
        return best.dialect.first == "\t" and bool(undivided) and are_words

    def _try_aligned(self, tabbed: Sniffed) -> Sniffed:
        """Columns may be lined up with as many tabs as it takes."""
        columns = zip(*(row.filled for row in tabbed.rows if len(row.filled) > 1), strict=False)
        has_empty_column = not all(map(any, columns))
        aligned = self.read(replace(tabbed.dialect, aligned=True))
        fits_better = aligned.fitting > tabbed.fitting
        fits_as_well = aligned.fitting == tabbed.fitting
        return aligned if fits_better or (fits_as_well and has_empty_column) else tabbed

    def _require_closed_quotes(self, dialect: Dialect) -> None:
        """Otherwise a file whose first row does not end would pass for an empty one."""
        block = self.head.block
        if not block.size:
            return
        unclosed = split_fields(block, dialect).unclosed
        if len(unclosed):
            raise InputError(
                f"{self.head.place(Row(block.offset + int(unclosed[0]), []))} opens a quote that "
                "is not closed in the first lines. ",
                quotes.REMEDY,
            )
