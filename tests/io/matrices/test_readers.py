import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import io, sparse

import raymr
from raymr.columns.texts import Texts
from raymr.io.matrices import values

BANNER = "%%MatrixMarket matrix "


@pytest.mark.parametrize(
    "text",
    [
        "1,1\t5\n1,2\t-6\n2,2\t7\n2,1\t0",
        "\ufeff1，1 5\r\n1, 2  -6\r\n\r\n2,2 +7\r\n",
        "# cells\n1 1 5\n1\t2\t\u22126\n02 2 7\n",
        "Matrix A,,\n,,\ncol,row,value\n1,1,5\n2,1,-6\n2,2,7\n,,\n",
        ",i,j,v\n0,1,1,5\n1,1,2,-6\n2,2,2,7\n",
        "Zeile;Spalte;Wert\n1;1;5,0\n1;2;-6\n2;2;0,7e1\n",
        '"1","1","5"\n"1","2","-6"\n"2","2","7"\n',
        "value,Row Index,col_id\n5,1.0,1.0\n-6,1.0,2.0\n7,2e0,2.00\n",
        '"1,1"\t5\n"1,2"\t-6\n"2,2"\t7\n',
        "  (1, 1)\t5\n  (1, 2)\t-6\n  (2, 2)\t7\n",
        '"i" "j" "x"\n"1" 1 1 5\n"2" 1 2 -6\n"3" 2 2 7\n',
        '"V1" "V2"\n"1" 5 -6\n"2" 0 7\n',
        "sep=;\n5,0;-6\n0;7\n",
        ",,\n,5,-6\n,0,7\n",
        ",2020,2021\n0,5,-6\n1,0,7\n",
        "5 -6\n0 7\n",
        "a,b\n5,-6,\n0,7,\n",
        ",0,1\n0,5,-6\n1,0,7\n",
        "name\tx\ty\nfirst\t5\t-6\nsecond\t0\t7\n",
        BANNER + "coordinate integer general\n%\n2 2 4\n1 1 2\n1 2 -6\n2 2 7\n1 1 3\n",
        BANNER.upper() + "array real general\n2 2\n5\n0\n-6.\n.7D1\n",
    ],
)
@pytest.mark.parametrize("split_size", [3, "1MB"])
def test_one_matrix_however_it_is_written(save, text, split_size):
    with raymr.connect(split_size=split_size):
        assert raymr.read_matrix(save(text)).to_numpy().tolist() == [[5, -6], [0, 7]]


@pytest.mark.parametrize(
    ("text", "message", "options", "wanted"),
    [
        ("1,2,3\n4,5,6\n", "line 1.*layout=", {"layout": "grid"}, [[1, 2, 3], [4, 5, 6]]),
        ("0 0 5\n0 1 6\n", "index_base=0", {"layout": "cells", "index_base": 0}, [[5, 6]]),
        ("1,1\t2\n1,1\t3\n", "cell 1,1 is given twice", {"sum_duplicates": True}, [[5]]),
        ("1,1\t2\n1,2\t1,5\n", "line 2", {"max_bad_lines": 1}, [[2]]),
        (f"1,1\t{2**64}\n", "dtype='float64'", {"dtype": "float64"}, [[2.0**64]]),
        ("0,1\n1.5,2.5\n", "header=True", {"header": True}, [[1.5, 2.5]]),
        ("x,2020,2021\na,1,2\n", "header=True", {"header": True}, [[1, 2]]),
        ("1.0 1.0 5.0\n1.0 2.0 6.0\n", "layout=", {"layout": "cells"}, [[5, 6]]),
        ("#DIV/0!,2\n3,4\n", "line 1", {"max_bad_lines": 1}, [[3, 4]]),
        ("$1,$2\n3,4\n", "line 1", {"max_bad_lines": 1}, [[3, 4]]),
        ("1 2\n3\n", "line 2", {"max_bad_lines": 1}, [[1, 2]]),
    ],
)
def test_a_message_names_the_flag_that_helps(save, text, message, options, wanted):
    with pytest.raises(raymr.InputError, match=message):
        raymr.read_matrix(save(text)).count()
    assert raymr.read_matrix("in", **options).to_numpy().tolist() == wanted


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (BANNER + "coordinate real general\n2 2 1\n1 1 1,5\n", "line 3"),
        (BANNER + "coordinate integer general\n2 2 1\n1 1 1e3\n", "line 3"),
        (BANNER + "coordinate pattern general\n2 2 1\n3 1\n", "line 3.*2 by 2"),
        (
            BANNER + "coordinate pattern general\n2 2 1\n1 1\n2 2\n",
            "promises 1 entries but holds 2",
        ),
        (BANNER + "array real general\n2 2\n", "promises 4 entries but holds 0"),
        (BANNER + "coordinate real sideways\n", "line 1"),
        (BANNER + f"coordinate integer general\n1 1 2\n1 1 {2**62}\n1 1 {2**62}\n", "overflows"),
        ("1,1\t5\n3,1\t5\n", "outside its shape"),
        (",7\n5,6\n", "line 1 could be a header"),
        ("row,col,value\n1,1,\n1,2,\n", "line 2"),
        ("row,col,value\n1.5,1,2\n", "line 2"),
        ("1;1;1.234\n1;2;2,5\n", "thousands"),
    ],
)
def test_bad_files(save, text, message):
    shape = None if text.startswith("%") else (2, 2)
    with pytest.raises(raymr.InputError, match=message):
        raymr.read_matrix(save(text), shape).count()


