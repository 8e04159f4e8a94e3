"""Checking what each node of a plan claims against the rows that it gives."""

from contextlib import contextmanager
from itertools import chain
from unittest import mock

import numpy as np
import polars as pl

from raymr.columns import arrow
from raymr.columns.hashing import HashOf
from raymr.engine.chunks import concat, stored
from raymr.engine.scheduling.lifetimes import expect_steps
from raymr.engine.shuffle.partitioners import HashPartitioner
from raymr.plan import lowering
from raymr.tables.frames import to_frame
from tests.fuzz.values import comparable


@contextmanager
def claims_checked():
    """Each node's tasks run once more, so that the plan itself runs just as it would."""
    lower_step = lowering.lower_step

    def checked(node, inputs, coordinator):
        ready = lower_step(node, inputs, coordinator)
        if ready.facts.names and not ready.layout:
            try:
                check(ready.facts, [batches_of(task, coordinator) for task in ready.tasks])
            except AssertionError as error:
                error.add_note(f"That was claimed by: {node}")
                raise
        return ready

    with mock.patch.object(lowering, "lower_step", checked):
        yield


def batches_of(task, coordinator):
    expect_steps(task.reads(), 2)
    return list(filter(len, coordinator.chunks("check claims", [task.then(stored)])))


def check(facts, tasks):
    """`tasks` has the batches of each task."""
    batches = list(chain.from_iterable(tasks))
    for batch in batches:
        check_schema(facts.schema, batch.to_arrow().schema)
    if facts.partitioning:
        check_partitioning(facts.partitioning, tasks)
    if batches and facts.ordering and facts.ordering.key.columns:
        check_order(facts.ordering.key, concat(batches))


def check_schema(claimed, found):
    assert found.names == claimed.names
    for field in claimed:
        kind = found.field(field.name).type
        is_text = arrow.is_text(kind) and arrow.is_text(field.type)
        assert is_text or kind == field.type, f"{field.name} is {kind}, not {field.type}"


def check_partitioning(partitioning, tasks):
    homes, placement = {}, partitioning.placement
    for number, batches in enumerate(tasks):
        for batch in batches:
            for key in batch.pick(partitioning.columns).records():
                assert homes.setdefault(comparable(key), number) == number, f"{key} is in two tasks"
            if placement and not placement.depth:
                buckets = HashPartitioner(HashOf(partitioning.columns), placement.buckets)(batch)
                places = np.searchsorted(placement.starts, buckets, "right") - 1
                assert (places == number).all(), "a key is not where its hash says"
    if placement and not placement.depth and tasks:
        assert len(tasks) == len(placement.starts)


def check_order(key, batch):
    """By Polars' comparisons, for the columns that it orders as raymr does."""
    frame, columns = to_frame(batch.pick(dict.fromkeys(key.names))), []
    for column in key.columns:
        if column.key_order or frame[column.name].dtype.is_nested():
            break
        columns.append(column)
    if columns:
        in_order = frame.with_columns(pl.int_range(pl.len()).alias("\0")).sort(
            [column.name for column in columns],
            descending=[column.descending for column in columns],
            nulls_last=[column.nulls_last for column in columns],
            maintain_order=True,
        )
        assert in_order["\0"].is_sorted(), f"the rows are not in order of {key}"
