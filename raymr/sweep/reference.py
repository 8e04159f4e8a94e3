"""Slow, obviously right answers in plain Python. They share no code with the jobs."""

import math
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable
from fractions import Fraction
from heapq import heappop, heappush
from itertools import combinations, groupby, product
from typing import Any

Row = tuple[Any, ...]
Edge = tuple[str, str]
Matrix = dict[tuple[int, int], float]


def key_order(key: str) -> tuple[int, int, str]:
    if key.isascii() and key.removeprefix("-").isdigit() and len(key) <= 20:
        number = int(key)
        if str(number) == key and -(2**63) <= number < 2**63:
            return 0, number, ""
    return 1, 0, key


def topk(keys: Iterable[str], k: int = 10) -> list[Row]:
    counts = Counter(keys).items()
    return sorted(counts, key=lambda row: (-row[1], key_order(row[0])))[: k or None]


def triangles(edges: Iterable[Edge], undirected: bool = False, per_node: bool = False) -> list[Row]:
    out = _adjacency(edges, undirected)
    found = {(x, y, z) for x in out for y in out[x] for z in out[x] & out.get(y, set())}
    rows = [row for row in found if not undirected or list(row) == sorted(row, key=key_order)]
    if per_node:
        counts = Counter(node for row in rows for node in row)
        return sorted(counts.items(), key=lambda row: key_order(row[0]))
    return _sort_rows(rows)


def grandparents(edges: Iterable[Edge], via: bool = False) -> list[Row]:
    parents = _adjacency(edges)
    paths = {(x, y, z) for x in parents for y in parents[x] for z in parents.get(y, ())}
    return _sort_rows(paths if via else {(x, z) for x, _, z in paths})


def friends(
    edges: Iterable[Edge],
    undirected: bool = False,
    pairs: str = "all",
    sizes: bool = False,
    min: int = 1,
    recommend: int | None = None,
    max_degree: int | None = None,
) -> list[Row]:
    lists = _adjacency(edges, undirected)
    shared = defaultdict(list)
    listers = _adjacency((friend, owner) for owner in lists for friend in lists[owner])
    for friend in sorted(listers, key=key_order):
        if max_degree is None or len(listers[friend]) <= max_degree:
            for pair in combinations(sorted(listers[friend], key=key_order), 2):
                shared[pair].append(friend)
    wanted = "strangers" if recommend else pairs
    rows = []
    for a, b in _sort_rows(shared):
        kind = "friends" if b in lists[a] or a in lists[b] else "strangers"
        if len(shared[a, b]) >= min and wanted in ("all", kind):
            rows.append((a, b, len(shared[a, b]) if sizes or recommend else shared[a, b]))
    return _best_strangers(rows, recommend) if recommend else rows


def pagerank(
    edges: list[Row],
    damping: float = 0.85,
    tolerance: float = 1e-9,
    rounds: int | None = None,
    undirected: bool = False,
    top: int | None = None,
    personalize: str | Iterable[str] | None = None,
) -> list[Row]:
    """An edge may have a weight after its ends, and `personalize` may be a dict of weights."""
    nodes = _nodes(edges)
    links = _links(edges, undirected)
    if all(len(edge) == 2 for edge in edges):
        links = list(dict.fromkeys(links))
    out: dict[str, float] = defaultdict(float)
    for source, _, weight in links:
        out[source] += weight
    named = personalize.split(",") if isinstance(personalize, str) else personalize or nodes
    weights = {str(n).strip(): named[n] if isinstance(named, dict) else 1 for n in named}
    total = sum(weights.values())
    ranks = jumps = {node: weights.get(node, 0) / total for node in nodes}
    moved = math.inf
    for _ in range(sys.maxsize if rounds is None else rounds):
        stuck = sum(rank for node, rank in ranks.items() if not out[node])
        new = {node: (1 - damping + damping * stuck) * jumps[node] for node in nodes}
        for source, target, weight in links:
            if weight:
                new[target] += damping * ranks[source] * weight / out[source]
        before = moved
        moved = sum(abs(new[node] - ranks[node]) for node in nodes)
        ranks = new
        # Once the change stops falling, only rounding keeps it above the tolerance.
        if rounds is None and not tolerance <= moved < before:
            break
    rows = list(ranks.items())
    return sorted(rows, key=lambda row: -float(f"{row[1]:.10e}"))[:top] if top else rows


def components(edges: list[Edge], sizes: bool = False) -> list[Row]:
    lists = _adjacency(edges, undirected=True)
    nodes = _nodes(edges)
    firsts: dict[str, str] = {}
    for node in nodes:
        if node not in firsts:
            firsts |= dict.fromkeys(_hops(lists, node), node)
    return list(Counter(firsts.values()).items()) if sizes else [(n, firsts[n]) for n in nodes]


