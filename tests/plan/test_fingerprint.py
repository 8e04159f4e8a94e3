"""What counts as the same code and the same plan, for a checkpoint."""

import threading

import numpy as np
import polars as pl
import pytest

import raymr
from raymr.plan.digest import Digester, DoubtError
from raymr.plan.fingerprint import fingerprint
from raymr.plan.query import look_up_plan
from tests.frames import table


def digest(value):
    return Digester(lambda _: None).digest(value)


def of_code(code, file="main.py"):
    scope = {"__name__": "__main__"}
    exec(compile(code, file, "exec"), scope)
    return digest(scope["f"])


def test_different_values_have_different_digests():
    values = [None, 0, 0.0, -0.0, False, "0", b"0", (0,), [0], {0}, {0: 0}, ((0,),), {"0"}, ()]
    values += [np.zeros(2), np.zeros((2, 1)), np.zeros(2, int), len, max, int, ("a", "b"), ("ab",)]
    assert len(set(map(digest, values))) == len(values)


def test_a_sets_order_and_a_texts_identity_do_not_count():
    one, other = set([0, 8, 16]), set([16, 8, 0])  # noqa: C405
    assert list(one) != list(other)
    assert digest(one) == digest(other)
    text = "some text"
    assert digest((text, text)) == digest((text, text.upper().lower()))


def test_lines_files_and_unused_globals_do_not_count():
    code = "def f(n): return n and f(n - 1)"
    assert of_code(code) == of_code(f"UNUSED = 1\n\n# Moved.\n{code}", "other.py")


@pytest.mark.parametrize(
    "code",
    [
        "def f(*, n=@): return n",
        "N = @\ndef f(): return lambda: [N for _ in 'a']",
        "def f(): return f.n\nf.n = @",
        "class Base:\n  n = @\nclass f(Base): pass",
        "class f:\n  n = property(lambda _: @)",
        "import functools\nf = functools.partial(max, @)",
        "import functools\nf = functools.singledispatch(lambda _: 0)\nf.register(int, lambda _: @)",
    ],
)
def test_a_change_in_anything_that_the_code_reaches_counts(code):
    one, two = (code.replace("@", n) for n in "12")
    assert of_code(one) == of_code(one) != of_code(two)


@pytest.mark.parametrize("body", ["eval('1')", "globals()['a']", "sys.modules['a']"])
def test_code_that_finds_code_by_itself_is_in_doubt(body):
    with pytest.raises(DoubtError, match="finds code by itself"):
        of_code(f"import sys\ndef f(): return {body}")


def test_a_locks_state_does_not_count():
    with (held := threading.Lock()):
        assert digest(held) == digest(threading.Lock())


def fingerprint_of(data):
    return fingerprint(look_up_plan(data.node), None)


def plans():
    a, b = table(k=[1, 2]), table(k=[1, 3])
    return [
        *(a, b, table(j=[1, 2]), raymr.from_items([1]), raymr.from_items([1.0])),
        *(a.union(b), b.union(a), a.union(a), a.join(b, on="k"), a.join(b, "left", on="k")),
        *(a.sort("k"), a.sort("k", reverse=True), a.sample(0.5), a.sample(0.5, seed=1)),
        *(a.with_columns(x=0.0), a.with_columns(x=-0.0), a.select(pl.col("k") + 1)),
        *(a.map(list), a.apply(list), a.filter(list), a.key_by(list), a.apply(tuple)),
    ]


def test_plans_have_one_fingerprint_if_they_are_built_alike_and_only_then():
    first, second = ([fingerprint_of(data).digest for data in plans()] for _ in range(2))
    assert first == second
    assert len(set(first)) == len(first)


def test_a_cache_does_not_count():
    data = table(k=[1])
    assert fingerprint_of((kept := data.cache()).limit(1)) == fingerprint_of(data.limit(1))
    assert kept.stats is None


def test_the_classes_of_earlier_steps_are_known():
    class Box:
        pass

    assert Box in fingerprint_of(raymr.from_items([1]).apply(lambda _: Box()).limit(1)).classes


def test_a_broadcast_value_counts():
    for value in (1, 2):
        shared = raymr.broadcast(np.array([value]))
        rows = raymr.from_items([0]).apply(lambda _, shared=shared: int(shared.value[0]))
        assert rows.checkpoint("kept").collect() == [value]
