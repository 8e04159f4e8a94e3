"""The built-in jobs. To add one, write `NAME.py` with a function `NAME`, and list it here."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

# The summaries stand here so that `raymr --help` need not import the jobs.
JOBS = {
    "topk": "the most frequent keys, exactly",
}


def load(name: str) -> Callable[..., Any]:
    return getattr(import_module(f"{__name__}.{name}"), name)
