import bz2
import gzip
import os
import tempfile
from pathlib import Path

import hypothesis
import pytest

import raymr
from raymr.cli.main import run
from tests.engine.tasks import in_a_task

pytest_plugins = ["tests.s3"]

hypothesis.settings.register_profile(
    "quick",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=40,
    suppress_health_check=list(hypothesis.HealthCheck),
)
hypothesis.settings.load_profile("quick")


def pytest_collection_modifyitems(items):
    for item in items:
        parameters = item.callspec.params.values() if hasattr(item, "callspec") else ()
        is_asked_for = any(isinstance(value, str) and value == "ray" for value in parameters)
        if is_asked_for or "local_ray" in item.fixturenames or item.path.parent.name == "ray":
            item.add_marker(pytest.mark.ray)


@pytest.fixture(scope="session", autouse=True)
def _quiet_on_the_network():
    """Ray's own commands ask the cloud metadata addresses unless they find this file at home."""
    with tempfile.TemporaryDirectory(dir="/tmp") as home, pytest.MonkeyPatch.context() as patch:
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        patch.delenv("RAY_ADDRESS", raising=False)
        patch.setenv("XDG_CACHE_HOME", os.environ.get("XDG_CACHE_HOME") or f"{Path.home()}/.cache")
        for name, value in {
            "HOME": home,
            "RAY_TMPDIR": home,
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            "RAY_TQDM_PATCH_PRINT": "0",  # or Ray Data would replace `print` for later tests
        }.items():
            patch.setenv(name, value)
        yield


@pytest.fixture(autouse=True)
def _inline_by_default():
    with raymr.connect(engine="inline"):
        yield


@pytest.fixture(scope="module")
def local_ray():
    """Started by the first test of a module that needs it, and warm for the others."""
    with raymr.connect(engine="ray", workers=2):
        yield


@pytest.fixture
def on_ray(local_ray, _inline_by_default):
    with raymr.connect(engine="ray", workers=2):
        yield


@pytest.fixture(params=["inline", "ray"])
def engine(request, local_ray, _inline_by_default):
    with raymr.connect(engine=request.param, workers=2):
        yield request.param


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def task_context():
    with in_a_task():
        yield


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
