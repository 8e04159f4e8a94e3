"""What holds for every kind."""

import pytest

from raymr.base.errors import InputError
from raymr.generate import KINDS


@pytest.mark.parametrize("kind", KINDS)
def test_the_seed_decides_the_file(generate, kind):
    first, again, other = (generate(kind, rows=300, seed=seed).read_bytes() for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize("kind", KINDS)
def test_one_row(generate, kind):
    assert len(generate(kind, rows=1).read_text().splitlines()) == 1 + (kind == "family")


@pytest.mark.parametrize(
    ("kind", "option", "value"),
    [
        ("ints", "rows", -1),
        ("ints", "hot", 1.5),
        ("urls", "zipf", float("nan")),
        ("text", "distinct", 0),
        ("graph", "degree", 0),
        ("friends", "seed", -1),
        ("family", "hub", 10**6),
        ("matrix", "dtype", "int8"),
    ],
)
def test_a_bad_value_names_its_flag(generate, kind, option, value):
    with pytest.raises(InputError, match=f"{option}="):
        generate(kind, **{option: value})
