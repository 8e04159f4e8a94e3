"""Which place a path or a URI names, and how it is shown."""

import os
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import raymr
from raymr.io.storage.place import Place
from raymr.io.storage.uris import display_name


def test_a_name_that_is_not_utf_8(save):
    name = save("a", os.fsdecode(b"d/caf\xe9"))
    for path in (name, "d", "d/*"):
        with pytest.raises(raymr.InputError, match=r"caf\\xe9.*not UTF-8"):
            raymr.topk(path).count()


PATHS = st.lists(st.sampled_from(["a", "ab", "b c", ".", ".."]), min_size=1, max_size=3).map(
    "/".join
)


@given(PATHS, PATHS)
def test_the_way_down_is_as_in_pathlib(first, second):
    outer = Path(first).resolve()
    inner = Path(second).resolve()
    wanted = "/".join(inner.relative_to(outer).parts) if inner.is_relative_to(outer) else None
    assert Place.of(first).path_to(Place.of(second)) == wanted


def test_children_come_by_their_paths_in_order(save):
    save("", "d/b")
    save("", "d/a/c")
    assert list(Place.of("d/").children()) == ["a", "b"]
    assert list(Place.of("d").children(recursive=True)) == ["a", "a/c", "b"]


def test_the_parent_of_a_link_is_the_one_that_the_system_means(save):
    save("right", "real/f")
    save("", "real/sub/z")
    save("wrong", "f")
    os.symlink("real/sub", "link")
    assert raymr.read_lines("link/../f").collect() == ["right"]


def test_file_uris_are_decoded(save, tmp_path):
    save("a", "my data/é#")
    raymr.topk((tmp_path / "my data/é#").as_uri()).write((tmp_path / "my out.tsv").as_uri())
    assert (tmp_path / "my out.tsv").read_text() == "a\t1\n"


@pytest.mark.parametrize(
    "path", ["a?b=c", "me:x@home", "s3://bucket/part-?.csv", "s3://bucket/a@b"]
)
def test_a_path_without_secrets_is_shown_as_it_is(path):
    assert display_name(path) == path


def test_options_are_not_shown():
    assert display_name("s3://bucket/part-?.csv?token=hush&a=b") == "s3://bucket/part-?.csv"


def test_a_file_uri_may_have_one_slash(tmp_path):
    raymr.from_items(["a"]).write(f"file:{tmp_path}/out")
    assert os.listdir() == ["out"]
    assert raymr.read_lines(f"file:{tmp_path}/o*").collect() == ["a"]


def test_a_bucket_after_one_slash_is_no_local_folder():
    with pytest.raises(raymr.InputError, match=r"^s3:/bucket/out has one slash"):
        raymr.from_items(["a"]).write(Path("s3://KEY:hush@bucket/out"))
    assert os.listdir() == []


@pytest.mark.parametrize(
    ("path", "number"),
    [
        ("t/at=10%3A00", 1),
        ("t/at=10%253A00", 1),
        ("*/at=10%3A00/*", 1),
        ("t/at=11%3A*/", 3),
        ("t/at=10%3A00%2F", 2),
        ("t/at=10%253A00%252F", 2),
    ],
)
def test_a_partition_folder_is_found_as_listed_and_as_escaped(tmp_path, path, number):
    table = raymr.from_arrow({"n": [1, 2, 3], "at": ["10:00", "10:00/", "11:00"]})
    table.write("my data/t", partition_by="at")
    found = raymr.read_table(f"file://{tmp_path}/my%20data/{path}")
    assert found.to_arrow()["n"].to_pylist() == [number]


def test_a_result_named_as_listed_is_the_one_replaced(tmp_path):
    raymr.from_items(["old"]).write("at=10%3A00")
    raymr.from_items(["new"]).write(f"file://{tmp_path}/at=10%3A00", overwrite=True)
    assert raymr.read_lines("at=*").collect() == ["new"]


def test_a_uri_that_fits_two_folders_is_refused(tmp_path, save):
    save("space", "k=a b/f")
    save("escape", "k=a%20b/f")
    with pytest.raises(raymr.InputError, match="both exist"):
        raymr.read_lines(f"file://{tmp_path}/k=a%20b").count()
    assert raymr.read_lines(f"file://{tmp_path}/k%3Da%20b").collect() == ["space"]
    assert raymr.read_lines(f"file://{tmp_path}/k%3Da%2520b").collect() == ["escape"]
