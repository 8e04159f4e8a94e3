import random

import pytest

import raymr


@pytest.mark.parametrize("memory", ["2KB", "1GB"])
def test_numbers_rank_by_value_before_texts_by_code_point(save, memory):
    texts = [start + end for start in ("é", "😀", "\uffee", "Z", "0", "long" * 9) for end in "019"]
    names = [*map(str, [-(2**63), *range(-20, 20), 2**63 - 1]), *sorted(texts)]
    ring = random.Random(0).sample(names, len(names))
    edges = save("".join(map("{} {}\n".format, ring, ring[1:] + ring[:1])))
    with raymr.connect(memory=memory, partitions=3):
        rows = raymr.grandparents(edges).collect()
    assert rows == [(name, (ring * 2)[ring.index(name) + 2]) for name in names]
