import os
import sys
from operator import add
from pathlib import Path

from pyspark import RDD
from pyspark.sql import SparkSession
from pyspark.sql.functions import desc

from bench.contenders import K, holds_integers, sessions_of


def session() -> SparkSession:
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    return (
        SparkSession.builder.master("local[*]")
        .config("spark.driver.memory", "6g")
        .config("spark.ui.enabled", "false")
        .config("spark.sql.shuffle.partitions", 4 * (os.cpu_count() or 1))
        .getOrCreate()
    )


def topk(path: str, output: str) -> None:
    schema = "key LONG" if holds_integers(path) else "key STRING"
    reader = SparkSession.active().read.schema(schema)
    keys = reader.csv(path) if holds_integers(path) else reader.text(path)
    rows = keys.groupBy("key").count().orderBy(desc("count"), "key").take(K)
    Path(output).write_text("".join(f"{key}\t{count}\n" for key, count in rows))


def wordcount(path: str, output: str) -> None:
    lines = SparkSession.active().sparkContext.textFile(path, os.cpu_count())
    counts = lines.flatMap(lambda line: [(word, 1) for word in line.split()]).reduceByKey(add)
    counts.map(lambda row: f"{row[0]}\t{row[1]}").saveAsTextFile(output)


def _pairs(path: str, *columns: str) -> RDD:
    rows = SparkSession.active().read.parquet(path).select(*columns).rdd
    return rows.map(lambda row: (row[0], row[1]))


def _save(rows: RDD, output: str) -> None:
    rows.map(lambda row: "\t".join(map(str, row))).saveAsTextFile(output)


def python_sum(clicks: str, output: str) -> None:
    _save(_pairs(clicks, "user", "amount").reduceByKey(add), output)


def python_sessions(clicks: str, output: str) -> None:
    times = _pairs(clicks, "user", "time").groupByKey()
    _save(times.flatMap(lambda group: sessions_of(group[0], sorted(group[1]))), output)


def python_join(clicks: str, users: str, output: str) -> None:
    joined = _pairs(clicks, "user", "amount").join(_pairs(users, "user", "country"))
    _save(joined.map(lambda row: (row[0], *row[1])), output)
