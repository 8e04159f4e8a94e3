"""Random matrices for the matrix jobs' tests."""

from hypothesis import strategies as st

SMALL = st.integers(-30, 30)
HUGE = st.sampled_from([2**63 - 1, -(2**63), 2**62, 2**53 + 1, -(2**32), 2**31, 3037000500, 1, -1])
VALUES = st.sampled_from(
    [
        SMALL,
        st.integers(-4095, 4095),
        st.integers(-(2**28), 2**28),
        SMALL | HUGE,
        SMALL.map(lambda n: n / 4),
    ]
)
SIZES = st.sampled_from([1, 2, 6, 9])
SETTINGS = st.fixed_dictionaries(
    {
        "partitions": st.sampled_from([None, 1, 7, 257]),
        "split_size": st.sampled_from([20, "32MB"]),
        "memory": st.sampled_from([200, 3000, "1GB"]),
    }
)


def matrices(height, width, values, spread=1):
    places = st.tuples(*(st.integers(1, n).map(spread.__mul__) for n in (height, width)))
    return st.dictionaries(places, values, max_size=40)


def text_of(cells):
    return "".join(f"{row},{col}\t{value}\n" for (row, col), value in cells.items())


def rows_of(cells):
    return sorted((*cell, value) for cell, value in cells.items())


def cells_of(array):
    return {(i + 1, j + 1): v for i, row in enumerate(array.tolist()) for j, v in enumerate(row)}
