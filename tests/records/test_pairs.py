import pytest
from hypothesis import given
from hypothesis import strategies as st

import raymr
from raymr.records.pairs import hash_keys, paired, ranked

NUMBERS = st.lists(st.integers(-3, 3), min_size=1)
MIXED = st.lists(st.sampled_from([0, False, -0.0, 1, True, 1.0, 2.5, 2**70, 2.0**70]), min_size=1)
VALUES = st.sampled_from([1, 1, 1, True, 1.0, None, "a", (1,), [1]])


def total(key, values):
    yield key, sum(values)


def batch_of(keys):
    (batch,) = paired((key, None) for key in keys)
    return batch


@given(st.lists(st.tuples(st.sampled_from(["a", "b" * 70, 1, None, (1, "a")]), VALUES)))
def test_pairs_come_back_as_they_were(pairs):
    columns = [(batch.key.tolist(), batch.value.tolist()) for batch in paired(pairs)]
    assert repr([pair for own in columns for pair in zip(*own, strict=True)]) == repr(pairs)


@given(NUMBERS | MIXED)
def test_ranks_are_places_among_the_sorted_first_keys(keys):
    ranks, distinct = ranked(batch_of(keys).key)
    wanted = sorted(dict.fromkeys(keys))
    assert repr(distinct.tolist()) == repr(wanted)
    assert ranks.tolist() == list(map(wanted.index, keys))


def test_a_keys_hash_does_not_depend_on_its_neighbours():
    keys = [1, 2.5, "a", b"a", None, (1, "a"), (1, (2, None)), 2**70]
    assert hash_keys(batch_of(keys)).tolist() == [hash_keys(batch_of([key]))[0] for key in keys]


@pytest.mark.parametrize(
    ("mapper", "message"),
    [
        (lambda n: (n, 1), r"bare tuple \(5, 1\)"),
        (lambda n: "ab", "bare str"),
        (lambda n: ["ab"], "'ab' .* is no .key, value. pair"),
        (lambda n: [(n, 1, 2)], r"\(5, 1, 2\) .* is no"),
        (lambda n: [([n], 1)], r"\(\[5\], 1\) .* unusable key"),
        (lambda n: [((n, range(2)), 1)], "unusable key"),
    ],
)
def test_a_wrong_shape_shows_the_record(mapper, message):
    with pytest.raises(raymr.InputError, match=message):
        raymr.from_items([5]).map(mapper).reduce(total).collect()
