import pytest

from raymr.base.errors import InputError
from raymr.generate import files


def test_an_interrupted_write_keeps_the_earlier_file(tmp_path):
    path = tmp_path / "data.txt"
    path.write_text("earlier")
    with pytest.raises(KeyboardInterrupt), files.staged(str(path)) as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert [entry.read_text() for entry in tmp_path.iterdir()] == ["earlier"]


@pytest.mark.parametrize("name", ["a.txt.gz", "a.parquet"])
def test_a_name_that_promises_another_format_is_refused(generate, tmp_path, name):
    with pytest.raises(InputError, match="does not write"):
        generate("ints", name, rows=1)
    assert not list(tmp_path.iterdir())