def distances(edges: list[Row], source: str, undirected: bool = False) -> list[Row]:
    """An edge may have a weight after its ends."""
    leaving = defaultdict(list)
    for start, end, weight in _links(edges, undirected):
        leaving[start].append((end, weight))
    is_weighted = any(len(edge) > 2 for edge in edges)
    found: dict[str, float] = {}
    queue = [(0.0 if is_weighted else 0, source.strip())]
    while queue:
        distance, node = heappop(queue)
        if node not in found:
            found[node] = distance
            for end, weight in leaving[node]:
                heappush(queue, (distance + weight, end))
    return sorted(found.items(), key=lambda row: key_order(row[0]))


def clustering(edges: list[Edge], undirected: bool = False) -> list[Row]:
    out = _adjacency(edges, undirected)
    neighbours = _adjacency(edges, undirected=True)
    rows = []
    for node in _nodes(edges):
        near = neighbours.get(node, set())
        links = sum(len(out.get(other, set()) & near) for other in near)
        rows.append((node, links / max(1, len(near) * (len(near) - 1))))
    return rows


def communities(edges: list[Edge], rounds: int = 10, undirected: bool = False) -> list[Row]:
    out = _adjacency(edges, undirected)
    into = {} if undirected else _adjacency((b, a) for a, b in edges)
    labels = {node: node for node in _nodes(edges)}

    def most_common(node: str) -> str:
        counts = Counter(labels[other] for other in (*out.get(node, ()), *into.get(node, ())))
        return min(
            counts, key=lambda label: (-counts[label], key_order(label)), default=labels[node]
        )

    for _ in range(rounds):
        labels = {node: most_common(node) for node in labels}
    return list(labels.items())


def _links(edges: list[Row], undirected: bool) -> list[Row]:
    """Each with its weight, which is 1 unless it has one, and without the loops."""
    links = [(*edge, 1)[:3] for edge in edges if edge[0] != edge[1]]
    return links + [(b, a, weight) for a, b, weight in links if undirected]


def _hops(lists: dict[str, set[str]], source: str) -> dict[str, int]:
    hops = {source: 0}
    queue = [source]
    for node in queue:
        for target in lists.get(node, ()):
            if target not in hops:
                hops[target] = hops[node] + 1
                queue.append(target)
    return hops


def _nodes(edges: Iterable[Row]) -> list[str]:
    return sorted({name for edge in edges for name in edge[:2]}, key=key_order)


def _best_strangers(pairs: list[Row], count: int) -> list[Row]:
    rows = pairs + [(b, a, n) for a, b, n in pairs]
    rows.sort(key=lambda row: (key_order(row[0]), -row[2], key_order(row[1])))
    return [row for _, group in groupby(rows, lambda row: row[0]) for row in list(group)[:count]]


def _adjacency(edges: Iterable[Edge], undirected: bool = False) -> dict[str, set[str]]:
    lists: dict[str, set[str]] = {}
    for a, b in edges:
        if a != b:
            lists.setdefault(a, set()).add(b)
            if undirected:
                lists.setdefault(b, set()).add(a)
    return lists


def _sort_rows(rows: Iterable[Row]) -> list[Row]:
    return sorted(rows, key=lambda row: [key_order(name) for name in row])


def smooth(
    cells: Matrix, shape: tuple[int, int], threshold: float = 3, absent: str = "skip"
) -> Matrix:
    """Cells count from 1."""

    def around(row: int, col: int) -> list[tuple[int, int]]:
        near = product((row - 1, row, row + 1), (col - 1, col, col + 1))
        return [(i, j) for i, j in near if 1 <= i <= shape[0] and 1 <= j <= shape[1]]

    result = {}
    zero = 0.0 if any(isinstance(value, float) for value in cells.values()) else 0
    for cell in {near for stored in cells for near in around(*stored)}:
        others = [near for near in around(*cell) if near != cell]
        neighbours = [cells.get(near, zero) for near in others if absent == "zero" or near in cells]
        value = cells.get(cell, zero)
        if neighbours:
            total, count = sum(neighbours), len(neighbours)
            mean = int(Fraction(total, count)) if isinstance(total, int) else total / count
            value = mean if abs(value - mean) > threshold else value
        if value or absent == "skip":
            result[cell] = value
    return result


def matmul(left: Matrix, right: Matrix) -> Matrix:
    rows = defaultdict(list)
    for (inner, col), value in right.items():
        rows[inner].append((col, value))
    sums: Matrix = defaultdict(int)
    for (row, inner), value in left.items():
        for col, other in rows[inner]:
            sums[row, col] += value * other
    return {cell: value for cell, value in sums.items() if value}


def pruned(cells: Matrix, top: int | None = None, at_least: float | None = None) -> Matrix:
    kept = [cell for cell, value in cells.items() if at_least is None or value >= at_least]
    kept.sort(key=lambda cell: (cell[0], -cells[cell], cell[1]))
    rows = groupby(kept, lambda cell: cell[0])
    return {cell: cells[cell] for _, row in rows for cell in list(row)[:top]}
