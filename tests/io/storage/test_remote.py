import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

import raymr
from raymr.io.storage import remote

DATA = bytes(range(100))


class Faulty:
    def __init__(self, *faults):
        self.faults = list(faults)

    def size(self):
        return len(DATA)

    def read_at(self, size, start):
        if self.faults:
            raise OSError(self.faults.pop())
        return DATA[start : start + size]


@given(
    st.integers(0, 120),
    st.integers(0, 20),
    st.lists(st.tuples(st.integers(0, 110), st.integers(0, 50))),
)
def test_a_window_reads_as_a_file_does(size, known, reads):
    stream = remote.Windowed(Faulty(), "in", size, DATA[:known])
    for start, count in reads:
        stream.seek(start - len(DATA), io.SEEK_END)
        assert stream.read(count) == DATA[start : start + count]


def test_small_reads_share_a_request():
    stream = remote.Windowed(Faulty(), "in", 30)
    assert b"".join(stream.read(1) for _ in DATA) == DATA
    assert stream.requests == 2


def test_only_a_busy_store_is_asked_again_and_not_for_ever(monkeypatch):
    monkeypatch.setattr(remote, "FIRST_PAUSE_SECONDS", 0)
    busy = "Failed to flush response stream"
    assert remote.Windowed(Faulty(busy, busy), "in", 9).read(3) == DATA[:3]
    for faults, message in [([busy] * 99, "is busy"), (["denied"], "denied")]:
        with pytest.raises(raymr.RunError, match=message):
            remote.Windowed(Faulty(*faults), "in", 9).read(3)
