import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import raymr


def edges_of(name, **options):
    return sorted(" > ".join(edge) for edge in raymr.read_edges(name, **options))


@pytest.mark.parametrize(
    "text",
    [
        "A B\nA C\nB C",
        "  A   B \r\nA\tC\r\n\r\nB\u3000C\r\n",
        "A\t\tB\nA\tC\nB\t\t\tC\n",
        "A;B;\nA;C;\n;;\nB;C;\n",
        "A | B\nA | C\nB | C\n",
        "A，B\nA，C\nB，C\n",
        '"A","B"\n"A", "C"\nB,"C"\n',
        "<A, B>\n<A,C>\n< B , C >\n",
        "A->B\nA->C\nB->C\n",
        "#note\n% more\nA B\n# later\nA C\nB C\n",
        "Source,Target,Type\nA,B,x\nA,C,y\nB,C,z\n",
        "weight\tto_id\tFrom ID\n1\tB\tA\n1\tC\tA\n1\tC\tB\n",
        "My family tree\n\nchild parent\nA\tB\nA\tC\nB\tC\n",
        ",a,b\n0,A,B\n1,A,C\n2,B,C\n",
        "one,other,w\nA,B,1\nA,C,2\nB,C,0.5\n",
        "name,born,father,mother\nA,1990,B,C\nB,1960,,C\n",
        'user,friends\nA,"B, C"\nB,C\nC,\n',
        "A:B,C\nB:C\nC:\n",
        "A : B C\nB : C\n",
        "A：B，C，\nB：C\n",
        "A -> B, C\nB -> C\n",
        "A\tB,C\nB\tC\nC\n",
        "A B,C\nB C\n",
        "A, B C\nB, C\n",
        "A B C\nB C\nC\n",
        "A:B\nB:C\nA:C\n",
    ],
)
@pytest.mark.parametrize("split_size", [2, "1MB"])
def test_one_graph_however_it_is_written(save, text, split_size):
    with raymr.connect(split_size=split_size):
        assert edges_of(save(text)) == ["A > B", "A > C", "B > C"]


@pytest.mark.parametrize(
    ("text", "edges"),
    [
        ("GO:1 GO:2\n", ["GO:1 > GO:2"]),
        ("GO:1: GO:2, GO:3\nGO:2:\n", ["GO:1 > GO:2", "GO:1 > GO:3"]),
        ("GO:1\tGO:2,GO:3\n", ["GO:1 > GO:2", "GO:1 > GO:3"]),
        ("http://a b\n", ["http://a > b"]),
        ("a:http://x,http://y\n", ["a > http://x", "a > http://y"]),
        ("Ann Lee\tWu\nBo\tCy Fox\n", ["Ann Lee > Wu", "Bo > Cy Fox"]),
        ("Tom,Mary Ann\nJo,Tom\n", ["Jo > Tom", "Tom > Mary Ann"]),
        ("Lee, Tom;Wu, M\n", ["Lee, Tom > Wu, M"]),
        ('"Mary Ann" Bo\n', ["Mary Ann > Bo"]),
        ('a,b\n"c\nd",e\n', ["a > b", "c\nd > e"]),
        ("s t\nu v\n", ["s > t", "u > v"]),
        ("first second\n1 007\n", ["1 > 007"]),
        ("1 2 0.5\n2 3 1e3\n", ["1 > 2", "2 > 3"]),
        ("1;2;0,5\n", ["1 > 2"]),
        (
            "%%MatrixMarket matrix coordinate real symmetric\n2 2 2\n1 1 5\n2 1 0\n",
            ["1 > 2", "2 > 1"],
        ),
    ],
)
def test_names_survive(save, text, edges):
    assert edges_of(save(text)) == edges


@pytest.mark.parametrize(
    ("text", "message", "options", "edges"),
    [
        ("a b c\nb c a\n", "line 1.*--layout", {"layout": "edges"}, ["a > b", "b > c"]),
        ("a b c\n", "line 1.*--layout", {"layout": "lists"}, ["a > b", "a > c"]),
        ("a b\nb c\nM A d\n", "line 3.*--layout", {"max_bad_lines": 1}, ["a > b", "b > c"]),
        ("1,2,5\n2,3,\n3,1,5\n", "--layout", {"layout": "edges"}, ["1 > 2", "2 > 3", "3 > 1"]),
        ("Tom Lee,Ann\n", "--layout", {"layout": "edges"}, ["Tom Lee > Ann"]),
        ("u:1 5\nu:2 6\n", "--layout", {"layout": "edges"}, ["u:1 > 5", "u:2 > 6"]),
        ("child\tparent\nA\tWu, M\n", "--layout", {"layout": "edges"}, ["A > Wu, M"]),
        ("Our tree\nchild parent\na b\n", "--header", {"header": True}, ["a > b"]),
        ("id,x,y\n1,2,3\n", "--columns", {"columns": "y,2"}, ["3 > 2"]),
        ("a/b\n", "--delimiter", {"delimiter": "/"}, ["a > b"]),
    ],
)
def test_two_readings_stop_the_run_until_a_flag_settles_it(save, text, message, options, edges):
    with pytest.raises(raymr.InputError, match=message):
        edges_of(save(text))
    assert edges_of("in", **options) == edges


@pytest.mark.parametrize(
    ("usual", "odd"),
    [
        ("a b", "c"),
        ("a b", "c d e"),
        ("a\tb", "c\td,e"),
        ("a: b,c", "d e"),
        ("<a, b>", "c, d"),
        ("a,b", '"c,d'),
    ],
)
def test_a_later_line_that_does_not_fit(save, usual, odd):
    with pytest.raises(raymr.InputError, match="line 40001"):
        edges_of(save(f"{usual}\n" * 40_000 + odd))


def test_commas_after_the_first_lists(save):
    assert edges_of(save("a:b\n" * 40_000 + "c:d,e"))[-2:] == ["c > d", "c > e"]


def test_flags_override_what_would_be_detected(save):
    assert edges_of(save("#a b\nu v\n"), comments=False, header=False) == ["#a > b", "u > v"]
    assert edges_of(save("a,b,c\n"), columns=[3, 1]) == ["c > a"]


def test_parquet_and_result_folders():
    pq.write_table(pa.table({"dst": ["v", "w"], "src": ["from", "v"]}), "g.parquet")
    raymr.grandparents("g.parquet", via=True).write("out")
    assert edges_of("out") == ["from > v"]
    assert edges_of("out", columns="grandchild,grandparent") == ["from > w"]
