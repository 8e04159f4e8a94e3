import numpy as np
import pytest

from raymr.columns.batch import Batch
from raymr.columns.key_counter import KeyCounter
from raymr.columns.keys import Keys
from raymr.engine.context import Context, running
from raymr.engine.mapper import TRIAL_ROWS, combined
from raymr.engine.settings import Settings


@pytest.mark.parametrize(("distinct", "passed_on"), [(10**6, 0), (10**12, 4)])
def test_combining_stops_when_it_does_not_shrink(distinct, passed_on):
    draws = np.random.default_rng(0).integers(distinct, size=(4, TRIAL_ROWS))
    chunks = [Batch(key=Keys(words)) for words in draws]
    token = running.set(Context(Settings(), "test"))
    result = list(combined(iter(chunks), KeyCounter))
    running.reset(token)
    assert sum(chunk in chunks for chunk in result) == passed_on
