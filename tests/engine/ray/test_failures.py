"""These tests construct Ray's errors themselves, so no Ray runs."""

import pytest

from raymr.base.errors import CrashError, InputError, RunError


@pytest.fixture
def errors():
    from ray import exceptions

    return exceptions


@pytest.fixture
def failures():
    from raymr.engine.ray import failures

    return failures


def from_a_task(errors, cause):
    return errors.RayTaskError("map", f"Traceback\n{cause!r}", cause, "actor", 1, "127.0.0.1")


def test_a_lost_actor_or_object_is_a_crash_of_one_line(errors, failures):
    for error in (
        errors.ActorDiedError(),
        errors.ActorUnavailableError("restarting", None),
        errors.OutOfMemoryError("\nKilled.\nAdvice follows."),
        errors.ObjectLostError("ab", None, ""),
        errors.OwnerDiedError("ab", None, ""),
    ):
        crash = failures.translate_error(error)
        assert type(crash) is CrashError
        (line,) = str(crash).splitlines()
        assert str(error).strip().startswith(line)


def test_raymrs_own_error_comes_back_unwrapped(errors, failures):
    cause = InputError("This cannot be pickled.")
    assert failures.translate_error(from_a_task(errors, cause).as_instanceof_cause()) is cause


def test_a_full_store_names_the_remedy_wherever_it_is_raised(errors, failures):
    for cause in (errors.OutOfDiskError(), errors.ObjectStoreFullError()):
        for error in (cause, from_a_task(errors, cause)):
            found = failures.translate_error(error)
            assert type(found) is RunError
            assert "name another folder with spill=" in str(found)


def test_any_other_error_ends_the_run_with_rays_words(errors, failures):
    found = failures.translate_error(from_a_task(errors, ImportError("no module x")))
    assert type(found) is RunError
    assert "no module x" in str(found)


def test_actors_that_do_not_start_lack_memory_or_else_raymr(errors, failures):
    for error in (
        errors.OutOfMemoryError("Killed."),
        errors.RayActorError(error_msg="The node is running low on memory."),
        errors.RayActorError(error_msg="Killed by the kernel (OOM)."),
    ):
        assert "short of memory" in str(failures.failure_to_start(error))
    found = str(failures.failure_to_start(errors.RayActorError(error_msg="No module in ROOM.")))
    assert "Is raymr installed on every node?" in found
    assert "--working-dir" in found
    assert found.endswith("No module in ROOM.")
