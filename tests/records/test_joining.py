import datetime as dt

import pytest

import raymr


def slow_join(lefts, rights, how):
    for key, left in lefts:
        partners = [right for other, right in rights if other == key]
        if how in ("semi", "anti"):
            if bool(partners) == (how == "semi"):
                yield key, left
        elif partners:
            yield from ((key, (left, right)) for right in partners)
        elif how in ("left", "outer"):
            yield key, (left, None)
    if how in ("right", "outer"):
        yield from ((key, (None, right)) for key, right in rights if key not in dict(lefts))


@pytest.mark.parametrize("how", ["inner", "left", "right", "outer", "semi", "anti"])
@pytest.mark.parametrize("size", [1, 20_000], ids=["as columns", "beyond memory"])
@pytest.mark.parametrize("wrap", [lambda text: (text, 1), lambda text: [text]])
def test_a_join_gives_what_two_loops_do(how, size, wrap):
    lefts = [(key, wrap(f"{n}" * size)) for n, key in enumerate([1, 2, 2, 3, None, 3, 7])]
    rights = [(key, wrap(f"{n:02}" * size)) for n, key in enumerate([*[2] * 20, 4, 4, 1, None])]
    with raymr.connect(memory="1MB", partitions=1):
        joined = raymr.from_items(lefts).join(raymr.from_items(rights), how).collect()
    assert sorted(joined, key=repr) == sorted(slow_join(lefts, rights, how), key=repr)


@pytest.mark.parametrize("other", [dt.date(2024, 5, 1), dt.datetime(2024, 5, 1, tzinfo=dt.UTC)])
def test_a_join_whose_keys_cannot_meet_is_refused(other):
    with pytest.raises(raymr.InputError, match="naive datetime keys on the left"):
        raymr.from_items([(dt.datetime(2024, 5, 1), 1)]).join(
            raymr.from_items([(other, 2)])
        ).count()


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
