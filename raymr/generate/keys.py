"""Lines to count: integers, URLs and words."""

from typing import Annotated

import numpy as np
import pyarrow as pa

from raymr.base.arguments import require_at_least
from raymr.base.errors import InputError
from raymr.base.messages import Flag
from raymr.generate.draws import Seed, add_hot_key, permute, vocabulary, zipf_ranks
from raymr.generate.files import join_runs, new_file, row_runs, write_lines

Hot = Annotated[float, "share of the records that go to one key, from 0 to 1"]
Zipf = Annotated[float, "exponent of the keys' popularity; 0 is uniform"]

MAX_DISTINCT = 10**18
# The vocabulary is held in memory.
MAX_WORDS = 10**7
WORDS_PER_LINE = 10
SECTIONS = ("news/world", "products", "blog/posts", "questions", "wiki/pages", "video", "support")


def ints(
    output: str,
    *,
    rows: Annotated[int, "number of lines"] = 1_000_000,
    distinct: Annotated[int, "values are below this"] = 1_000_000_000,
    hot: Hot = 0.0,
    seed: Seed = 0,
) -> None:
    """Uniform random integers, one a line.

    Example: raymr generate ints --rows 1e6 -o ints.txt
    """
    _check_options(rows, distinct, MAX_DISTINCT, hot, seed)
    rng = np.random.default_rng(seed)
    with new_file(output) as file:
        for piece in row_runs(rows):
            # Counting down makes the hot key as long as most, so skew leaves the size alone.
            keys = add_hot_key(rng, rng.integers(distinct, size=len(piece)), hot)
            write_lines(file, distinct - 1 - keys)


def urls(
    output: str,
    *,
    rows: Annotated[int, "number of lines"] = 1_000_000,
    distinct: Annotated[int, "number of URLs to draw from"] = 10_000_000,
    zipf: Zipf = 1.1,
    hot: Hot = 0.0,
    seed: Seed = 0,
) -> None:
    """URLs with Zipf popularity, one a line.

    Example: raymr generate urls --rows 1e6 -o urls.txt
    """
    _check_options(rows, distinct, MAX_DISTINCT, hot, seed, zipf)
    rng = np.random.default_rng(seed)
    sections = pa.array(SECTIONS)
    with new_file(output) as file:
        for piece in row_runs(rows):
            ranks = add_hot_key(rng, zipf_ranks(rng, len(piece), distinct, zipf), hot)
            section = sections.take(ranks % len(sections))
            page = permute(ranks, distinct, seed)
            write_lines(file, "https://www.example.com/", section, "/p-", page)


def text(
    output: str,
    *,
    rows: Annotated[int, "number of words"] = 1_000_000,
    distinct: Annotated[int, "size of the vocabulary"] = 100_000,
    zipf: Zipf = 1.1,
    hot: Hot = 0.0,
    seed: Seed = 0,
) -> None:
    """Made-up words with Zipf popularity, ten a line.

    Example: raymr generate text --rows 1e6 -o words.txt
    """
    _check_options(rows, distinct, MAX_WORDS, hot, seed, zipf)
    rng = np.random.default_rng(seed)
    words = vocabulary(distinct, shortest=3, longest=9)
    with new_file(output) as file:
        for lines in row_runs(-(-rows // WORDS_PER_LINE), WORDS_PER_LINE):
            starts = lines * WORDS_PER_LINE
            count = min(rows - starts[0], len(lines) * WORDS_PER_LINE)
            ranks = add_hot_key(rng, zipf_ranks(rng, count, distinct, zipf), hot)
            write_lines(file, join_runs(words.take(ranks), starts - starts[0], " "))


def _check_options(
    rows: int, distinct: int, most: int, hot: float, seed: int, zipf: float = 0
) -> None:
    require_at_least(0, rows=rows, seed=seed)
    ranges = {"distinct": (distinct, 1, most), "hot": (hot, 0, 1), "zipf": (zipf, 0, 10)}
    for name, (value, low, high) in ranges.items():
        if not low <= value <= high:
            raise InputError(Flag(name), f" must be from {low} to {high:,}, not {value}.")
