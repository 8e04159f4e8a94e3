import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from raymr.columns.batch import Batch
from raymr.sparse.block import Block
from raymr.sparse.panels import build_panel

PLACES = st.tuples(st.integers(2, 9), st.integers(0, 9))


@given(st.sets(PLACES, min_size=1), st.sampled_from([1, 10**6]), st.integers(0, 20))
def test_a_panel_finds_each_rows_cells_and_none_for_other_rows(places, spread, cut):
    row, col = (np.array(own, np.int32) for own in zip(*sorted(places), strict=True))
    block = Block.of(Batch(row=row * spread, col=col, value=-col.astype(np.int64)))
    (panel,) = build_panel(None, [block[:cut], block[cut:]])
    spans = zip(*panel.spans(np.arange(12, dtype=np.int32)[::-1] * spread), strict=True)
    found = [panel.csr.indices[start:end].tolist() for start, end in spans]
    assert found == [col[row == own].tolist() for own in reversed(range(12))]
    assert (panel.col_range, panel.largest) == (range(min(col), max(col) + 1), max(col))
    assert panel.nbytes < 2000
