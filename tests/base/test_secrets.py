import pytest

from raymr.base.secrets import without_secrets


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
