"""Generated data is repeatable, and has the shape that its options ask for."""

from collections import Counter

import numpy as np
import pytest
import scipy.io

from raymr.base.errors import InputError
from raymr.generate import KINDS, files
from raymr.generate.draws import permute, vocabulary, zipf_ranks


@pytest.fixture
def generate(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "PIECE_ITEMS", 1000)

    def run(kind, name="data.txt", **options):
        KINDS[kind](str(tmp_path / name), **options)
        return tmp_path / name

    return run


@pytest.mark.parametrize("kind", KINDS)
def test_the_seed_decides_the_file(generate, kind):
    first, again, other = (generate(kind, rows=300, seed=seed).read_bytes() for seed in (1, 1, 2))
    assert first == again
    assert first != other


@pytest.mark.parametrize("kind", KINDS)
def test_one_row(generate, kind):
    lines = 2 if kind == "family" else 1  # that kind has a header
    assert len(generate(kind, rows=1).read_text().splitlines()) == lines


@pytest.mark.parametrize(
    ("kind", "option", "value"),
    [
        ("ints", "rows", -1),
        ("ints", "hot", 1.5),
        ("urls", "zipf", float("nan")),
        ("text", "distinct", 0),
        ("graph", "degree", 0),
        ("friends", "seed", -1),
        ("family", "hub", 10**6),
        ("matrix", "dtype", "int8"),
    ],
)
def test_a_bad_value_names_its_flag(generate, kind, option, value):
    with pytest.raises(InputError, match=f"{option}="):
        generate(kind, **{option: value})


def test_an_interrupted_write_keeps_the_earlier_file(tmp_path):
    path = tmp_path / "data.txt"
    path.write_text("earlier")
    with pytest.raises(KeyboardInterrupt), files.new_file(str(path)) as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert [entry.read_text() for entry in tmp_path.iterdir()] == ["earlier"]


@pytest.mark.parametrize("name", ["a.txt.gz", "a.parquet"])
def test_a_name_that_promises_another_format_is_refused(generate, tmp_path, name):
    with pytest.raises(InputError, match="does not write"):
        generate("ints", name, rows=1)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("size", [1, 2, 3, 64, 1000])
def test_permute_gives_a_permutation(size):
    assert sorted(permute(np.arange(size), size, seed=3)) == list(range(size))


def test_words_differ():
    assert len(vocabulary(30_000, shortest=1, longest=3).unique()) == 30_000


@pytest.mark.parametrize("exponent", [0, 1, 1.1, 2])
def test_ranks_have_zipfs_shares(exponent):
    ranks = zipf_ranks(np.random.default_rng(0), 400_000, 8, exponent)
    weights = np.arange(1.0, 9) ** -exponent
    assert np.bincount(ranks) / len(ranks) == pytest.approx(weights / weights.sum(), rel=0.08)


@pytest.mark.parametrize("kind", ["ints", "urls", "text"])
def test_hot_key(generate, kind):
    keys = generate(kind, rows=5003, hot=0.5).read_text().split()
    assert len(keys) == 5003
    assert 0.47 < max(Counter(keys).values()) / len(keys) < 0.6


@pytest.mark.parametrize(("kind", "width"), [("ints", 9.89), ("urls", 43.7), ("text", 6.65)])
def test_bytes_a_record_match_the_benchmarks(generate, kind, width):
    assert generate(kind, rows=50_000).stat().st_size / 50_000 == pytest.approx(width, rel=0.02)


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
    assert most == 50
    assert usual == 2
    assert sum(parent == hub for _, parent in rows) == 50
    paths = sum(parents[parent] for _, parent in rows)
    assert paths - 50 * 50 == pytest.approx(3600 * 34 / 18, rel=0.02)


@pytest.mark.parametrize("dtype", ["int64", "float64"])
@pytest.mark.parametrize(("dense", "per_row"), [(False, 8), (True, 30)])
def test_matrix_formats_agree(generate, dtype, dense, per_row):
    options = {"rows": 200, "cols": 30, "dense": dense, "dtype": dtype}
    array = np.load(generate("matrix", "a.npy", **options))
    assert array.shape == (200, 30)
    assert array.dtype == dtype
    assert (np.count_nonzero(array, axis=1) == per_row).all()
    assert (scipy.io.mmread(generate("matrix", "a.mtx", **options)).toarray() == array).all()
    lines = generate("matrix", **options).read_text().splitlines()
    cells = {place: float(value) for place, value in (line.split("\t") for line in lines)}
    assert cells == {f"{i + 1},{j + 1}": array[i, j] for i, j in np.argwhere(array)}
