import pytest

import raymr
from raymr.base.units import format_size, parse_size
from raymr.engine.settings import MAX_COUNT, Settings


@pytest.mark.parametrize(
    ("size", "count"),
    [(7, 7), ("7b", 7), (" 1.5 kb ", 1536), ("2GiB", 2**31), ("1T", 2**40), (1e9, 10**9)],
)
def test_sizes_are_read_and_read_back_as_printed(size, count):
    assert parse_size(size) == count
    assert parse_size(format_size(count)) == pytest.approx(count, rel=0.05)


@pytest.mark.parametrize("size", ["", 0, -1, "0.5", "MB", "1PB", "1,5GB", "1e999", "nan", True])
def test_what_is_no_size_is_refused(size):
    with pytest.raises(raymr.InputError, match="is not a size"):
        parse_size(size)


@pytest.mark.parametrize(
    ("name", "value"),
    [("engine", "spark"), ("workers", 0), ("partitions", MAX_COUNT + 1), ("store", "79MB")],
)
def test_a_bad_setting_is_named(name, value):
    with pytest.raises(raymr.InputError, match=name):
        Settings(**{name: value})


def test_the_spill_folder_is_made_or_refused(save, tmp_path):
    assert (tmp_path / "a/b").samefile(Settings(spill="a/b").spill_folder())
    with pytest.raises(raymr.InputError, match="cannot be made"):
        Settings(spill=save("")).spill_folder()


@pytest.mark.parametrize("settings", [{"workers": "2"}, {"partitions": 2.5}])
def test_counts_are_whole_numbers(settings):
    with pytest.raises(raymr.InputError, match="whole number"):
        raymr.connect(**settings)
