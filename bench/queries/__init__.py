"""Suites of queries that raymr and Polars' lazy API run from the same steps."""

from bench.queries import db_benchmark, tpch

QUERIES = tpch.QUERIES | db_benchmark.QUERIES
