import threading

import numpy as np
import pytest

from raymr.plan.digest import Digester, DoubtError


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
    assert list(one) != list(other) and digest(one) == digest(other)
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
