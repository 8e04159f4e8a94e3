import csv
import io

from hypothesis import given, settings
from hypothesis import strategies as st

import raymr


@settings(max_examples=20)
@given(
    st.lists(st.lists(st.text('a,"\n', max_size=4), max_size=4), min_size=1, max_size=3),
    st.integers(1, 20),
)
def test_rows_come_once_and_in_order_though_quotes_span_lines(save, files, split_size):
    names, wanted = [], []
    for number, texts in enumerate(files):
        rows, text = [(f"k{number}", f"<{own}>") for own in texts], io.StringIO()
        csv.writer(text).writerows([("key", "text"), *rows])
        names.append(save(text.getvalue(), f"{number}.csv"))
        wanted += rows
    with raymr.connect(split_size=split_size):
        table = raymr.read_table(names, quote='"', header=True)
        assert table.collect() == wanted
    assert table.stats.records_read == len(wanted)
