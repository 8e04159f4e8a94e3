"""The 22 queries of TPC-H, with the specification's validation parameters.

Each filters and joins its small tables first, as one would by hand. Money stays in decimals, and
only ratios are floats.
"""

from collections.abc import Callable
from datetime import date
from decimal import Decimal
from typing import Any

import polars as pl

from bench.queries.query import DOWN, UP, Query, Tables, overall

c = pl.col
# Polars keeps the larger scale in a product of decimals, so without this it would round to cents.
PRODUCT = pl.Decimal(38, 6)
REVENUE = c("l_extendedprice").cast(PRODUCT) * (1 - c("l_discount"))
IS_LATE = c("l_commitdate") < c("l_receiptdate")


def _during(column: str, start: date, stop: date) -> pl.Expr:
    return c(column).is_between(start, stop, closed="left")


def _in_year(column: str, year: int) -> pl.Expr:
    return _during(column, date(year, 1, 1), date(year + 1, 1, 1))


def _share_of_revenue(condition: pl.Expr) -> pl.Expr:
    part = pl.when(condition).then(REVENUE).otherwise(0)
    return part.sum().cast(pl.Float64) / REVENUE.sum().cast(pl.Float64)


def _nations_of(table: Tables, region: str) -> Any:
    chosen = table("region").filter(r_name=region)
    return table("nation").join(chosen, left_on="n_regionkey", right_on="r_regionkey")


def _suppliers_in(table: Tables, nations: Any) -> Any:
    return table("supplier").join(nations, left_on="s_nationkey", right_on="n_nationkey")


def _customers_in(table: Tables, nations: Any) -> Any:
    return table("customer").join(nations, left_on="c_nationkey", right_on="n_nationkey")


def pricing_summary(table: Tables) -> Query:
    items = table("lineitem").filter(c("l_shipdate") <= date(1998, 9, 2))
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
    return Query(summary, {"l_returnflag": UP, "l_linestatus": UP})


def minimum_cost_supplier(table: Tables) -> Query:
    parts = table("part").filter(c("p_size") == 15, c("p_type").str.ends_with("BRASS"))
    suppliers = _suppliers_in(table, _nations_of(table, "EUROPE"))
    offers = table("partsupp").join(parts, left_on="ps_partkey", right_on="p_partkey")
    offers = offers.join(suppliers, left_on="ps_suppkey", right_on="s_suppkey")
    lowest = offers.group_by("ps_partkey").agg(c("ps_supplycost").min())
    rows = offers.join(lowest, on=["ps_partkey", "ps_supplycost"]).select(
        "s_acctbal", "s_name", "n_name", "ps_partkey", "p_mfgr", "s_address", "s_phone", "s_comment"
    )
    return Query(rows, {"s_acctbal": DOWN, "n_name": UP, "s_name": UP, "ps_partkey": UP}, 100)


def shipping_priority(table: Tables) -> Query:
    day = date(1995, 3, 15)
    customers = table("customer").filter(c_mktsegment="BUILDING")
    orders = table("orders").filter(c("o_orderdate") < day)
    orders = orders.join(customers, left_on="o_custkey", right_on="c_custkey")
    items = table("lineitem").filter(c("l_shipdate") > day)
    items = items.join(orders, left_on="l_orderkey", right_on="o_orderkey")
    sums = items.group_by("l_orderkey", "o_orderdate", "o_shippriority").agg(revenue=REVENUE.sum())
    rows = sums.select("l_orderkey", "revenue", "o_orderdate", "o_shippriority")
    return Query(rows, {"revenue": DOWN, "o_orderdate": UP}, 10)


def order_priority_checking(table: Tables) -> Query:
    orders = table("orders").filter(_during("o_orderdate", date(1993, 7, 1), date(1993, 10, 1)))
    late = table("lineitem").filter(IS_LATE)
    orders = orders.join(late, how="semi", left_on="o_orderkey", right_on="l_orderkey")
    return Query(
        orders.group_by("o_orderpriority").agg(order_count=pl.len()), {"o_orderpriority": UP}
    )


def local_supplier_volume(table: Tables) -> Query:
    customers = _customers_in(table, _nations_of(table, "ASIA"))
    orders = table("orders").filter(_in_year("o_orderdate", 1994))
    orders = orders.join(customers, left_on="o_custkey", right_on="c_custkey")
    items = table("lineitem").join(orders, left_on="l_orderkey", right_on="o_orderkey")
    local = items.join(
        table("supplier"),
        left_on=["l_suppkey", "c_nationkey"],
        right_on=["s_suppkey", "s_nationkey"],
    )
    return Query(local.group_by("n_name").agg(revenue=REVENUE.sum()), {"revenue": DOWN})


