import os

import pyarrow as pa
import pytest

import raymr
from raymr.io.results.checkpoints import INDEX, CheckpointFolder
from raymr.io.results.parts import Staged
from raymr.io.storage.place import Place

SCHEMA = pa.schema({"n": pa.int8()})


PARTS = [Staged("full", "", 3, 1, 0), Staged("empty", "", 0, 0, 0)]


def begun(digest):
    folder = CheckpointFolder(Place.of("kept"), digest * 32)
    folder.check(), folder.begin()
    for part in PARTS:
        (folder.own / part.name).write_bytes(bytes(part.size))
        folder.note(part.name, part)
    return folder


def test_a_commit_makes_it_whole_and_clears_away_the_rest():
    begun("a").commit(PARTS, SCHEMA)
    folder = begun("b")
    assert folder.whole() is None
    folder.commit(PARTS, SCHEMA)
    files, schema = folder.whole()
    assert ([file.place.base_name for file in files], schema) == (["full"], SCHEMA)
    assert sorted(os.listdir("kept")) == ["_CHECKPOINT", folder.digest]
    assert sorted(os.listdir(folder.own.path)) == ["empty", "full", INDEX]


@pytest.mark.parametrize("name", ["full", INDEX])
def test_with_a_file_cut_short_it_is_not_whole(name):
    (folder := begun("a")).commit(PARTS, SCHEMA)
    os.truncate((folder.own / name).path, 2)
    assert folder.whole() is None


@pytest.mark.parametrize("name", ["full", "full.json"])
def test_a_part_is_finished_only_if_it_and_its_note_are_complete(name):
    os.truncate(((folder := begun("a")).own / name).path, 2)
    assert folder.finished(["full", "empty", "other"]) == {"empty": PARTS[1]}


@pytest.mark.parametrize("name", ["kept", "kept/notes"])
def test_other_files_are_not_taken_over(save, name):
    save("mine", name)
    with pytest.raises(raymr.InputError, match="is no checkpoint"):
        begun("a")
