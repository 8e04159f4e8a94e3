from hypothesis import given
from hypothesis import strategies as st

from raymr.columns.texts import Texts
from raymr.io.graphs.ends import Ends

NAMES = st.sampled_from(["", "NA", "a", "7", "07"])


@given(st.lists(st.tuples(NAMES, NAMES), min_size=1), st.sampled_from([None, "NA"]), st.booleans())
def test_half_an_edge_is_dropped_or_becomes_a_loop(task_context, pairs, missing, lone_nodes):
    named = [[name for name in pair if name not in ("", missing)] for pair in pairs]
    wanted = [(own[0], own[-1]) for own in named if len(own) == 2 or (own and lone_nodes)]
    columns = (Texts.from_bytes(map(str.encode, own)) for own in zip(*pairs, strict=True))
    edges = Ends(missing, lone_nodes).edges(*columns)
    found = zip(edges.source.as_texts().tolist(), edges.target.as_texts().tolist(), strict=True)
    assert sorted(found) == sorted(wanted)
