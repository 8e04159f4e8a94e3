"""TPC-H queries 1, 3, 5 and 18, with the specification's validation parameters.

The same steps serve raymr and Polars, up to the last sort, which they spell differently.
"""

import datetime as dt
from collections.abc import Callable
from typing import Any, NamedTuple

import polars as pl

TABLES = ("customer", "lineitem", "nation", "orders", "region", "supplier")
c = pl.col
# Polars keeps the larger scale in a product of decimals, so without this it would round to cents.
REVENUE = c("l_extendedprice").cast(pl.Decimal(38, 6)) * (1 - c("l_discount"))

Tables = Callable[[str], Any]


class Query(NamedTuple):
    rows: Any
    order: list[str]
    reverse: list[bool]
    limit: int = 100


def pricing_summary(table: Tables) -> Query:
    items = table("lineitem").filter(c("l_shipdate") <= dt.date(1998, 9, 2))
    summary = items.group_by("l_returnflag", "l_linestatus").agg(
        sum_qty=c("l_quantity").sum(),
        sum_base_price=c("l_extendedprice").sum(),
        sum_disc_price=REVENUE.sum(),
        sum_charge=(REVENUE * (1 + c("l_tax"))).sum(),
        avg_qty=c("l_quantity").mean(),
        avg_price=c("l_extendedprice").mean(),
        avg_disc=c("l_discount").mean(),
        count_order=pl.len(),
    )
    return Query(summary, ["l_returnflag", "l_linestatus"], [False, False])


def shipping_priority(table: Tables) -> Query:
    day = dt.date(1995, 3, 15)
    customers = table("customer").filter(c("c_mktsegment") == "BUILDING")
    orders = table("orders").filter(c("o_orderdate") < day)
    orders = orders.join(customers, left_on="o_custkey", right_on="c_custkey")
    items = table("lineitem").filter(c("l_shipdate") > day)
    items = items.join(orders, left_on="l_orderkey", right_on="o_orderkey")
    sums = items.group_by("l_orderkey", "o_orderdate", "o_shippriority").agg(revenue=REVENUE.sum())
    return Query(sums, ["revenue", "o_orderdate"], [True, False], 10)


def local_supplier_volume(table: Tables) -> Query:
    asia = table("region").filter(c("r_name") == "ASIA")
    nations = table("nation").join(asia, left_on="n_regionkey", right_on="r_regionkey")
    customers = table("customer").join(nations, left_on="c_nationkey", right_on="n_nationkey")
    year = c("o_orderdate").is_between(dt.date(1994, 1, 1), dt.date(1994, 12, 31))
    orders = table("orders").filter(year).join(customers, left_on="o_custkey", right_on="c_custkey")
    items = table("lineitem").join(orders, left_on="l_orderkey", right_on="o_orderkey")
    local = items.join(
        table("supplier"),
        left_on=["l_suppkey", "c_nationkey"],
        right_on=["s_suppkey", "s_nationkey"],
    )
    return Query(local.group_by("n_name").agg(revenue=REVENUE.sum()), ["revenue"], [True])


def large_volume_customers(table: Tables) -> Query:
    """The specification joins `lineitem` a second time, for the sums that are already at hand."""
    sums = table("lineitem").group_by("l_orderkey").agg(c("l_quantity").sum())
    large = sums.filter(c("l_quantity") > 300)
    orders = table("orders").join(large, left_on="o_orderkey", right_on="l_orderkey")
    rows = orders.join(table("customer"), left_on="o_custkey", right_on="c_custkey").select(
        "c_name", "o_custkey", "o_orderkey", "o_orderdate", "o_totalprice", "l_quantity"
    )
    return Query(rows, ["o_totalprice", "o_orderdate"], [True, False])


QUERIES = {
    1: pricing_summary,
    3: shipping_priority,
    5: local_supplier_volume,
    18: large_volume_customers,
}

SQL = {
    1: """
        SELECT l_returnflag, l_linestatus, sum(l_quantity), sum(l_extendedprice),
            sum(l_extendedprice * (1 - l_discount)),
            sum(l_extendedprice * (1 - l_discount) * (1 + l_tax)),
            avg(l_quantity), avg(l_extendedprice), avg(l_discount), count(*)
        FROM {lineitem} WHERE l_shipdate <= DATE '1998-09-02' GROUP BY ALL ORDER BY 1, 2
    """,
    3: """
        SELECT l_orderkey, o_orderdate, o_shippriority,
            sum(l_extendedprice * (1 - l_discount)) AS revenue
        FROM {customer} JOIN {orders} ON c_custkey = o_custkey
            JOIN {lineitem} ON l_orderkey = o_orderkey
        WHERE c_mktsegment = 'BUILDING' AND o_orderdate < DATE '1995-03-15'
            AND l_shipdate > DATE '1995-03-15'
        GROUP BY ALL ORDER BY revenue DESC, o_orderdate LIMIT 10
    """,
    5: """
        SELECT n_name, sum(l_extendedprice * (1 - l_discount)) AS revenue
        FROM {customer} JOIN {orders} ON c_custkey = o_custkey
            JOIN {lineitem} ON l_orderkey = o_orderkey
            JOIN {supplier} ON l_suppkey = s_suppkey AND c_nationkey = s_nationkey
            JOIN {nation} ON s_nationkey = n_nationkey JOIN {region} ON n_regionkey = r_regionkey
        WHERE r_name = 'ASIA' AND o_orderdate BETWEEN DATE '1994-01-01' AND DATE '1994-12-31'
        GROUP BY ALL ORDER BY revenue DESC
    """,
    18: """
        WITH large AS (
            SELECT l_orderkey, sum(l_quantity) AS quantity FROM {lineitem}
            GROUP BY ALL HAVING quantity > 300
        )
        SELECT c_name, o_custkey, o_orderkey, o_orderdate, o_totalprice, quantity
        FROM {orders} JOIN large ON o_orderkey = l_orderkey JOIN {customer} ON o_custkey = c_custkey
        ORDER BY o_totalprice DESC, o_orderdate LIMIT 100
    """,
}
