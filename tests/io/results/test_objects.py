"""Inputs and results on S3."""

import bz2
import gzip
import os
import random
import re
from pathlib import Path

import pytest

import raymr

pytestmark = pytest.mark.usefixtures("proxy")


def test_globs_ranged_reads_and_results(engine, bucket):
    bucket.put("logs/2026/a b.txt", b"x\ny\n" * 50)
    bucket.put("logs/2026/c.txt.gz", gzip.compress(b"x\n"))
    bucket.put("logs/2026/_skipped.txt", b"z\n")
    top = raymr.topk(bucket / "logs/*/*.txt*")
    with raymr.connect(split_size=64):
        top.write(bucket / "out/", format="parquet")
        top.write(bucket / "top.tsv")
    assert bucket.get("top.tsv") == b"x\t51\ny\t50\n"
    assert raymr.read_table(bucket / "out").collect() == [("x", 51), ("y", 50)]
    assert not [key for key in bucket.keys() if "staging" in key]  # noqa: SIM118
    with pytest.raises(raymr.InputError, match="nothing matches"):
        raymr.topk(bucket / "logs/*.none").count()


def test_replacing_a_result(engine, bucket):
    with raymr.connect(partitions=3):
        raymr.from_items((n, n) for n in range(30)).reduce(lambda k, _: [k]).write(bucket / "out")
    with pytest.raises(raymr.InputError, match="overwrite=True"):
        raymr.from_items(["new"]).write(bucket / "out")
    with pytest.raises(raymr.UserCodeError):
        raymr.from_items([1, 0]).map(lambda n: [1 / n]).write(bucket / "out", overwrite=True)
    assert raymr.read_lines(bucket / "out").count() == 30
    raymr.from_items(["new"]).write(bucket / "out", overwrite=True)
    assert bucket.keys() == ["out/_SUCCESS", "out/part-00000"]
    bucket.put("mine/notes", b"")
    with pytest.raises(raymr.InputError, match="raymr did not write"):
        raymr.from_items(["new"]).write(bucket / "mine", overwrite=True)


def is_copy(request):
    return "x-amz-copy-source" in request.headers


def second_copy_fails(request):
    return 403 if is_copy(request) and request.path.endswith("part-00001") else None


def test_a_first_commit_that_breaks_off_is_no_result(bucket, proxy):
    proxy.refusal = second_copy_fails
    with pytest.raises(raymr.RunError, match="ACCESS_DENIED"):
        raymr.from_items("ab").write(bucket / "out", parts=2)
    proxy.refusal = lambda _: None
    with pytest.raises(raymr.InputError, match="did not finish"):
        raymr.read_lines(bucket / "out").count()
    raymr.from_items("c").write(bucket / "out")
    assert bucket.keys() == ["out/_SUCCESS", "out/part-00000"]


def test_a_later_commit_that_breaks_off_leaves_a_whole_result(bucket, proxy):
    raymr.from_arrow({"v": [0], "k": ["a"]}).write(bucket / "out", partition_by="k")
    proxy.refusal = second_copy_fails
    table = raymr.from_arrow({"v": [1, 2], "k": ["a", "b"]})
    with pytest.raises(raymr.RunError, match="ACCESS_DENIED"):
        table.write(bucket / "out", partition_by="k", overwrite=True)
    proxy.refusal = lambda _: None
    assert raymr.read_table(bucket / "out").collect() == [(1, "a"), (2, "b")]
    raymr.from_items(["newest"]).write(bucket / "out", overwrite=True)
    assert bucket.keys() == ["out/_SUCCESS", "out/part-00000"]


@pytest.mark.parametrize("name", ["out", "out.txt"])
def test_what_is_too_large_to_copy_still_commits(bucket, proxy, monkeypatch, name):
    monkeypatch.setattr("raymr.io.results.objects.MAX_COPY_BYTES", 3)
    proxy.refusal = lambda request: 403 if is_copy(request) else None
    raymr.from_items(["large"]).write(bucket / name)
    assert raymr.read_lines(bucket / name).collect() == ["large"]


def test_an_upload_that_breaks_off_leaves_the_earlier_file(bucket, proxy):
    bucket.put("out.txt", b"old")
    proxy.refusal = lambda request: 403 if "partNumber=2" in request.path else None
    with pytest.raises(raymr.RunError, match="ACCESS_DENIED"):
        raymr.from_items(["x" * 999] * 25_000).write(bucket / "out.txt", overwrite=True)
    assert bucket.get("out.txt") == b"old"


def test_a_busy_store_is_asked_again(engine, bucket, proxy):
    refusals = [503] * 5
    proxy.refusal = lambda request: (
        refusals.pop() if refusals and request.command == "GET" else None
    )
    assert raymr.read_lines(bucket.put("a.gz", gzip.compress(b"x"))).collect() == ["x"]
    assert not refusals


def test_a_refusal_is_not_called_damage(bucket, proxy):
    proxy.refusal = lambda request: 403 if "Range" in request.headers else None
    with pytest.raises(raymr.RunError, match=r"Cannot read .*a\.gz.*ACCESS_DENIED"):
        raymr.read_lines(bucket.put("a.gz", gzip.compress(os.urandom(999)))).count()


