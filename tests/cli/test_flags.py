from collections.abc import Sequence
from typing import Annotated, Literal

import pytest

import raymr
from raymr.cli.flags import parse


def job(
    input: Annotated[str, "files"],
    *,
    at_least: Annotated[float, "100% of it"] = 3,
    base: Annotated[Literal[0, 1], "first"] = 1,
    header: Annotated[bool | None, "names"] = None,
    shape: Annotated[tuple[int, int] | None, "size"] = None,
    env: Annotated[Sequence[str], "variables"] = (),
    quote: Annotated[str | None, "mark"] = '"',
): ...


@pytest.mark.parametrize(
    ("flags", "wanted"),
    [
        ("", {}),
        ("--at-least -9007199254740993", {"at_least": -(2**53) - 1}),
        ("--at-least 0.5", {"at_least": 0.5}),
        ("--base 0", {"base": 0}),
        ("--no-header", {"header": False}),
        ("--shape 1e3 2", {"shape": [1000, 2]}),
        ("--env x --env y", {"env": ["x", "y"]}),
        ("--no-quotes", {"quote": None}),
    ],
)
def test_only_what_is_given_comes_back_with_its_declared_type(flags, wanted):
    assert parse("job", ["a", *flags.split(), "b"], job) == [{"input": ["a", "b"], **wanted}]


@pytest.mark.parametrize("line", ["", "a --base 2", "a --shape 1", "a --head", "a --at-least x"])
def test_a_mistake_points_to_the_help(line):
    with pytest.raises(raymr.InputError, match="See raymr job "):
        parse("job", line.split(), job)
