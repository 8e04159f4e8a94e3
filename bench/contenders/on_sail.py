from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pysail.spark import SparkConnectServer
from pyspark.sql import SparkSession

from bench.contenders import sql_of


@contextmanager
def session() -> Iterator[None]:
    server = SparkConnectServer("127.0.0.1")
    server.start()
    _, port = server.listening_address
    try:
        # A client that outlives its server retries for ten minutes.
        with SparkSession.builder.remote(f"sc://127.0.0.1:{port}").getOrCreate():
            yield
    finally:
        server.stop()


def run_query(name: str, folder: str, output: str) -> None:
    spark = SparkSession.active()
    sql = sql_of(name)
    for path in Path(folder).glob("*.parquet"):
        if path.stem in sql:
            spark.read.parquet(str(path)).createOrReplaceTempView(path.stem)
    spark.sql(sql).write.parquet(output, compression="snappy")
