"""The methods that run a dataset."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import IO, TYPE_CHECKING, Any, Literal, TypeVar

import pyarrow as pa

from raymr.base.errors import InputError, UserCodeError
from raymr.base.tracebacks import drop_our_frames
from raymr.columns import doubts
from raymr.columns.batch import require_distinct
from raymr.columns.sort_key import by, in_key_order
from raymr.columns.types import combine_tables, empty_table, public_schema, public_table
from raymr.dataset.arguments import Columns, count_of, names_of
from raymr.dataset.display import describe_dataset, format_records, format_table
from raymr.dataset.kinds import Kind
from raymr.dataset.spark_names import IN_PLACE_OF
from raymr.engine.chunks import stored
from raymr.engine.session import connect, stay_connected
from raymr.engine.shuffle.coordinator import ShuffleCoordinator
from raymr.engine.stats import Stats
from raymr.engine.task import then
from raymr.io.results.destination import Destination
from raymr.io.results.layout import FORMATS, Layout, Mode
from raymr.io.results.output import print_rows, write_target
from raymr.io.results.parquet import PARQUET, encode_tables
from raymr.io.results.spec import Format, OutputSpec, When
from raymr.io.results.target import lasting_place
from raymr.io.storage.place import PathLike, Place
from raymr.options import require_flags
from raymr.plan.explain import explain
from raymr.plan.facts import OrderNeed
from raymr.plan.fitting import Fit
from raymr.plan.functions import Strings
from raymr.plan.node import Node, Ready, Usage, walk
from raymr.plan.query import Consume, look_up_plan, optimise_plan, run_plan
from raymr.plan.rows import Count, Peek, SpreadDicts, ToTable
from raymr.plan.sort import SortForFolders, SortRecords
from raymr.records.chunk import in_small_pieces
from raymr.records.sorting import IN_KEY_ORDER, RecordOrder
from raymr.terminal import Stdout

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl
    import ray.data

T = TypeVar("T")


class Results:
    """`node` is the plan's last step, and `stats` describes its latest run."""

    stats: Stats | None = None
    is_matrix = False

    def __init__(self, node: Node, kind: Kind = Kind.RECORDS) -> None:
        self.node, self.kind = node, kind

    def __repr__(self) -> str:
        return describe_dataset(f"raymr.{type(self).__name__}", self.node)

    if not TYPE_CHECKING:  # or any name would pass for an attribute

        def __getattr__(self, name: str) -> object:
            if name in IN_PLACE_OF:
                raise AttributeError(f"In place of Spark's {name}, use {IN_PLACE_OF[name]}.")
            return object.__getattribute__(self, name)

    @property
    def schema(self) -> pa.Schema | None:
        """Arrow's schema of the rows, or None if only a run can tell.

        For text files it follows their first rows, and a run may widen it.
        """
        schema = look_up_plan(self.node).facts.schema
        return None if schema is None else public_schema(schema)

    def show(self, n: int = 10) -> None:
        """Print the first `n` rows."""

        def text(coordinator: ShuffleCoordinator, rows: Ready) -> str:
            records = _as_list(coordinator, rows)
            names = rows.facts.names or _field_names(records)
            if self.kind is Kind.RECORDS or not names:
                return format_records(records)
            return format_table(records, names)

        print(self._result(Peek((self.node,), count_of(n=n)), text))

    def write(
        self,
        path: PathLike,
        *,
        format: str | None = None,
        compression: str | None = None,
        partition_by: Columns = (),
        parts: int | None = None,
        header: bool | None = None,
        mode: Literal["append", "replace_partitions"] | None = None,
        overwrite: bool = False,
        sort: bool = False,
    ) -> Stats:
        """Write a folder of parts, or one file if the name has a format's extension.

        With a `mode`, the rows join a folder or a Delta table that may be there already, or replace
        the partitions that they fall in. The dataset may then read that table itself.
        """
        require_flags(header=header, overwrite=overwrite, sort=sort)
        is_flat = isinstance(partition_by, Sequence | None) and not partition_by
        keys = () if is_flat else names_of(partition_by)
        require_distinct(keys)
        asked = Layout.of(path, self.is_matrix, format, compression, keys, parts, header)
        update = Mode.of(mode, not asked.is_file, self.is_matrix, overwrite)
        destination = Destination.of(lasting_place(path), asked, bool(format), update, overwrite)
        layout, target = destination.layout, destination.target
        node = self._node_for(layout.format)
        if sort:
            node = self._in_order(node)
        if stored := destination.stored_schema:
            node = Fit((ToTable((node,)),), target.place.name, stored)
        need = OrderNeed.ALL if sort else OrderNeed.ASKED

        def check(usage: Usage) -> None:
            nonlocal target
            target = replace(target, inputs=usage.places)
            target.check()
            target.refuse_lists(tolerance.path for tolerance in usage.tolerances)

        def write(coordinator: ShuffleCoordinator, rows: Ready) -> Stats:
            spec = destination.adapted(self._text_spec(rows, layout))
            write_target(coordinator, rows.tasks, spec, layout, target)
            return coordinator.stats

        return self._result(self._laid_out(node, layout), write, need, check)

    def print_to(
        self, stream: IO[bytes] | Stdout, format: str = "tsv", header: bool | None = None
    ) -> None:
        """Write the rows, in key order, to a binary stream."""
        layout = Layout(FORMATS[format], header=header)

        def write(coordinator: ShuffleCoordinator, rows: Ready) -> None:
            spec = self._text_spec(rows, layout)
            print_rows(coordinator, rows.tasks, spec, layout.format, stream)

        self._result(self._laid_out(self._printed(), layout), write)

    def __iter__(self) -> Iterator[Any]:
        with closing(self._results(self.records, _in_lists, streams=True)) as lists:
            for records in lists:
                yield from records

    def collect(self) -> list[Any]:
        """All the records, as a list."""
        return self._result(self.records, _as_list)

    def take(self, n: int) -> list[Any]:
        """The first `n` rows. Tasks that they do not need are not run."""
        first = Peek((self.node,), count_of(n=n))
        return self._result(Strings((first,)) if self.kind is Kind.LINES else first, _as_list)

    def count(self) -> int:
        """The number of records."""

        def total(coordinator: ShuffleCoordinator, counts: Ready) -> int:
            # Each task yields its count as a label. A built-in job may count without making rows.
            return sum(shard.label for shard in coordinator.run("count", counts.tasks))

        return self._result(Count((self.node,)), total)

    def to_arrow(self) -> pa.Table:
        """All the rows, as an Arrow table."""

        def table(coordinator: ShuffleCoordinator, rows: Ready) -> pa.Table:
            spec = self._spec(rows)
            tables = coordinator.chunks("collect", then(rows.tasks, partial(encode_tables, spec)))
            return public_table(combine_tables(list(tables) or [empty_table(spec.schema)]))

        return self._result(self._as_table(self.node), table)

    def to_pandas(self) -> "pd.DataFrame":
        """All the rows, as a pandas data frame. Integers with nulls among them stay integers."""
        import pandas as pd

        table = self.to_arrow()
        frame = table.to_pandas()
        for name, column in zip(table.column_names, table.columns, strict=True):
            if pa.types.is_integer(column.type) and column.null_count:
                frame[name] = column.to_pandas(types_mapper=pd.ArrowDtype)
        return frame

    def to_polars(self) -> "pl.DataFrame":
        """All the rows, as a Polars data frame."""
        from raymr.tables.frames import frame_of_table

        return frame_of_table(self.to_arrow())

    def to_ray_data(self) -> "ray.data.Dataset":
        """The rows as a Ray Data dataset. It gets references, so Ray stays up until exit."""
        from raymr.engine.ray.data import dataset_of

        def hand_over(coordinator: ShuffleCoordinator, rows: Ready) -> "ray.data.Dataset":
            spec = self._spec(rows)
            blocks = then(
                then(rows.tasks, partial(encode_tables, spec)), partial(map, public_table)
            )
            shards = coordinator.run("hand over", blocks)
            tables = [shard.stored.ref for shard in shards if shard.stored.ref]
            return dataset_of(
                tables or [coordinator.scheduler.store.put(public_table(empty_table(spec.schema)))]
            )

        with connect(engine="ray"):
            stay_connected()
            return self._result(self._as_table(self.node), hand_over)

    def explain(self) -> str:
        """How each input will be read, and the plan as a tree. Runs nothing."""
        return explain(optimise_plan(self.node))

    def inputs(self) -> list[Place]:
        """The files that the rows come from."""
        return Usage.total(walk(look_up_plan(self.node))).places

    @property
    def records(self) -> Node:
        """The plan of the rows as functions get them."""
        return Strings((self.node,)) if self.kind is Kind.LINES else self.node

    def _printed(self) -> Node:
        return self._in_order(self.node)

    def _node_for(self, format: Format) -> Node:
        return self.node

    def _spec(self, rows: Ready) -> OutputSpec:
        schema = rows.facts.schema or pa.schema([])
        schema = pa.schema(map(doubts.without_doubt, schema), schema.metadata)
        return OutputSpec(schema, lines=self.kind is Kind.LINES)

    def _text_spec(self, rows: Ready, layout: Layout) -> OutputSpec:
        header = self._default_header(layout) if layout.header is None else When(layout.header)
        exact = self._exactness(layout)
        return replace(self._spec(rows), header=header, exact=exact, compression=layout.compression)

    def _default_header(self, layout: Layout) -> When:
        if self.kind in (Kind.LINES, Kind.RESULT):
            return When.NEVER
        if layout.format.name == "csv" or layout.is_file:
            return When.IF_NAMED
        return When.NEVER

    def _exactness(self, layout: Layout) -> When:
        """Whether text has to read back as the same values.

        Lines, built-in jobs' rows and plain tuples between tabs are written as Hadoop would.
        """
        if self.kind in (Kind.LINES, Kind.RESULT):
            return When.NEVER
        if self.kind is Kind.TABLE or layout.partition_by or layout.format.name == "csv":
            return When.ALWAYS
        if layout.is_file:
            return When.IF_NAMED
        return When.NEVER

    def _laid_out(self, node: Node, layout: Layout) -> Node:
        if layout.partition_by:
            return SortForFolders(
                (node if node.facts.typed else ToTable((node,)),), by(*layout.partition_by)
            )
        if layout.format.name == "csv" and self.kind is Kind.RECORDS and not isinstance(node, Fit):
            return SpreadDicts((node,))
        return self._as_table(node) if layout.format is PARQUET else node

    def _as_table(self, node: Node) -> Node:
        """Records get one set of columns, wherever their chunks were cut."""
        return ToTable((node,)) if self.kind is Kind.RECORDS else node

    def _in_order(self, node: Node) -> Node:
        """Rows without an order of their own are put in key order."""
        if node.facts.ordering:
            return node
        if self.kind is Kind.RECORDS:
            return SortRecords((node,), RecordOrder(IN_KEY_ORDER))
        table = ToTable((node,), strict=False)
        return SortRecords((table,), RecordOrder(IN_KEY_ORDER), like=in_key_order(""))

    def _results(
        self,
        node: Node,
        consume: Consume[Iterable[T]],
        need: OrderNeed = OrderNeed.ALL,
        check: Callable[[Usage], None] = lambda _: None,
        streams: bool = False,
    ) -> Generator[T, None, None]:
        on_start = partial(setattr, self, "stats")
        try:
            yield from run_plan(node, need, check, consume, on_start, streams)
        except (InputError, UserCodeError) as error:
            drop_our_frames(error)
            raise

    def _result(
        self,
        node: Node,
        consume: Consume[T],
        need: OrderNeed = OrderNeed.ALL,
        check: Callable[[Usage], None] = lambda _: None,
    ) -> T:
        (value,) = self._results(node, lambda *given: [consume(*given)], need, check)
        return value


def _field_names(rows: list[object]) -> list[str]:
    return list(getattr(rows[0], "_fields", ())) if rows else []


def _in_lists(coordinator: ShuffleCoordinator, rows: Ready) -> Iterator[list[object]]:
    chunks = coordinator.chunks("collect", then(rows.tasks, stored))
    return (piece.records() for piece in in_small_pieces(chunks))


def _as_list(coordinator: ShuffleCoordinator, rows: Ready) -> list[object]:
    return list(chain.from_iterable(_in_lists(coordinator, rows)))
