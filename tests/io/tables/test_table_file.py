import pyarrow as pa
import pytest

import raymr
from raymr.io.tables.table_file import WholeTableOptions


def test_the_types_that_were_asked_for_become_arrows():
    options = WholeTableOptions(types={"a": int, "b": "float", "c": pa.int8()})
    assert options.asked == {"a": pa.int64(), "b": pa.float64(), "c": pa.int8()}
    assert WholeTableOptions().asked == {}


def test_types_have_to_be_a_mapping(save):
    with pytest.raises(raymr.InputError, match="takes a dict"):
        raymr.read_table(save("a\n1\n"), types=[int]).count()
