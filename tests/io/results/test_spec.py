import pytest

from raymr.io.results.spec import OutputSpec


@pytest.mark.parametrize(
    ("header", "named", "single", "pairs"),
    [(True, ["a"], ["value"], ["key", "value"]), (None, ["a"], [], []), (False, [], [], [])],
)
def test_names_are_made_up_only_for_a_header_that_was_asked_for(header, named, single, pairs):
    spec, shapes = OutputSpec(header=header), [(["a"], 1), ([], 1), ([], 2)]
    assert [list(spec.header_for(*shape)) for shape in shapes] == [named, single, pairs]
