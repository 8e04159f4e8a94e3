"""Sales by country: python examples/join.py examples/data/{orders,customers}.csv"""

import sys

import polars as pl

import raymr


def sales_by_country(orders, customers):
    return (
        raymr.read_table(orders)
        .join(raymr.read_table(customers), left_on="customer", right_on="id", how="left")
        .with_columns(pl.col("country").fill_null("unknown"))
        .group_by("country")
        .agg(pl.col("amount").sum())
    )


if __name__ == "__main__":
    print(sales_by_country(*sys.argv[1:]).sort("country").collect())
