"""Column steps on each row that need no expression, and what all column steps share."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import filterfalse

import pyarrow as pa

from raymr.base.errors import InputError
from raymr.columns.arrow import is_list
from raymr.columns.batch import Batch, require_distinct
from raymr.engine.shuffle.coordinator import ShuffleCoordinator
from raymr.engine.task import then
from raymr.io.tables.parquet import Bounded
from raymr.plan.facts import Facts, OrderNeed
from raymr.plan.node import Names, Node, Ready, frozen
from raymr.tables.explode import explode_lists
from raymr.tables.schemas import require_columns


@frozen
class ColumnStep(Node):
    """A node with one input, a table. It is checked as soon as that has a schema."""

    needs_columns = True

    def derive(self) -> Facts:
        facts = self.input.facts
        if facts.schema is None or facts.is_blank:
            return self.derive_unchecked(replace(facts, partitioning=None))
        return self.derive_checked(facts, facts.schema)

    def derive_unchecked(self, facts: Facts) -> Facts:
        """Its facts while the input's columns are unknown."""
        return facts.changed(facts.schema, {})

    def derive_checked(self, facts: Facts, schema: pa.Schema) -> Facts:
        """Its facts for an input with this schema. It raises if the step does not fit that."""
        raise NotImplementedError

    def order_needed(self, need: OrderNeed) -> OrderNeed:
        return need


def same_names(names: Iterable[str]) -> dict[str, str]:
    return {name: name for name in names}


@frozen
class Relabel(ColumnStep):
    """Keeps some columns, and gives them new names."""

    def new_names(self, schema: pa.Schema) -> dict[str, str]:
        raise NotImplementedError

    def derive_checked(self, facts: Facts, schema: pa.Schema) -> Facts:
        names = self.new_names(schema)
        if not names:
            raise InputError(f"Cannot {self}: a table needs at least one column.")
        require_distinct(list(names.values()))
        fields = [schema.field(old).with_name(new) for old, new in names.items()]
        return facts.changed(pa.schema(fields), names)

    def narrow_to(self, wanted: Names) -> tuple[Node, Sequence[Iterable[str]]]:
        names = {old: new for old, new in self._names.items() if new in wanted}
        renamed = tuple((old, new) for old, new in names.items() if old != new)
        if not renamed:
            return self.input, [names]
        return Rename((Pick(self.inputs, tuple(names)),), renamed), [names]

    def untouched_columns(self, side: int) -> Iterable[str]:
        return [old for old, new in self._names.items() if old == new]

    def lower(self, coordinator: ShuffleCoordinator) -> Ready:
        return self.ready(then(self.tasks_in, partial(_relabel_columns, self._names)))

    @property
    def _names(self) -> dict[str, str]:
        schema = self.input.facts.schema
        return {} if schema is None else self.new_names(schema)


def _relabel_columns(names: dict[str, str], chunks: Iterable[Batch]) -> Iterator[Batch]:
    return (Batch(**{new: batch.columns[old] for old, new in names.items()}) for batch in chunks)


@frozen
class Pick(Relabel):
    names: tuple[str, ...]

    def __str__(self) -> str:
        return f"select {', '.join(self.names)}"

    def new_names(self, schema: pa.Schema) -> dict[str, str]:
        require_distinct(self.names)
        return same_names(require_columns(schema, self.names))

    def passes(self, side: int, condition: Bounded) -> bool:
        return condition.columns <= set(self.names)


@frozen
class Drop(Relabel):
    names: tuple[str, ...]

    def __str__(self) -> str:
        return f"drop {', '.join(self.names)}"

    def new_names(self, schema: pa.Schema) -> dict[str, str]:
        require_columns(schema, self.names)
        return same_names(filterfalse(set(self.names).__contains__, schema.names))


@frozen
class Rename(Relabel):
    pairs: tuple[tuple[str, str], ...]

    def __str__(self) -> str:
        return f"rename {', '.join(f'{old} to {new}' for old, new in self.pairs)}"

    def new_names(self, schema: pa.Schema) -> dict[str, str]:
        require_columns(schema, [old for old, _ in self.pairs])
        return same_names(schema.names) | dict(self.pairs)


@frozen
class Explode(ColumnStep):
    name: str

    def __str__(self) -> str:
        return f"explode {self.name}"

    def derive_checked(self, facts: Facts, schema: pa.Schema) -> Facts:
        require_columns(schema, [self.name])
        kind = schema.field(self.name).type
        if not is_list(kind):
            raise InputError(f"explode takes a column of lists, but {self.name!r} is {kind}.")
        schema = schema.set(schema.names.index(self.name), pa.field(self.name, kind.value_type))
        return facts.changed(schema, same_names(self.untouched_columns(0)))

    def narrow_to(self, wanted: Names) -> tuple[Node, Sequence[Iterable[str]]]:
        return self, [wanted | {self.name}]

    def untouched_columns(self, side: int) -> Iterable[str]:
        return [name for name in self.input.facts.names if name != self.name]

    def lower(self, coordinator: ShuffleCoordinator) -> Ready:
        return self.ready(then(self.tasks_in, partial(explode_lists, self.name)))
