import numpy as np
import pytest

from raymr.columns.paged import Paged


@pytest.mark.parametrize("starts", [[0], [0, 1, 2, 50, 99], [0, 10, 10, 200]])
@pytest.mark.parametrize("count", [1, 3, 500])
def test_each_page_gets_its_own_places_and_the_way_back_restores_their_order(starts, count):
    places = np.random.default_rng(0).integers(100, size=count)
    paged, spans = Paged(np.array(starts), places), zip(starts, [*starts[1:], 999], strict=True)
    wanted = [[place for place in places if low <= place < high] for low, high in spans]
    found = {page: own.tolist() for page, own in paged.by_page.items()}
    assert found == {page: own for page, own in enumerate(wanted) if own}
    assert list(found) == sorted(found)
    flat = [place for page in found for place in found[page]]
    assert [flat[at] for at in paged.way_back] == places.tolist()
