import bz2
import gzip
import lzma
import shutil
import zlib
from pathlib import Path

import pyarrow as pa
import pytest

import raymr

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
@pytest.mark.parametrize("damage", [lambda own: b"?" + own[1:], lambda own: own[:-9]])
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
