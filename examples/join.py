"""Sales by country: python examples/join.py examples/data/{orders,customers}.csv"""

import sys

import raymr


def total(country, amounts):
    yield country, sum(amounts)


def sales_by_country(orders, customers):
    amounts = raymr.read_table(orders, columns=["customer", "amount"])
    countries = raymr.read_table(customers, columns=["id", "country"])

    def by_country(record):
        _, (amount, country) = record
        yield country or "unknown", amount

    return amounts.join(countries, how="left").map(by_country).reduce(total, combiner=total)


if __name__ == "__main__":
    print(sales_by_country(*sys.argv[1:]).sort().collect())