def forecasting_revenue_change(table: Tables) -> Query:
    items = table("lineitem").filter(
        _in_year("l_shipdate", 1994),
        c("l_discount").is_between(Decimal("0.05"), Decimal("0.07")),
        c("l_quantity") < 24,
    )
    discounts = c("l_extendedprice").cast(PRODUCT) * c("l_discount")
    return Query(overall(items, revenue=discounts.sum()))


def volume_shipping(table: Tables) -> Query:
    nations = table("nation").filter(c("n_name").is_in(["FRANCE", "GERMANY"]))
    suppliers = _suppliers_in(table, nations).select("s_suppkey", supp_nation="n_name")
    customers = _customers_in(table, nations).select("c_custkey", cust_nation="n_name")
    orders = table("orders").join(customers, left_on="o_custkey", right_on="c_custkey")
    items = table("lineitem").filter(_during("l_shipdate", date(1995, 1, 1), date(1997, 1, 1)))
    items = items.join(suppliers, left_on="l_suppkey", right_on="s_suppkey")
    items = items.join(orders, left_on="l_orderkey", right_on="o_orderkey")
    abroad = items.filter(c("supp_nation") != c("cust_nation"))
    years = abroad.group_by("supp_nation", "cust_nation", l_year=c("l_shipdate").dt.year())
    return Query(
        years.agg(revenue=REVENUE.sum()), {"supp_nation": UP, "cust_nation": UP, "l_year": UP}
    )


def national_market_share(table: Tables) -> Query:
    parts = table("part").filter(p_type="ECONOMY ANODIZED STEEL")
    orders = table("orders").filter(_during("o_orderdate", date(1995, 1, 1), date(1997, 1, 1)))
    customers = _customers_in(table, _nations_of(table, "AMERICA")).select("c_custkey")
    items = (
        table("lineitem")
        .join(parts, left_on="l_partkey", right_on="p_partkey")
        .join(orders, left_on="l_orderkey", right_on="o_orderkey")
        .join(customers, left_on="o_custkey", right_on="c_custkey")
        .join(_suppliers_in(table, table("nation")), left_on="l_suppkey", right_on="s_suppkey")
    )
    years = items.group_by(o_year=c("o_orderdate").dt.year())
    return Query(years.agg(mkt_share=_share_of_revenue(c("n_name") == "BRAZIL")), {"o_year": UP})


def product_type_profit(table: Tables) -> Query:
    parts = table("part").filter(c("p_name").str.contains("green", literal=True))
    offers = (
        table("partsupp")
        .join(parts, left_on="ps_partkey", right_on="p_partkey")
        .join(_suppliers_in(table, table("nation")), left_on="ps_suppkey", right_on="s_suppkey")
    )
    items = (
        table("lineitem")
        .join(offers, left_on=["l_partkey", "l_suppkey"], right_on=["ps_partkey", "ps_suppkey"])
        .join(table("orders"), left_on="l_orderkey", right_on="o_orderkey")
    )
    profit = REVENUE - c("ps_supplycost").cast(PRODUCT) * c("l_quantity")
    years = items.group_by("n_name", o_year=c("o_orderdate").dt.year())
    return Query(years.agg(sum_profit=profit.sum()), {"n_name": UP, "o_year": DOWN})


def returned_item_reporting(table: Tables) -> Query:
    """The specification also groups by the customer's details, which follow from the key."""
    orders = table("orders").filter(_during("o_orderdate", date(1993, 10, 1), date(1994, 1, 1)))
    items = table("lineitem").filter(l_returnflag="R")
    items = items.join(orders, left_on="l_orderkey", right_on="o_orderkey")
    losses = items.group_by("o_custkey").agg(revenue=REVENUE.sum())
    customers = _customers_in(table, table("nation"))
    rows = customers.join(losses, left_on="c_custkey", right_on="o_custkey").select(
        "c_custkey", "c_name", "revenue", "c_acctbal", "n_name", "c_address", "c_phone", "c_comment"
    )
    return Query(rows, {"revenue": DOWN}, 20)


def important_stock(table: Tables) -> Query:
    """The specification's fraction, 0.0001 over the scale, is one over the number of suppliers."""
    suppliers = _suppliers_in(table, table("nation").filter(n_name="GERMANY"))
    stock = table("partsupp").join(suppliers, left_on="ps_suppkey", right_on="s_suppkey")
    parts = stock.group_by("ps_partkey").agg(value=(c("ps_supplycost") * c("ps_availqty")).sum())
    totals = overall(parts, total=c("value").sum())
    totals = totals.join(overall(table("supplier"), suppliers=pl.len()), how="cross")
    large = parts.join(totals, how="cross").filter(c("value") * c("suppliers") > c("total"))
    return Query(large.select("ps_partkey", "value"), {"value": DOWN, "ps_partkey": UP})


