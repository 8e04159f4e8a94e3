import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from bench.contenders import K
from raymr.engine import cluster


@contextmanager
def session() -> Iterator[None]:
    cluster.start_local(os.cpu_count())
    try:
        yield
    finally:
        cluster.stop()


def topk(path: str, output: str) -> None:
    import ray.data

    def count(keys: pa.Table) -> pa.Table:
        return keys.group_by("key").aggregate([([], "count_all")]).rename_columns(["key", "n"])

    def best(counts: pa.Table) -> pa.Table:
        order = [("sum(n)", "descending"), ("key", "ascending")]
        return counts.take(pc.select_k_unstable(counts, K, order))

    ray.data.DataContext.get_current().enable_progress_bars = False
    candidates = (
        ray.data.read_csv(path, read_options=csv.ReadOptions(column_names=["key"]))
        .map_batches(count, batch_format="pyarrow", batch_size=None)
        .groupby("key", num_partitions=4 * (os.cpu_count() or 1))
        .sum("n")
        .map_batches(best, batch_format="pyarrow", batch_size=None)
    )
    rows = best(pa.Table.from_pylist(candidates.take_all())).to_pylist()
    Path(output).write_text("".join(f"{row['key']}\t{row['sum(n)']}\n" for row in rows))
