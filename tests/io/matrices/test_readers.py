import numpy as np
import pytest

import raymr

BANNER = "%%MatrixMarket matrix "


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


def test_a_fractional_index_in_json_names_its_file(save):
    with pytest.raises(raymr.InputError, match=r"c\.jsonl"):
        raymr.read_matrix(save('{"row":1.5,"col":1,"value":2}\n', "c.jsonl")).collect()


def test_a_complex_number_may_have_a_typeset_minus(save):
    assert raymr.read_matrix(save("1,1\t\u22121+2j\n")).collect() == [(1, 1, -1 + 2j)]
