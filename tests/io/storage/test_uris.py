import pytest

import raymr
from raymr.io.storage.uris import shown


def test_file_uris_are_decoded(save, tmp_path):
    save("a", "my data/é#")
    raymr.topk((tmp_path / "my data/é#").as_uri()).write((tmp_path / "my out.tsv").as_uri())
    assert (tmp_path / "my out.tsv").read_text() == "a\t1\n"


@pytest.mark.parametrize(
    "path", ["a?b=c", "me:x@home", "s3://bucket/part-?.csv", "s3://bucket/a@b"]
)
def test_a_path_without_secrets_is_shown_as_it_is(path):
    assert shown(path) == path


def test_options_are_not_shown():
    assert shown("s3://bucket/part-?.csv?token=hush&a=b") == "s3://bucket/part-?.csv"
