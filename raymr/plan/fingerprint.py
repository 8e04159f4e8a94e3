"""What a plan's rows depend on, as one hash: its input files, its steps and their functions."""

import hashlib
import os
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from raymr.engine.stats import Stats
from raymr.io.source import Inputs
from raymr.io.storage.files import File
from raymr.io.tables.source import Table
from raymr.plan.cache import Cached, Fill
from raymr.plan.digest import Digester, DoubtError
from raymr.plan.node import Node, walk
from raymr.plan.sources import Reading, TableScan
from raymr.records.chunk import Records
from raymr.records.user_code import UserFunction


class Fingerprint(NamedTuple):
    """`classes` are those of the user's that the rows may hold."""

    digest: str
    classes: tuple[type, ...]


def fingerprint(root: Node, version: Any) -> Fingerprint:
    """Of a plan that has been looked up. It raises `DoubtError` where it cannot tell."""
    found: dict[Node, Fingerprint] = {}
    for node in walk(root, lambda own: () if getattr(own, "fingerprint", None) else own.inputs):
        found[node] = _of_node(node, found)
    return _hashed(version, [found[root]], found)


def _of_node(node: Node, found: dict[Node, Fingerprint]) -> Fingerprint:
    if isinstance(node, Cached):
        if not node.cache.fingerprint:
            raise DoubtError("a cache() before it was filled by a result that had no checkpoint")
        return node.cache.fingerprint
    if own := getattr(node, "fingerprint", None):
        return own
    inputs = [found[own] for own in node.inputs]
    if isinstance(node, Fill) and (cache := node.cache()):
        cache.fingerprint = inputs[0]
        return inputs[0]
    files = list(map(_state, node.usage.files)) if isinstance(node, Reading) else []
    if isinstance(node, TableScan):  # its schema is a guess, and follows from its files
        node = replace(node, schema=None)
    return _hashed((type(node), node.arguments, files), inputs, found)


def _hashed(value: Any, inputs: list[Fingerprint], found: dict[Node, Fingerprint]) -> Fingerprint:
    digester = Digester(partial(_stand_in, found))
    digest = digester.digest((value, tuple(own.digest for own in inputs)))
    classes = (cls for own in inputs for cls in own.classes)
    return Fingerprint(digest, tuple(dict.fromkeys([*classes, *digester.classes])))


def _stand_in(found: dict[Node, Fingerprint], value: Any) -> Any:
    """raymr's own objects, without what differs from one run to the next."""
    if isinstance(value, Node):
        return (
            found[value].digest if value in found else (type(value), value.arguments, value.inputs)
        )
    if isinstance(value, UserFunction):
        return (value.given,)
    if isinstance(value, Inputs):
        return value.options, getattr(value, "choose_reader", None)
    if isinstance(value, Records):
        return value.records()
    if isinstance(value, Table | Stats):
        return ()
    if type(value).__module__.startswith("polars.") and hasattr(type(value), "meta"):
        from raymr.tables.syntax import calls_python

        if calls_python(value):
            raise DoubtError("a Polars expression before it calls Python")
    return None


def _state(file: File) -> tuple[Any, ...]:
    """Adds ctime or ETag, since `cp -p` preserves mtime and an object's mtime is in seconds."""
    place, layout = file.place, (file.name, file.size, file.folders, repr(file.manifest))
    if place.is_in_job_folder:  # each job unpacks a new copy
        return *layout, hashlib.blake2b(place.read_bytes()).digest()
    if place.is_local:
        return *layout, place.path, file.modified, os.stat(place.path).st_ctime_ns
    with place.opened()[0] as handle:
        return *layout, place.path, file.modified, handle.metadata().get("ETag")
