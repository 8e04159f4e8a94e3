from pathlib import Path
from typing import Any

import duckdb

from bench.contenders import K, holds_integers, sql_of

TSV = "FORMAT csv, DELIMITER '\t', HEADER false"
PARQUET = "FORMAT parquet, COMPRESSION snappy"


def _scan(path: str, columns: dict[str, str], header: bool = False) -> str:
    options = f"delim='\t', quote='', header={header}, columns={columns}, auto_detect=false"
    return f"read_csv('{path}', {options})"


def _copy(query: str, output: str, format: str = TSV, in_order: bool = False) -> None:
    config: Any = {"preserve_insertion_order": in_order, "temp_directory": f"{output}.spill"}
    with duckdb.connect(config=config) as database:
        database.execute(f"COPY ({query}) TO '{output}' ({format})")


def topk(path: str, output: str) -> None:
    keys = _scan(path, {"key": "BIGINT" if holds_integers(path) else "VARCHAR"})
    _copy(f"SELECT key, count(*) n FROM {keys} GROUP BY key ORDER BY n DESC, key LIMIT {K}", output)


def friends(path: str, output: str) -> None:
    lists = _scan(path, {"person": "INTEGER", "friends": "VARCHAR"})
    query = f"""
        WITH entries AS MATERIALIZED (
            SELECT person, unnest(string_split(friends, ','))::INTEGER AS friend FROM {lists}
        )
        SELECT a.person, b.person, array_to_string(list_sort(list(a.friend)), ',')
        FROM entries a JOIN entries b ON a.friend = b.friend AND a.person < b.person
        GROUP BY a.person, b.person
    """
    _copy(query, output)


def grandparents(path: str, output: str) -> None:
    rows = _scan(path, {"child": "VARCHAR", "parent": "VARCHAR"}, header=True)
    query = f"""
        WITH family AS MATERIALIZED (FROM {rows})
        SELECT DISTINCT a.child, b.parent FROM family a JOIN family b ON a.parent = b.child
    """
    _copy(query, output)


def group(events: str, output: str) -> None:
    query = f"SELECT user, sum(amount), count(*) FROM '{events}/*.parquet' GROUP BY user"
    _copy(query, output, PARQUET)


def pages(events: str, output: str) -> None:
    _copy(f"SELECT page, sum(amount), count(*) FROM '{events}' GROUP BY page", output, PARQUET)


def join(events: str, users: str, output: str) -> None:
    _copy(f"FROM '{events}/*.parquet' JOIN '{users}' USING (user)", output, PARQUET)


def sort(path: str, output: str) -> None:
    _copy(f"FROM {_scan(path, {'line': 'VARCHAR'})} ORDER BY line", output, in_order=True)


def distinct(path: str, output: str) -> None:
    _copy(f"SELECT DISTINCT line FROM {_scan(path, {'line': 'VARCHAR'})}", output)


def run_query(name: str, folder: str, output: str) -> None:
    sql = sql_of(name)
    views = [
        f"{path.stem} AS NOT MATERIALIZED (FROM '{path}')"
        for path in Path(folder).glob("*.parquet")
    ]
    _copy(f"WITH {', '.join(views)} FROM ({sql})", output, PARQUET, in_order=True)
