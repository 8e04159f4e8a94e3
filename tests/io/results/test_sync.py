"""What is on disk for certain at the moment when a commit touches an earlier result."""

import errno
import os
from pathlib import Path

import pytest

import raymr

TABLE = {"n": [1, 2], "a": ["x", "y"], "b": ["x", "y"]}


def state(status):
    return status.st_ino, status.st_size, status.st_mtime_ns


def states(*paths):
    return {state(path.stat()) for path in paths}


@pytest.fixture
def syncs(monkeypatch):
    """For each sync, the state of what it saved, and the inodes that had a name at the time."""

    def fsync(descriptor):
        named = {path.stat().st_ino: str(path) for path in Path().rglob("*")}
        seen.append((state(os.fstat(descriptor)), named))

    seen = []
    monkeypatch.setattr(os, "fsync", fsync)
    return seen


def synced_while_in_place(syncs, path, inode):
    return {saved for saved, named in syncs if named.get(inode) == str(path)}


@pytest.mark.parametrize("name", ["out", "out.csv"])
def test_all_of_a_new_result_is_synced_while_the_earlier_one_is_in_place(syncs, name):
    options = {"partition_by": ["a", "b"]} if name == "out" else {}
    raymr.from_arrow(TABLE).write(name)
    earlier = os.stat(name).st_ino
    raymr.from_arrow(TABLE).write(name, overwrite=True, **options)
    new = states(Path(name), *Path(name).rglob("*"))
    assert new <= synced_while_in_place(syncs, name, earlier)


def test_the_new_name_is_synced_before_the_earlier_result_is_deleted(syncs):
    raymr.from_arrow(TABLE).write("out")
    earlier = os.stat("out/part-00000").st_ino
    raymr.from_arrow(TABLE).write("out", overwrite=True)
    (inode, *_), named = syncs[-1]
    assert inode == os.stat(".").st_ino
    assert named[os.stat("out").st_ino] == "out"
    assert earlier in named


def test_what_makes_a_first_folder_look_complete_is_synced_before_it_shows(syncs):
    raymr.from_arrow(TABLE).write("a")
    unseen = {saved for saved, named in syncs if "a" not in named.values()}
    assert unseen == states(Path("a"), Path("a/_SUCCESS"))


@pytest.mark.parametrize("path", ["out", "out/part-*", "out/part-00000"])
def test_a_part_that_a_power_cut_has_shortened_is_refused(path):
    raymr.from_items("ab").write("out")
    os.truncate("out/part-00000", 1)
    with pytest.raises(raymr.InputError, match="part-00000 is missing or changed"):
        raymr.read_lines(path).count()


def test_a_checkpoint_is_synced_before_the_earlier_one_is_deleted(syncs):
    raymr.from_items([1]).checkpoint("kept", version=1).count()
    (index,) = Path("kept").glob("*/index.json")
    inode = index.stat().st_ino
    raymr.from_items([1]).checkpoint("kept", version=2).count()
    saved = synced_while_in_place(syncs, index, inode)
    needed = [Path("kept"), *Path("kept").rglob("*")]
    assert {path.stat().st_ino for path in needed} <= {inode for inode, *_ in saved}


def failing(number):
    def fsync(_):
        raise OSError(number, os.strerror(number))

    return fsync


@pytest.mark.parametrize("name", ["out", "out.txt"])
def test_a_failed_sync_leaves_the_earlier_result(monkeypatch, name):
    raymr.from_items(["old"]).write(name)
    monkeypatch.setattr(os, "fsync", failing(errno.ENOSPC))
    with pytest.raises(raymr.RunError, match="No space"):
        raymr.from_items(["new"]).write(name, overwrite=True)
    assert raymr.read_lines(name).collect() == ["old"]


def test_a_file_system_that_cannot_sync_is_still_written_to(monkeypatch):
    monkeypatch.setattr(os, "fsync", failing(errno.EINVAL))
    raymr.from_items(["new"]).write("out")
    assert raymr.read_lines("out").collect() == ["new"]
