import pytest

import raymr


@pytest.mark.parametrize("rows", [6, 60_000])
def test_values_cannot_be_read_after_their_reducer_has_moved_on(engine, rows):
    earlier = []

    def late(_, values):
        yield sum(map(sum, earlier))
        earlier.append(values)

    pairs = raymr.from_items((n % 3, n) for n in range(rows))
    assert sum(pairs.reduce(lambda _, values: [values]).apply(sum)) == sum(range(rows))
    with raymr.connect(partitions=1), pytest.raises(raymr.InputError, match=r"list\(values\)"):
        pairs.reduce(late).collect()


def test_a_reducer_may_leave_values_unread():
    pairs = raymr.from_items((n % 3, n) for n in range(90_000))
    assert sorted(pairs.reduce(lambda _, values: [next(values)])) == [0, 1, 2]


def test_many_partners_are_each_the_receivers_own(engine):
    def merged(record):
        left, right = record[1]
        left += right
        right.clear()
        return left

    lefts, rights = (raymr.from_items((0, [n]) for n in range(count)) for count in (2, 3000))
    with raymr.connect(memory="100KB"):
        assert sorted(lefts.join(rights).apply(merged)) == [
            [a, b] for a in (0, 1) for b in range(3000)
        ]
