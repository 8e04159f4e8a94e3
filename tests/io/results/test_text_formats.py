import datetime as dt
import zoneinfo
from pathlib import Path
from typing import NamedTuple

import pytest

import raymr


class Visit(NamedTuple):
    page: str
    at: dt.datetime


VISIT = Visit("", dt.datetime(2026, 1, 2, tzinfo=zoneinfo.ZoneInfo("Europe/Oslo")))


@pytest.mark.parametrize(
    ("records", "name", "options", "text"),
    [
        ([{"a": 1}, {"b": "x", "a": "y"}], "o.csv", {}, "a,b\n1,\ny,x\n"),
        ([VISIT], "o.tsv", {}, 'page\tat\n""\t2026-01-02 00:00:00+01:00\n'),
        ([VISIT], "o.jsonl", {}, '{"page": "", "at": "2026-01-02 00:00:00+01:00"}\n'),
        ([("a", "")], "o.tsv", {}, "a\t\n"),
        ([("a", 1)], "o.csv", {"header": True}, "key,value\na,1\n"),
        ([{"a": 1}], "o.csv", {"header": False}, "1\n"),
        ([{"s": {2, 1}}, "\ud83d"], "o.jsonl", {}, '{"s": [1, 2]}\n"\\ud83d"\n'),
    ],
)
def test_records_as_text(records, name, options, text):
    raymr.from_items(records).write(name, **options)
    assert Path(name).read_text() == text
