import numpy as np
import pytest

from raymr.columns.batch import Batch
from raymr.columns.key_counter import KeyCounter
from raymr.columns.keys import Keys
from raymr.engine.mapper import TRIAL_ROWS, combined


@pytest.mark.parametrize(("distinct", "passed_on"), [(10**6, 0), (10**12, 4)])
def test_combining_stops_when_it_does_not_shrink(task_context, distinct, passed_on):
    draws = np.random.default_rng(0).integers(distinct, size=(4, TRIAL_ROWS))
    chunks = [Batch(key=Keys(words)) for words in draws]
    result = list(combined(iter(chunks), KeyCounter))
    assert sum(chunk in chunks for chunk in result) == passed_on
