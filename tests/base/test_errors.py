import pickle
import threading

import pytest

from raymr.base.errors import InputError, UserCodeError


class PickyError(Exception):
    def __init__(self, first, second):
        super().__init__(first + second)


@pytest.mark.parametrize(
    ("cause", "arrives"),
    [(KeyError("k"), True), (KeyError(threading.Lock()), False), (PickyError(1, 2), False)],
)
def test_the_users_error_travels_with_its_cause_where_that_can(cause, arrives):
    error = UserCodeError("their --flag failed")
    error.__cause__ = cause
    copy = pickle.loads(pickle.dumps(error))
    assert (type(copy), str(copy)) == (UserCodeError, "their --flag failed")
    assert repr(copy.__cause__) == repr(cause if arrives else None)


def test_an_error_does_not_even_hold_a_secret():
    assert b"hush" not in pickle.dumps(InputError("Cannot open s3://key:hush@bucket/in."))
