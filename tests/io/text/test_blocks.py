import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import raymr
from raymr.io.storage.files import File
from raymr.io.storage.place import Place
from raymr.io.text.blocks import line_number, may_hold, read_blocks
from raymr.io.text.fields import split_lines


def file_at(name):
    info = (place := Place.of(name)).info()
    return File(place, info.size, info.mtime_ns)


@settings(max_examples=200)
@given(st.text("ab\r\né"), st.booleans(), st.integers(1, 9), st.integers(1, 9))
def test_no_line_depends_on_where_a_split_falls(save, monkeypatch, text, marked, step, block_bytes):
    monkeypatch.setattr("raymr.io.text.blocks.BLOCK_BYTES", block_bytes)
    file = file_at(save("\ufeff" * marked + text))
    blocks = [
        block
        for start in range(0, file.size, step)
        for block in read_blocks(file, start, min(start + step, file.size))
    ]
    lines = [split_lines(block).tolist() for block in blocks]
    assert sum(lines, []) == text.splitlines()  # noqa: RUF017
    if blocks:
        assert line_number(file, blocks[-1].offset) == 1 + sum(map(len, lines[:-1]))


@settings(max_examples=200)
@given(st.text('aaa"\r\n'), st.integers(1, 9))
def test_a_search_misses_no_byte_of_a_splits_lines(save, text, step):
    file = file_at(save(text))
    for start in range(0, file.size, step):
        stop = min(start + step, file.size)
        lines = b"".join(block.text for block in read_blocks(file, start, stop))
        assert (b'"' in lines) <= may_hold(file, start, stop, ord('"')) <= ('"' in text[start:])


def test_a_file_with_no_line_end_is_refused(tmp_path):
    with open("in", "wb") as file:
        file.write(b"a\nb")
        file.truncate(2**30)
    with pytest.raises(raymr.InputError, match="line 2 is longer than 64 MB"):
        raymr.topk("in").collect()


@pytest.mark.parametrize("split_size", [2, "1MB"])
def test_a_byte_order_mark_goes_wherever_it_starts_a_line(save, split_size):
    with raymr.connect(split_size=split_size):
        lines = raymr.read_lines(save("\ufeffa\n\ufeffb\ufeff\r\ufeff\nc")).collect()
    assert lines == ["a", "b\ufeff", "", "c"]
