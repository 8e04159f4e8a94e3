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
        "one,other,weight\nA,B,1\nA,C,2\nB,C,0.5\n",
        "name,born,father,mother\nA,1990,B,C\nB,1960,,C\n",
        'user,friends\nA,"B, C"\nB,C\nC,\n',
        "A:B,C\nB:C\nC:\n",
        "A : B C\nB : C\n",
        "A：B，C，\nB：C\n",
        "A -> B, C\nB -> C\n",
        "A\tB,C\nB\tC\nC\n",
        "A B,C\nB C\n",
        "A, B C\nB, C\n",
        "A，B C\nB，C\n",
        "A B C\nB C\nC\n",
        "A:B\nB:C\nA:C\n",
        '"sep=;"\r\nA;B\r\nA;C\r\nB;C\r\n',
        "Our tree,\n,\nchild,parent\nA,B\nA,C\nB,C\nC,\n",
        "Our tree\nChild (name),Parent (name)\nA,B\nA,C\nB,C\n",
        "parent\tchild\nB\t\tA\nC\tA\nC\t\tB\n",
        "child parent\n----- ------\nA B\nA C\nB C\n",
        '"V1" "V2"\n"1" "A" "B"\n"2" "A" "C"\n"3" "B" "C"\n',
        "node_a,node_b\nA,B\nA,C\nB,C\n",
        "A B {'weight': 3, 'kind': 'x'}\nA C {}\nB C {'weight': 1}\n",
        "(A, B),\n(A, C),\n(B, C)\n",
        "[A, B, 0.5]\n[A, C, 1]\n[B, C, 2]\n",
        "A: [B, C]\nB: [C]\nC: []\n",
        '"A"\t["B", "C"]\n"B"\t["C"]\n',
        "name,friends\nA,\"['B', 'C']\"\nB,['C']\n",
        "user,friends\nA,B;C\nB,C\n",
        "A\tB|C\nB\tC\nC\n",
        "person,friend1,friend2,friend3\nA,B,C,\nB,C,,\n",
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
        ("s t r\nu v\nx\n", ["s > r", "s > t", "u > v"]),
        ("user1,user2\nuser2,user3\n", ["user1 > user2", "user2 > user3"]),
        ("user1,user2\nuser5,user3\n", ["user5 > user3"]),
        ("id1:id2,id3\nid2:id1\n", ["id1 > id2", "id1 > id3", "id2 > id1"]),
        ("s t\nu v\n", ["s > t", "u > v"]),
        ("first second\n1 007\n", ["1 > 007"]),
        ("1 2 0.5\n2 3 1e3\n", ["1 > 2", "2 > 3"]),
        ("1;2;0,5\n", ["1 > 2"]),
        ("1 2 0,5\n", ["1 > 2"]),
        ("% asym positive\n1\t2 5 100\n2\t3\n3\t1 7\n", ["1 > 2", "2 > 3", "3 > 1"]),
        ("Tom:Ann Lee,Bo\nAnn Lee:Tom\n", ["Ann Lee > Tom", "Tom > Ann Lee", "Tom > Bo"]),
        ('"张，三",李\n', ["张，三 > 李"]),
        ("a\t[b]\n", ["a > [b]"]),
        ('a: "x,y" b\n', ["a > b", "a > x,y"]),
        ("a\tb|c\n", ["a > b|c"]),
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
        ("a b c\nb c a\n", "line 1.*layout=", {"layout": "edges"}, ["a > b", "b > c"]),
        ("a b c\n", "line 1.*layout=", {"layout": "lists"}, ["a > b", "a > c"]),
        ("a b\nb c\nM A d\n", "line 3.*layout=", {"max_bad_lines": 1}, ["a > b", "b > c"]),
        ("1,2,5\n2,3,\n3,1,5\n", "layout=", {"layout": "edges"}, ["1 > 2", "2 > 3", "3 > 1"]),
        ("Tom Lee,Ann\n", "layout=", {"layout": "edges"}, ["Tom Lee > Ann"]),
        ("u:1 5\nu:2 6\n", "layout=", {"layout": "edges"}, ["u:1 > 5", "u:2 > 6"]),
        ("child\tparent\nA\tWu, M\n", "layout=", {"layout": "edges"}, ["A > Wu, M"]),
        ("Our tree\nchild parent\na b\n", "header=True", {"header": True}, ["a > b"]),
        ("id,x,y\n1,2,3\n", "columns=", {"columns": "y,2"}, ["3 > 2"]),
        ('a,"b,c"\nb,a\n', "layout=", {"layout": "lists"}, ["a > b", "a > c", "b > a"]),
        ("1::2::5\n", "delimiter=", {"delimiter": "::"}, ["1 > 2"]),
        ("u v\nv w\n", "header=False", {"header": False}, ["u > v", "v > w"]),
        ("a/b\n", "delimiter=", {"delimiter": "/"}, ["a > b"]),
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
        ("a,b", '"c,d'),
    ],
)
def test_a_later_line_that_does_not_fit(save, usual, odd):
    with pytest.raises(raymr.InputError, match="line 40001"):
        edges_of(save(f"{usual}\n" * 40_000 + odd))


