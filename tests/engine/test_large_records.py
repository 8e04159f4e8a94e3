import numpy as np
import pyarrow as pa
import pytest

import raymr
from raymr.columns.batch import Batch
from raymr.columns.sort_key import by
from raymr.engine.chunks import concat
from raymr.engine.shuffle.sorting import external_sort
from tests.engine.tasks import in_a_task
from tests.support import python

PROGRAM = """
import resource, raymr

def peak_after(size):
    pairs = raymr.from_items(range(60)).apply(lambda n: (n % 2, bytes([n]) * size))
    values = pairs.apply(lambda pair: pair[1])
    assert pairs.sort(lambda pair: pair[0]).apply(len).collect() == [2] * 60
    assert values.sort().apply(lambda value: value[0]).collect() == list(range(60))
    assert sorted(pairs.reduce(lambda key, values: [sum(map(len, values))])) == [30 * size] * 2
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024

with raymr.connect(engine="inline", memory="16MB"):
    print(peak_after(1), peak_after(4_000_000))
"""


def test_memory_holds_only_a_few_of_many_large_records():
    done = python(PROGRAM)
    assert done.returncode == 0, done.stderr
    before, after = map(int, done.stdout.split())
    assert after - before < 180  # in MB, of which the records have 240


def test_a_merge_in_several_passes_is_stable():
    keys = np.random.default_rng(0).integers(4, size=300)
    padding = pa.array(["x" * (600_000 if row % 20 == 0 else 9) for row in range(300)])
    rows = Batch(key=keys, row=np.arange(300), padding=padding)
    with in_a_task(memory="1MB") as task:
        chunks = [rows[start : start + 10] for start in range(0, 300, 10)]
        result = concat(external_sort(by("key").argsort, chunks))
    assert result.numbers("row").tolist() == keys.argsort(kind="stable").tolist()
    assert task.tally.bytes_spilled > 2 * rows.nbytes


@pytest.mark.parametrize("every", [1, 7])
@pytest.mark.parametrize("limit", [5, 40])
def test_keys_that_are_too_large_to_sample_are_sorted(every, limit):
    numbers = np.random.default_rng(0).permutation(40)
    keys = [f"{n:02}" * (100_000 if n % every == 0 else 1) for n in numbers]
    with raymr.connect(memory="4MB", partitions=4, workers=2):
        ordered = raymr.from_arrow({"key": keys}).sort("key")
        rows = ordered.collect() if limit == len(keys) else ordered.take(limit)
    assert [key for (key,) in rows] == sorted(keys)[:limit]
