import os
from concurrent.futures import ThreadPoolExecutor

import pytest

import raymr
from raymr.engine.settings import Settings
from raymr.engine.stores.spill import SpillFile, SpillFiles
from tests.support import files_limited_to


def test_threads_add_and_load_in_a_file_that_has_no_name():
    file, values = SpillFile(Settings(spill="spill")), [str(n) * 50 * n for n in range(200)]
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(lambda value: file.add(value).load(), values)) == values
    assert not os.listdir("spill")


def test_the_file_goes_with_its_last_value():
    files = SpillFiles()
    first, second = files.add(Settings(), 1), files.add(Settings(), 2)
    handle = first.spill.file
    del first
    assert (handle.closed, second.load()) == (False, 2)
    del second
    assert handle.closed
    assert files.add(Settings(), 3).load() == 3


def test_a_full_disk_names_the_folder():
    file = SpillFile(Settings(spill="narrow"))
    with pytest.raises(raymr.RunError, match=r"Cannot spill to .*narrow"), files_limited_to(1000):
        file.add(bytes(10**6))
