"""Reading a file whatever its compression and encoding."""

import bz2
import gzip
import lzma
import shutil
import zlib
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pytest

import raymr
from raymr.base.errors import UnreachableError
from raymr.io.storage.listing import files_at
from raymr.io.storage.place import Place

TEXT = b"".join(b"%d\n" % number for number in range(30_000))
PACK = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": lambda data: pa.compress(data, "zstd", asbytes=True),
}


def count(name, data):
    Path(name).write_bytes(data)
    return raymr.read_lines(name).count()


@pytest.mark.parametrize("ending", PACK)
def test_every_member_is_read(ending):
    assert count(f"in.{ending}", b"".join(map(PACK[ending], [TEXT, b"", TEXT]))) == 60_000


@pytest.mark.parametrize("ending", PACK)
@pytest.mark.parametrize("damage", [lambda member: b"?" + member[1:], lambda member: member[:-9]])
def test_a_damaged_later_member(ending, damage):
    with pytest.raises(raymr.InputError, match="damaged"):
        count(f"in.{ending}", (member := PACK[ending](TEXT)) + damage(member))


@pytest.mark.parametrize("format", ["zip", "tar", "gztar"])
def test_archives_are_refused_by_name(save, format):
    save(TEXT, "d/a")
    with pytest.raises(raymr.InputError, match="archive"):
        raymr.topk(shutil.make_archive("packed", format, "d")).count()


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("in", gzip.compress(TEXT), "gzip"),
        ("in", zlib.compress(TEXT), "deflate"),
        ("in.snappy", b"\0\0\1\2", "Snappy"),
        ("part-00000", b"SEQ\x06\x19org.apache.hadoop.io.Text", "SequenceFile"),
    ],
    ids=["gzip", "deflate", "snappy", "sequence"],
)
def test_other_codecs_are_refused_by_name(name, data, message):
    assert count("hive", b"x\x01y\n") == 1
    with pytest.raises(raymr.InputError, match=message):
        count(name, data)


@pytest.mark.parametrize("name", ["in.gz", "in.bz2", "in.zst"])
def test_compressed_members_are_all_read_and_a_cut_file_is_refused(tmp_path, name):
    codec = {"in.gz": "gzip", "in.bz2": "bz2", "in.zst": "zstd"}[name]
    with pa.CompressedOutputStream("member", codec) as stream:
        stream.write(b"a\n" * 1000)
    data = (tmp_path / "member").read_bytes() * 2
    (tmp_path / name).write_bytes(data)
    assert raymr.topk(name).collect() == [("a", 2000)]
    (tmp_path / name).write_bytes(data[:-6])
    with pytest.raises(raymr.InputError, match=f"{name} is damaged or cut short"):
        raymr.topk(name).collect()


def test_a_long_zstd_window_is_named(save):
    frame = b"\x28\xb5\x2f\xfd\x00" + bytes([21 << 3, 2 << 3 | 1, 0, 0]) + b"a\n"
    with pytest.raises(raymr.InputError, match="window over 128 MB"):
        raymr.read_lines(save(frame, "a.zst")).collect()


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
