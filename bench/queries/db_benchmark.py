"""The ten group questions and five join questions of db-benchmark, on `inputs.db_benchmark`."""

from collections.abc import Callable

import polars as pl

from bench.contenders import DB_JOINS
from bench.queries.query import Query, Tables

c = pl.col


def sum_by_few_names(table: Tables) -> Query:
    return Query(table("facts").group_by("id1").agg(c("v1").sum()))


def sum_by_pairs_of_names(table: Tables) -> Query:
    return Query(table("facts").group_by("id1", "id2").agg(c("v1").sum()))


def sum_and_mean_by_many_names(table: Tables) -> Query:
    return Query(table("facts").group_by("id3").agg(c("v1").sum(), c("v3").mean()))


def means_by_few_numbers(table: Tables) -> Query:
    return Query(table("facts").group_by("id4").agg(c("v1").mean(), c("v2").mean(), c("v3").mean()))


def sums_by_many_numbers(table: Tables) -> Query:
    return Query(table("facts").group_by("id6").agg(c("v1").sum(), c("v2").sum(), c("v3").sum()))


def median_and_spread(table: Tables) -> Query:
    groups = table("facts").group_by("id4", "id5")
    return Query(groups.agg(median_v3=c("v3").median(), std_v3=c("v3").std()))


def range_between_columns(table: Tables) -> Query:
    return Query(table("facts").group_by("id3").agg(range_v1_v2=c("v1").max() - c("v2").min()))


def largest_two(table: Tables) -> Query:
    lists = table("facts").group_by("id6").agg(largest_v3=c("v3").top_k(2))
    return Query(lists.explode("largest_v3"))


def squared_correlation(table: Tables) -> Query:
    return Query(table("facts").group_by("id2", "id4").agg(r2=pl.corr("v1", "v2").pow(2)))


def sum_and_count_by_every_key(table: Tables) -> Query:
    keys = [f"id{number}" for number in range(1, 7)]
    return Query(table("facts").group_by(keys).agg(c("v3").sum(), count=pl.len()))


def _join_with(right: str, key: str, how: str) -> Callable[[Tables], Query]:
    return lambda table: Query(table("left").join(table(right), on=key, how=how))


QUERIES: dict[str, Callable[[Tables], Query]] = {
    "db-group-1": sum_by_few_names,
    "db-group-2": sum_by_pairs_of_names,
    "db-group-3": sum_and_mean_by_many_names,
    "db-group-4": means_by_few_numbers,
    "db-group-5": sums_by_many_numbers,
    "db-group-6": median_and_spread,
    "db-group-7": range_between_columns,
    "db-group-8": largest_two,
    "db-group-9": squared_correlation,
    "db-group-10": sum_and_count_by_every_key,
    **{name: _join_with(*join) for name, join in DB_JOINS.items()},
}
