import random
from collections import Counter, defaultdict
from itertools import chain

import raymr


def test_triangles_through_a_hub_too_large_to_scan():
    rng, nodes = random.Random(0), range(1, 80_000)
    others = {(rng.choice(nodes[:3000]), rng.choice(nodes)) for _ in range(6000)}
    edges = [(0, n) for n in nodes if n % 9] + [(n, 0) for n in nodes[:3000]] + [*others]
    targets = defaultdict(set)
    for x, y in edges:
        targets[str(x)] |= {str(y)} - {str(x)}
    wanted = [(x, y, z) for x in [*targets] for y in targets[x] for z in targets[x] & targets[y]]
    assert sorted(raymr.triangles(edges).collect()) == sorted(wanted)
    assert raymr.triangles(edges).count() == len(wanted) > 5000
    assert dict(raymr.triangles(edges, per_node=True).collect()) == Counter(chain(*wanted))
