"""MapReduce for Python, on Ray."""

from importlib import import_module
from typing import TYPE_CHECKING

from raymr import jobs

__version__ = "0.3.0"

if TYPE_CHECKING:
    from raymr.base.errors import InputError as InputError
    from raymr.base.errors import RaymrError as RaymrError
    from raymr.base.errors import RunError as RunError
    from raymr.base.errors import UserCodeError as UserCodeError
    from raymr.dataset.dataset import Dataset as Dataset
    from raymr.dataset.edge_inputs import read_edges as read_edges
    from raymr.dataset.partitions import drop_partitions as drop_partitions
    from raymr.dataset.sources import from_arrow as from_arrow
    from raymr.dataset.sources import from_items as from_items
    from raymr.dataset.sources import from_ray_data as from_ray_data
    from raymr.dataset.sources import read_files as read_files
    from raymr.dataset.sources import read_json as read_json
    from raymr.dataset.sources import read_lines as read_lines
    from raymr.dataset.sources import read_table as read_table
    from raymr.engine.session import connect as connect
    from raymr.jobs.clustering import clustering as clustering
    from raymr.jobs.communities import communities as communities
    from raymr.jobs.components import components as components
    from raymr.jobs.distances import distances as distances
    from raymr.jobs.friends import friends as friends
    from raymr.jobs.grandparents import grandparents as grandparents
    from raymr.jobs.matmul import matmul as matmul
    from raymr.jobs.pagerank import pagerank as pagerank
    from raymr.jobs.smooth import smooth as smooth
    from raymr.jobs.stream import stream as stream
    from raymr.jobs.topk import topk as topk
    from raymr.jobs.triangles import triangles as triangles
    from raymr.records.shared import broadcast as broadcast
    from raymr.records.shared import counter as counter
    from raymr.sparse.matrix import Matrix as Matrix
    from raymr.sparse.matrix import read_matrix as read_matrix

# Names load on first use: numba and Arrow take longer to import than `raymr --help` may take.
_MODULES = {
    "sparse.matrix": ["Matrix", "read_matrix"],
    "dataset.dataset": ["Dataset"],
    "dataset.sources": [
        "read_lines",
        "read_table",
        "read_json",
        "read_files",
        "from_items",
        "from_arrow",
        "from_ray_data",
    ],
    "dataset.partitions": ["drop_partitions"],
    "dataset.edge_inputs": ["read_edges"],
    "records.shared": ["broadcast", "counter"],
    "base.errors": ["InputError", "RaymrError", "RunError", "UserCodeError"],
    "engine.session": ["connect"],
    **{f"jobs.{job}": [job] for job in jobs.JOBS},
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'raymr' has no attribute {name!r}")
    value = getattr(import_module(f"raymr.{_HOMES[name]}"), name)
    if not isinstance(value, type):
        value = import_module("raymr.options").with_full_signature(value)
    return globals().setdefault(name, value)


def __dir__() -> list[str]:
    return __all__
