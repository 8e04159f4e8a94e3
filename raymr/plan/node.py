"""A plan is a graph of frozen nodes.

Every kind of node says what it knows of its rows (`derive`), how it reads in `explain` (`__str__`),
and how it becomes tasks (`lower`). It may also answer the rules' questions: which columns and
which order it needs of its inputs, and which columns pass through it untouched.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, ClassVar, Self, TypeVar, cast, dataclass_transform

from raymr.engine.shuffle.coordinator import Partitions, ShuffleCoordinator
from raymr.engine.task import Task, reduce_tasks
from raymr.io.storage.files import File
from raymr.io.storage.place import Place
from raymr.io.tables.parquet import Bounded
from raymr.plan.digest import Fingerprint
from raymr.plan.facts import Facts, OrderNeed
from raymr.records.failures import Tolerance

Names = frozenset[str]
T = TypeVar("T")


@dataclass_transform(frozen_default=True, eq_default=False, field_specifiers=(field,))
def frozen(cls: type[T]) -> type[T]:
    """Nodes are frozen, and equal only to themselves."""
    return dataclass(frozen=True, eq=False, repr=False)(cls)


@frozen
class Node:
    """Making a node derives its facts, and so raises the error for a wrong column or type."""

    inputs: tuple["Node", ...]
    facts: Facts = field(init=False)

    # Whether it is skipped when its table is blank, that is, has neither columns nor rows.
    needs_columns: ClassVar[bool] = False
    # Whether it writes or reads a cache or a checkpoint.
    outlives_run: ClassVar[bool] = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "facts", self.derive())

    def __repr__(self) -> str:
        return f"<{self}>"

    @property
    def title(self) -> str:
        """What a stage's name says of it."""
        return str(self)

    @property
    def lines(self) -> list[str]:
        """What `explain` says of it: a line for each of its steps, from the first on."""
        return [str(self)]

    def derive(self) -> Facts:
        raise NotImplementedError

    def lower(self, coordinator: ShuffleCoordinator) -> "Ready":
        """Run the stages that it needs. Its inputs have been replaced by `Ready` nodes."""
        raise NotImplementedError

    def narrow_to(self, wanted: Names) -> tuple["Node", Sequence[Iterable[str]]]:
        """A node that gives at least these columns, and the columns that it needs of each input."""
        return self, [source.facts.names for source in self.inputs]

    @property
    def chooses_by_position(self) -> bool:
        """Whether another order of its input could give it other rows."""
        return False

    def order_needed(self, need: OrderNeed) -> OrderNeed:
        """The order that this node needs from its inputs, given the order needed from it."""
        return OrderNeed.ALL

    def relax_order(self, need: OrderNeed) -> "Node":
        """A cheaper node that meets this need, or one of its inputs."""
        return self

    def untouched_columns(self, side: int) -> Iterable[str]:
        """The columns of an input on which a later filter could be applied beforehand."""
        return ()

    def passes(self, side: int, condition: Bounded) -> bool:
        """Whether a later filter could be applied to this input. The schema may be unknown."""
        return condition.columns <= set(self.untouched_columns(side))

    @property
    def filter_conditions(self) -> Sequence[Bounded]:
        """What every row has to meet to get through this node."""
        return ()

    @property
    def evaluated_columns(self) -> Sequence[str]:
        """The columns that it reads to filter its rows or to compute new columns."""
        return ()

    @property
    def saved_fingerprint(self) -> Fingerprint | None:
        """That of the checkpoint which it reads or writes."""
        return None

    def looked_up(self, inputs: tuple["Node", ...]) -> "Node":
        """The node as it is for one result, whose files and caches may differ from the last's."""
        return self.over(inputs)

    def as_first_planned(self) -> "Node":
        """Without what it has learnt from an earlier run, such as the columns of JSON Lines."""
        return self

    @property
    def upstream(self) -> tuple["Node", ...]:
        """The nodes that `looked_up` gets."""
        return self.inputs

    @property
    def usage(self) -> "Usage":
        return Usage()

    @property
    def arguments(self) -> list[object]:
        """What it was made with, apart from its inputs."""
        return [getattr(self, member.name) for member in fields(self) if member.init][1:]

    @property
    def input(self) -> "Node":
        return self.inputs[0]

    @property
    def ready_inputs(self) -> tuple["Ready", ...]:
        """The inputs, during `lower`."""
        return cast(tuple[Ready, ...], self.inputs)

    @property
    def tasks_in(self) -> list[Task]:
        return self.ready_inputs[0].tasks

    def over(self, inputs: tuple["Node", ...]) -> Self:
        return self if inputs == self.inputs else replace(self, inputs=inputs)

    def ready(self, tasks: list[Task], facts: Facts | None = None) -> "Ready":
        """The result of `lower`. It takes `facts` where running has shown more than planning."""
        return Ready((), tasks, facts or self.facts)


