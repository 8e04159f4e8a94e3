from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import raymr
from bench.contenders import K


def session(**settings: Any) -> Any:
    return raymr.connect(engine="ray", **settings)


def topk(path: str, output: str) -> Any:
    return _written(raymr.topk(path, k=K), output)


def triangles(path: str, output: str) -> Any:
    dataset = raymr.triangles(path, undirected=True)
    Path(output).write_text(f"{dataset.count()}\n")
    return _stats(dataset)


def friends(path: str, output: str) -> Any:
    return _written(raymr.friends(path), output)


def grandparents(path: str, output: str) -> Any:
    return _written(raymr.grandparents(path), output)


def matmul(left: str, right: str, output: str) -> Any:
    return _written(raymr.matmul(left, right), output)


def smooth(path: str, output: str) -> Any:
    return _written(raymr.smooth(path), output)


def wordcount(path: str, output: str) -> Any:
    def words(line: str) -> Iterator[tuple[str, int]]:
        for word in line.split():
            yield word, 1

    def total(word: str, counts: Iterable[int]) -> Iterator[tuple[str, int]]:
        yield word, sum(counts)

    return _written(raymr.read_lines(path).map(words).reduce(total, combiner=total), output)


def _written(dataset: Any, output: str) -> Any:
    dataset.write(output)
    return _stats(dataset)


def _stats(dataset: Any) -> Any:
    return dataset.stats.to_dict()
