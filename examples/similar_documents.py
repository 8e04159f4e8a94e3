"""Each document's five nearest: python examples/similar_documents.py examples/data/documents.csv"""

import sys

import numpy as np
import polars as pl
from scipy import sparse

import raymr


def unit_rows(block):
    lengths = np.sqrt(block.power(2).sum(axis=1))
    return sparse.diags_array(1 / lengths.clip(1e-300)) @ block


def similar_documents(path, k=5):
    """(id, other id, cosine of their TF-IDF vectors), for a table with the columns id and text."""
    documents = raymr.read_table(path).with_index().rename({"index": "row"}).cache()
    words = documents.select("row", word=pl.col("text").str.to_lowercase().str.extract_all(r"\w+"))
    counts = words.explode("word").filter(pl.col("word").is_not_null()).count_by(["row", "word"])
    rarity = (documents.count() / pl.col("count")).log()
    terms = counts.count_by("word").with_index().select("word", col="index", rarity=rarity)
    cells = counts.join(terms, on="word").select("row", "col", pl.col("count") * pl.col("rarity"))

    vectors = raymr.read_matrix(cells, index_base=0).map_blocks(unit_rows)
    nearest = raymr.matmul(vectors, vectors.T, top=k + 1).filter(pl.col("row") != pl.col("col"))
    ids, others = documents.select("row", "id"), documents.select(col="row", other="id")
    named = nearest.group_by("row").top(k, "value").join(ids, on="row").join(others, on="col")
    return named.select("id", "other", cosine="value").sort(["id", "cosine"], [False, True])


if __name__ == "__main__":
    similar_documents(sys.argv[1]).show(20)
