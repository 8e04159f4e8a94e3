import os
from pathlib import Path

import pyarrow as pa
import pytest

import raymr

TABLE = pa.table({"n": [1, 2, 3], "text": ['a,"b"\n', "é", "c"], "day": ["x y", "a/b", "x y"]})


def test_a_partitioned_result_is_replaced_whole_but_not_with_strangers_in_it(save):
    raymr.from_arrow(TABLE).write("out", partition_by="day")
    raymr.from_arrow(TABLE[1:2]).write("out", partition_by="day", overwrite=True)
    assert sorted(os.listdir("out")) == ["_SUCCESS", "day=a%2Fb"]
    save("mine", "out/day=a%2Fb/notes")
    with pytest.raises(raymr.InputError, match="notes, which raymr did not write"):
        raymr.from_arrow(TABLE).write("out", overwrite=True)


@pytest.mark.parametrize("name", ["out", "out.tsv"])
def test_only_a_complete_result_replaces_an_earlier_one(engine, save, name):
    def stored():
        return Path("out/part-00000" if name == "out" else name).read_text()

    raymr.topk(save("old")).write(name)
    with pytest.raises(raymr.InputError, match="overwrite=True"):
        raymr.topk(save("new")).write(name)
    with pytest.raises(raymr.InputError, match="line 2"):
        raymr.topk(save(b"new\n\xff")).write(name, overwrite=True)
    assert stored() == "old\t1\n"
    raymr.topk(save("new")).write(name, overwrite=True)
    assert stored() == "new\t1\n"
    assert sorted(os.listdir()) == ["in", name]


@pytest.mark.parametrize(
    ("source", "target", "message"),
    [
        ("a.txt", "a.txt", "an input"),
        ("a.txt", "link.txt", "an input"),
        ("result", "result", "an input"),
        ("a.txt", "mine", "raymr did not write"),
        ("a.txt", "added", "holds notes"),
        ("a.txt", "mine/notes", "is a file"),
        ("a.txt", "a.mtx", "Only a matrix"),
    ],
)
def test_overwrite_guards(save, source, target, message):
    os.symlink(save("a", "a.txt"), "link.txt")
    for result in ("result", "added"):
        raymr.topk("a.txt").write(result)
    save("x", "mine/notes")
    save("x", "added/notes")
    with pytest.raises(raymr.InputError, match=message):
        raymr.topk(source).write(target, overwrite=True)


@pytest.mark.parametrize("output", ["in/out", "in/deep/out.tsv"])
def test_no_output_goes_inside_an_input_folder(save, output):
    save("a", "in/a")
    with pytest.raises(raymr.InputError, match="inside the input"):
        raymr.topk("in").write(output)
    raymr.topk("in").write("in/_hidden")
    raymr.topk("in/a").write(output)


def test_no_output_matches_an_input_pattern(save):
    save("a", "in/a")
    with pytest.raises(raymr.InputError, match="inside the input"):
        raymr.topk("in/*").write("in/out.tsv")


@pytest.mark.parametrize(
    ("pattern", "refused", "allowed"),
    [
        ("in/**/*.tsv", "in/o.tsv", "in/o.csv"),
        ("in/**/*.tsv", "in/x/y/o.tsv", "in/_x/o.tsv"),
        ("in/*", "in/new/o.tsv", "in/.new/o.tsv"),
    ],
)
def test_an_output_that_the_inputs_pattern_would_read_is_refused(save, pattern, refused, allowed):
    save("a\n", "in/x/a.tsv")
    with pytest.raises(raymr.InputError, match="inside the input"):
        raymr.topk(pattern).write(refused)
    raymr.topk(pattern).write(allowed)
    assert raymr.topk(pattern).collect() == [("a", 1)]
