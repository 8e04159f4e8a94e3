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
    runs = [example("nightly_logs", "nightly")("logs", "customers.csv", tmp_path) for _ in range(2)]
    assert sorted(raymr.read_table(tmp_path / "top"), key=repr) == [
        ("2026-01-30", "NO", "/", 1, 0),
        ("2026-01-30", "NO", "/shop", 1, 40),
        ("2026-01-31", "NO", "/shop", 2, 35),
    ]
    assert [sum(run.counters.values()) for run in runs] == [1, 0]
    assert "web-1.jsonl.gz\t4\t" in (tmp_path / "bad-lines.tsv").read_text()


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
    assert [row.id for row in kept] == ["bread", "pizza", "soup", "sailing", "rowing", "stars"]
