import pytest

import raymr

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


@pytest.mark.parametrize("name", ["m.mtx", "m.txt"])
def test_matrix_market_without_its_banner(save, name):
    with pytest.raises(raymr.InputError, match=r"line 2.*size line"):
        raymr.read_matrix(save("% by a tool\n3 3 2\n1 1 1.5\n2 2 2.5\n", name)).count()
    assert raymr.read_matrix(name, layout="cells").count() == 3


def test_the_question_about_a_grid_shows_a_row_that_is_whole(save):
    with pytest.raises(raymr.InputError, match="line 3 could be the cell 0,1"):
        raymr.read_matrix(save("a,b,c\n1\n0,1,5\n")).collect()