@pytest.mark.parametrize("symmetry", ["general", "symmetric", "skew-symmetric", "hermitian"])
@pytest.mark.parametrize("wrap", [np.asarray, sparse.coo_array])
def test_matrix_market_as_scipy_writes_it(symmetry, wrap):
    a = np.arange(16).reshape(4, 4) * (1.5 + 2j)
    a += {"general": 0, "symmetric": a.T, "skew-symmetric": -a.T, "hermitian": a.conj().T}[symmetry]
    io.mmwrite("a.mtx", wrap(a), symmetry=symmetry)
    with raymr.connect(split_size=16):
        assert (raymr.read_matrix("a.mtx").to_numpy() == a).all()


@pytest.mark.parametrize("scale", [1, 0.1, 1 - 2j])
@pytest.mark.parametrize("name", ["a.mtx", "a.npy", "a.npz", "a.parquet", "tsv", "csv", "parquet"])
def test_results_read_back_with_their_shape(name, scale):
    array = np.array([[0, 3, 0], [-4, 0, 0], [0, 0, 0]]) * scale
    matrix = raymr.read_matrix(sparse.csc_array(array), index_base=0)
    matrix.write(name, format=None if "." in name else name)
    back = raymr.read_matrix(name).to_scipy()
    assert (back.shape, back.dtype) == (array.shape, array.dtype)
    assert (back.toarray() == array).all()
    if load := {"a.mtx": io.mmread, "a.npy": np.load, "a.npz": sparse.load_npz}.get(name):
        assert (sparse.coo_array(load(name)).toarray() == array).all()


def test_stored_zeros_stay_stored():
    matrix = sparse.coo_array(([0, 2], ([0, 1], [0, 1])))
    assert raymr.read_matrix(matrix).to_scipy().nnz == 2


@settings(max_examples=400)
@given(st.lists(st.text("0123456789+-.eE ,x", max_size=6) | st.floats(allow_nan=False).map(repr)))
def test_numbers_are_read_as_python_reads_them(texts):
    def python(text):
        try:
            number = float(text)
        except ValueError:
            return None
        return None if " " in text or (abs(number) == np.inf and "inf" not in text) else number

    numbers, valid = values.numbers(Texts.from_bytes(text.encode() for text in texts))
    assert [n if ok else None for n, ok in zip(numbers, valid, strict=True)] == [
        *map(python, texts)
    ]


@pytest.mark.parametrize("name", ["m.mtx", "m.txt"])
def test_matrix_market_without_its_banner(save, name):
    with pytest.raises(raymr.InputError, match=r"line 2.*size line"):
        raymr.read_matrix(save("% by a tool\n3 3 2\n1 1 1.5\n2 2 2.5\n", name)).count()
    assert raymr.read_matrix(name, layout="cells").count() == 3


def test_a_late_space_among_tabs(save):
    assert raymr.read_matrix(save("1\t2\n" * 600 + "3 4\n")).to_numpy()[-1].tolist() == [3, 4]


def test_a_result_keeps_its_inputs_index_base():
    from_0, from_1 = (raymr.read_matrix(np.array([[2]]), index_base=base) for base in (0, 1))
    from_0.write("stored")
    assert raymr.matmul(from_0, from_0, smooth=True).collect() == [(0, 0, 4)]
    assert raymr.matmul(np.array([[3]]), "stored").cache().collect() == [(0, 0, 6)]
    assert raymr.matmul(from_0, from_1, index_base=1).collect() == [(1, 1, 4)]
    with pytest.raises(raymr.InputError, match="index_base="):
        raymr.matmul(from_0, from_1).collect()
