import datetime as dt
import zoneinfo
from typing import NamedTuple

import raymr


class Visit(NamedTuple):
    page: str
    at: dt.datetime


VISIT = Visit("", dt.datetime(2026, 1, 2, tzinfo=zoneinfo.ZoneInfo("Europe/Oslo")))


def test_named_records_keep_their_types_in_a_csv_folder():
    raymr.from_items([VISIT]).write("out", format="csv")
    assert raymr.read_table("out").collect() == [VISIT]
