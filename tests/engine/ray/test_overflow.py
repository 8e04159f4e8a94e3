"""A private Ray whose store is far smaller than the data."""

import os
import shutil
import signal
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import raymr
from tests.support import files_limited_to, first_time

MEGABYTE = 2**20


@pytest.fixture(autouse=True)
def _inline_by_default():
    """An outer `connect` would decide the store's size."""


@pytest.fixture(scope="module")
def spill(tmp_path_factory):
    folder = tmp_path_factory.mktemp("spill")
    with raymr.connect(engine="ray", workers=2, store="80MB", spill=str(folder), memory="64MB"):
        yield folder
    assert not os.listdir(folder)


def files_in(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


def blobs(item):
    for key in range(40):
        yield key, bytes([item]) * MEGABYTE


def first_bytes(key, values):
    yield key, [value[0] for value in values]


def heavy(spread=blobs):
    """Shuffles 160 MB."""
    return raymr.from_items(range(4)).map(spread).reduce(first_bytes)


WANTED = [(key, [0, 1, 2, 3]) for key in range(40)]


def test_what_does_not_fit_goes_to_files_and_is_then_deleted(spill):
    data = heavy()
    assert sorted(data.collect()) == WANTED
    assert data.stats.to_dict()["bytes_spilled"] > 80 * MEGABYTE
    assert data.stats.retries == 0
    assert not files_in(spill)


def test_a_built_in_job_on_columns_in_files(spill):
    keys = [f"https://example.com/{n:040}" for n in np.random.default_rng(0).zipf(1.05, 900_000)]
    Path("in").write_text("\n".join(keys))
    data = raymr.topk("in", k=0)
    assert dict(data.collect()) == Counter(keys)
    assert data.stats.to_dict()["bytes_spilled"]


def test_a_cache_whose_files_are_deleted_is_made_again(spill):
    cached = raymr.from_items(range(4)).map(blobs).cache()
    assert cached.count() == 160
    for path in files_in(spill):
        path.unlink()
    data = cached.reduce(first_bytes)
    assert sorted(data.collect()) == WANTED
    assert data.stats.retries


def test_files_that_a_cleaner_takes_are_made_again(spill, tmp_path):
    def spread(item):
        yield from blobs(item)
        if first_time(tmp_path / "cleaned"):
            for path in files_in(spill):
                path.unlink(missing_ok=True)

    heavy().count()
    for folder in spill.iterdir():
        shutil.rmtree(folder)
    data = heavy(spread)
    assert sorted(data.collect()) == WANTED
    assert data.stats.retries


def test_a_killed_actors_files_are_deleted(spill, tmp_path):
    def spread(item):
        yield from blobs(item)
        if first_time(tmp_path / "killed"):
            assert files_in(spill)
            os.kill(os.getpid(), signal.SIGKILL)

    data = heavy(spread)
    assert sorted(data.collect()) == WANTED
    assert data.stats.retries == 1
    assert not files_in(spill)


def test_a_full_disk_names_the_remedy(spill):
    def spread(item):
        with files_limited_to(MEGABYTE // 2):
            yield from blobs(item)

    with pytest.raises(raymr.RunError, match=r"Cannot spill to .*spill="):
        heavy(spread).write("out")
    assert not os.listdir()
