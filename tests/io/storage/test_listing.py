import os

import pytest

import raymr


@pytest.mark.parametrize(
    ("paths", "keys"),
    [
        ("d", "abc"),
        ("d/**/*", "abc"),
        ("d/*.txt", "a"),
        ("d/**/*.txt", "ac"),
        (["d/b.gz", "d/_hidden"], "bx"),
        ("[odd]", "o"),
    ],
)
def test_files_folders_and_globs(save, paths, keys):
    files = {"d/a.txt": "a", "d/b.gz": "b", "d/e/c.txt": "c", "d/_hidden": "x", "d/.c.txt": "x"}
    for name, text in (files | {"[odd]": "o", "d/empty": ""}).items():
        save(text, name)
    assert raymr.topk(paths).collect() == [(key, 1) for key in keys]


def test_a_link_back_to_a_folder_is_not_followed_round(save):
    save("a", "d/a")
    os.symlink(".", "d/self")
    assert raymr.topk("d").collect() == [("a", 1)]


def test_a_path_that_matches_nothing_is_an_error():
    with pytest.raises(raymr.InputError, match=r"no\*: no such file"):
        raymr.topk("no*").count()


def test_a_result_that_lost_a_part_is_refused(save):
    raymr.topk(save("a\n")).write("out")
    os.remove("out/part-00000")
    with pytest.raises(raymr.InputError, match="part-00000 is missing"):
        raymr.topk("out").count()


@pytest.mark.parametrize(
    ("marker", "message"),
    [
        ("_delta_log/0.json", "Delta table"),
        ("metadata/v1.metadata.json", "Iceberg table"),
        ("_temporary/0/part-00001", "did not finish"),
    ],
)
@pytest.mark.parametrize("path", ["top", "top/d", "top/d/part*"])
def test_folders_whose_files_are_not_the_rows(save, marker, message, path):
    save("a", "top/d/part-00000")
    save("a", f"top/d/{marker}")
    with pytest.raises(raymr.InputError, match=message):
        raymr.topk(path).count()


def test_results_and_other_files_do_not_mix(save):
    for name in ("all/first", "all/second"):
        raymr.from_items("a").write(name)
    assert raymr.topk("all").collect() == [("a", 2)]
    for stranger, path in [("all/notes", "all"), ("all/first/notes", "all/first")]:
        save("a", stranger)
        with pytest.raises(raymr.InputError, match=f"mixes a result.*{stranger}"):
            raymr.topk(path).count()


@pytest.mark.parametrize("path", ["t/d=1", "t/d=1/*"])
def test_a_partition_of_a_delta_table(save, path):
    save("a", "t/d=1/a")
    save("{}", "t/_delta_log/0.json")
    with pytest.raises(raymr.InputError, match="Delta"):
        raymr.topk(path).count()


def test_a_stranger_named_like_a_part(save):
    raymr.from_items("a").write("out")
    save("b", "out/part-00001")
    with pytest.raises(raymr.InputError, match="mixes"):
        raymr.topk("out").count()


@pytest.mark.parametrize("pattern", ["d/**/*", "d/**/a", "d/**", "d/*"])
def test_a_pattern_reads_each_file_once_though_links_run_in_circles(save, pattern):
    save("a", "d/a")
    os.symlink(".", "d/one")
    os.symlink(".", "d/two")
    assert raymr.topk(pattern).collect() == [("a", 1)]


def test_a_fixed_ending_matches_underscores_and_other_hidden_files_are_counted(save):
    for name in "a.py", "__init__.py", ".b.py", "_notes", "_SUCCESS", ".a.py.crc":
        save(name, f"src/{name}")
    by_pattern = raymr.read_lines("src/*.py")
    by_folder = raymr.read_lines("src")
    assert by_pattern.collect() == ["__init__.py", "a.py"]
    assert by_pattern.stats.counters["files passed over"] == 1
    assert by_folder.collect() == ["a.py"]
    assert by_folder.stats.counters["files passed over"] == 3
