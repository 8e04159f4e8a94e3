"""The README's and the manual's examples run, and print what they show."""

import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"```(console|python|yaml)\n(.*?)```\n(?:```text\n(.*?)```)?", re.DOTALL)
EXAMPLES = [
    pytest.param(*match.groups(), id=f"{page.stem}-{number}")
    for page in PAGES
    for number, match in enumerate(BLOCK.finditer(page.read_text()))
]


@pytest.mark.parametrize(("language", "text", "printed"), EXAMPLES)
def test_example(cli, capfd, save, monkeypatch, language, text, printed):
    os.symlink(ROOT / "examples", "examples")
    if language == "python":
        exec(text, {})
        assert capfd.readouterr().out == printed
    elif language == "yaml":
        status, _, err = cli("sweep" if "cases:" in text else "run", save(text, "example.yaml"))
        assert status == 0, err
    else:
        monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
        for command, wanted in re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", text, re.MULTILINE):
            done = subprocess.run(command, shell=True, capture_output=True, text=True)
            assert (done.returncode, done.stdout) == (0, wanted), done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_api_reference_is_current():
    page = runpy.run_path(str(ROOT / "docs/write_api.py"))["page"]()
    assert (ROOT / "docs/api.md").read_text() == page, "Run python docs/write_api.py."
