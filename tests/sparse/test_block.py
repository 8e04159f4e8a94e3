import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from raymr.columns.batch import Batch
from raymr.sparse.block import Block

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
    assert block.between(1, 6).to_batch().records() == [own for own in records if 1 <= own[0] < 6]
