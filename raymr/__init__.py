"""MapReduce for Python, on Ray."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from raymr import jobs

__version__ = "0.1.0"

if TYPE_CHECKING:
    from raymr.dataset.dataset import Dataset as Dataset
    from raymr.engine.errors import InputError as InputError
    from raymr.engine.errors import RaymrError as RaymrError
    from raymr.engine.errors import RunError as RunError
    from raymr.engine.session import connect as connect
    from raymr.jobs.topk import topk as topk

# Names load on first use: numba and Arrow take longer to import than `raymr --help` may take.
_MODULES = {
    "blocks.matrix": ["Matrix"],
    "blocks.matrix_input": ["read_matrix"],
    "dataset.dataset": ["Dataset"],
    "dataset.sources": ["from_arrow", "from_items", "read_edges", "read_lines", "read_table"],
    "dataset.shared": ["broadcast", "counter"],
    "engine.errors": ["InputError", "RaymrError", "RunError", "UserCodeError"],
    "engine.session": ["connect"],
    **{f"jobs.{job}": [job] for job in jobs.JOBS},
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'raymr' has no attribute {name!r}")
    return getattr(import_module(f"raymr.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
