import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from raymr.sweep import reference
from tests.matrices import cells_of


@given(st.integers(0, 1000))
def test_graph_answers_against_matrix_algebra(seed):
    links = (np.random.default_rng(seed).random((12, 12)) < 0.2) * (1 - np.eye(12, dtype=int))
    edges = [(str(a), str(b)) for a, b in np.argwhere(links)]
    both = links | links.T
    assert len(reference.triangles(edges)) == (links @ links * links).sum()
    assert 6 * len(reference.triangles(edges, undirected=True)) == np.trace(both @ both @ both)
    assert reference.grandparents(edges) == [
        (str(a), str(b)) for a, b in np.argwhere(links @ links)
    ]
    shared = np.triu(links @ links.T, 1)
    wanted = [(str(a), str(b), shared[a, b]) for a, b in np.argwhere(shared)]
    assert reference.friends(edges, sizes=True) == wanted


@given(st.integers(0, 1000))
def test_smoothing_against_a_convolution(seed):
    array = np.random.default_rng(seed).integers(-9, 9, (4, 5))
    ring = [[1, 1, 1], [1, 0, 1], [1, 1, 1]]
    sums, counts = (ndimage.convolve(a, ring, mode="constant") for a in (array, array * 0 + 1))
    means = np.trunc(sums / counts)
    wanted = np.where(abs(array - means) > 3, means, array)
    assert reference.smooth(cells_of(array), array.shape) == cells_of(wanted)