@dataclass(frozen=True)
class Usage:
    """The files that a run's output must not replace, and whether it calls users' code."""

    files: tuple[File, ...] = ()
    user_code: bool = False
    tolerances: tuple[Tolerance, ...] = ()  # of the steps that pass over failed calls

    @classmethod
    def total(cls, nodes: Iterable[Node]) -> "Usage":
        """Each round of a loop names the same files again, and they count once."""
        parts = [node.usage for node in nodes]
        files = {file.place.path: file for part in parts for file in part.files}
        tolerances = tuple(tolerance for part in parts for tolerance in part.tolerances)
        return cls(tuple(files.values()), any(part.user_code for part in parts), tolerances)

    @property
    def places(self) -> list[Place]:
        """The files, and the folders that were named for them."""
        roots = {file.root.path: file.root for file in self.files if file.root}
        return [*(file.place for file in self.files), *roots.values()]


@frozen
class Ready(Node):
    """A lowered node. Its last tasks are not yet run, so that more steps can fuse onto them.

    A `layout` is what a built-in job knows beyond the facts, such as a matrix's shape. Its method
    `over(tasks)` gives the layout of the same rows from other tasks.
    """

    tasks: list[Task]
    known: Facts
    layout: Any = None

    def __str__(self) -> str:
        return f"{len(self.tasks)} tasks"

    def derive(self) -> Facts:
        return self.known

    def read_from(self, coordinator: ShuffleCoordinator, stored: Partitions) -> "Ready":
        """The same rows, from each task's stored shards."""
        facts = replace(self.facts, likely_share=1)
        if facts.partitioning and (placement := facts.partitioning.placement):
            partitioning = replace(facts.partitioning, placement=placement.only(stored))
            facts = replace(facts, partitioning=partitioning)
            tasks = reduce_tasks(stored)
        else:
            tasks = coordinator.read([shard for shards in stored for shard in shards])
        return Ready((), tasks, facts, self.layout and self.layout.over(tasks))


def walk(root: Node, below: Callable[[Node], Sequence[Node]] = lambda n: n.inputs) -> list[Node]:
    """Each node once, after all its inputs. Loops make plans too deep for recursion."""
    done: dict[Node, None] = {}
    stack = [root]
    while stack:
        waiting = [node for node in below(stack[-1]) if node not in done]
        if waiting:
            stack.append(waiting[0])
        else:
            done[stack.pop()] = None
    return list(done)


def count_readers(root: Node) -> Counter[Node]:
    return Counter(source for node in walk(root) for source in node.inputs)


def rewrite_plan(root: Node, rewrite: Callable[[Node, tuple[Node, ...]], Node]) -> Node:
    """The plan with each node replaced, given its inputs' replacements."""
    new: dict[Node, Node] = {}
    for old in walk(root):
        new[old] = rewrite(old, tuple(new[source] for source in old.inputs))
    return new[root]
