"""Values on their way to disk and back."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pytest

import raymr
from raymr.engine.ray.overflow import InFile
from raymr.engine.settings import Settings
from raymr.engine.stores.ledger import Ledger
from raymr.engine.stores.spill import SpillFile, SpillFiles
from raymr.engine.stores.store import HeapStore
from tests.support import files_limited_to


def test_threads_add_and_load_in_a_file_that_has_no_name():
    file, values = SpillFile(Settings(spill="spill")), [str(n) * 50 * n for n in range(200)]
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(lambda value: file.add(value).load(), values)) == values
    assert not os.listdir("spill")


def through_a_spill_file(value):
    file = SpillFile(Settings())
    _, spilled, _ = file.add("before"), file.add(value), file.add("after")
    return spilled.load()


def through_a_mapped_file(value):
    place = InFile("chunk")
    place.save(value)
    return place.load()


@pytest.mark.parametrize("save_and_load", [through_a_spill_file, through_a_mapped_file])
@pytest.mark.parametrize("times", [1, 1001])
@pytest.mark.parametrize(
    "make",
    [
        lambda n: np.arange(7 * n).astype(np.int8),
        lambda n: np.arange(12.0 * n).reshape(3, -1).T,
        lambda n: np.arange(20 * n)[::3],
        lambda n: np.empty((2 * n, 0)),
    ],
)
def test_arrays_come_back_aligned(save_and_load, times, make):
    chunk = make(times)
    odd = b"odd" * times**2
    value = odd, chunk, chunk.astype(complex), pa.array(["a", None] * times)
    same_odd, same, wide, texts = save_and_load(value)
    assert same_odd == odd
    np.testing.assert_array_equal(same, chunk, strict=True)
    assert wide.flags.aligned
    assert texts.to_pylist() == ["a", None] * times


@pytest.mark.parametrize("is_writable", [False, True])
def test_a_spilled_array_is_as_writable_as_it_was(is_writable):
    array = np.arange(10_000)
    array.flags.writeable = is_writable
    assert through_a_spill_file(array).flags.writeable == is_writable


def test_a_large_array_in_a_mapped_file_is_not_copied():
    assert not through_a_mapped_file(np.arange(10_000)).flags.writeable


def test_the_file_goes_with_its_last_value():
    files = SpillFiles()
    first, second = files.add(Settings(), 1), files.add(Settings(), 2)
    handle = first.spill.file
    del first
    assert not handle.closed
    assert second.load() == 2
    del second
    assert handle.closed
    assert files.add(Settings(), 3).load() == 3


def test_a_full_disk_names_the_folder():
    file = SpillFile(Settings(spill="narrow"))
    with pytest.raises(raymr.RunError, match=r"Cannot spill to .*narrow"), files_limited_to(1000):
        file.add(bytes(10**6))


def test_chunks_go_to_disk_beyond_half_of_memory_until_others_are_dropped():
    store = HeapStore(Settings(memory=3200), Ledger())
    refs = [store.put(np.full(100, n)) for n in range(4)]
    assert [ref.on_disk for ref in refs] == [False, False, True, True]
    assert [chunk.tolist() for chunk in store.get(refs[::-1])] == [[n] * 100 for n in (3, 2, 1, 0)]
    del refs[0]
    refs += [store.put(np.full(100, n)) for n in range(2)]
    assert [ref.on_disk for ref in refs[-2:]] == [False, True]
