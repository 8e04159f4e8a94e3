"""What errors say, in Python and on the command line, and what they keep secret."""

import pickle
import threading

import pytest

import raymr
from raymr.base.errors import InputError, UserCodeError
from raymr.base.secrets import without_secrets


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
    assert type(copy) is UserCodeError
    assert str(copy) == "their --flag failed"
    assert repr(copy.__cause__) == repr(cause if arrives else None)


def test_an_error_does_not_even_hold_a_secret():
    assert b"hush" not in pickle.dumps(InputError("Cannot open s3://key:hush@bucket/in."))


def test_one_fault_in_python_and_on_the_command_line(cli, save):
    assert "--max-degree must be" in cli("friends", save("a b\n"), "--max-degree", "-1")[2]
    with pytest.raises(raymr.InputError, match=r"^max_degree= must be"):
        raymr.friends("in", max_degree=-1)


def test_only_raymrs_own_messages_change_and_those_from_actors_too(on_ray):
    assert str(raymr.InputError("Pass --top 3.")) == "Pass --top 3."
    with pytest.raises(raymr.InputError, match="dtype='float64'"):
        raymr.matmul([[2**40]], [[2**40]]).count()


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("s3://key:12/hu@sh+@bucket/a@b", "s3://bucket/a@b"),
        ("'hdfs://me:hush@host:8020/a' and S3A://k:1/x@b", "'hdfs://host:8020/a' and S3A://b"),
        ("s3://b/a?region=eu&Secret_Key=hush&x=1", "s3://b/a?region=eu&Secret_Key=...&x=1"),
        ("Cannot open 'abfs://c/a?sig=hush'.", "Cannot open 'abfs://c/a?sig=...'."),
    ],
)
def test_credentials_go_and_the_place_stays(text, wanted):
    assert without_secrets(text) == without_secrets(wanted) == wanted


@pytest.mark.parametrize(
    "text", ["hdfs://host:8020/a@b", "s3://b/key=1/12:30@x", "ray://host:1 or me@example.com"]
)
def test_what_only_looks_like_credentials_stays(text):
    assert without_secrets(text) == text


def test_a_signed_url_loses_its_signature():
    url = "s3://b/a?X-Amz-Credential=hush&X-Amz-Signature=hush&X-Amz-Security-Token=hush"
    assert "hush" not in without_secrets(url)
