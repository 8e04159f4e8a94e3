"""What a command prints, where it prints it, and its exit status."""

import logging
import os
import subprocess
from contextvars import copy_context
from pathlib import Path

import pytest

from raymr.cli.console import logging_to_stderr
from raymr.cli.main import COMMANDS
from tests.support import RAYMR, python


def test_results_go_to_stdout_and_the_rest_to_stderr(cli, save):
    status, out, err = cli("topk", save("a\nb\na\n"), "-k", "1", "in", "--split-size", "1KB")
    assert status == 0
    assert out == "a\t4\n"
    assert "in and 1 more: one key a line" in err
    assert "6 records read" in err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["nowhere"], "nowhere: no such file"),
        (["in", "-k", "1.5"], "invalid whole number"),
        (["in", "--memory", "lots"], "like 64MB"),
        (["in", "--workers", "0"], "--workers must be 1"),
        (["in", "--colour"], "--colour"),
        (["in", "-o", "a.csv", "--format", "parquet"], "but --format for parquet. Drop --format."),
    ],
)
def test_bad_usage_is_one_message(cli, save, arguments, cause):
    save("a")
    status, out, err = cli("topk", *arguments)
    assert status == 2
    assert out == ""
    assert err.count("\n") == 1
    assert cause in err


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_an_example(cli, capfd, command):
    with pytest.raises(SystemExit):
        cli(command, "--help")
    assert f"Example: raymr {command}" in capfd.readouterr().out


def test_help_and_small_inputs_leave_out_slow_imports(save):
    code = "import sys; from raymr.cli.main import run\n{}\nprint(set({}) & set(sys.modules))"
    assert python(code.format("", ["numpy"])).stdout == "set()\n"
    small = f"run(['topk', '{save('a')}'])"
    assert python(code.format(small, ["ray", "pandas", "rich"])).stdout == "a\t1\nset()\n"


def test_a_closed_pipe_ends_the_run_quietly(save):
    command = [*RAYMR, "topk", save("\n".join(map(str, range(200_000)))), "-k", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"0\t1\n"
        process.stdout.close()
        assert b"Error" not in process.stderr.read()
    assert process.returncode == 0


@pytest.mark.parametrize("job", ["topk", "grandparents", "smooth"])
def test_the_copy_of_stdin_is_deleted(tmp_path, job):
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    subprocess.run([*RAYMR, job, "-"], input=b"1,1\t5\n", env=environment, capture_output=True)
    assert not os.listdir(tmp_path)


def test_messages_are_safe_lines_on_stderr_and_stop_after_a_failure(capsys):
    log = logging.getLogger("raymr")

    def run():
        with logging_to_stderr():
            log.info("%s in s3://me:hunter2@bucket/a", "\x1b[2J")
            raise KeyError

    with pytest.raises(KeyError):
        copy_context().run(run)
    log.info("afterwards")
    out, err = capsys.readouterr()
    assert out == ""
    assert err.count("\n") == 1
    assert err.startswith("\\x1b[2J in s3://")
    assert "hunter2" not in err


def test_generate_replaces_a_file_only_when_asked(cli, save):
    command = "generate", "ints", "--rows", "3", "--distinct", "1", "-o", save("mine", "a.txt")
    assert cli(*command)[0] == 2
    assert Path("a.txt").read_text() == "mine"
    assert cli(*command, "--overwrite")[0] == 0
    assert Path("a.txt").read_text() == "0\n" * 3


@pytest.mark.parametrize(
    ("arguments", "cause"), [([], "kind"), (["nuts"], "invalid choice"), (["ints"], "--output")]
)
def test_generate_needs_a_kind_and_an_output(cli, arguments, cause):
    status, out, err = cli("generate", *arguments)
    assert status == 2
    assert out == ""
    assert cause in err
