"""No text crashes a reader, or takes a kernel outside its arrays."""

import os
from functools import partial

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import raymr

PIECES = [
    *'ab012 \t,,;|:"#%<>()[]{}.-\n\n\n\r，：\u00a0\0\udcff',
    "->",
    "sep=;\n",
    "friends",
    "child",
    "parent",
    "1e3",
    "9" * 20,
]
BANNERS = ["", "", "%%MatrixMarket matrix coordinate real symmetric\n2 2 1\n"]
READERS = {
    "edges": raymr.read_edges,
    "lists": partial(raymr.read_edges, layout="lists", max_bad_lines=9),
    "columns": partial(raymr.read_edges, columns="2,1", header=True),
    "matrix": raymr.read_matrix,
    "grid": partial(raymr.read_matrix, layout="grid", max_bad_lines=9),
    "cells": partial(raymr.read_matrix, layout="cells", max_bad_lines=9),
    "table": raymr.read_table,
    "column": partial(raymr.topk, column="a"),
    "field": partial(raymr.topk, field=2, header=True, max_bad_lines=9),
}


@pytest.mark.parametrize("reader", READERS)
@settings(max_examples=int(os.environ.get("EXAMPLES", 150)))
@given(st.sampled_from(BANNERS), st.lists(st.sampled_from(PIECES), max_size=25))
def test_any_text_gives_rows_or_a_message_wherever_it_is_split(save, reader, banner, pieces):
    def outcome(**chosen):
        try:
            with raymr.connect(**chosen):
                return READERS[reader]("in").collect()
        except raymr.InputError:
            return None

    save((banner + "".join(pieces)).encode(errors="surrogateescape"))
    assert outcome() == outcome(split_size=3)
