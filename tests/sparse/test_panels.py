import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import raymr
from raymr.columns.batch import Batch
from raymr.plan.lowering import lower
from raymr.plan.node import Usage
from raymr.plan.running import running
from raymr.sparse.block import Block
from raymr.sparse.panels import build_panel, wide_panels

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


@pytest.mark.parametrize(("width", "parts_of_a_row"), [(100, 1), (700, 3)])
def test_wide_panels_cut_a_row_only_if_the_columns_are_too_many(width, parts_of_a_row):
    matrix = sparse.random_array((60, width), density=30 / width, rng=0, format="csr")
    found = []

    def noted(panels):
        found.extend(panels)
        return []

    with raymr.connect(memory="4KB"), running(Usage()) as coordinator:
        rows = lower(raymr.read_matrix(matrix).cells, coordinator).layout.row_blocks(coordinator)
        wide_panels(coordinator, rows, width, noted)
    lengths = np.array([np.diff(panel.spans(np.arange(60)), axis=0)[0] for panel in found])
    assert lengths.sum(axis=0).tolist() == np.diff(matrix.indptr).tolist()
    assert np.median(np.count_nonzero(lengths, axis=0)) == parts_of_a_row
    assert len(found) > 2 * parts_of_a_row
