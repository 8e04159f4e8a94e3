import csv
import io

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from raymr.columns.batch import Batch
from raymr.io.results.delimited import CSV, TSV
from raymr.io.results.spec import OutputSpec

TEXT = st.text('a1,"\t\r\n é', max_size=4)


@pytest.mark.parametrize("style", [CSV, TSV], ids=["csv", "tsv"])
@given(st.lists(st.tuples(TEXT, st.integers(-99, 99), TEXT), min_size=1), st.booleans())
def test_the_csv_module_reads_an_exact_style(style, rows, standalone):
    style = style.under(OutputSpec(exact=True, standalone=standalone), [])
    batch = Batch(**dict(zip("abc", map(pa.array, zip(*rows, strict=True)), strict=True)))
    for encoded in (style.encode_batch(batch), style.encode_records(rows)):
        text = encoded.data.tobytes().decode()
        found = csv.reader(io.StringIO(text, newline=""), delimiter=style.delimiter)
        assert list(found) == [list(map(str, row)) for row in rows]
        assert (len(encoded), encoded.quoted) == (len(rows), '"' in text)
