import json

import pytest

import raymr


def batch(*names, action="add"):
    entries = ({"path": f"hdfs://elsewhere/day=1/{name}", "action": action} for name in names)
    return "\n".join(["v1", *map(json.dumps, entries)])


@pytest.mark.parametrize("path", ["sink", "sink/*/part-*", "sink/day=1", "sink/day=1/*", "s*"])
def test_only_what_a_stream_has_committed_is_read(save, caplog, path):
    for name in ("a", "b c", "d", "expired", "deleted", "failed"):
        save(name, f"sink/day=1/part-{name}")
    log = {
        "8": batch("part-expired"),
        "9.compact": batch("part-a", "part-deleted"),
        "10": batch("part-b%20c", "part-d"),
        "11": batch("part-deleted", action="delete"),
        ".12.tmp": batch("part-failed"),
    }
    for name, text in log.items():
        save(text, f"sink/_spark_metadata/{name}")
    assert raymr.read_lines(path).collect() == ["a", "b c", "d"]
    assert "has not committed: 3" in caplog.text


def test_files_beside_a_sink_are_read(save):
    save("a", "all/sink/a")
    save("b", "all/sink2/b")
    save(batch("a"), "all/sink/_spark_metadata/0")
    assert raymr.read_lines("all").collect() == ["a", "b"]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [("1", batch("a"), "batch 0 is missing"), ("0", "v2", "v1"), ("0", "v1\n{", "Expecting")],
)
def test_a_log_that_cannot_be_followed_is_refused(save, name, text, cause):
    save("a", "sink/a")
    save(text, f"sink/_spark_metadata/{name}")
    with pytest.raises(raymr.InputError, match=f"Spark stream.*{cause}"):
        raymr.read_lines("sink").count()
