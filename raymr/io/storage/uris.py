"""The file system and the path that a URI names."""

import os
import pickle
import re
from functools import cache
from urllib.parse import parse_qsl, quote, urlencode

from pyarrow import fs

from raymr.engine.errors import InputError
from raymr.engine.secrets import CREDENTIALS, without_secrets

# A `?` that starts no option is a wildcard.
URI = re.compile(r"([a-z][a-z0-9]+)://(.*?)(?:\?(\w+=.*))?", re.DOTALL | re.IGNORECASE)
# The pauses between them double from 25 ms, and come to about 13 s.
S3_ATTEMPTS = 9


def shown(path: str) -> str:
    """A path as messages and reports may give it: a URI has no credentials and no options."""
    uri = URI.fullmatch(path)
    return without_secrets(f"{uri[1]}://{uri[2]}") if uri else path


def open_uri(uri: re.Match[str]) -> tuple[fs.FileSystem, str]:
    scheme, rest, query = uri[1].lower().replace("s3a", "s3"), uri[2], uri[3] or ""
    if login := CREDENTIALS.match(uri[0], uri.start(2), uri.end(2)):
        rest = quote(login[0][:-1], ":%") + "@" + rest[len(login[0]) :]
    if not rest:
        raise InputError(f"{shown(uri[0])} names no bucket, host or path.")
    host, slash, path = rest.partition("/")
    query = _with_endpoint(query) if scheme == "s3" else query
    try:
        whole = f"{scheme}://{host}{slash}{quote(path, '/%')}" + f"?{query}" * bool(query)
        filesystem, path = fs.FileSystem.from_uri(re.sub(r"%(?![\dA-Fa-f]{2})", "%25", whole))
    except (OSError, ValueError) as error:
        cause = str(error).replace(query, "...") if query else error
        raise InputError(f"Cannot open {shown(uri[0])}: {cause}") from None
    return rebuilt(pickle.dumps(filesystem)), path.rstrip("/") or "/"


def _with_endpoint(query: str) -> str:
    found = os.environ.get
    endpoint = found("AWS_ENDPOINT_URL_S3") or found("AWS_ENDPOINT_URL")
    region = found("AWS_REGION") or found("AWS_DEFAULT_REGION")
    defaults = {"endpoint_override": endpoint, "region": region} if endpoint else {}
    options = {name: value for name, value in defaults.items() if value} | dict(parse_qsl(query))
    return urlencode(options, quote_via=quote)


@cache
def rebuilt(pickled: bytes) -> fs.FileSystem:
    """One client for each store in a process. S3's way of retrying does not survive a pickle."""
    filesystem = pickle.loads(pickled)
    if filesystem.type_name != "s3":
        return filesystem
    _, (options,) = filesystem.__reduce__()
    return fs.S3FileSystem(
        **options | {"retry_strategy": fs.AwsDefaultS3RetryStrategy(S3_ATTEMPTS)}
    )
