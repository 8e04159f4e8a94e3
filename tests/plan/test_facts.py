import itertools

import pyarrow as pa

from raymr.columns.sort_key import by
from raymr.plan.facts import Facts, Ordering, Partitioning

FACTS = Facts(None, True, Partitioning(("a", "b")), Ordering(by("a", "b", "c")))


def test_facts_last_as_far_as_their_columns_do():
    for size in range(4):
        for names in itertools.combinations("abc", size):
            after = FACTS.changed(None, {name: name.upper() for name in names})
            prefix = itertools.takewhile(names.__contains__, "abc")
            assert after.ordering.key == by(*map(str.upper, prefix))
            assert after.is_partitioned_within(("A", "B")) == (names[:2] == ("a", "b"))


def test_groups_are_together_only_if_their_keys_hold_the_partitionings():
    assert FACTS.is_partitioned_within(("c", "b", "a"))
    assert not FACTS.is_partitioned_within(("a", "c"))
    assert not Facts().is_partitioned_within(("a",))


def test_an_order_that_nobody_asked_for_ends_at_the_next_step():
    assert Facts(ordering=Ordering(by("a"), asked=False)).changed(None, {"a": "a"}).ordering is None


def test_only_a_schema_without_columns_is_blank():
    schemas = None, pa.schema([]), pa.schema({"a": pa.null()})
    assert [Facts.of(schema).is_blank for schema in schemas] == [False, True, False]
