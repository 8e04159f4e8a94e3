"""The file system and the path that a URI names."""

import os
import pickle
import posixpath
import re
from functools import cache
from urllib.parse import parse_qsl, quote, unquote, urlencode

from pyarrow import fs

from raymr.base.errors import InputError
from raymr.base.secrets import CREDENTIALS, without_secrets

# A `?` that starts no option is a wildcard.
URI = re.compile(
    r"(?P<scheme>[a-z][a-z0-9]+):(?P<slashes>//?)(?P<rest>.*?)(?:\?(?P<query>\w+=.*))?",
    re.DOTALL | re.IGNORECASE,
)
BARE_PERCENT = re.compile(r"%(?![\dA-Fa-f]{2})")
# These need no host, so Hadoop and Spark print their paths with one slash, as in `file:/tmp/out`.
HOSTLESS = ("file", "hdfs", "viewfs")
# The pauses between the attempts double from 25 ms, and come to about 13 s.
S3_ATTEMPTS = 9


def is_uri(path: str) -> bool:
    return URI.fullmatch(path) is not None


def plain_path(path: str) -> str:
    """So that `./a` and `a` compare equal."""
    return path if is_uri(path) else os.path.normpath(path)


def display_name(path: str) -> str:
    """A path as messages and reports may give it: a URI has no credentials and no options."""
    if not (uri := URI.fullmatch(path)):
        return path
    return without_secrets(f"{uri['scheme']}://{_host_and_path(uri)}")


def _host_and_path(uri: re.Match[str]) -> str:
    lacks_host = uri["slashes"] == "/" and uri["scheme"].lower() in HOSTLESS
    return f"/{uri['rest']}" if lacks_host else uri["rest"]


def open_uri(text: str) -> tuple[fs.FileSystem, str]:
    uri = URI.fullmatch(text)
    assert uri
    scheme = uri["scheme"].lower().replace("s3a", "s3")
    rest = _host_and_path(uri)
    if uri["slashes"] == "/" and scheme not in HOSTLESS:
        raise InputError(
            f"{display_name(text).replace('://', ':/', 1)} has one slash after its scheme, "
            "where a URI has two. Pass a URI as a string, since pathlib drops a slash, "
            "or start a local path with ./"
        )
    if login := CREDENTIALS.match(text, uri.start("rest"), uri.end("rest")):
        rest = quote(login[0][:-1], ":%") + "@" + rest[len(login[0]) :]
    if not rest:
        raise InputError(f"{display_name(text)} names no bucket, host or path.")
    host, slash, path = rest.partition("/")
    path = _keep_escaped_slashes(path)
    query = uri["query"] or ""
    if scheme == "s3":
        query = _with_endpoint(query)
        if "//" in f"/{unquote(path)}".rstrip("/"):
            raise unopenable_error(display_name(text))
    whole = f"{scheme}://{host}{slash}{quote(path, '/%')}" + (f"?{query}" if query else "")
    try:
        filesystem, path = fs.FileSystem.from_uri(BARE_PERCENT.sub("%25", whole))
    except (OSError, ValueError) as error:
        cause = str(error).replace(query, "...") if query else error
        raise InputError(f"Cannot open {display_name(text)}: {cause}") from None
    if filesystem.type_name == "hdfs":  # its listings give paths in this form
        path = posixpath.normpath("/" + path.lstrip("/"))
    return load_filesystem(pickle.dumps(filesystem)), path.rstrip("/") or "/"


def _keep_escaped_slashes(path: str) -> str:
    """A partition such as `url=a%2Fb` can only be named as it is listed, so it is not decoded."""
    folders = path.split("/")
    if not any("=" in folder and "%2F" in folder.upper() for folder in folders):
        return path
    return "/".join(folder.replace("%", "%25") if "=" in folder else folder for folder in folders)


def unopenable_error(name: str) -> InputError:
    return InputError(
        f"Cannot open {name}, since its key has `//`, `/./` or `/../` in it. "
        "Move the object to a key without that."
    )


def with_escapes_kept(name: str, path: str) -> str:
    """The `path` that the URI `name` was decoded to, but with `name=value` folders as written."""
    if not is_uri(name):
        return path
    written = name.rstrip("/").split("/")[3:]
    decoded = "/".join(map(unquote, written))
    if not path.endswith(decoded):
        return path
    kept = (folder if "=" in folder else unquote(folder) for folder in written)
    return path.removesuffix(decoded) + "/".join(kept)


def _with_endpoint(query: str) -> str:
    endpoint = os.getenv("AWS_ENDPOINT_URL_S3") or os.getenv("AWS_ENDPOINT_URL")
    region = os.getenv("AWS_REGION") or os.getenv("AWS_DEFAULT_REGION")
    defaults = {"endpoint_override": endpoint, "region": region} if endpoint else {}
    options = {name: value for name, value in defaults.items() if value} | dict(parse_qsl(query))
    return urlencode(options, quote_via=quote)


@cache
def load_filesystem(pickled: bytes) -> fs.FileSystem:
    """One client for each store in a process. S3's way of retrying does not survive a pickle."""
    filesystem = pickle.loads(pickled)
    if filesystem.type_name != "s3":
        return filesystem
    _, (options,) = filesystem.__reduce__()
    return fs.S3FileSystem(
        **options | {"retry_strategy": fs.AwsDefaultS3RetryStrategy(S3_ATTEMPTS)}
    )
