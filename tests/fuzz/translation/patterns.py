"""Random regular expressions, with too few open repeats to backtrack for long."""

import re

ATOMS = [
    *[r"\d", r"\w", r"\s", r"\S", ".", "[a-z]", "[0-9]"] * 3,
    *[
        r"\D",
        r"\W",
        "[^,]",
        "[^ ]",
        "[A-Za-z_]",
        r"[\w.-]",
        r"[^\d\s]",
        r"[\s,]",
        "[]a]",
        r"[^\W_]",
    ],
    *[
        "a",
        "b",
        "k",
        "s",
        "i",
        "1",
        ",",
        " ",
        "-",
        r"\.",
        "/",
        "é",
        "ß",
        "Σ",
        r"\x1c",
        "[a&b]",
        "<",
    ],
]
ANCHORS = [r"\b", r"\b", r"\B", "^", "$", r"\A", r"\Z", "(?=a)", r"(?<!\d)"]
OPEN_REPEATS = ["+", "+", "+", "*", "*", "+?", "*?", "{2,}", "++"]
COUNTED_REPEATS = ["?", "?", "??", "{2}", "{1,3}", "{,2}", "{1,2}?"]
FLAGS = ["re.I", "re.ASCII", "re.S", "re.M", "re.I | re.A", "re.X"]
# What matches each of a line's first fields.
FIELDS = [
    [r"\w+", r"\S+", r"k\d+", ".*?"],
    [r"\S+", r"[^,\s]*", r"[\w/.=-]+"],
    [r"-?\d+", r"[-+]?[0-9]+", r"\S+"],
    [r"-?\d+\.\d+", r"[-\d.e]+", r"\S+?"],
    [r"\d", "[0-2]", "1|2|3"],
]
FIELD_KINDS = "key", "str", "int_text", "float_text", "int_text"


class Pattern:
    """`groups` has the name, if any, and the kind of each group."""

    def __init__(self, rng, separator=None, max_groups=4):
        self.rng = rng
        self.groups = []
        self._max_groups = max_groups
        self._open_repeats_left = 2
        self.text = self._fields(separator) if separator else self._sequence(2)
        self.flags = rng.choice(FLAGS) if rng.random() < 0.15 else ""
        if self.flags == "re.X":
            self.text = self.text.replace(" ", r"\ ") + "  # a remark"
        if rng.random() < 0.05:
            self.text = rng.choice(["(?i)", "(?a)", "(?s)"]) + self.text

    def _fields(self, separator):
        fields = list(zip(FIELDS, FIELD_KINDS, strict=True))[: self.rng.randint(2, 5)]
        parts = [f"{self._opening(kind)}{self.rng.choice(texts)})" for texts, kind in fields]
        return self.rng.choice(["", "^"]) + re.escape(separator).join(parts)

    def _opening(self, kind="str"):
        if len(self.groups) == self._max_groups or self.rng.random() < 0.25:
            return "(?:"
        name = f"g{len(self.groups)}" if self.rng.random() < 0.3 else None
        self.groups.append((name, kind))
        return f"(?P<{name}>" if name else "("

    def _sequence(self, depth):
        return "".join(self._piece(depth) for _ in range(self.rng.choice([1, 1, 2, 2, 3])))

    def _piece(self, depth):
        draw = self.rng.random()
        if draw < 0.1:
            return self.rng.choice(ANCHORS)
        if draw < 0.65 or depth == 0:
            return self.rng.choice(ATOMS) + self._repeat()
        opening = self._opening()
        if draw < 0.72:  # only one thing can match each round of this group
            return (
                opening
                + self.rng.choice([r"\w", "ab", r"\d,?", "a|b", "a?"])
                + ")"
                + self._repeat()
            )
        branches = [self._sequence(depth - 1) for _ in range(self.rng.choice([1, 1, 2]))]
        branches += [""] * (self.rng.random() < 0.05)
        return f"{opening}{'|'.join(branches)}){self.rng.choice(['', '', '', '?', '??'])}"

    def _repeat(self):
        draw = self.rng.random()
        if draw < 0.5 and self._open_repeats_left:
            self._open_repeats_left -= 1
            return self.rng.choice(OPEN_REPEATS)
        return self.rng.choice(COUNTED_REPEATS) if draw < 0.7 else ""

    def places_in(self, match):
        """What can be read from a match, as source and kind."""
        yield from [(f"{match}.group()", "str"), (f"{match}.end()", "int")]
        yield from [(f"{match}.groups()", "any"), (f"{match}.groupdict()", "any")]
        for number, (name, kind) in enumerate(self.groups, 1):
            yield f"{match}.group({name or number!r})", kind
            ways = [f"[{number}]", f".groups()[{number - 1}]", f".groups('')[{number - 1}]"]
            yield match + self.rng.choice([f".groupdict()[{name!r}]"] if name else ways), kind
            yield f"{match}.group(0, {number})", "any"
