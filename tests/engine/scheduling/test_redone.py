import numpy as np
import pytest

from raymr.engine.scheduling.redone import Likeness, likeness
from raymr.engine.shuffle.mapper import Route
from raymr.engine.task import Checksum, Made

CHUNK = Made(4, 32, Route(0, np.array([0, 1, 4])), Checksum(1, 2))
REORDERED = CHUNK._replace(checksum=Checksum(1, 9))


@pytest.mark.parametrize(
    ("now", "wanted"),
    [
        ([CHUNK, CHUNK._replace(nbytes=40)], Likeness.SAME),
        ([CHUNK, CHUNK._replace(checksum=None)], Likeness.SAME),
        ([CHUNK, REORDERED], Likeness.DOUBTFUL),
        ([REORDERED, CHUNK._replace(checksum=Checksum(9, 9))], Likeness.DIFFERENT),
        ([CHUNK], Likeness.DIFFERENT),
        ([CHUNK, CHUNK._replace(label=Route(1, np.array([0, 1, 4])))], Likeness.DIFFERENT),
        ([CHUNK, CHUNK._replace(label=Route(0, np.array([0, 2, 4])))], Likeness.DIFFERENT),
        ([CHUNK, Made(5, 32, None)], Likeness.DIFFERENT),
    ],
)
def test_the_least_alike_chunk_decides(now, wanted):
    assert likeness([CHUNK, CHUNK], now) == likeness(now, [CHUNK, CHUNK]) == wanted
