from collections import Counter

import numpy as np
import pytest


def table(path):
    return [tuple(line.split("\t")) for line in path.read_text().splitlines()]


def test_graph_has_hubs(generate):
    edges = np.loadtxt(generate("graph", rows=16 * 512), dtype=int)
    assert edges.shape == (16 * 512, 2)
    assert edges.max() < 512
    assert np.bincount(edges[:, 0]).max() > 20 * 16


def test_friends_are_mutual_across_pieces(generate):
    lists = table(generate("friends", rows=1000, reach=150))
    entries = [(int(a), int(b)) for a, friends in lists for b in friends.split(",")]
    assert sorted(entries) == sorted({(b, a) for a, b in entries})
    assert all(0 < abs(a - b) <= 150 for a, b in entries)
    assert 17 < len(entries) / len(lists) <= 20


def test_family_with_a_hub(generate):
    header, *rows = table(generate("family", rows=3700, hub=50))
    assert header == ("child", "parent")
    assert len(set(rows)) == 3700
    assert all(10 <= len(name) <= 16 for row in rows for name in row)
    parents = Counter(child for child, _ in rows)
    (hub, most), (_, usual) = parents.most_common(2)
    assert (most, usual, sum(parent == hub for _, parent in rows)) == (50, 2, 50)
    paths = sum(parents[parent] for _, parent in rows)
    assert paths - 50 * 50 == pytest.approx(3600 * 34 / 18, rel=0.02)
