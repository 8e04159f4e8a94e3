import io

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import raymr
from raymr.io.results.parquet import write_parquet
from raymr.io.results.spec import OutputSpec


def written(*tables, **spec):
    stream = io.BytesIO()
    write_parquet(OutputSpec(**spec), stream, tables)
    return pq.ParquetFile(stream)


def test_dictionaries_and_statistics_go_only_where_they_help():
    rising = [f"{n:04}" for n in range(2000)]
    table = pa.table(
        {"few": ["b", "a"] * 1000, "rising": rising, "falling": rising[::-1], "n": range(2000)}
    )
    file = written(table, compression="zstd")
    chunks = {
        name: file.metadata.row_group(0).column(n) for n, name in enumerate(table.schema.names)
    }
    assert [name for name, chunk in chunks.items() if chunk.has_dictionary_page] == ["few"]
    assert [name for name, chunk in chunks.items() if not chunk.is_stats_set] == ["falling"]
    assert file.read() == table
    assert chunks["n"].compression == "ZSTD"


def test_pieces_widen_to_one_type_or_are_refused():
    nulls, whole, real, text = (pa.table({"v": [value]}) for value in (None, 1, 0.5, "a"))
    assert written(nulls, whole, real).read().to_pydict() == {"v": [None, 1, 0.5]}
    with pytest.raises(raymr.InputError, match="do not make one table"):
        written(whole, text)
