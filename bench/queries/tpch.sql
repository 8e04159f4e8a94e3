-- TPC-H for DuckDB, whose answers the other tools must give. These keep the specification's
-- subqueries, so that they share no rewriting with tpch.py.

-- tpch-1
SELECT l_returnflag, l_linestatus, sum(l_quantity), sum(l_extendedprice),
    sum(l_extendedprice * (1 - l_discount)),
    sum(l_extendedprice * (1 - l_discount) * (1 + l_tax)),
    avg(l_quantity), avg(l_extendedprice), avg(l_discount), count(*)
FROM lineitem
WHERE l_shipdate <= DATE '1998-12-01' - 90
GROUP BY ALL ORDER BY l_returnflag, l_linestatus;

-- tpch-2
WITH offers AS NOT MATERIALIZED (
    FROM partsupp JOIN supplier ON ps_suppkey = s_suppkey
        JOIN nation ON s_nationkey = n_nationkey JOIN region ON n_regionkey = r_regionkey
    WHERE r_name = 'EUROPE'
)
SELECT s_acctbal, s_name, n_name, p_partkey, p_mfgr, s_address, s_phone, s_comment
FROM part JOIN offers ON p_partkey = ps_partkey
WHERE p_size = 15 AND p_type LIKE '%BRASS'
    AND ps_supplycost = (SELECT min(ps_supplycost) FROM offers WHERE ps_partkey = p_partkey)
ORDER BY s_acctbal DESC, n_name, s_name, p_partkey LIMIT 100;

-- tpch-3
SELECT l_orderkey, sum(l_extendedprice * (1 - l_discount)) AS revenue, o_orderdate, o_shippriority
FROM customer JOIN orders ON c_custkey = o_custkey JOIN lineitem ON l_orderkey = o_orderkey
WHERE c_mktsegment = 'BUILDING' AND o_orderdate < DATE '1995-03-15'
    AND l_shipdate > DATE '1995-03-15'
GROUP BY ALL ORDER BY revenue DESC, o_orderdate LIMIT 10;

-- tpch-4
SELECT o_orderpriority, count(*)
FROM orders
WHERE o_orderdate BETWEEN DATE '1993-07-01' AND DATE '1993-09-30'
    AND EXISTS (FROM lineitem WHERE l_orderkey = o_orderkey AND l_commitdate < l_receiptdate)
GROUP BY ALL ORDER BY o_orderpriority;

-- tpch-5
SELECT n_name, sum(l_extendedprice * (1 - l_discount)) AS revenue
FROM customer JOIN orders ON c_custkey = o_custkey JOIN lineitem ON l_orderkey = o_orderkey
    JOIN supplier ON l_suppkey = s_suppkey AND c_nationkey = s_nationkey
    JOIN nation ON s_nationkey = n_nationkey JOIN region ON n_regionkey = r_regionkey
WHERE r_name = 'ASIA' AND o_orderdate BETWEEN DATE '1994-01-01' AND DATE '1994-12-31'
GROUP BY ALL ORDER BY revenue DESC;

-- tpch-6
SELECT sum(l_extendedprice * l_discount)
FROM lineitem
WHERE l_shipdate BETWEEN DATE '1994-01-01' AND DATE '1994-12-31'
    AND l_discount BETWEEN 0.05 AND 0.07 AND l_quantity < 24;

-- tpch-7
SELECT seller.n_name AS supp_nation, buyer.n_name AS cust_nation, year(l_shipdate) AS l_year,
    sum(l_extendedprice * (1 - l_discount))
FROM supplier JOIN lineitem ON s_suppkey = l_suppkey JOIN orders ON o_orderkey = l_orderkey
    JOIN customer ON c_custkey = o_custkey
    JOIN nation seller ON s_nationkey = seller.n_nationkey
    JOIN nation buyer ON c_nationkey = buyer.n_nationkey
WHERE l_shipdate BETWEEN DATE '1995-01-01' AND DATE '1996-12-31'
    AND (seller.n_name = 'FRANCE' AND buyer.n_name = 'GERMANY'
        OR seller.n_name = 'GERMANY' AND buyer.n_name = 'FRANCE')
GROUP BY ALL ORDER BY supp_nation, cust_nation, l_year;

-- tpch-8
SELECT year(o_orderdate) AS o_year,
    sum(if(seller.n_name = 'BRAZIL', l_extendedprice * (1 - l_discount), 0))
        / sum(l_extendedprice * (1 - l_discount))
