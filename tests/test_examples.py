import runpy

import numpy as np
import polars as pl
import pytest

import raymr
from tests.support import ROOT


@pytest.fixture(autouse=True)
def _beside_the_data(_in_own_folder, engine, monkeypatch):
    monkeypatch.chdir(ROOT / "examples" / "data")


def example(name, function=None):
    return runpy.run_path(str(ROOT / "examples" / f"{name}.py"))[function or name]


def test_word_count():
    counts = dict(example("word_count")("words.txt"))
    assert counts == {"the": 4, "map": 2, "ray": 1, "runs": 1, "and": 1, "feeds": 1, "reduce": 1}


def test_inverted_index():
    index = dict(example("inverted_index")(["words.txt", "follows.txt", "friends.txt"]))
    assert (index["the"], index["dov"]) == (["words.txt"], ["follows.txt", "friends.txt"])


def test_join():
    sales = example("join", "sales_by_country")("orders.csv", "customers.csv")
    assert dict(sales) == {"NO": 75, "PT": 12, "unknown": 8}


def test_sessions():
    wanted = [("ada", 0, 60), ("ada", 5000, 5300), ("bea", 100, 100)]
    assert sorted(example("sessions")("clicks.csv")) == wanted


def test_pagerank():
    links = {"ada": ["bea", "cy"], "bea": ["cy", "dov"], "cy": ["dov"], "dov": ["ada"]}
    ranks = dict.fromkeys(links, 1.0)
    for _ in range(5):
        ranks = {
            page: 0.15 + 0.85 * sum(ranks[p] / len(links[p]) for p in links if page in links[p])
            for page in links
        }
    assert dict(example("pagerank")("follows.txt", rounds=5)) == pytest.approx(ranks)


def test_breadth_first():
    steps = example("breadth_first", "distances")("follows.txt", "ada")
    assert sorted(steps) == [("ada", 0), ("bea", 1), ("cy", 1), ("dov", 2)]


def test_common_friends():
    assert (
        sorted(example("common_friends")("friends.txt")) == raymr.friends("friends.txt").collect()
    )


def test_nightly_logs(tmp_path):
    nightly = example("nightly_logs", "nightly")
    for day in ("2026-01-30", "2026-01-31", "2026-01-30"):
        nightly("logs", "customers.csv", tmp_path, day)
    last_day = [("2026-01-31", "NO", "/shop", 2, 35)]
    assert sorted(raymr.read_table(tmp_path / "top"), key=repr) == [
        ("2026-01-30", "NO", "/", 1, 0),
        ("2026-01-30", "NO", "/shop", 1, 40),
        *last_day,
    ]
    bad_lines = "".join(path.read_text() for path in tmp_path.glob("bad-lines-*.tsv"))
    assert "web-1.jsonl.gz\t4\t" in bad_lines
    nightly("logs", "customers.csv", tmp_path, "2026-01-31", kept_days=1)
    assert raymr.read_table(tmp_path / "top").collect() == last_day


def test_corpus(tmp_path):
    (tmp_path / "a.py").write_text("import os\nfrom json import loads\nimport os.path\n")
    (tmp_path / "b.py").write_text("import os\n")
    (tmp_path / "broken.py").write_text("import sys\ndef (")
    counts = example("corpus", "most_imported")(f"{tmp_path}/*.py", tmp_path / "failed.jsonl")
    assert counts.collect() == [("os", 2), ("json", 1)]
    assert pl.read_ndjson(tmp_path / "failed.jsonl")["error"].to_list() == ["SyntaxError"]


def test_enrichment(tmp_path):
    with example("enrichment", "slow_service")() as url:
        rows = example("enrichment", "enriched")("customers.csv", url, tmp_path / "failed.jsonl")
        assert [(row["name"], row["capital"]) for row in rows][:2] == [
            ("Ada", "Oslo"),
            ("Bea", "Lisbon"),
        ]


def test_similar_documents():
    ids, texts = pl.read_csv("documents.csv").iter_columns()
    words = sorted({word for text in texts for word in text.split()})
    counts = np.array([[text.split().count(word) for word in words] for text in texts])
    vectors = counts * np.log(len(ids) / np.count_nonzero(counts, axis=0))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    cosines = vectors @ vectors.T - np.eye(len(ids))
    found = example("similar_documents")("documents.csv").collect()
    for id, own in zip(ids, cosines, strict=True):
        wanted = [cosine for cosine in sorted(own, reverse=True)[:5] if cosine > 1e-9]
        assert [row.cosine for row in found if row.id == id] == pytest.approx(wanted)
    assert next(row.other for row in found if row.id == "rowing") == "sailing"


def test_near_duplicates():
    kept = example("near_duplicates", "without_near_duplicates")("documents.csv")
    assert sorted(row.id for row in kept) == [
        "bread",
        "pizza",
        "rowing",
        "sailing",
        "soup",
        "stars",
    ]


def test_a_chance_match_joins_no_documents(tmp_path):
    """With one hash in a band, these two meet in some band for their common opening."""
    opening = "terms and conditions apply to all of this"
    texts = [f"{opening} " + " ".join(f"{letter}{n}" for n in range(12)) for letter in "ab"]
    pl.DataFrame({"id": ["a", "b", "copy"], "text": [*texts, texts[1]]}).write_csv(
        tmp_path / "in.csv"
    )
    deduplicate = example("near_duplicates", "without_near_duplicates")
    kept = deduplicate(tmp_path / "in.csv", hashes_per_band=1)
    assert sorted(row.id for row in kept) == ["a", "b"]