def shipping_modes(table: Tables) -> Query:
    items = table("lineitem").filter(
        c("l_shipmode").is_in(["MAIL", "SHIP"]),
        IS_LATE,
        c("l_shipdate") < c("l_commitdate"),
        _in_year("l_receiptdate", 1994),
    )
    items = items.join(table("orders"), left_on="l_orderkey", right_on="o_orderkey")
    is_high = c("o_orderpriority").is_in(["1-URGENT", "2-HIGH"])
    counts = items.group_by("l_shipmode").agg(
        high_line_count=is_high.sum(), low_line_count=(~is_high).sum()
    )
    return Query(counts, {"l_shipmode": UP})


def customer_distribution(table: Tables) -> Query:
    orders = table("orders").filter(~c("o_comment").str.contains("special.*requests"))
    counts = orders.group_by("o_custkey").agg(c_count=pl.len())
    customers = table("customer").join(
        counts, how="left", left_on="c_custkey", right_on="o_custkey"
    )
    rows = customers.group_by(c("c_count").fill_null(0)).agg(custdist=pl.len())
    return Query(rows, {"custdist": DOWN, "c_count": DOWN})


def promotion_effect(table: Tables) -> Query:
    items = table("lineitem").filter(_during("l_shipdate", date(1995, 9, 1), date(1995, 10, 1)))
    items = items.join(table("part"), left_on="l_partkey", right_on="p_partkey")
    share = _share_of_revenue(c("p_type").str.starts_with("PROMO"))
    return Query(overall(items, promo_revenue=100 * share))


def top_supplier(table: Tables) -> Query:
    items = table("lineitem").filter(_during("l_shipdate", date(1996, 1, 1), date(1996, 4, 1)))
    sums = items.group_by("l_suppkey").agg(total_revenue=REVENUE.sum())
    best = sums.join(overall(sums, total_revenue=c("total_revenue").max()), on="total_revenue")
    suppliers = table("supplier").join(best, left_on="s_suppkey", right_on="l_suppkey")
    rows = suppliers.select("s_suppkey", "s_name", "s_address", "s_phone", "total_revenue")
    return Query(rows, {"s_suppkey": UP})


def parts_supplier_relationship(table: Tables) -> Query:
    parts = table("part").filter(
        c("p_brand") != "Brand#45",
        ~c("p_type").str.starts_with("MEDIUM POLISHED"),
        c("p_size").is_in([49, 14, 23, 45, 19, 3, 36, 9]),
    )
    blamed = table("supplier").filter(c("s_comment").str.contains("Customer.*Complaints"))
    offers = table("partsupp").join(parts, left_on="ps_partkey", right_on="p_partkey")
    offers = offers.join(blamed, how="anti", left_on="ps_suppkey", right_on="s_suppkey")
    kinds = offers.group_by("p_brand", "p_type", "p_size")
    rows = kinds.agg(supplier_cnt=c("ps_suppkey").n_unique())
    return Query(rows, {"supplier_cnt": DOWN, "p_brand": UP, "p_type": UP, "p_size": UP})


def small_quantity_order_revenue(table: Tables) -> Query:
    parts = table("part").filter(p_brand="Brand#23", p_container="MED BOX")
    items = table("lineitem").join(parts, left_on="l_partkey", right_on="p_partkey")
    limits = items.group_by("l_partkey").agg(limit=0.2 * c("l_quantity").mean())
    small = items.join(limits, on="l_partkey").filter(c("l_quantity") < c("limit"))
    return Query(overall(small, avg_yearly=c("l_extendedprice").sum().cast(pl.Float64) / 7))


def large_volume_customers(table: Tables) -> Query:
    """The specification joins `lineitem` a second time, for the sums that are already at hand."""
    sums = table("lineitem").group_by("l_orderkey").agg(c("l_quantity").sum())
    large = sums.filter(c("l_quantity") > 300)
    orders = table("orders").join(large, left_on="o_orderkey", right_on="l_orderkey")
    rows = orders.join(table("customer"), left_on="o_custkey", right_on="c_custkey").select(
        "c_name", "o_custkey", "o_orderkey", "o_orderdate", "o_totalprice", "l_quantity"
    )
    return Query(rows, {"o_totalprice": DOWN, "o_orderdate": UP}, 100)