FROM part JOIN lineitem ON p_partkey = l_partkey JOIN supplier ON s_suppkey = l_suppkey
    JOIN orders ON l_orderkey = o_orderkey JOIN customer ON o_custkey = c_custkey
    JOIN nation buyer ON c_nationkey = buyer.n_nationkey
    JOIN region ON buyer.n_regionkey = r_regionkey
    JOIN nation seller ON s_nationkey = seller.n_nationkey
WHERE r_name = 'AMERICA' AND p_type = 'ECONOMY ANODIZED STEEL'
    AND o_orderdate BETWEEN DATE '1995-01-01' AND DATE '1996-12-31'
GROUP BY ALL ORDER BY o_year;

-- tpch-9
SELECT n_name, year(o_orderdate) AS o_year,
    sum(l_extendedprice * (1 - l_discount) - ps_supplycost * l_quantity)
FROM part JOIN lineitem ON p_partkey = l_partkey JOIN supplier ON s_suppkey = l_suppkey
    JOIN partsupp ON ps_suppkey = l_suppkey AND ps_partkey = l_partkey
    JOIN orders ON o_orderkey = l_orderkey JOIN nation ON s_nationkey = n_nationkey
WHERE p_name LIKE '%green%'
GROUP BY ALL ORDER BY n_name, o_year DESC;

-- tpch-10
SELECT c_custkey, c_name, sum(l_extendedprice * (1 - l_discount)) AS revenue, c_acctbal, n_name,
    c_address, c_phone, c_comment
FROM customer JOIN orders ON c_custkey = o_custkey JOIN lineitem ON l_orderkey = o_orderkey
    JOIN nation ON c_nationkey = n_nationkey
WHERE o_orderdate BETWEEN DATE '1993-10-01' AND DATE '1993-12-31' AND l_returnflag = 'R'
GROUP BY ALL ORDER BY revenue DESC LIMIT 20;

-- tpch-11
WITH stock AS (
    SELECT ps_partkey, ps_supplycost * ps_availqty AS worth
    FROM partsupp JOIN supplier ON ps_suppkey = s_suppkey JOIN nation ON s_nationkey = n_nationkey
    WHERE n_name = 'GERMANY'
)
SELECT ps_partkey, sum(worth) AS total
FROM stock
GROUP BY ALL HAVING total > (SELECT sum(worth) FROM stock) / (SELECT count(*) FROM supplier)
ORDER BY total DESC, ps_partkey;

-- tpch-12
SELECT l_shipmode, count(*) FILTER (o_orderpriority IN ('1-URGENT', '2-HIGH')),
    count(*) FILTER (o_orderpriority NOT IN ('1-URGENT', '2-HIGH'))
FROM orders JOIN lineitem ON o_orderkey = l_orderkey
WHERE l_shipmode IN ('MAIL', 'SHIP') AND l_commitdate < l_receiptdate AND l_shipdate < l_commitdate
    AND l_receiptdate BETWEEN DATE '1994-01-01' AND DATE '1994-12-31'
GROUP BY ALL ORDER BY l_shipmode;

-- tpch-13
SELECT c_count, count(*) AS custdist
FROM (
    SELECT c_custkey, count(o_orderkey) AS c_count
    FROM customer LEFT JOIN orders
        ON c_custkey = o_custkey AND o_comment NOT LIKE '%special%requests%'
    GROUP BY ALL
)
GROUP BY ALL ORDER BY custdist DESC, c_count DESC;

-- tpch-14
SELECT 100 * sum(if(p_type LIKE 'PROMO%', l_extendedprice * (1 - l_discount), 0))
    / sum(l_extendedprice * (1 - l_discount))
FROM lineitem JOIN part ON l_partkey = p_partkey
WHERE l_shipdate BETWEEN DATE '1995-09-01' AND DATE '1995-09-30';

-- tpch-15
WITH revenues AS (
    SELECT l_suppkey, sum(l_extendedprice * (1 - l_discount)) AS total_revenue
    FROM lineitem
    WHERE l_shipdate BETWEEN DATE '1996-01-01' AND DATE '1996-03-31'
    GROUP BY ALL
)
SELECT s_suppkey, s_name, s_address, s_phone, total_revenue
FROM supplier JOIN revenues ON s_suppkey = l_suppkey
WHERE total_revenue = (SELECT max(total_revenue) FROM revenues)
ORDER BY s_suppkey;

