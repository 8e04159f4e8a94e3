import datetime as dt

import pytest

import raymr


def slow_join(lefts, rights, how):
    for key, left in lefts:
        partners = [right for other, right in rights if other == key]
        if how in ("semi", "anti"):
            yield from [(key, left)] * (bool(partners) == (how == "semi"))
        else:
            partners = partners or [None] * (how in ("left", "outer"))
            yield from ((key, (left, right)) for right in partners)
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
