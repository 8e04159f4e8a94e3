import pandas as pd

import raymr


def test_a_data_frames_unnamed_index_is_no_column():
    frame = pd.DataFrame({"a": [5, 6, 7, 8]})
    assert raymr.from_arrow(frame[frame.a != 6]).collect() == [(5,), (7,), (8,)]
    assert raymr.from_arrow(frame.groupby("a").size().to_frame("n")).take(1) == [(1, 5)]


def test_changing_a_record_changes_no_source_or_cache(engine):
    def grow(record):
        record.append(0)
        yield len(record)

    for data in (items := raymr.from_items([[]]), items.cache()):
        assert [data.map(grow).collect() for _ in range(2)] == [[1], [1]]
