"""The child-parent self-join."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Annotated, Any

import numpy as np

from raymr.columns.batch import Batch
from raymr.columns.sort_key import by
from raymr.dataset.dataset import Dataset
from raymr.dataset.edge_inputs import read_edges
from raymr.engine.task import Step, Task
from raymr.graph.adjacency import adjacency, without_loops
from raymr.graph.job import NAME, Graph, graph_job
from raymr.io.graphs.options import EdgeOptions
from raymr.sparse.bands import best_pairing
from raymr.sparse.panels import Panel
from raymr.sparse.product import products


def grandparents(
    input: Annotated[object, "files of child and parent"],
    *,
    via: Annotated[bool, "give grandchild, parent and grandparent, one row a path"] = False,
    **options: Annotated[Any, EdgeOptions],  # noqa: ANN401
) -> Dataset:
    """Each grandchild with each of its grandparents, once.

    With A for the child-parent table, they are the cells of A·A. Rows of A go to the actors by
    their number of results, so the children of a hub are shared out.

    Example: raymr grandparents family.csv --missing NULL
    """
    columns = ["grandchild", "parent", "grandparent"] if via else ["grandchild", "grandparent"]
    return graph_job(
        read_edges(input, **options),
        dict.fromkeys(columns, NAME),
        ["cut the table into blocks", "look up each parent's parents"],
        partial(_plan_rows, _list_paths if via else _list_pairs, columns),
    )


def _plan_rows(multiply: Step, columns: list[str], graph: Graph, sort: bool) -> list[Task]:
    parents = adjacency(without_loops(graph))
    pairing = best_pairing(graph.coordinator, parents, parents)
    tasks = pairing.tasks(multiply)
    return pairing.in_order(tasks, by(*columns)) if sort else tasks


def _list_pairs(children: Batch, panels: Iterable[Panel]) -> Iterator[Batch]:
    for panel in panels:
        for product in products(children, panel):
            yield Batch(grandchild=product.rows, grandparent=product.cols)


def _list_paths(children: Batch, panels: Iterable[Panel]) -> Iterator[Batch]:
    for panel in panels:
        for rows, cols, cell_of, left, starts, ends in products(children, panel):
            parent = np.repeat(left.numbers("col"), ends - starts)
            yield Batch(grandchild=rows[cell_of], parent=parent, grandparent=cols[cell_of])
