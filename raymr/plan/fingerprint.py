"""What a plan's rows depend on, as one hash: its input files, its steps and their functions."""

import hashlib
import os
from dataclasses import replace
from functools import partial

from raymr.engine.stats import Stats
from raymr.io.source import Inputs, Source
from raymr.io.storage.files import File
from raymr.io.tables.source import Table
from raymr.plan.cache import Cached, Fill
from raymr.plan.digest import Digester, DoubtError, Fingerprint
from raymr.plan.node import Node, walk
from raymr.plan.sources import Reading, TableScan
from raymr.records.chunk import Records
from raymr.records.user_code import UserFunction


def fingerprint(root: Node, version: object) -> Fingerprint:
    """That of a plan that has been looked up. It raises `DoubtError` where it cannot tell."""
    found: dict[Node, Fingerprint] = {}
    for node in walk(root, lambda node: () if node.saved_fingerprint else node.inputs):
        found[node] = _fingerprint_node(node, found)
    return _hash_with_inputs(version, [found[root]], found)


def _fingerprint_node(node: Node, found: dict[Node, Fingerprint]) -> Fingerprint:
    if isinstance(node, Cached):
        if not node.cache.fingerprint:
            raise DoubtError("a cache() before it was filled by a result that had no checkpoint")
        return node.cache.fingerprint
    if node.saved_fingerprint:
        return node.saved_fingerprint
    inputs = [found[source] for source in node.inputs]
    if isinstance(node, Fill) and (cache := node.cache()):
        cache.fingerprint = inputs[0]
        return inputs[0]
    files = list(map(_file_state, node.usage.files)) if isinstance(node, Reading) else []
    if isinstance(node, TableScan):  # its schema is a guess, and follows from its files
        node = replace(node, schema=None)
    return _hash_with_inputs((type(node), node.arguments, files), inputs, found)


def _hash_with_inputs(
    value: object, inputs: list[Fingerprint], found: dict[Node, Fingerprint]
) -> Fingerprint:
    digester = Digester(partial(_stand_in, found))
    digest = digester.digest((value, tuple(source.digest for source in inputs)))
    classes = (cls for source in inputs for cls in source.classes)
    return Fingerprint(digest, tuple(dict.fromkeys([*classes, *digester.classes])))


def _stand_in(found: dict[Node, Fingerprint], value: object) -> object:
    """raymr's own objects, without what differs from one run to the next."""
    if isinstance(value, Node):
        return (
            found[value].digest if value in found else (type(value), value.arguments, value.inputs)
        )
    if isinstance(value, UserFunction):
        return value.given, value.tolerance and value.tolerance.most
    if isinstance(value, Inputs):
        return value.options, value.choose_reader if isinstance(value, Source) else None
    if isinstance(value, Records):
        return value.records()
    if isinstance(value, Table | Stats):
        return ()
    if type(value).__module__.startswith("polars."):
        import polars as pl

        from raymr.tables.syntax import calls_python

        if isinstance(value, pl.Expr) and calls_python(value):
            raise DoubtError("a Polars expression before it calls Python")
    return None


def _file_state(file: File) -> tuple[object, ...]:
    """Adds ctime or ETag, since `cp -p` preserves mtime and an object's mtime is in seconds."""
    place = file.place
    layout = file.name, file.size, file.folders, repr(file.manifest)
    if place.is_in_job_folder:  # each job unpacks a new copy
        return *layout, hashlib.blake2b(place.read_bytes()).digest()
    if place.is_local:
        return *layout, place.path, file.modified, os.stat(place.path).st_ctime_ns
    with place.opened()[0] as handle:
        return *layout, place.path, file.modified, handle.metadata().get("ETag")
