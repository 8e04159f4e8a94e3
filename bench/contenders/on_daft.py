import os
from collections.abc import Iterator
from contextlib import contextmanager

os.environ.update(DO_NOT_TRACK="1", DAFT_PROGRESS_BAR="0")  # read when Daft is imported

import daft

from raymr.engine.ray import cluster


@contextmanager
def session() -> Iterator[None]:
    cluster.start_local(os.cpu_count())
    daft.set_runner_ray()
    try:
        yield
    finally:
        cluster.stop()


def group(events: str, output: str) -> None:
    amount = daft.col("amount")
    totals = (
        daft.read_parquet(events).groupby("user").agg(amount.sum(), amount.count("all").alias("n"))
    )
    totals.write_parquet(output)


def join(events: str, users: str, output: str) -> None:
    daft.read_parquet(events).join(daft.read_parquet(users), on="user").write_parquet(output)


def sort(path: str, output: str) -> None:
    _lines(path).sort("line").write_csv(output, header=False)


def distinct(path: str, output: str) -> None:
    _lines(path).distinct().write_csv(output, header=False)


def _lines(path: str) -> daft.DataFrame:
    schema = {"line": daft.DataType.string()}
    return daft.read_csv(path, infer_schema=False, schema=schema, has_headers=False)
