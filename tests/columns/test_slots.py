import numpy as np
import pytest

from raymr.columns.slots import Slots, for_looking_up
from tests.columns.samples import texts_of


@pytest.mark.parametrize("longest", [0, 7, 8, 9, 255, 256])
def test_texts_are_looked_up_across_columns(longest):
    texts = [(f"{n}-" * 200)[: max(0, longest - n % 3)] for n in range(30)]
    table = for_looking_up([texts_of(texts[:7]), texts_of(texts)[7:]])
    rows = np.random.default_rng(0).integers(30, size=100)
    assert (len(table), table[rows].tolist()) == (30, [texts[row] for row in rows])
    assert isinstance(table, Slots) == (longest < 256)


def test_one_long_text_does_not_widen_all_the_others():
    texts = texts_of(["a"] * 999 + ["x" * 200])
    assert for_looking_up([texts]).nbytes <= 1.5 * texts.nbytes
