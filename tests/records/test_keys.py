import datetime as dt
from collections import Counter
from dataclasses import dataclass
from enum import Enum
from zoneinfo import ZoneInfo

import numpy as np
import pytest

import raymr

TWICE = dt.datetime(2021, 11, 7, 1, 30, tzinfo=ZoneInfo("America/New_York"))


class Masked(Enum):
    A, B = "ab"

    def __repr__(self):
        return "masked"


@dataclass(frozen=True)
class Flag:
    on: bool


@pytest.mark.parametrize("partitions", [1, 5])
@pytest.mark.parametrize(
    "keys",
    [
        [np.datetime64(n, "ns") for n in (1, 2, 1000, 1001)],
        [np.timedelta64(n, "ns") for n in (1, 2, 1000, 1001)],
        [TWICE, TWICE.replace(fold=1)],
        list(Masked),
        [Flag(True), Flag(np.True_), Flag(False)],
    ],
)
def test_keys_meet_if_they_are_equal_and_only_then(keys, partitions):
    with raymr.connect(partitions=partitions):
        counts = raymr.from_items(keys * 2).count_by().collect()
    assert sorted(count for _, count in counts) == sorted(Counter(keys * 2).values())
