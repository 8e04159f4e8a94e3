"""The same few generated functions in every run. `make fuzz` tries fresh ones."""

from contextlib import chdir

import pytest

from tests.fuzz.translation import compare, forms


@pytest.mark.parametrize("first_seed", [0, 20])
def test_generated_functions_give_what_plain_python_does(tmp_path, first_seed):
    for seed in range(first_seed, first_seed + 20):
        (folder := tmp_path / str(seed)).mkdir()
        with chdir(folder):
            compare.check(seed)


def test_each_form_gives_what_cpython_does():
    count = len(forms.FORMS)
    for number, (operation, form) in enumerate(forms.FORMS):
        were_columns = [forms.check(number + count * seed) for seed in range(30)]
        assert any(were_columns), f"{form.__qualname__} of {operation} never applied"
