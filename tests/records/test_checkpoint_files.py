from pathlib import Path

import pytest

import raymr
from raymr.records.saved import by_name


def new_class():
    class Box:
        pass

    return Box


def test_classes_that_share_a_name_are_left_out():
    assert by_name([new_class(), int, new_class()]) == {("builtins", "int"): int}


@pytest.mark.parametrize("place", [0, 8, 12])
def test_damage_to_a_length_a_checksum_or_a_pickle_is_found(place):
    data = raymr.from_items([{"a": 1}]).checkpoint("kept")
    assert data.collect() == [{"a": 1}]
    part = next(Path("kept").glob("*/[0-9a-f]*"))
    content = bytearray(part.read_bytes())
    content[place] = (content[place] - 1) % 256
    part.write_bytes(content)
    with pytest.raises(raymr.InputError, match="is damaged"):
        data.collect()
