import pytest

import raymr


@pytest.mark.parametrize(
    ("name", "as_it_is"), [("99", True), ("-1", False), ("07", False), ("2000000000", False)]
)
def test_one_late_name_decides_whether_numbers_serve_as_they_are(save, name, as_it_is):
    path = [*map(str, range(40)), name]
    with raymr.connect(split_size=60):
        result = raymr.grandparents(save("".join(map("{} {}\n".format, path, path[1:]))))
        assert sorted(result) == sorted(zip(path, path[2:], strict=False))
    assert ("send names" not in [stage.action for stage in result.stats.stages]) == as_it_is
