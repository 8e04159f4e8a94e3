"""A commit that changes a table in place, when it breaks off and when others commit too."""

import itertools
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import polars as pl
import pytest

import raymr
from raymr.io.storage import locks, staging
from raymr.io.storage.place import Place
from tests.stores import Hdfs, serve_stores
from tests.support import python, wait_until

OLD = [("a", 1), ("b", 2)]
AFTER = {"append": [*OLD, ("b", 3), ("c", 4)], "replace_partitions": [("a", 1), ("b", 3), ("c", 4)]}


def write(rows, path="t", format="parquet", **options):
    days, numbers = zip(*rows, strict=True)
    table = raymr.from_arrow({"day": days, "n": numbers})
    table.write(path, format=format, partition_by="day", **options)


def stored(path="t"):
    return sorted(raymr.read_table(path).select("day", "n"))


def by_pattern(path="t"):
    return sorted(
        pl.read_parquet(f"{path}/**/*.parquet", hive_partitioning=True)["day", "n"].rows()
    )


class Killed(BaseException):
    pass


@pytest.mark.parametrize("store", ["gs://bucket", "hdfs://host"])
@pytest.mark.parametrize("mode", [*AFTER, None])
def test_a_writer_that_dies_at_any_request_leaves_one_whole_table(
    tmp_path, monkeypatch, store, mode
):
    serve_stores(monkeypatch)
    monkeypatch.setattr(locks, "LEASE_SECONDS", -1)
    new = AFTER.get(mode, [("b", 3), ("c", 4)])
    outcomes = []
    for allowed in itertools.count():
        path = f"{store}{tmp_path}/t{allowed}"
        write(OLD, path)
        requests = itertools.count()
        with monkeypatch.context() as patch:
            for name in ("open_output_stream", "copy_file", "move", "delete_file", "delete_dir"):

                def request(*arguments, plain=getattr(Hdfs, name), requests=requests, most=allowed):  # noqa: B008
                    if next(requests) >= most:
                        raise Killed
                    return plain(*arguments)

                patch.setattr(Hdfs, name, request)
            try:
                write([("b", 3), ("c", 4)], path, mode=mode, overwrite=not mode)
                break
            except Killed:
                pass
        found = stored(path)
        outcomes.append([OLD, new].index(found))
        if mode:
            assert raymr.read_table(f"{path}/day=b").count() == [day for day, _ in found].count("b")
        write([("d", 5)], path, mode="append")
        assert stored(path) == by_pattern(f"t{allowed}") == [*found, ("d", 5)]
    assert outcomes == sorted(outcomes)
    assert set(outcomes) == {0, 1}


KILLED_WRITER = """
import os, signal, raymr

def dying(source, target, plain=os.{call}):
    plain(source, target)
    os.kill(os.getpid(), signal.SIGKILL)

os.{call} = dying
raymr.from_arrow(dict(day=["b", "c"], n=[3, 4])).write("t", mode="replace_partitions")
"""


@pytest.mark.parametrize(
    ("call", "rows"), [("rename", OLD), ("replace", AFTER["replace_partitions"])]
)
def test_after_a_kill_on_a_disk_other_tools_see_one_whole_table_too(call, rows):
    write(OLD)
    assert python(KILLED_WRITER.format(call=call)).returncode == -9
    assert stored() == rows
    wait_until(lambda: os.listdir() == ["t"] and not Path("t/.raymr-commit").exists())
    assert by_pattern() == rows


def test_new_parts_are_synced_before_the_manifest_changes(monkeypatch):
    def fsync(descriptor):
        if os.stat("t/_SUCCESS").st_ino == earlier:
            synced.add(os.fstat(descriptor).st_ino)

    write(OLD)
    synced = set()
    earlier = os.stat("t/_SUCCESS").st_ino
    monkeypatch.setattr(os, "fsync", fsync)
    write([("b", 3), ("c", 4)], mode="replace_partitions")
    new = [
        Path("t"),
        Path("t/_SUCCESS"),
        *Path("t").glob("day=[bc]"),
        *Path("t").glob("day=[bc]/*"),
    ]
    assert {path.stat().st_ino for path in new} <= synced


@pytest.mark.parametrize("format", ["parquet", "delta"])
@pytest.mark.parametrize("store", ["disk", "s3"])
def test_appends_at_once_all_land(request, monkeypatch, format, store):
    path = "t"
    if store == "s3":
        path = request.getfixturevalue("bucket") / "t"
        # The proxy is a thread of this process, and Arrow can wait for it with Python's lock held.
        monkeypatch.setenv(
            "AWS_ENDPOINT_URL", f"http://127.0.0.1:{request.getfixturevalue('server').moto}"
        )
    rows = [("a", n) for n in range(4 if store == "s3" else 12)]

    def append(row):
        with raymr.connect(engine="inline"):
            write([row], path, format, mode="append")

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(append, rows))
    assert stored(path) == rows


@pytest.mark.parametrize("format", ["parquet", "delta"])
@pytest.mark.parametrize(("day", "lands"), [("a", True), ("b", False)])
def test_an_upsert_fails_if_its_partition_has_changed_meanwhile(format, day, lands):
    def meanwhile(table):
        write([(day, 9)], format=format, mode="append")
        return table

    write(OLD, format=format)
    upsert = raymr.read_table("t").filter(day="b").with_columns(n=pl.col("n") + 1)
    try:
        upsert.map_batches(meanwhile).write("t", mode="replace_partitions")
    except raymr.RunError as error:
        assert "Another write has changed t/day=b" in str(error)
    assert stored() == sorted([("a", 1), (day, 9), ("b", 3 if lands else 2)])
    assert len(list(Path("t/day=b").iterdir())) == (1 if lands and format == "parquet" else 2)


def test_a_reader_beside_a_writer_gets_whole_tables():
    write(OLD)
    done = threading.Event()

    def keep_appending():
        with raymr.connect(engine="inline"):
            for _ in range(15):
                write(OLD, mode="append")
        done.set()

    with ThreadPoolExecutor() as threads:
        writing = threads.submit(keep_appending)
        while not (done.is_set() or writing.done()):
            assert raymr.read_table("t").count() % 2 == 0
        writing.result()
    assert raymr.read_table("t").count() == 32


def test_a_lease_that_was_not_renewed_stops_its_commit(monkeypatch):
    monkeypatch.setattr(locks, "HELD_SECONDS", 0.05)
    with (
        locks.Lease(Place.of("leases")) as lease,
        pytest.raises(raymr.RunError, match="not be renewed"),
    ):
        wait_until(lease.confirm, seconds=1)


def test_an_upsert_notices_an_overwrite_with_parts_of_the_same_sizes():
    def meanwhile(table):
        write([("a", 7)], overwrite=True)
        return table

    write([("a", 1)])
    os.utime("t/_SUCCESS", (0, 0))  # a disk's clock may be too coarse for so short a run
    upsert = raymr.read_table("t").shuffle().map_batches(meanwhile)
    with pytest.raises(raymr.RunError, match="Another write has changed t"):
        upsert.write("t", mode="replace_partitions")
    assert stored() == [("a", 7)]


def test_a_run_that_starts_beside_another_leaves_its_staging_alone(monkeypatch):
    lock = staging.lock_if_possible

    def lock_late(file):
        staging.recover(Place.of("t"))
        lock(file)

    monkeypatch.setattr(staging, "lock_if_possible", lock_late)
    write([("a", 1)])
    assert stored() == [("a", 1)]
