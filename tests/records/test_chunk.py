import itertools
import threading

import pytest

import raymr
from raymr.records.chunk import batched
from raymr.records.pairs import paired


@pytest.mark.parametrize("collect", [batched, paired])
@pytest.mark.parametrize(
    "record", [lambda text: (1, text), lambda text: (text, 1), lambda text: (1, [text])]
)
def test_late_large_records_do_not_pile_up(collect, record):
    texts = ("x" * (10 if n < 600 else 2**20) for n in range(640))
    assert max(chunk.nbytes for chunk in collect(map(record, texts))) < 3 * 2**20


def test_what_has_no_pickle_still_passes_between_steps():
    locks = raymr.from_items([0]).apply(lambda _: threading.Lock())
    assert locks.apply(lambda lock: lock.locked()).collect() == [False]
    with pytest.raises(raymr.InputError, match="cannot be pickled"):
        locks.collect()


def test_what_has_no_pickle_is_passed_on_before_it_can_change():
    runs = raymr.from_items(["aabb"]).map(itertools.groupby)
    assert runs.apply(lambda run: "".join(run[1])).collect() == ["aa", "bb"]
