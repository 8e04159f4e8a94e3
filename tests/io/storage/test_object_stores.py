"""S3, served by moto on loopback."""

import gzip
import subprocess
import sys
import uuid

import boto3
import psutil
import pytest

import raymr
from raymr.io.storage.manifest import Manifest
from tests.support import free_port, wait_until


@pytest.fixture(scope="module", autouse=True)
def s3():
    port = free_port()
    command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)]
    with (
        subprocess.Popen(command, stderr=subprocess.DEVNULL) as server,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{port}")
        patch.setenv("AWS_ACCESS_KEY_ID", "dummy")
        patch.setenv("AWS_SECRET_ACCESS_KEY", "dummy")
        patch.setenv("AWS_DEFAULT_REGION", "us-east-1")
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        wait_until(psutil.Process(server.pid).net_connections)
        yield boto3.client("s3")
        server.kill()


class Bucket:
    def __init__(self, s3):
        self.s3, self.name = s3, uuid.uuid4().hex
        s3.create_bucket(Bucket=self.name)

    def __truediv__(self, key):
        return f"s3://{self.name}/{key}"

    def put(self, key, data):
        self.s3.put_object(Bucket=self.name, Key=key, Body=data)
        return self / key

    def get(self, key):
        return self.s3.get_object(Bucket=self.name, Key=key)["Body"].read()

    def keys(self):
        found = self.s3.list_objects_v2(Bucket=self.name)["Contents"]
        return [item["Key"] for item in found if not item["Key"].endswith("/")]


@pytest.fixture
def bucket(s3):
    return Bucket(s3)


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
    with pytest.raises(raymr.InputError, match="--overwrite"):
        raymr.from_items(["new"]).write(bucket / "out")
    with pytest.raises(raymr.UserCodeError):
        raymr.from_items([1, 0]).map(lambda n: [1 / n]).write(bucket / "out", overwrite=True)
    assert raymr.read_lines(bucket / "out").count() == 30
    raymr.from_items(["new"]).write(bucket / "out", overwrite=True)
    assert bucket.keys() == ["out/_SUCCESS", "out/part-00000"]
    bucket.put("mine/notes", b"")
    with pytest.raises(raymr.InputError, match="raymr did not write"):
        raymr.from_items(["new"]).write(bucket / "mine", overwrite=True)


def test_a_commit_that_breaks_off_leaves_a_whole_result(bucket, monkeypatch):
    raymr.from_items(["old"]).write(bucket / "out")
    write = Manifest.write

    def fail_at_the_end(manifest, folder):
        if "/" not in manifest.parts[0].name:
            raise OSError("connection lost")
        write(manifest, folder)

    with monkeypatch.context() as patch, pytest.raises(raymr.RunError, match="connection lost"):
        patch.setattr(Manifest, "write", fail_at_the_end)
        raymr.from_items(["newer"]).write(bucket / "out", overwrite=True)
    assert raymr.read_lines(bucket / "out").collect() == ["newer"]
    raymr.from_items(["newest"]).write(bucket / "out", overwrite=True)
    assert bucket.keys() == ["out/_SUCCESS", "out/part-00000"]
