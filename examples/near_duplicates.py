"""Deduplicate by MinHash: python examples/near_duplicates.py examples/data/documents.csv"""

import sys
from functools import partial
from hashlib import shake_128
from itertools import combinations

import numpy as np
import polars as pl

import raymr

# Texts that share 80% of their shingles meet in a band 99 times in 100, and at 30% once in 100.
BANDS, HASHES_PER_BAND = 16, 6
# A band only makes two texts candidates. They are duplicates if they share this much.
LEAST_SHARED = 0.7


def shingles(text):
    """Its runs of three words."""
    words = (text or "").lower().split()
    return {" ".join(words[at : at + 3]) for at in range(max(1, len(words) - 2))}


def bands(hashes_per_band, document):
    """Each hash's least value over the text's shingles, cut into bands."""
    size = 8 * BANDS * hashes_per_band
    digests = b"".join(shake_128(piece.encode()).digest(size) for piece in shingles(document.text))
    least = np.frombuffer(digests, np.uint64).reshape(-1, BANDS, hashes_per_band).min(axis=0)
    for number, band in enumerate(least):
        yield (number, band.tobytes()), document.id


def candidates(band, ids):
    """Every pair of the band's documents."""
    for id, other in combinations(sorted(ids), 2):
        yield {"id": id, "other": other}


def are_similar(pair):
    ours, theirs = shingles(pair.text), shingles(pair.text_right)
    return len(ours & theirs) >= LEAST_SHARED * len(ours | theirs)


def without_near_duplicates(path, hashes_per_band=HASHES_PER_BAND):
    """Of each group of similar documents, the one whose id comes first stays."""
    documents = raymr.read_table(path, types={"id": str})
    # Exact copies go first, or a thousand of them would make half a million pairs.
    documents = documents.sort("id").distinct("text").cache()
    texts = documents.select("id", "text")
    pairs = texts.map(partial(bands, hashes_per_band)).reduce(candidates).distinct(["id", "other"])
    pairs = pairs.join(texts, on="id").join(texts, left_on="other", right_on="id")
    groups = raymr.components(pairs.filter(are_similar).select("id", "other"))
    copies = groups.filter(pl.col("node") != pl.col("component"))
    return documents.join(copies, how="anti", left_on="id", right_on="node")


if __name__ == "__main__":
    without_near_duplicates(sys.argv[1]).show()
