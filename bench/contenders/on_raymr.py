from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import raymr
from bench.contenders import (
    CONCURRENCY,
    DAMPING,
    LABEL_ROUNDS,
    ROUNDS,
    K,
    ask_service,
    first_node,
    functions,
    sessions_of,
)
from raymr.base.units import parse_size


def session(init: str | None = None, **settings: Any) -> Any:
    """With `init`, on a Ray of the user's own, whose store has that size."""
    if init:
        import ray

        ray.init(address="local", object_store_memory=parse_size(init), include_dashboard=False)
    return raymr.connect(**{"engine": "ray"} | settings)


def topk(path: str, output: str) -> Any:
    return _written(raymr.topk(path, k=K), output)


def triangles(path: str, output: str) -> Any:
    dataset = raymr.triangles(path, undirected=True)
    Path(output).write_text(f"{dataset.count()}\n")
    return _stats(dataset)


def friends(path: str, output: str) -> Any:
    return _written(raymr.friends(path), output)


def grandparents(path: str, output: str) -> Any:
    return _written(raymr.grandparents(path), output)


def matmul(left: str, right: str, output: str) -> Any:
    return _written(raymr.matmul(left, right), output)


def smooth(path: str, output: str) -> Any:
    return _written(raymr.smooth(path), output)


def pagerank(path: str, output: str) -> Any:
    return _written(raymr.pagerank(path, damping=DAMPING, rounds=ROUNDS), output)


def weighted_pagerank(path: str, output: str) -> Any:
    return _written(raymr.pagerank(path, damping=DAMPING, rounds=ROUNDS, weight=3), output)


def distances(path: str, output: str) -> Any:
    return _written(raymr.distances(path, source=first_node(path), weight=3), output)


def clustering(path: str, output: str) -> Any:
    return _written(raymr.clustering(path, undirected=True), output)


def communities(path: str, output: str) -> Any:
    return _written(raymr.communities(path, rounds=LABEL_ROUNDS, undirected=True), output)


def components(path: str, output: str) -> Any:
    return _written(raymr.components(path), output)


def neighbours(path: str, output: str) -> Any:
    features = raymr.read_matrix(path)
    return _written(raymr.matmul(features, features.T, top=K), output)


def total(key: Any, counts: Iterable[int]) -> Iterator[tuple[Any, int]]:
    yield key, sum(counts)


def _pairs(path: str, *columns: str) -> Any:
    def pair(row: Any) -> Iterator[tuple[Any, Any]]:
        yield row[0], row[1]

    return raymr.read_table(path, columns=columns).map(pair)


def python_sum(clicks: str, output: str) -> Any:
    return _written(_pairs(clicks, "user", "amount").reduce(total, combiner=total), output)


def python_sessions(clicks: str, output: str) -> Any:
    times = _pairs(clicks, "user", "time")
    return _written(times.reduce(sessions_of, sort_values=lambda time: time), output)


def python_join(clicks: str, users: str, output: str) -> Any:
    joined = _pairs(clicks, "user", "amount").join(_pairs(users, "user", "country"))
    return _written(joined.apply(lambda row: (row[0], *row[1])), output)


def wordcount(path: str, output: str) -> Any:
    def words(line: str) -> Iterator[tuple[str, int]]:
        for word in line.split():
            yield word, 1

    return _write_sums(words, path, output)


def _sums(mapper: Callable[[str], Any], path: str) -> Any:
    return raymr.read_lines(path).map(mapper).reduce(total, combiner=total)


def _write_sums(mapper: Callable[[str], Any], path: str, output: str) -> Any:
    return _written(_sums(mapper, path), output)


python_log_split = partial(_write_sums, functions.traffic_of_page)
python_log_pattern = partial(_write_sums, functions.traffic_of_client)
python_json = partial(_write_sums, functions.large_sale)
python_many_keys = partial(_write_sums, functions.spending)
python_library = partial(_write_sums, functions.checksum_bucket)


def python_bigrams(path: str, output: str) -> Any:
    counts = _sums(functions.word_pairs, path)
    return _written(counts.apply(lambda row: (row[0][0], row[0][1], row[1])), output)


def python_means(path: str, output: str) -> Any:
    means = (
        raymr.read_lines(path)
        .apply(lambda line: line.split(","))
        .filter(lambda fields: fields[0] != "user")
        .key_by(lambda fields: fields[1])
        .map_values(lambda fields: (int(fields[3]), 1))
        .reduce_by_key(lambda left, right: (left[0] + right[0], left[1] + right[1]))
        .map_values(lambda total: total[0] / total[1])
    )
    return _written(means, output)


def python_index(path: str, output: str) -> Any:
    def visitors(page: str, users: Iterable[str]) -> Iterator[tuple[str, list[str]]]:
        yield page, sorted(set(users))

    return _written(raymr.read_lines(path).map(functions.visit).reduce(visitors), output)


def waiting(path: str, output: str) -> Any:
    return _written(raymr.read_lines(path).apply(ask_service, concurrency=CONCURRENCY), output)


def group(events: str, output: str) -> Any:
    import polars as pl

    totals = raymr.read_table(events).group_by("user").agg(pl.col("amount").sum(), pl.len())
    return _written(totals, output, "parquet")


def pages(events: str, output: str) -> Any:
    import polars as pl

    totals = raymr.read_table(events).group_by("page").agg(pl.col("amount").sum(), pl.len())
    return _written(totals, output, "parquet")


def join(events: str, users: str, output: str) -> Any:
    return _written(
        raymr.read_table(events).join(raymr.read_table(users), on="user"), output, "parquet"
    )


def asof(events: str, visits: str, output: str) -> Any:
    """Each event with the amount of its user's latest visit."""
    earlier = raymr.read_table(visits).select("user", "time", paid="amount")
    rows = raymr.read_table(events).join_asof(earlier, on="time", by="user")
    return _written(rows, output, "parquet")


def sort(path: str, output: str) -> Any:
    return _written(raymr.read_lines(path).sort(), output)


def distinct(path: str, output: str) -> Any:
    return _written(raymr.read_lines(path).distinct(), output)


def run_query(name: str, folder: str, output: str) -> Any:
    from bench.queries import QUERIES

    rows, order, limit = QUERIES[name](lambda table: raymr.read_table(f"{folder}/{table}.parquet"))
    if order:
        rows = rows.sort(list(order), reverse=list(order.values()))
    if limit:
        rows = rows.limit(limit)
    return _written(rows, output, "parquet")


def _written(dataset: Any, output: str, format: str | None = None) -> Any:
    dataset.write(output, format=format)
    return _stats(dataset)


def _stats(dataset: Any) -> Any:
    return dataset.stats.to_dict()
