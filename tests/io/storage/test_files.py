from dataclasses import replace

import pytest

import raymr
from raymr.base.errors import UnreachableError
from raymr.io.storage.listing import files_at
from raymr.io.storage.place import Place


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "gbk"])
def test_other_encodings_must_be_named(save, encoding):
    name = save("a甲\r\nb\r\na甲".encode(encoding))
    assert raymr.topk(name, encoding=encoding).collect() == [("a甲", 2), ("b", 1)]
    with pytest.raises(raymr.InputError, match=r"in line 1.*encoding="):
        raymr.topk(name).collect()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "gb18030"])
@pytest.mark.parametrize("name", ["in", "in.csv.gz"])
def test_the_text_is_utf_8_however_little_is_read_at_a_time(save, name, encoding):
    text = "a甲\r\n😀\r" * 5
    file = replace(files_at(Place.of(save(text.encode(encoding), name)))[0], encoding=encoding)
    with file.open() as raw:
        stream = file.as_text(raw)
        assert b"".join(iter(lambda: stream.read(3), b"")) == text.encode()


def test_a_file_that_changes_while_it_is_open_is_noticed(save):
    (file,) = files_at(Place.of(save("a")))
    with pytest.raises(UnreachableError, match="changed during the run"), file.open():
        save("ab")
