"""Reading and writing on GCS, which has no folder markers, and on HDFS, which lists no file."""

import os
from pathlib import Path

import pytest

import raymr
from tests.stores import Gcs, Hdfs, serve_stores

TABLE = {"n": [1, 2], "hour": ["10:00", "11:00"]}


@pytest.fixture(params=["gs://bucket", "hdfs://host"])
def top(request, monkeypatch, tmp_path):
    """The test's own folder, as a URI."""
    serve_stores(monkeypatch)
    return f"{request.param}{tmp_path}"


def files_in(folder):
    return sorted(
        str(path.relative_to(folder)) for path in Path(folder).rglob("*") if path.is_file()
    )


@pytest.mark.parametrize("path", ["t", "t/", "t/*", "t/*/*/*.csv", "t/**/*.csv", "t/**"])
def test_a_partitioned_table_of_another_tool(top, save, path):
    save("n\n1\n", "t/a=1/b=x/f.csv")
    save("n\n2\n", "t/a=2/b=y/f.csv")
    save("", "t/_SUCCESS")
    assert raymr.read_table(f"{top}/{path}").collect() == [(1, 1, "x"), (2, 2, "y")]


@pytest.mark.parametrize(("path", "lines"), [("d", ["a"]), ("d/part-00001", []), ("d/p*", ["a"])])
def test_empty_files_in_a_hadoop_result(top, save, path, lines):
    save("a", "d/part-00000")
    save("", "d/part-00001")
    save("", "d/_SUCCESS")
    assert raymr.read_lines(f"{top}/{path}").collect() == lines


@pytest.mark.parametrize(
    ("marker", "message"),
    [("_temporary/0/part-00001", "did not finish"), ("_delta_log/0.json", "Delta table")],
)
def test_folders_whose_files_are_not_the_rows(top, save, marker, message):
    save("a", "d/part-00000")
    save("b", f"d/{marker}")
    with pytest.raises(raymr.InputError, match=message):
        raymr.read_lines(f"{top}/d").count()


def test_results_are_written_replaced_and_read(top):
    raymr.from_arrow(TABLE).write(f"{top}/out", partition_by="hour")
    assert raymr.read_table(f"{top}/out").collect() == [(1, "10:00"), (2, "11:00")]
    with pytest.raises(raymr.InputError, match="overwrite=True"):
        raymr.from_items(["new"]).write(f"{top}/out")
    for name in ("out", "out.txt", "out.txt"):
        raymr.from_items(["new"]).write(f"{top}/{name}", overwrite=True)
        assert raymr.read_lines(f"{top}/{name}").collect() == ["new"]
    assert files_in(".") == ["out.txt", "out/_SUCCESS", "out/part-00000"]


def test_a_checkpoint_is_reused_and_replaced(top):
    for version, is_new in [(1, True), (1, False), (2, True)]:
        rows = raymr.from_items([1]).checkpoint(f"{top}/kept", version=version)
        assert ("write the" in rows.explain()) == is_new
        assert rows.collect() == [1]
    assert len(os.listdir("kept")) == 2


@pytest.mark.parametrize("overwrite", [False, True])
@pytest.mark.parametrize("beside", [None, "staging", "result"])
def test_the_parts_of_another_job_are_not_deleted(top, save, beside, overwrite):
    if beside == "staging":
        save("", "out/.raymr-staging-abandoned/lock")
    if beside == "result":
        raymr.from_items(["old"]).write(f"{top}/out")
    theirs = save("theirs", "out/day=1/part-00007")
    with pytest.raises(raymr.InputError, match="raymr did not write"):
        raymr.from_items(["new"]).write(f"{top}/out", overwrite=overwrite)
    assert Path(theirs).read_text() == "theirs"


def test_a_part_that_another_job_writes_during_the_run_is_not_replaced(top):
    def meanwhile(line):
        Path("out/part-00000").write_text("theirs")
        return line

    with pytest.raises(raymr.InputError, match="raymr did not write"):
        raymr.from_items(["new"]).apply(meanwhile).write(f"{top}/out")
    assert files_in("out") == ["part-00000"]
    assert raymr.read_lines(f"{top}/out").collect() == ["theirs"]


def test_what_a_broken_overwrite_has_left_is_replaced_by_the_next(top, monkeypatch):
    def refuse(*_):
        raise OSError("refused")

    raymr.from_items("abc").write(f"{top}/out", parts=3)
    monkeypatch.setattr("raymr.io.storage.locks.LEASE_SECONDS", -1)
    with monkeypatch.context() as patch:
        patch.setattr(Hdfs, "delete_file", refuse)
        raymr.from_items("de").write(f"{top}/out", parts=2, overwrite=True)
    assert raymr.read_lines(f"{top}/out").collect() == ["d", "e"]
    raymr.from_items("f").write(f"{top}/out", overwrite=True)
    assert files_in("out") == ["_SUCCESS", "part-00000"]


@pytest.mark.parametrize(("name", "failing"), [("out", "_SUCCESS"), ("out.txt", "")])
def test_a_write_that_fails_on_hdfs_empties_no_earlier_file(monkeypatch, tmp_path, name, failing):
    def open_and_fail(handler, path, metadata, opened=Hdfs.open_output_stream):
        stream = opened(handler, path, metadata)
        if path.endswith(failing):
            raise OSError("no datanode")
        return stream

    serve_stores(monkeypatch)
    raymr.from_arrow({"n": [1]}).write(uri := f"hdfs:{tmp_path}/{name}")
    before = {file: Path(file).read_bytes() for file in files_in(".")}
    monkeypatch.setattr(Hdfs, "open_output_stream", open_and_fail)
    with pytest.raises(raymr.RunError, match="no datanode"):
        raymr.from_arrow({"n": [2]}).write(uri, overwrite=True)
    assert {file: Path(file).read_bytes() for file in files_in(".")} == before


def test_a_doubled_slash_on_hdfs_is_one(monkeypatch, tmp_path, save):
    serve_stores(monkeypatch)
    save("a", "d/file")
    assert raymr.read_lines(f"hdfs://host{tmp_path}//d").collect() == ["a"]


def test_one_partition_is_read_without_listing_the_others(monkeypatch, tmp_path, save):
    def recording(handler, selector, listed=Gcs.get_file_info_selector):
        prefixes.add(os.path.relpath(selector.base_dir))
        return listed(handler, selector)

    prefixes = set()
    serve_stores(monkeypatch)
    monkeypatch.setattr(Gcs, "get_file_info_selector", recording)
    save("a", "t/day=1/f")
    save("b", "t/day=2/f")
    assert raymr.read_lines(f"gs://bucket{tmp_path}/t/day=1").collect() == ["a"]
    assert prefixes == {"t/day=1"}