-- tpch-16
SELECT p_brand, p_type, p_size, count(DISTINCT ps_suppkey) AS supplier_cnt
FROM partsupp JOIN part ON p_partkey = ps_partkey
WHERE p_brand <> 'Brand#45' AND p_type NOT LIKE 'MEDIUM POLISHED%'
    AND p_size IN (49, 14, 23, 45, 19, 3, 36, 9)
    AND ps_suppkey NOT IN (
        SELECT s_suppkey FROM supplier WHERE s_comment LIKE '%Customer%Complaints%'
    )
GROUP BY ALL ORDER BY supplier_cnt DESC, p_brand, p_type, p_size;

-- tpch-17
SELECT coalesce(sum(l_extendedprice), 0) / 7
FROM lineitem JOIN part ON p_partkey = l_partkey
WHERE p_brand = 'Brand#23' AND p_container = 'MED BOX'
    AND l_quantity < (SELECT 0.2 * avg(l_quantity) FROM lineitem WHERE l_partkey = p_partkey);

-- tpch-18
SELECT c_name, c_custkey, o_orderkey, o_orderdate, o_totalprice, sum(l_quantity)
FROM customer JOIN orders ON c_custkey = o_custkey JOIN lineitem ON o_orderkey = l_orderkey
WHERE o_orderkey IN (SELECT l_orderkey FROM lineitem GROUP BY l_orderkey HAVING sum(l_quantity) > 300)
GROUP BY ALL ORDER BY o_totalprice DESC, o_orderdate LIMIT 100;

-- tpch-19
SELECT coalesce(sum(l_extendedprice * (1 - l_discount)), 0)
FROM lineitem JOIN part ON p_partkey = l_partkey
WHERE l_shipmode IN ('AIR', 'AIR REG') AND l_shipinstruct = 'DELIVER IN PERSON' AND (
    p_brand = 'Brand#12' AND p_container IN ('SM CASE', 'SM BOX', 'SM PACK', 'SM PKG')
        AND l_quantity BETWEEN 1 AND 11 AND p_size BETWEEN 1 AND 5
    OR p_brand = 'Brand#23' AND p_container IN ('MED BAG', 'MED BOX', 'MED PKG', 'MED PACK')
        AND l_quantity BETWEEN 10 AND 20 AND p_size BETWEEN 1 AND 10
    OR p_brand = 'Brand#34' AND p_container IN ('LG CASE', 'LG BOX', 'LG PACK', 'LG PKG')
        AND l_quantity BETWEEN 20 AND 30 AND p_size BETWEEN 1 AND 15
);

-- tpch-20
SELECT s_name, s_address
FROM supplier JOIN nation ON s_nationkey = n_nationkey
WHERE n_name = 'CANADA' AND s_suppkey IN (
    SELECT ps_suppkey
    FROM partsupp
    WHERE ps_partkey IN (SELECT p_partkey FROM part WHERE p_name LIKE 'forest%')
        AND ps_availqty > (
            SELECT 0.5 * sum(l_quantity)
            FROM lineitem
            WHERE l_partkey = ps_partkey AND l_suppkey = ps_suppkey
                AND l_shipdate BETWEEN DATE '1994-01-01' AND DATE '1994-12-31'
        )
)
ORDER BY s_name;

-- tpch-21
SELECT s_name, count(*) AS numwait
FROM supplier JOIN lineitem item ON s_suppkey = item.l_suppkey
    JOIN orders ON o_orderkey = item.l_orderkey JOIN nation ON s_nationkey = n_nationkey
WHERE o_orderstatus = 'F' AND n_name = 'SAUDI ARABIA' AND item.l_receiptdate > item.l_commitdate
    AND EXISTS (
        FROM lineitem other
        WHERE other.l_orderkey = item.l_orderkey AND other.l_suppkey <> item.l_suppkey
    )
    AND NOT EXISTS (
        FROM lineitem other
        WHERE other.l_orderkey = item.l_orderkey AND other.l_suppkey <> item.l_suppkey
            AND other.l_receiptdate > other.l_commitdate
    )
GROUP BY ALL ORDER BY numwait DESC, s_name LIMIT 100;

-- tpch-22
WITH chosen AS (
    SELECT c_custkey, c_acctbal, left(c_phone, 2) AS cntrycode
    FROM customer
    WHERE cntrycode IN ('13', '31', '23', '29', '30', '18', '17')
)
SELECT cntrycode, count(*), sum(c_acctbal)
FROM chosen
WHERE c_acctbal > (SELECT avg(c_acctbal) FROM chosen WHERE c_acctbal > 0)
    AND NOT EXISTS (FROM orders WHERE o_custkey = c_custkey)
GROUP BY ALL ORDER BY cntrycode;
