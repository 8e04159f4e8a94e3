import raymr


def listed(key, values):
    yield key, list(values)


def test_a_partitions_keys_come_in_key_order():
    keys = [None, -1, 2.5, 10, "9", "10", "007", "a", b"a", (1, "b")]
    with raymr.connect(partitions=1):
        groups = raymr.from_items((key, n) for n in range(5) for key in keys[::-1]).reduce(listed)
        assert groups.collect() == [(key, [0, 1, 2, 3, 4]) for key in keys]


def test_values_may_be_sorted_by_what_only_python_can_compare():
    pairs = [(n % 2, n) for n in range(20)]
    groups = raymr.from_items(pairs).reduce(listed, sort_values=lambda n: [n % 3])
    assert dict(groups) == {k: sorted(range(k, 20, 2), key=lambda n: n % 3) for k in (0, 1)}


def test_a_keys_rows_stay_one_group_across_pieces():
    rows = raymr.from_arrow({"k": [n % 3 for n in range(300)], "text": ["x" * 4000] * 300})
    with raymr.connect(partitions=1):
        sizes = rows.reduce(lambda key, own: [(key, len(list(own)))], key="k").collect()
    assert sizes == [(0, 100), (1, 100), (2, 100)]
