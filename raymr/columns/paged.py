"""Grouping places in a long column by their page, so that each page is visited only once."""

import numpy as np

from raymr.columns.gathering import group_places
from raymr.columns.sort_key import search_numbers
from raymr.kernels.compiled import Array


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
            pages = search_numbers(starts[1:], places)
            grouped, ends, self.way_back = group_places(places, pages, len(starts))
            parts = np.split(grouped, ends[:-1])
            self.by_page = {page: part for page, part in enumerate(parts) if len(part)}
