from contextvars import copy_context

import numpy as np
import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from raymr.base.units import MB
from raymr.columns.batch import Batch
from raymr.columns.repeating import repeats, rows_at_once
from raymr.engine.context import Context, running
from raymr.engine.settings import Settings


@given(st.lists(st.integers(0, 6), min_size=1), st.integers(1, 9))
def test_rows_are_repeated_a_step_at_a_time(sizes, step):
    wanted = [(row, place) for row, size in enumerate(sizes) for place in range(size)]
    found = [list(zip(*part, strict=True)) for part in repeats(np.array(sizes), step)]
    assert found == [wanted[at : at + step] for at in range(0, len(wanted), step)]


def test_even_the_widest_row_may_be_repeated_within_memory():
    scope = copy_context()
    scope.run(running.set, Context(Settings(memory=MB), "test"))
    for width, most in ((10_000, MB // 10_000), (2 * MB, 1)):
        batch = Batch(text=pa.array([""] * 9999 + ["x" * width]))
        assert 1 <= scope.run(rows_at_once, [batch]) <= most
