import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from raymr.io.tables.pages import has_checksums, longest_in_dictionary


def written(texts, **options):
    pq.write_table(pa.table({"text": texts}), "t.parquet", **options)
    return pa.OSFile("t.parquet"), pq.read_metadata("t.parquet").row_group(0).column(0)


@pytest.mark.parametrize("codec", ["none", "snappy", "gzip", "brotli", "zstd"])
@pytest.mark.parametrize("checksums", [False, True])
def test_the_longest_text_of_a_dictionary_is_found(codec, checksums):
    draw = random.Random(codec)
    texts = [draw.randbytes(draw.randrange(2 ** draw.randrange(17))).hex() for _ in range(40)]
    raw, chunk = written([*texts, None, ""] * 3, compression=codec, write_page_checksum=checksums)
    assert longest_in_dictionary(raw, chunk) == max(map(len, texts))
    assert has_checksums(raw, chunk) == checksums


@pytest.mark.parametrize("options", [{"compression": "lz4"}, {"use_dictionary": False}])
def test_other_layouts_are_left_to_arrow(options):
    assert longest_in_dictionary(*written(["a", "bc"], **options)) is None


@pytest.mark.parametrize("codec", ["none", "snappy", "zstd"])
def test_a_damaged_page_raises_nothing_and_tells_no_more_than_it_holds(codec):
    raw, chunk = written(["a", "bc", "def"], compression=codec)
    whole = raw.read()
    for place in range(chunk.dictionary_page_offset, chunk.data_page_offset):
        for byte in (0, 0x7F, 0xFF):
            damaged = pa.BufferReader(whole[:place] + bytes([byte]) + whole[place + 1 :])
            assert (longest_in_dictionary(damaged, chunk) or 0) < chunk.total_uncompressed_size
