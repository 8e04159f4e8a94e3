"""The built-in jobs. To add one, write `NAME.py` with a function `NAME`, and list it here."""

from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from raymr.dataset.dataset import Dataset

# The summaries stand here so that `raymr --help` need not import the jobs.
JOBS = {
    "topk": "the most frequent keys, exactly",
    "triangles": "list or count a graph's triangles",
    "friends": "the friends that each pair of people shares",
    "grandparents": "grandchild and grandparent pairs, from a child-parent table",
    "pagerank": "each node's PageRank",
    "components": "each node's connected component",
    "distances": "the hops, or the least weight, from one node to each that it reaches",
    "clustering": "each node's local clustering coefficient",
    "communities": "each node's community, by label propagation",
    "smooth": "replace a matrix's outlying cells by their neighbours' mean",
    "matmul": "multiply two sparse matrices",
    "stream": "run any programs as mapper and reducer, like Hadoop Streaming",
}


def load(name: str) -> Callable[..., "Dataset"]:
    return getattr(import_module(f"{__name__}.{name}"), name)
