import pytest

import raymr
from raymr.graph.names import Names


@pytest.mark.parametrize("name", ["10", "-1", "07", "+7", "7.0", "", "a", "\udcff", str(2**64)])
def test_where_numbers_are_their_own_names_no_other_spelling_is_found(name):
    assert [Names(10).find(None, own) for own in ("0", "9", name)] == [0, 9, -1]


def test_a_name_is_found_on_any_page(save):
    edges = save("".join(f"name{n} end{n}\n" for n in range(40)))
    with raymr.connect(memory="2KB", partitions=3):
        for n in range(0, 40, 9):
            assert dict(raymr.distances(edges, source=f"name{n}")) == {f"name{n}": 0, f"end{n}": 1}
