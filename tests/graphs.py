"""Random graphs for the graph jobs' tests."""

import random
from pathlib import Path

from hypothesis import strategies as st

import raymr
from raymr.sparse import bands
from raymr.sweep import reference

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


def with_weights(edges, seed):
    rng = random.Random(seed)
    return [(*edge, rng.choice([0.0, 1.0, rng.random(), 1000 * rng.random()])) for edge in edges]


def text_of(edges):
    return "".join(f"{' '.join(map(str, edge))}\n" for edge in edges)


def check(save, job, options, edges):
    result = getattr(raymr, job)(save(text_of(edges)), **options)
    wanted = getattr(reference, job)(edges, **options)
    assert result.collect() == wanted
    assert result.stats.retries == 0
    assert result.count() == len(wanted)
    assert result.stats.retries == 0
    result.write("out.tsv", overwrite=True)
    assert result.stats.retries == 0
    lines = ["\t".join(",".join(f) if isinstance(f, list) else str(f) for f in r) for r in wanted]
    assert sorted(Path("out.tsv").read_text().splitlines()) == sorted(lines)
    return result


def check_with_many_panels(save, monkeypatch, job, options, banded):
    monkeypatch.setattr(bands, "MAX_WORK_PER_CELL", 1000 if banded else 0)
    monkeypatch.setattr(bands, "BYTES_PER_COPY", 8)
    rng = random.Random(0)
    edges = [(f"n{rng.randrange(60)}", str(rng.randrange(60))) for _ in range(300)]
    edges += [(b, f"n{rng.randrange(60)}") for _, b in edges] + [("n1", "n2"), ("1", "2")]
    with raymr.connect(memory="4KB"):
        stats = check(save, job, options, edges).stats
    tasks = {stage.action: stage.tasks for stage in stats.stages}
    if banded and job != "triangles":
        assert tasks["build bands"] > 1
        assert "build panels" not in tasks
    else:
        assert tasks["build panels"] > 1
