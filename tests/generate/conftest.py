import pytest

from raymr.generate import KINDS, files


@pytest.fixture
def generate(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "PIECE_ITEMS", 1000)

    def run(kind, name="data.txt", **options):
        KINDS[kind](str(tmp_path / name), **options)
        return tmp_path / name

    return run
