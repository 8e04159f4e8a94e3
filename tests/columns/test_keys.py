import pickle

from hypothesis import given

from tests.columns.samples import ANY_KEYS, column


@given(ANY_KEYS)
def test_keys_come_back_as_written(keys):
    assert pickle.loads(pickle.dumps(column(keys)[::-1])).tolist() == keys[::-1]
