"""Cutting a matrix into blocks and panels, and a product into tasks."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import raymr
from raymr.columns.batch import Batch
from raymr.engine.scheduling.lifetimes import hold
from raymr.plan.lowering import lower
from raymr.plan.node import Usage
from raymr.plan.running import running
from raymr.sparse.block import Block
from raymr.sparse.pairing import Pairing
from raymr.sparse.panels import build_panel, column_panels, wide_panels
from raymr.sparse.weights import cut_by_work, weigh

PLACES = st.tuples(st.sampled_from([0, 1, 5, 10**12]), st.integers(0, 9))


@given(st.dictionaries(PLACES, st.integers(-1, 1), min_size=1), st.integers(0, 40))
def test_a_block_cut_at_any_cell_joins_up_again(cells, cut):
    records = sorted((*place, value) for place, value in cells.items())
    row, col, value = map(np.array, zip(*records, strict=True))
    block = Block.of(Batch(row=row, col=col, value=value))
    parts = block[:cut], block[cut:]
    assert [part.to_batch().records() for part in parts] == [records[:cut], records[cut:]]
    assert Block.concat(parts).to_batch().records() == records
    assert Block.concat(parts).rows.tolist() == sorted(set(row))
    assert block.between(1, 6).to_batch().records() == [
        cell for cell in records if 1 <= cell[0] < 6
    ]


NEAR_PLACES = st.tuples(st.integers(2, 9), st.integers(0, 9))


@given(st.sets(NEAR_PLACES, min_size=1), st.sampled_from([1, 10**6]), st.integers(0, 20))
def test_a_panel_finds_each_rows_cells_and_none_for_other_rows(places, spread, cut):
    row, col = (np.array(axis, np.int32) for axis in zip(*sorted(places), strict=True))
    block = Block.of(Batch(row=row * spread, col=col, value=-col.astype(np.int64)))
    (panel,) = build_panel(None, [block[:cut], block[cut:]])
    spans = zip(*panel.spans(np.arange(12, dtype=np.int32)[::-1] * spread), strict=True)
    found = [panel.csr.indices[start:end].tolist() for start, end in spans]
    assert found == [col[row == number].tolist() for number in reversed(range(12))]
    assert panel.col_range == range(min(col), max(col) + 1)
    assert panel.largest == max(col)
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


ROWS = st.lists(st.lists(st.integers(0, 30), min_size=1, max_size=4), min_size=1)


@given(ROWS, st.integers(1, 100))
def test_cuts_keep_rows_whole_and_only_a_last_row_passes_the_limit(rows, limit):
    offsets, work = np.cumsum([0, *map(len, rows)]), np.concatenate(rows)
    chosen, before = cut_by_work(offsets, work, limit)
    assert chosen[0] == 0
    assert chosen[-1] == len(work)
    assert set(chosen) <= set(offsets)
    assert before.tolist() == [sum(work[:end]) for end in chosen]
    for start, stop in pairwise(chosen):
        assert sum(work[start : max(offsets[offsets < stop])]) < limit
    assert len(chosen) <= sum(work) // limit + 2


def test_pairs_of_panels_that_never_meet_are_skipped():
    diagonal = raymr.read_matrix(sparse.eye_array(400, dtype=int))
    with raymr.connect(memory="2KB"), running(Usage()) as coordinator:
        rows = hold(lower(diagonal.cells, coordinator).layout.row_blocks(coordinator))
        columns = column_panels(coordinator, rows)
        tasks = Pairing(coordinator, rows, columns, weigh(coordinator, rows, columns)).tasks(print)
    assert len(columns) >= 4
    assert {len(task.inputs[1]) for task in tasks} <= {1, 2}
    assert sum(task.inputs[0][0].rows for task in tasks) == 400