def test_owners_that_hold_every_other_separator(save):
    assert edges_of(save("a, b\tc\nd;e\n"), layout="lists", delimiter=";") == ["d > e"]


def test_commas_after_the_first_lists(save):
    assert edges_of(save("a:b\n" * 40_000 + "c:d,e"))[-2:] == ["c > d", "c > e"]


def test_flags_override_what_would_be_detected(save):
    assert edges_of(save("#a b\nu v\n"), comments=False, header=False) == ["#a > b", "u > v"]
    assert edges_of(save("a,b,c\n"), columns=[3, 1]) == ["c > a"]
    assert edges_of(save("<a, b>\n"), columns=[2, 1]) == ["b > a"]


def test_rows_that_all_start_alike_are_not_taken_for_lists(save):
    with pytest.raises(raymr.InputError, match="layout="):
        edges_of(save("v 1 a\nv 2 b\ne 1 2 x\ne 2 1 y\n"))


@pytest.mark.parametrize(
    "further",
    [
        ["reply 17", "reply 18 #a", "like 19 #a #b"],
        ["1700000000", "1700000001 5", "1700000002 6 7"],
        ["0.5", "1.5 2.5", "0.1 0.2 0.3"],
    ],
)
@pytest.mark.parametrize("names", ["1234", "abcd"])
def test_edges_with_varying_further_fields_are_not_taken_for_lists(save, names, further):
    save(
        "".join(f"{a} {b} {rest}\n" for a, b, rest in zip(names, names[1:], further, strict=False))
    )
    with pytest.raises(raymr.InputError, match="layout="):
        edges_of("in")
    assert len(edges_of("in", layout="edges")) == 3


def test_the_sides_of_a_bipartite_graph_are_merged_only_on_request(save):
    with pytest.raises(raymr.InputError, match=r"% bip.*layout='edges'"):
        edges_of(save("% bip unweighted\n1 2\n2 1\n"))
    assert edges_of("in", layout="edges") == ["1 > 2", "2 > 1"]


def test_the_question_about_a_layout_can_show_a_row_below_many_comments(save):
    name = save("a,x;y\n# a note\n" * 300 + "b,x;y;z\n")
    with pytest.raises(raymr.InputError, match="line 601 could be the edge b -> x;y;z"):
        edges_of(name)


@pytest.mark.parametrize("split_size", [8, "1MB"])
def test_a_copy_of_a_header_in_brackets_is_no_edge(save, split_size):
    name = save("<child, parent>\n<A, B>\n<child, parent>\n<B, C>\n")
    with raymr.connect(split_size=split_size):
        assert edges_of(name) == ["A > B", "B > C"]


def test_a_file_of_only_separators_has_no_edges(save):
    assert edges_of(save("："), layout="lists") == []
