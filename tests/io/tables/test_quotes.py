import pytest

import raymr


def test_a_backslash_before_a_quote_costs_only_a_line_that_is_no_csv(save):
    name = save('n,text\n1,"C:\\"\n2,"say \\"hi\\" now"\n3,a\\"b\n')
    assert raymr.read_table(name, max_bad_lines=1).collect() == [(1, "C:\\"), (3, 'a\\"b')]


@pytest.mark.parametrize("inner", ["x\nno number,y", "x\n2,y\nz", "x\n2,y,z"])
def test_quotes_are_not_stray_if_a_line_between_them_is_no_row(save, inner):
    assert raymr.read_table(save(f'n,text\n1,"{inner}"\n')).collect() == [(1, inner)]
