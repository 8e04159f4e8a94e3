import numpy as np
from scipy import io, ndimage

from bench.contenders import THRESHOLD

RING = [[1, 1, 1], [1, 0, 1], [1, 1, 1]]


def matmul(left: str, right: str, output: str) -> None:
    io.mmwrite(output, io.mmread(left).tocsr() @ io.mmread(right).tocsr(), symmetry="general")


def smooth(path: str, output: str) -> None:
    cells = np.load(path)
    down, across = (np.convolve(np.ones(n), np.ones(3), "same").astype("i1") for n in cells.shape)
    means = ndimage.correlate(cells, RING, mode="constant")
    np.divide(means, np.outer(down, across) - 1, out=means, casting="unsafe")
    gaps = cells - means
    np.save(output, np.where(np.abs(gaps, out=gaps) > THRESHOLD, means, cells))
