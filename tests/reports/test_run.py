from pathlib import Path


def test_the_page_is_self_contained_and_escapes_keys_and_paths(cli, save):
    name = save("<script>alert(1)</script>\n" * 2 + "b\n", "<i>.txt")
    assert cli("topk", name, "--partitions", "3", "--report", "run.html")[0] == 0
    page = Path("run.html").read_text()
    assert "&lt;script&gt;alert(1)" in page and "&lt;i&gt;.txt" in page and "3 partitions" in page
    assert not any(word in page for word in ("<script", "<i>", "http", "src="))


def test_a_report_replaces_only_a_report(cli, save):
    assert [cli("topk", save("a"), "--report", "r.json")[0] for _ in range(2)] == [0, 0]
    assert cli("topk", "in", "--report", save("{}", "mine.json"))[0] == 2


def test_a_report_never_replaces_an_input(cli, save):
    assert cli("topk", save("a\n", "in.json"), "--report", "in.json", "--overwrite")[0] == 2
    assert Path("in.json").read_text() == "a\n"