@pytest.mark.parametrize(
    ("name", "pack", "rows"),
    [
        ("t.csv.gz", gzip.compress, 2000),
        ("t.csv.bz2", bz2.compress, 2000),
        ("t.csv", bytes, 70_000),
    ],
)
def test_few_requests_for_a_large_file(bucket, proxy, name, pack, rows):
    texts = [random.Random(n).randbytes(500).hex() for n in range(rows)]
    data = pack("\n".join(["text", *texts]).encode())
    assert raymr.read_table(bucket.put(name, data)).count() == rows
    assert len(proxy.requests) <= 6 + -(-len(data) // 2**23)


def test_few_requests_for_small_files(bucket, proxy):
    for number in range(10):
        bucket.put(f"t/{number}.csv", b"a,b\n1,2\n")
    assert raymr.read_table(bucket / "t").count() == 10
    assert len(proxy.requests) <= 4 * 10 + 4


def test_an_object_that_changes_during_the_run(bucket):
    lines = iter(raymr.read_lines([bucket.put(name, b"x\n" * 600_000) for name in "abc"]))
    next(lines)
    bucket.put("c", b"y\n")
    with pytest.raises(raymr.RunError, match="changed during the run"):
        list(lines)


def test_an_empty_object_hides_no_folder(bucket):
    for key, data in {"top/data": b"", "top/data/a": b"x", "top/empty": b""}.items():
        bucket.put(key, data)
    for path in ("top/data", "top/data/", "top", "top/d*"):
        assert raymr.read_lines(bucket / path).collect() == ["x"]
    assert raymr.read_lines(bucket / "top/empty").collect() == []


@pytest.mark.parametrize(
    ("path", "lines"),
    [
        ("top", "ab"),
        ("top/data", "ab"),
        ("top/d*", "ab"),
        ("top/data/", "b"),
        ("top/data/*", "b"),
        ("top/*/below", "b"),
    ],
)
def test_a_name_that_is_an_object_and_a_prefix_stands_for_both(bucket, path, lines):
    bucket.put("top/data", b"a")
    bucket.put("top/data/below", b"b")
    assert raymr.read_lines(bucket / path).collect() == list(lines)


def test_an_object_is_read_where_listing_is_forbidden(bucket, proxy):
    proxy.refusal = lambda request: 403 if "list-type" in request.path else None
    assert raymr.read_lines(bucket.put("a", b"x")).collect() == ["x"]


@pytest.mark.parametrize("key", ["d//b.txt", "d/e//b.txt", "d/./b.txt"])
@pytest.mark.parametrize("path", ["d", "d/**/*.txt"])
def test_a_key_that_arrow_cannot_open_is_refused_by_name(bucket, key, path):
    bucket.put("d/a.txt", b"a")
    bucket.put(key, b"b")
    with pytest.raises(raymr.InputError, match=re.escape(f"Cannot open {bucket / key}")):
        raymr.read_lines(bucket / path).count()


def test_such_a_key_matters_only_where_it_would_be_read(bucket):
    for key, data in {"d/a.txt": b"a", "d//": b"", "d//_log": b"x", "d//b.csv": b"b"}.items():
        bucket.put(key, data)
    assert raymr.read_lines(bucket / "d/*.txt").collect() == ["a"]
    with pytest.raises(raymr.InputError, match="has `//`"):
        raymr.read_lines(bucket / "d//b.csv").count()
    with pytest.raises(raymr.InputError, match="raymr did not write"):
        raymr.from_items("a").write(bucket / "d", overwrite=True)


@pytest.mark.parametrize(
    ("value", "folder"), [("Zürich 1", "k=Zürich%201"), ("http://a", "k=http%3A%2F%2Fa")]
)
def test_a_partition_is_named_as_it_is_listed(bucket, value, folder):
    raymr.from_arrow({"n": [1], "k": [value]}).write(bucket / "out", partition_by="k")
    assert bucket.keys() == ["out/_SUCCESS", f"out/{folder}/part-00000"]
    assert raymr.read_table(bucket / f"out/{folder}").count() == 1


def test_uris_are_decoded(bucket, proxy, monkeypatch):
    bucket.put("a b/100%.txt", b"x")
    monkeypatch.delenv("AWS_ENDPOINT_URL")
    options = f"endpoint_override=127.0.0.1:{proxy.server_port}&scheme=http"
    assert raymr.read_lines(f"s3a://{bucket.name}/a%20b/1??%.txt?{options}").collect() == ["x"]


@pytest.mark.parametrize("secret", ["hush%2Fhush", "12/hush@hush+"])
def test_a_secret_is_never_printed_or_stored(bucket, cli, save, secret):
    bucket.put("in", b"a\n\xff")
    uri = f"s3://KEY:{secret}@{bucket.name}"
    save(
        f"repeats: 1\noutput: swept\ncases: [{{job: topk, input: '{uri}/in', max_bad_lines: 1}}]",
        "s.yaml",
    )
    runs = [
        cli("topk", f"{uri}/in", "--bad-lines", "bad", "--report", "r.html", "-o", f"{uri}/out"),
        cli("sweep", "s.yaml"),
        cli("topk", f"{uri}/in", "--explain"),
        cli("topk", f"{uri}/in"),
        cli("topk", f"S{uri[1:]}/none"),
        cli("topk", f"{uri}/in?wrong=1"),
        cli("topk", "in", "--wrong", f"{uri}/in"),
    ]
    assert [status for status, *_ in runs] == [0, 0, 0, 2, 2, 2, 2]
    os.remove("s.yaml")
    stored = [path.read_bytes() for path in Path().rglob("*") if path.is_file()]
    assert not re.findall(".{0,50}hush", repr([runs, stored, bucket.get("out/_SUCCESS")]))


def test_a_checkpoint(bucket):
    for text, read in [(b"a", 1), (b"a", 0), (b"b", 1)]:
        if read:
            bucket.put("in", text)
        lines = raymr.read_lines(bucket / "in").checkpoint(bucket / "kept")
        assert ("write the" in lines.explain()) == read
        assert lines.collect() == [text.decode()]
