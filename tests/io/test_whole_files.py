import pyarrow.compute as pc
import pytest

import raymr


def test_each_file_is_one_row_in_order_of_path(engine, save):
    save("\ufeffone\r\ntwo\n", "docs/b.txt")
    save("", "docs/a/empty")
    save("packed", "docs/a.txt.gz")
    save("last", "other")
    assert raymr.read_files(["other", "docs", "docs/*.txt"]).collect() == [
        ("docs/a.txt.gz", "packed"),
        ("docs/a/empty", ""),
        ("docs/b.txt", "one\r\ntwo\n"),
        ("other", "last"),
    ]


def test_bytes_that_are_no_text(save):
    save(b"\xe9\0")
    assert raymr.read_files("in", binary=True).collect() == [("in", b"\xe9\0")]
    assert raymr.read_files("in", encoding="latin-1").collect() == [("in", "é\0")]
    assert raymr.read_files("in").select("path").collect() == [("in",)]
    with pytest.raises(raymr.InputError, match=r"in is not utf-8 text.*binary=True"):
        raymr.read_files("in").collect()


def test_small_files_share_tasks_and_batches_keep_to_their_size(save):
    for number in range(300):
        save(str(number), f"docs/{number:03}")

    def measured(table):
        return {"rows": [len(table)], "total": [pc.sum(table["content"].cast("int64")).as_py()]}

    batches = raymr.read_files("docs").map_batches(measured, batch_size=32)
    sizes, totals = zip(*batches, strict=True)
    assert max(sizes) == 32
    assert sum(totals) == sum(range(300))
    assert batches.stats.stages[0].tasks < 10


def test_objects(bucket):
    for name in "ba":
        bucket.put(f"docs/{name}", name.encode() * (name == "a"))
    assert raymr.read_files(bucket / "docs").collect() == [
        (bucket / "docs/a", "a"),
        (bucket / "docs/b", ""),
    ]
