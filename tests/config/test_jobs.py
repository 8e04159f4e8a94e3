import os
import sys

import pytest

import raymr
from raymr.config.document import Value
from raymr.config.jobs import Job, beside, read_options
from raymr.engine.process import this_process


@pytest.mark.parametrize(
    ("name", "wanted", "required"),
    [
        ("typed", {"code": "12", "size": 12}, ["code"]),
        ("mixed", {"code": "12", "size": 12, "extra": [1]}, ["code"]),
        ("loose", {"code": 12, "size": 12, "extra": [1]}, []),
    ],
)
def test_a_functions_signature_decides_its_options(save, monkeypatch, name, wanted, required):
    monkeypatch.setattr(this_process, "script_folders", set())
    functions = "typed(code: str, size=1, *rest)", "mixed(code: str, **others)", "loose(**others)"
    save("".join(f"def {signature}: ...\n" for signature in functions), "c/signatures.py")
    config = f"{{job: 'signatures:{name}', code: 12, size: 12, extra: [1], output: o, workers: 1}}"
    entry = Value.load(save(config, "c/run.yaml"))
    with beside("c/run.yaml"):
        job = Job.named_in(entry)
    options = read_options(entry.fields(None), job.options.values())
    assert options == wanted
    assert job.required == required


@pytest.mark.parametrize(
    ("function", "error", "message"),
    [
        (lambda: [1], raymr.InputError, "has to return a Dataset"),
        (lambda: 1 / 0, raymr.UserCodeError, "as it built its dataset"),
    ],
)
def test_a_function_that_builds_no_dataset_is_blamed(function, error, message):
    with pytest.raises(error, match=message):
        Job("mine:job", function, {}).build({})


def test_the_folder_and_the_import_path_come_back_after_a_failure(save):
    before = os.getcwd(), list(sys.path)
    with pytest.raises(KeyError), beside(save("", "c/run.yaml")):
        assert os.listdir() == ["run.yaml"]
        raise KeyError
    assert (os.getcwd(), sys.path) == before
