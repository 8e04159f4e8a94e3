import pickle

import pyarrow as pa

import raymr
from raymr.columns.row import row_type


def test_names_that_a_tuple_needs_do_not_break_the_row():
    names = ("__len__", "_asdict", "__class__", "index")
    row = row_type(names)("abcd")
    assert (len(row), row.index, hash(row)) == (4, "d", hash(tuple("abcd")))
    assert row._asdict() == dict(zip(names, "abcd", strict=True))


def test_any_text_may_name_a_column():
    names = ["count", "self", "columns", "two words", "_fields"]
    (row,) = raymr.from_arrow(pa.table([[n] for n in range(5)], names)).collect()
    row = pickle.loads(pickle.dumps(row))
    assert (row, repr(row), row.count, getattr(row, "two words")) == (
        (0, 1, 2, 3, 4),
        "(0, 1, 2, 3, 4)",
        0,
        3,
    )
    assert list(row._asdict()) == names
