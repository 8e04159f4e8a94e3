import inspect
import pickle

import pytest

import raymr


@pytest.mark.parametrize("name", [name for name in raymr.__all__ if name.islower()])
def test_a_public_function_has_a_real_signature(name):
    function = getattr(raymr, name)
    assert "**" not in str(inspect.signature(function))
    assert "Annotated" not in str(inspect.signature(function))
    assert " --" not in function.__doc__
    assert pickle.loads(pickle.dumps(function)) is function


def test_help_lists_the_options_and_a_misspelt_one_gets_a_hint():
    assert "\n    delimiter: what separates fields" in raymr.read_table.__doc__
    with pytest.raises(TypeError, match=r"read_table\(\) has no argument 'colums'.*columns="):
        raymr.read_table("in", colums=["a"])
