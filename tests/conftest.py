import bz2
import gzip

import hypothesis
import pytest

import raymr
from raymr.cli.main import run
from raymr.engine import cluster

hypothesis.settings.register_profile(
    "quick",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=40,
    suppress_health_check=list(hypothesis.HealthCheck),
)
hypothesis.settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def _inline_by_default():
    with raymr.connect(engine="inline"):
        yield


@pytest.fixture(scope="session")
def local_ray(_inline_by_default):
    cluster.start_local(cpus=2)
    yield
    cluster.stop()


@pytest.fixture
def on_ray(local_ray):
    with raymr.connect(engine="ray"):
        yield


@pytest.fixture(params=["inline", "ray"])
def engine(request):
    if request.param == "ray":
        request.getfixturevalue("on_ray")
    return request.param


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def save(tmp_path):
    """Write a file, compressed if its name says so, and return its name."""

    def save(content, name="in"):
        data = content.encode() if isinstance(content, str) else content
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        compress = {".gz": gzip.compress, ".bz2": bz2.compress}.get(path.suffix, bytes)
        path.write_bytes(compress(data))
        return name

    return save


@pytest.fixture
def cli(capfd):
    """Run a command in this process. Returns its status, stdout and stderr."""

    def cli(*arguments):
        capfd.readouterr()
        status = run([str(argument) for argument in arguments])
        return status, *capfd.readouterr()

    return cli
