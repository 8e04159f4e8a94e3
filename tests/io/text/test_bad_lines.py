import re

import pytest

import raymr


def test_each_input_has_its_own_allowance_of_bad_lines(save):
    lenient, strict = (
        raymr.read_table(save("a,b\n1\n2,3\n", "x"), max_bad_lines=1),
        raymr.read_table(save("a,b\n4,5\n", "y")),
    )
    assert lenient.union(strict).count() == 2
    save("a,b\n4\n", "y")
    with pytest.raises(raymr.InputError, match="y line 2"):
        lenient.union(strict).count()


@pytest.mark.parametrize("split_size", [2, "1MB"])
def test_bad_lines_are_counted_across_tasks(engine, save, caplog, split_size):
    name = save(b"a\r\n\xff\r\na\r\nb\xe9\r\n")
    with raymr.connect(split_size=split_size, memory=16):
        assert raymr.topk(name, max_bad_lines=2).collect() == [("a", 2)]
        assert re.findall(r"line \d", caplog.text) == ["line 2", "line 4"]
        with pytest.raises(raymr.InputError, match=r"max_bad_lines=1.*in line 2"):
            raymr.topk(name, max_bad_lines=1).collect()


def test_the_flags_in_a_lines_problem_keep_both_wordings(save):
    with pytest.raises(raymr.InputError) as caught:
        raymr.read_matrix(save("0,1,5\n"), layout="cells").to_numpy()
    assert "Pass index_base=0 if" in str(caught.value.message)
    assert "Pass --index-base 0 if" in caught.value.message.for_command_line()
