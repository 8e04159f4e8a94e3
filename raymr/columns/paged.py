"""Grouping places in a long column by their page, so that each page is visited only once."""

import numpy as np

from raymr.columns.sort_key import search_numbers
from raymr.kernels.compiled import Array, Out, kernel

U = np.uint64


class Paged:
    """One or more places, grouped by the pages that begin at `starts`.

    `by_page` maps each page that has any places to them, in page order. Put the values found for
    these end to end and index them with `way_back`, and they are in the places' first order.
    """

    def __init__(self, starts: Array, places: Array) -> None:
        first, last = starts[1:].searchsorted([places.min(), places.max()], "right").tolist()
        self.by_page = {first: places}
        self.way_back = np.arange(len(places), dtype=np.int32)
        if first < last:  # a sorted column mostly stays on one page
            grouped = np.empty_like(places)
            cuts = np.zeros(len(starts) + 2, np.int64)
            _group(search_numbers(starts[1:], places), places, cuts, grouped, self.way_back)
            parts = np.split(grouped, cuts[1:-2])
            self.by_page = {page: part for page, part in enumerate(parts) if len(part)}


@kernel
def _group(pages: Array, places: Array, cuts: Out, grouped: Out, way_back: Out) -> None:
    """A counting sort that moves the places themselves, which saves two passes over them."""
    for row in range(len(pages)):
        cuts[U(pages[row] + 2)] += 1
    for page in range(2, len(cuts)):
        cuts[page] += cuts[page - 1]
    for row in range(len(pages)):
        at = cuts[U(pages[row] + 1)]
        grouped[U(at)], way_back[row] = places[row], at
        cuts[U(pages[row] + 1)] = at + 1
