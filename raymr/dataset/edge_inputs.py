"""Edges for the built-in jobs: from files, or from anything that a dataset can be."""

import uuid
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
import pyarrow as pa

from raymr.base.errors import InputError
from raymr.base.messages import Flag
from raymr.columns.batch import Batch
from raymr.dataset.dataset import Dataset
from raymr.dataset.job_inputs import as_dataset, as_name
from raymr.dataset.kinds import Kind
from raymr.engine.context import current
from raymr.engine.shuffle.coordinator import ShuffleCoordinator
from raymr.engine.task import Task, then
from raymr.io.graphs.columns import pick_edge_columns
from raymr.io.graphs.edges import EdgeFiles, table_edges
from raymr.io.graphs.ends import Ends
from raymr.io.graphs.foreign import looks_like_adjacency
from raymr.io.graphs.ids import EndTypes, id_type
from raymr.io.graphs.options import EdgeOptions, WeightedEdgeOptions
from raymr.io.graphs.weights import UnusedWeights
from raymr.io.source import is_paths
from raymr.plan.facts import Facts, OrderNeed
from raymr.plan.node import Node, Ready, frozen
from raymr.plan.sources import Scan
from raymr.records.chunk import Records
from raymr.records.tabulating import table_of

EDGES = pa.schema({"source": pa.large_string(), "target": pa.large_string()})
WEIGHTED_EDGES = EDGES.append(pa.field("value", pa.float64()))


@frozen
class EdgeScan(Scan):
    source: EdgeFiles

    @property
    def id_type(self) -> pa.DataType:
        """Once it has been looked up."""
        return self.source.id_type

    def lower(self, coordinator: ShuffleCoordinator) -> Ready:
        coordinator.stats.tally.finding(UnusedWeights).are_there |= self.source.has_unused_weights
        return super().lower(coordinator)


class Subject(NamedTuple):
    """As the layout of lowered edges, it is the subject of their `EndTypes`."""

    key: str

    def over(self, _: list[Task]) -> Self:
        return self


@frozen
class TakenEdges(Node):
    options: EdgeOptions
    ends: Ends

    def __str__(self) -> str:
        return "take edges"

    def derive(self) -> Facts:
        return Facts.of(WEIGHTED_EDGES if self.ends.weighted else EDGES)

    def order_needed(self, need: OrderNeed) -> OrderNeed:
        return OrderNeed.NONE

    @property
    def id_type(self) -> pa.DataType | None:
        """None if only the rows can tell."""
        schema = self.input.facts.schema
        if not schema:
            return None
        picked = pick_edge_columns("The table", schema.names, self.options)
        return id_type(schema.types[number] for number in picked.ends)

    def lower(self, coordinator: ShuffleCoordinator) -> Ready:
        subject = Subject(uuid.uuid4().hex)
        tasks = then(self.tasks_in, partial(_edges_in, self.options, self.ends, subject))
        return replace(self.ready(tasks), layout=subject)


def read_edges(
    input: object,
    *,
    weights: bool = True,
    **options: Annotated[Any, EdgeOptions],  # noqa: ANN401
) -> Dataset:
    """(source, target) pairs of text, from files, a table or pairs.

    With `weights`, rows of three or more numbers are edges with further columns, and not lists.
    """
    return read_graph(input, EdgeOptions(**options), weights)


def read_graph(
    input: Any,  # noqa: ANN401
    options: EdgeOptions,
    weights: bool = True,
    lone_nodes: bool = False,
) -> Dataset:
    """`read_edges`. With `lone_nodes`, a node that is in no edge comes as a self-loop."""
    ends = Ends(options.missing, lone_nodes, weighted=bool(options.weight_column))
    if is_paths(input):
        files = EdgeFiles(input, options, weights, ends)
        schema = WEIGHTED_EDGES if ends.weighted else EDGES
        return Dataset(EdgeScan((), files, "edges", schema), Kind.RESULT)
    records = as_dataset(_as_pairs(input, options)).records
    return Dataset(TakenEdges((records,), options, ends), Kind.RESULT)


def has_no_directions(graph: object) -> bool:
    """NetworkX lists each edge of an undirected graph once, from either end."""
    is_directed = getattr(graph, "is_directed", None)
    return callable(is_directed) and not is_directed()


