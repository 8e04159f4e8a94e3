import pytest

import raymr
from tests.frames import table


def test_an_order_that_was_asked_for_lasts_through_functions(tmp_path):
    falling = raymr.from_items([1, 3, 2]).sort(reverse=True)
    falling.apply(str).filter(bool).write("out.txt", sort=True)
    assert (tmp_path / "out.txt").read_text() == "3\n2\n1\n"


def test_a_filter_keeps_a_tables_schema_and_a_map_does_not():
    data = table(k=[1])
    assert (data.filter(bool).schema, data.apply(tuple).schema) == (data.schema, None)


def test_a_reducers_key_is_a_tuple_only_if_its_columns_were_listed():
    data = table(k=[1, 1], v=[2, 3])
    keys = [data.reduce(lambda key, _: [key], key=key).collect() for key in ("k", ["k"])]
    assert keys == [[1], [(1,)]]


def test_a_key_for_batches_is_checked_at_once_unless_a_combiner_may_add_it():
    def keyed(rows):
        return {"new": rows["k"]}

    with pytest.raises(raymr.InputError, match="no column 'new'"):
        table(k=[1]).reduce_batches(keyed, "new")
    assert table(k=[1]).reduce_batches(lambda rows: rows, "new", keyed).collect() == [(1,)]
