"""The types of the grammar. A simple one is a name, such as "int". An odd value may belie it."""

from typing import NamedTuple

# A key is text with few different values. The others are named for what they can be parsed as.
TEXTS = "key", "line", "json", "int_text", "float_text"
# Eighths are floats whose sums are exact, in any order.
WIDER = dict.fromkeys(TEXTS, "str") | {"fields": "strs", "eighths": "float"}
ITEMS = {"strs": "str", "ints": "int", "floats": "float"}
LISTS = {item: name for name, item in ITEMS.items()}


class Shape(NamedTuple):
    form: str  # "tuple", "named", "dict", "row", or "many" for any number of its one part
    parts: tuple
    names: tuple = ()


def tuple_of(*parts):
    return Shape("tuple", parts)


def is_pair(kind):
    return isinstance(kind, Shape) and kind.form == "tuple" and len(kind.parts) == 2


def random_key_kind(rng):
    others = ["str", "int", "int", "bool", "float", tuple_of("key", "bool"), tuple_of("str", "int")]
    return rng.choice(["key"] * 6 + others)


def random_kind(rng, depth=2):
    if depth == 0 or rng.random() < 0.6:
        common = ["int", "str", "float"] * 4 + ["bool", "any", "strs"] * 2
        return rng.choice([*common, "ints", "floats", "set"])
    parts = tuple(random_kind(rng, depth - 1) for _ in range(rng.choice([1, 2, 2, 2, 3])))
    form = rng.choice(["tuple"] * 4 + ["named", "dict"])
    return Shape(form, parts, () if form == "tuple" else tuple("abc"[: len(parts)]))


def places_in(source, kind):
    """The value and each of its parts, as the source that reads it and its kind."""
    yield source, kind
    if not isinstance(kind, Shape) or kind.form == "many":
        return
    for number, part in enumerate(kind.parts):
        if kind.form == "dict":
            ways = [f"[{kind.names[number]!r}]", f".get({kind.names[number]!r})"]
        elif kind.names:
            ways = [f".{kind.names[number]}", f"[{number}]"]
        else:
            ways = [f"[{number}]", f"[{number - len(kind.parts)}]"]
        for way in ways:
            yield from places_in(source + way, part)
