"""The child-parent self-join."""

from collections.abc import Iterable, Iterator
from typing import Annotated, Any

import numpy as np

from raymr.blocks.bands import best_pairing
from raymr.blocks.graph_job import NAME, Graph, graph_job
from raymr.blocks.graphs import adjacency
from raymr.blocks.panels import ColumnPanel
from raymr.blocks.product import products
from raymr.columns.batch import Batch
from raymr.columns.sort_key import by
from raymr.dataset.dataset import Dataset
from raymr.dataset.job_inputs import read_edges
from raymr.engine.task import Task, then
from raymr.io.graphs.options import EdgeOptions
from raymr.plan.rows import count_rows


def grandparents(
    input: Annotated[Any, "files of child and parent"],
    *,
    via: Annotated[bool, "give grandchild, parent and grandparent, one row a path"] = False,
    **options: Annotated[Any, EdgeOptions],
) -> Dataset:
    """Each grandchild with each of its grandparents, once.

    With A for the child-parent table, they are the cells of A·A. Rows of A go to the actors by
    their number of results, so the children of a hub are shared out.

    Example: raymr grandparents family.csv --missing NULL
    """
    columns = ["grandchild", "parent", "grandparent"] if via else ["grandchild", "grandparent"]

    def rows(graph: Graph, sort: bool) -> list[Task]:
        parents = adjacency(*graph)
        pairing = best_pairing(graph.coordinator, parents, parents)
        tasks = pairing.tasks(paths if via else pairs)
        return pairing.in_order(tasks, by(*columns)) if sort else tasks

    return graph_job(
        read_edges(input, **options),
        dict.fromkeys(columns, NAME),
        ["cut the table into panels", "look up each parent's parents"],
        rows,
        counts=lambda graph: then(rows(graph, False), count_rows),
    )


def pairs(children: Batch, panels: Iterable[ColumnPanel]) -> Iterator[Batch]:
    for panel in panels:
        for product in products(children, panel):
            yield Batch(grandchild=product.rows, grandparent=product.cols)


def paths(children: Batch, panels: Iterable[ColumnPanel]) -> Iterator[Batch]:
    for panel in panels:
        for rows, cols, cell_of, left, starts, ends in products(children, panel):
            parent = np.repeat(left.col, ends - starts)
            yield Batch(grandchild=rows[cell_of], parent=parent, grandparent=cols[cell_of])
