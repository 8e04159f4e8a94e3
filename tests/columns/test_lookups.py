"""Looking values up by their place in a long column."""

import numpy as np
import pytest

from raymr.columns.paged import Paged
from raymr.columns.slots import Slots, for_looking_up
from tests.columns.samples import texts_of


@pytest.mark.parametrize("longest", [0, 7, 8, 9, 255, 256])
def test_texts_are_looked_up_across_columns(longest):
    texts = [(f"{n}-" * 200)[: max(0, longest - n % 3)] for n in range(30)]
    table = for_looking_up([texts_of(texts[:7]), texts_of(texts)[7:]])
    rows = np.random.default_rng(0).integers(30, size=100)
    assert len(table) == 30
    assert table[rows].tolist() == [texts[row] for row in rows]
    assert isinstance(table, Slots) == (longest < 256)


def test_one_long_text_does_not_widen_all_the_others():
    texts = texts_of(["a"] * 999 + ["x" * 200])
    assert for_looking_up([texts]).nbytes <= 1.5 * texts.nbytes


@pytest.mark.parametrize("starts", [[0], [0, 1, 2, 50, 99], [0, 10, 10, 200]])
@pytest.mark.parametrize("count", [1, 3, 500])
def test_each_page_gets_its_own_places_and_the_way_back_restores_their_order(starts, count):
    places = np.random.default_rng(0).integers(100, size=count)
    paged = Paged(np.array(starts), places)
    spans = zip(starts, [*starts[1:], 999], strict=True)
    wanted = [[place for place in places if low <= place < high] for low, high in spans]
    found = {page: on_page.tolist() for page, on_page in paged.by_page.items()}
    assert found == {page: on_page for page, on_page in enumerate(wanted) if on_page}
    assert list(found) == sorted(found)
    flat = [place for page in found for place in found[page]]
    assert [flat[at] for at in paged.way_back] == places.tolist()
