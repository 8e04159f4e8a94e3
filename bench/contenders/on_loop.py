"""Each job as one Python loop on one core, with everything in memory."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from bench.contenders import CONCURRENCY, ask_service, functions, sessions_of

Mapper = Callable[[str], Iterable[tuple[Any, int]]]


def wordcount(path: str, output: str) -> None:
    _save(Counter(word for line in _lines(path) for word in line.split()).items(), output)


def python_sum(clicks: str, output: str) -> None:
    sums: dict[int, int] = defaultdict(int)
    for user, amount in _rows(clicks, "user", "amount"):
        sums[user] += amount
    _save(sums.items(), output)


def python_sessions(clicks: str, output: str) -> None:
    times = defaultdict(list)
    for user, time in _rows(clicks, "user", "time"):
        times[user].append(time)
    _save((row for user in times for row in sessions_of(user, sorted(times[user]))), output)


def python_join(clicks: str, users: str, output: str) -> None:
    countries = dict(_rows(users, "user", "country"))
    rows = _rows(clicks, "user", "amount")
    _save(((user, amount, countries[user]) for user, amount in rows if user in countries), output)


def _sums(mapper: Mapper, path: str) -> Iterable[tuple[Any, int]]:
    sums: dict[Any, int] = defaultdict(int)
    for line in _lines(path):
        for key, number in mapper(line):
            sums[key] += number
    return sums.items()


def _save_sums(mapper: Mapper, path: str, output: str) -> None:
    _save(_sums(mapper, path), output)


python_log_split = partial(_save_sums, functions.traffic_of_page)
python_log_pattern = partial(_save_sums, functions.traffic_of_client)
python_json = partial(_save_sums, functions.large_sale)
python_many_keys = partial(_save_sums, functions.spending)
python_library = partial(_save_sums, functions.checksum_bucket)


def python_bigrams(path: str, output: str) -> None:
    _save(((*pair, count) for pair, count in _sums(functions.word_pairs, path)), output)


def python_means(path: str, output: str) -> None:
    """Nobody would call a chain of lambdas from a loop, so this one does their work itself."""
    totals: dict[str, list[int]] = defaultdict(lambda: [0, 0])
    for line in _lines(path):
        fields = line.split(",")
        if fields[0] != "user":
            total = totals[fields[1]]
            total[0] += int(fields[3])
            total[1] += 1
    _save(((page, amount / count) for page, (amount, count) in totals.items()), output)


def python_index(path: str, output: str) -> None:
    visitors = defaultdict(set)
    for line in _lines(path):
        for page, user in functions.visit(line):
            visitors[page].add(user)
    _save(((page, ",".join(sorted(users))) for page, users in visitors.items()), output)


def waiting(path: str, output: str) -> None:
    with ThreadPoolExecutor(CONCURRENCY) as threads:
        _save(threads.map(ask_service, _lines(path)), output)


def _lines(path: str) -> Iterator[str]:
    with open(path, encoding="utf-8") as file:
        yield from file


def _rows(path: str, *columns: str) -> Iterator[tuple[Any, ...]]:
    import pyarrow.parquet as pq  # the jobs on text should not wait for it

    for part in sorted(Path(path).glob("*.parquet")) or [path]:
        for batch in pq.ParquetFile(part).iter_batches(columns=columns, use_threads=False):
            yield from zip(*(batch[name].to_pylist() for name in columns), strict=True)


def _save(rows: Iterable[tuple[Any, ...]], output: str) -> None:
    with open(output, "w", encoding="utf-8") as file:
        template = None
        for row in rows:
            template = template or "\t".join(["%s"] * len(row)) + "\n"
            file.write(template % row)
