"""Keeping the credentials in a URI out of messages and reports."""

import re

# An AWS secret may hold slashes, which people do not escape. `host:8020/a@b` is a port and a path.
CREDENTIALS = re.compile(r"""(?<=://)[^\s/:@"'<]*:(?!\d+/)[^\s@"'<]*@""")
SECRET_OPTION = re.compile(
    r"(?<=[?&])(\w*(?:secret|token|password|sig|key)\w*=)[^\s&'\"<\\]+", re.I
)


def without_secrets(text: str) -> str:
    return SECRET_OPTION.sub(r"\1...", CREDENTIALS.sub("", text))