def _as_pairs(data: Any, options: EdgeOptions) -> object:  # noqa: ANN401
    """NetworkX's `graph.edges` maps each pair to its attributes, and the graph lists its nodes."""
    weight = options.weight_column
    if callable(getattr(data, "edges", None)):
        lone = [node for node, degree in data.degree() if not degree]
        if weight:
            return [*data.edges(data=True), *((node, None, {}) for node in lone)]
        # Of the attributes, only a weight goes along, to be reported as unused.
        edges = (
            (*ends, {"weight": None}) if "weight" in attributes else tuple(ends)
            for *ends, attributes in data.edges(data=True)
        )
        return [*edges, *((node, []) for node in lone)]
    if weight and isinstance(data, Mapping):
        raise InputError(
            "A mapping has no column of weights. Give rows such as (source, target, weight), or a "
            "NetworkX graph."
        )
    if isinstance(data, Mapping) and isinstance(next(iter(data), None), tuple):
        return list(data)
    is_matrix = _is_adjacency(data) or (weight and hasattr(data, "to_scipy"))
    if hasattr(data, "tocoo") or (is_matrix and not (options.layout or options.columns)):
        raise InputError(
            "This seems to be an adjacency matrix. Give its pairs: zip(*matrix.nonzero())."
        )
    if isinstance(data, Mapping):  # a view of a node's neighbours would be pickled with its graph
        return [
            (owner, list(neighbours) if isinstance(neighbours, Mapping) else neighbours)
            for owner, neighbours in data.items()
        ]
    return data


def _is_adjacency(data: object) -> bool:
    """It takes an array, a data frame or a list of rows."""
    with suppress(TypeError, ValueError, LookupError):
        if isinstance(data, list):
            height, width = len(data), len(data[0])
        else:
            height, width = tuple(getattr(data, "shape", ()))
        if height == width:
            values = np.asarray(data)
            return values.dtype.kind in "biuf" and looks_like_adjacency(values, whole=True)
    return False


def _edges_in(
    options: EdgeOptions, ends: Ends, subject: Subject, chunks: Iterable[Records | Batch]
) -> Iterator[Batch]:
    for chunk in filter(len, chunks):
        if isinstance(chunk, Records):
            table = _pair_table(chunk.records(), options, ends)
        else:
            table = chunk.to_arrow()
        picked = pick_edge_columns("The table", table.column_names, options)
        current().tally.finding(EndTypes, subject).kinds.update(
            table.schema.types[number] for number in picked.ends
        )
        current().tally.finding(UnusedWeights).are_there |= picked.has_unused_weights
        yield table_edges(ends, table.select(picked.all))


def _pair_table(records: list[Any], options: EdgeOptions, ends: Ends) -> pa.Table:
    has_names = isinstance(records[0], dict) or len(getattr(records[0], "_fields", ())) > 2
    if has_names or options.wanted_columns:
        return table_of(records)
    if options.weight_column:
        return _weighted_table(records, options.weight_column)
    takes_weights = isinstance(options, WeightedEdgeOptions)
    sources: list[object] = []
    targets: list[object] = []
    for record in records:
        if isinstance(record, str | bytes) or not hasattr(record, "__len__") or len(record) < 2:
            raise InputError(
                f"An edge is a pair of names, or a name and a list, not {record!r:.80}."
            )
        source, target, *rest = record
        if rest and isinstance(rest[0], Mapping) and "weight" in rest[0]:
            current().tally.finding(UnusedWeights).are_there |= takes_weights
        is_name = isinstance(target, str | bytes) or type(source) is type(target) is tuple
        listed = [target] if is_name or not isinstance(target, Collection) else list(target)
        if not listed and ends.lone_nodes:
            listed = [None]
        sources += [source] * len(listed)
        targets += listed
    return pa.table([_as_names(sources), _as_names(targets)], ["u", "v"])


def _weighted_table(records: list[Any], weight: str) -> pa.Table:
    """From rows that have the weight in that place, or by that name in a dict after the ends."""

    def weight_of(row: Any) -> object:  # noqa: ANN401
        if isinstance(row, Sequence | np.ndarray) and not isinstance(row, str | bytes):
            if len(row) == 3 and isinstance(row[2], Mapping):
                return row[2].get(weight)
            if weight.isdecimal() and 2 < int(weight) <= len(row):
                return row[int(weight) - 1]
        raise InputError(
            f"The edge {row!r:.80} has no ", Flag("weight", weight), " after its ends."
        )

    weights = table_of([(weight_of(row),) for row in records]).column(0)
    ends = (_as_names([row[end] for row in records]) for end in (0, 1))
    return pa.table([*ends, weights], ["source", "target", weight])


def _as_names(values: list[object]) -> pa.Array:
    kinds = set(map(type, values)) - {type(None)}
    if bool not in kinds and all(issubclass(kind, Integral) for kind in kinds):
        with suppress(OverflowError, pa.ArrowException):
            return pa.array(values, pa.int64() if kinds else pa.null())
    return pa.array(map(as_name, values), pa.string())
