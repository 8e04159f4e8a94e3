"""Keeping the credentials in a URI out of messages and reports."""

import re

# People escape neither the slashes in an AWS secret nor an @. `host:8020/a@b` is a port and a
# path, but a bucket has no port.
CREDENTIALS = re.compile(
    r"""(?<=://)(?:(?:(?<=s3://)|(?<=s3a://))[^\s/:@"'<]*:|[^\s/:@"'<]*:(?!\d+/))"""
    r"""[^\s@"'<]*(?:@[^\s/@"'<]*)*@""",
    re.IGNORECASE,
)
SECRET_OPTION = re.compile(
    r"(?<=[?&])([\w-]*(?:secret|token|password|sig|key|credential)[\w-]*=)[^\s&'\"<\\]+", re.I
)


def without_secrets(text: str) -> str:
    return SECRET_OPTION.sub(r"\1...", CREDENTIALS.sub("", text))
