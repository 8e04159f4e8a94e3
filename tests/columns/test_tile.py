import numpy as np
import pytest

from raymr.columns import tile
from raymr.columns.tile import Tile, compact, magnitude


@pytest.mark.parametrize("cells", [1, 7, 100])
def test_every_cell_is_listed_with_its_place_in_the_matrix(monkeypatch, cells):
    monkeypatch.setattr(tile, "CELLS_PER_BATCH", cells)
    top = 2**31 - 2
    values = np.arange(15).reshape(5, 3) % 4
    found = [cell for batch in Tile(top, values).cells("float64") for cell in batch.records()]
    assert found == [(top + row, col, value) for (row, col), value in np.ndenumerate(values)]


@pytest.mark.parametrize(
    ("value", "width"), [(127, 1), (128, 2), (-129, 2), (2**31, 8), (2**63 - 1, 8), (-(2**63), 8)]
)
def test_integers_are_narrowed_without_loss(value, width):
    values = np.array([0, value])
    assert compact(values).tolist() == [0, value]
    assert compact(values).itemsize == width
    assert magnitude(values) == abs(value)


def test_a_nan_makes_the_magnitude_not_finite():
    assert not np.isfinite(magnitude(np.array([1, np.nan, 2])))
