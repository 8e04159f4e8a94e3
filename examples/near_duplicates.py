"""Deduplicate by MinHash: python examples/near_duplicates.py examples/data/documents.csv"""

import sys
from hashlib import shake_128

import numpy as np
import polars as pl

import raymr

# Texts that share 80% of their shingles meet in a band 99 times in 100, and at 30% once in 100.
BANDS, HASHES_PER_BAND = 16, 6


def bands(document):
    """Each hash's least value over the text's runs of three words, cut into bands."""
    words = (document.text or "").lower().split()
    shingles = [" ".join(words[at : at + 3]).encode() for at in range(max(1, len(words) - 2))]
    digests = b"".join(shake_128(piece).digest(8 * BANDS * HASHES_PER_BAND) for piece in shingles)
    least = np.frombuffer(digests, np.uint64).reshape(-1, BANDS, HASHES_PER_BAND).min(axis=0)
    for number, band in enumerate(least):
        yield (number, band.tobytes()), document.id


def links(band, ids):
    first = next(ids)
    for other in ids:
        yield first, other


def without_near_duplicates(path):
    """Of each group of similar documents, the one whose id comes first stays."""
    documents = raymr.read_table(path, types={"id": str})
    groups = raymr.components(documents.map(bands).reduce(links))
    copies = groups.filter(pl.col("node") != pl.col("component"))
    return documents.join(copies, how="anti", left_on="id", right_on="node")


if __name__ == "__main__":
    without_near_duplicates(sys.argv[1]).show()