def discounted_revenue(table: Tables) -> Query:
    """The three cases are of different brands, so a part's brand decides the quantities."""

    def is_kind(brand: str, containers: list[str], largest: int) -> pl.Expr:
        fits = c("p_container").is_in(containers) & c("p_size").is_between(1, largest)
        return (c("p_brand") == brand) & fits

    parts = table("part").filter(
        is_kind("Brand#12", ["SM CASE", "SM BOX", "SM PACK", "SM PKG"], 5)
        | is_kind("Brand#23", ["MED BAG", "MED BOX", "MED PKG", "MED PACK"], 10)
        | is_kind("Brand#34", ["LG CASE", "LG BOX", "LG PACK", "LG PKG"], 15)
    )
    items = table("lineitem").filter(
        c("l_shipmode").is_in(["AIR", "AIR REG"]), l_shipinstruct="DELIVER IN PERSON"
    )
    items = items.join(parts, left_on="l_partkey", right_on="p_partkey").filter(
        ((c("p_brand") == "Brand#12") & c("l_quantity").is_between(1, 11))
        | ((c("p_brand") == "Brand#23") & c("l_quantity").is_between(10, 20))
        | ((c("p_brand") == "Brand#34") & c("l_quantity").is_between(20, 30))
    )
    return Query(overall(items, revenue=REVENUE.sum()))


def potential_part_promotion(table: Tables) -> Query:
    parts = table("part").filter(c("p_name").str.starts_with("forest"))
    items = table("lineitem").filter(_in_year("l_shipdate", 1994))
    items = items.join(parts, how="semi", left_on="l_partkey", right_on="p_partkey")
    shipped = items.group_by("l_partkey", "l_suppkey").agg(c("l_quantity").sum())
    offers = table("partsupp").join(
        shipped, left_on=["ps_partkey", "ps_suppkey"], right_on=["l_partkey", "l_suppkey"]
    )
    excess = offers.filter(2 * c("ps_availqty") > c("l_quantity"))
    suppliers = _suppliers_in(table, table("nation").filter(n_name="CANADA"))
    rows = suppliers.join(excess, how="semi", left_on="s_suppkey", right_on="ps_suppkey")
    return Query(rows.select("s_name", "s_address"), {"s_name": UP})


def suppliers_who_kept_orders_waiting(table: Tables) -> Query:
    suppliers = _suppliers_in(table, table("nation").filter(n_name="SAUDI ARABIA"))
    finished = table("orders").filter(o_orderstatus="F")
    late = (
        table("lineitem")
        .filter(IS_LATE)
        .join(suppliers, left_on="l_suppkey", right_on="s_suppkey")
        .join(finished, how="semi", left_on="l_orderkey", right_on="o_orderkey")
    )
    orders = (
        table("lineitem")
        .join(late, how="semi", on="l_orderkey")
        .group_by("l_orderkey")
        .agg(
            suppliers=c("l_suppkey").n_unique(),
            late_suppliers=c("l_suppkey").filter(IS_LATE).n_unique(),
        )
    )
    held_by_one = orders.filter(c("suppliers") > 1, c("late_suppliers") == 1)
    rows = late.join(held_by_one, on="l_orderkey").group_by("s_name").agg(numwait=pl.len())
    return Query(rows, {"numwait": DOWN, "s_name": UP}, 100)


def global_sales_opportunity(table: Tables) -> Query:
    customers = table("customer").with_columns(cntrycode=c("c_phone").str.slice(0, 2))
    customers = customers.filter(c("cntrycode").is_in(["13", "31", "23", "29", "30", "18", "17"]))
    mean = overall(customers.filter(c("c_acctbal") > 0), mean=c("c_acctbal").mean())
    rich = customers.join(mean, how="cross").filter(c("c_acctbal") > c("mean"))
    idle = rich.join(table("orders"), how="anti", left_on="c_custkey", right_on="o_custkey")
    rows = idle.group_by("cntrycode").agg(numcust=pl.len(), totacctbal=c("c_acctbal").sum())
    return Query(rows, {"cntrycode": UP})


QUERIES: dict[str, Callable[[Tables], Query]] = {
    "tpch-1": pricing_summary,
    "tpch-2": minimum_cost_supplier,
    "tpch-3": shipping_priority,
    "tpch-4": order_priority_checking,
    "tpch-5": local_supplier_volume,
    "tpch-6": forecasting_revenue_change,
    "tpch-7": volume_shipping,
    "tpch-8": national_market_share,
    "tpch-9": product_type_profit,
    "tpch-10": returned_item_reporting,
    "tpch-11": important_stock,
    "tpch-12": shipping_modes,
    "tpch-13": customer_distribution,
    "tpch-14": promotion_effect,
    "tpch-15": top_supplier,
    "tpch-16": parts_supplier_relationship,
    "tpch-17": small_quantity_order_revenue,
    "tpch-18": large_volume_customers,
    "tpch-19": discounted_revenue,
    "tpch-20": potential_part_promotion,
    "tpch-21": suppliers_who_kept_orders_waiting,
    "tpch-22": global_sales_opportunity,
}
