import os
import subprocess
import sys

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
    folder.check()
    folder.begin()
    for part in PARTS:
        (folder.place / part.name).write_bytes(bytes(part.size))
        folder.note(part.name, part)
    return folder


def test_a_commit_makes_it_whole_and_clears_away_the_rest():
    begun("a").commit(PARTS, SCHEMA)
    folder = begun("b")
    assert folder.whole() is None
    folder.commit(PARTS, SCHEMA)
    files, schema = folder.whole()
    assert [file.place.base_name for file in files] == ["full"]
    assert schema == SCHEMA
    assert sorted(os.listdir("kept")) == ["_CHECKPOINT", folder.digest]
    assert sorted(os.listdir(folder.place.path)) == ["empty", "full", INDEX]


@pytest.mark.parametrize("name", ["full", INDEX])
def test_with_a_file_cut_short_it_is_not_whole(name):
    folder = begun("a")
    folder.commit(PARTS, SCHEMA)
    os.truncate((folder.place / name).path, 2)
    assert folder.whole() is None


@pytest.mark.parametrize("name", ["full", "full.json"])
def test_a_part_is_finished_only_if_it_and_its_note_are_complete(name):
    folder = begun("a")
    os.truncate((folder.place / name).path, 2)
    assert folder.finished(["full", "empty", "other"]) == {"empty": PARTS[1]}


@pytest.mark.parametrize("name", ["kept", "kept/notes"])
def test_other_files_are_not_taken_over(save, name):
    save("mine", name)
    with pytest.raises(raymr.InputError, match="is no checkpoint"):
        begun("a")


def test_a_second_commit_keeps_the_parts_that_the_first_run_is_reading():
    first = begun("a").commit(PARTS, SCHEMA)
    second = CheckpointFolder(Place.of("kept"), "a" * 32)
    (second.place / "later").write_bytes(b"abc")
    assert second.commit([Staged("later", "", 3, 1, 0)], SCHEMA) == first
    assert sorted(os.listdir(second.place.path)) == ["empty", "full", INDEX]


def test_a_commit_whose_parts_were_deleted_spares_the_checkpoint_that_took_their_place():
    loser = begun("a")
    winner = begun("b")
    winner.commit(PARTS, SCHEMA)
    with pytest.raises(raymr.RunError, match="Another run"):
        loser.commit(PARTS, SCHEMA)
    assert winner.whole()


def test_a_checkpoint_that_is_replaced_while_it_is_read(save):
    save("x\n" * 600_000, "a")
    save("x\n" * 600_000, "b")
    save("x\n" * 600_000, "c")
    with raymr.connect(split_size="1MB", memory="4MB"):
        lines = iter(raymr.read_lines(["a", "b", "c"]).checkpoint("kept"))
        next(lines)
        begun("b").commit(PARTS, SCHEMA)
        with pytest.raises(raymr.RunError, match="was deleted during the run"):
            list(lines)


# Halfway through, the job runs again from start to end, with the version in the file `other`.
OVERTAKEN = """
import os, sys, raymr
def step(line):
    if line == "5" and os.path.exists("other"):
        os.rename("other", "version")
        os.system(f"'{sys.executable}' job.py")
    return int(line)
with raymr.connect(engine="inline", split_size=4, memory=16):
    version = open("version").read()
    print(raymr.read_lines("in").apply(step).checkpoint("kept", version=version).collect())
"""


@pytest.mark.parametrize("other", ["same", "other"])
def test_a_run_that_another_overtakes_gets_its_rows_or_is_told(save, other):
    save("".join(f"{n}\n" for n in range(10)))
    save("same", "version")
    save(other, "other")
    command = [sys.executable, save(OVERTAKEN, "job.py")]
    run = subprocess.run(command, capture_output=True, text=True)
    rows = f"{list(range(10))}\n"
    if other == "same":
        assert run.stdout == rows * 2
    else:
        assert run.stdout == rows
        assert "Another run has changed the checkpoint kept" in run.stderr
