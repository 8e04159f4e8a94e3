import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from raymr.columns.packed_keys import LONG, pack, unpack
from tests.columns.samples import column
from tests.support import KEYS

LONG_KEYS = st.sampled_from(["x" * (LONG + more) for more in (-1, 0, 1, 999)])


@given(st.lists(KEYS | LONG_KEYS), st.integers(0, 5))
def test_any_runs_of_whole_keys_unpack_with_their_hashes(keys, cut):
    data, offsets = pack(column(keys), np.arange(len(keys), dtype=np.int32)[::-1].copy())
    cut, keys = min(cut, len(keys)), keys[::-1]
    found, wanted = unpack([data[offsets[cut] :], data[: offsets[cut]]]), keys[cut:] + keys[:cut]
    assert found.tolist() == wanted
    assert found.codes.tolist() == column(wanted).codes.tolist()
