"""Random graphs for the graph jobs' tests."""

import random

from hypothesis import strategies as st

NAMINGS = [str, lambda n: str(n * 10**12 - 5), lambda n: f"n{n}", lambda n: f"0{n}"[n % 2 :]]
SETTINGS = st.fixed_dictionaries(
    {
        "partitions": st.sampled_from([None, 1, 7, 257]),
        "split_size": st.sampled_from([40, "32MB"]),
        "memory": st.sampled_from([700, 3000, "1GB"]),
    }
)


def random_graph(seed, size=90):
    """With loops, repeats and a hub."""
    rng = random.Random(seed)
    name, nodes = rng.choice(NAMINGS), rng.randint(1, 25)

    def node():
        return name(3 if rng.random() < 0.15 else rng.randrange(nodes))

    return [(node(), node()) for _ in range(rng.randint(0, size))]


def text_of(edges):
    return "".join(f"{a} {b}\n" for a, b in edges)
