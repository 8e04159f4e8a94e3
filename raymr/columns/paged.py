"""Going to each page of a long column once, for places that come in any order."""

import numpy as np

from raymr.columns.sort_key import search_numbers
from raymr.engine.compiled import Array
from raymr.engine.partitioners import group_rows


class Paged:
    """Places, grouped by the page that each is on."""

    def __init__(self, starts: Array, places: Array) -> None:
        self._places = places
        self._order, self._cuts = group_rows(search_numbers(starts[1:], places), len(starts))
        self.pages: list[int] = np.flatnonzero(np.diff(self._cuts)).tolist()

    def places(self, page: int) -> Array:
        return self._places.take(self._order[self._cuts[page] : self._cuts[page + 1]])

    def way_back(self) -> Array:
        """Where each place comes, with all the pages' places end to end."""
        back = np.empty_like(self._order)
        back[self._order] = np.arange(len(back), dtype=back.dtype)
        return back
