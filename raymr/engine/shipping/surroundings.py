"""What an actor has to itself, and a task in the driver's process would share with the caller."""

import gc
import os
import random
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from raymr.engine.ray.cluster import current_folder

# Records live until their batch is done, so looking for cycles among them is wasted time.
GC_THRESHOLDS = 200_000, 50, 100


class Surroundings:
    """The tasks' own working directory, random generators and pace of garbage collection.

    They last from one task of a run to the next, as on an actor.
    """

    def __init__(self) -> None:
        self._folder = current_folder()
        self._random = random.Random().getstate()
        self._numpy_random: Any = None
        self._thresholds = GC_THRESHOLDS

    @contextmanager
    def entered(self) -> Iterator[None]:
        """In any thread but the main one, this would undo what the caller does meanwhile."""
        if threading.current_thread() is not threading.main_thread():
            yield
            return
        has_numpy_random = "numpy.random" in sys.modules
        self._swap(has_numpy_random)
        try:
            yield
        finally:
            self._swap(has_numpy_random)

    def _swap(self, has_numpy_random: bool) -> None:
        folder, state, thresholds = current_folder(), random.getstate(), gc.get_threshold()
        if folder != self._folder:
            with suppress(OSError):
                os.chdir(self._folder)
        random.setstate(self._random)
        gc.set_threshold(*self._thresholds)
        self._folder, self._random, self._thresholds = folder, state, thresholds
        if has_numpy_random:
            self._swap_numpy_random()

    def _swap_numpy_random(self) -> None:
        state = np.random.get_state(legacy=False)
        if self._numpy_random is None:
            np.random.seed()
        else:
            np.random.set_state(self._numpy_random)
        self._numpy_random = state
