import datetime as dt
import zoneinfo
from fractions import Fraction
from typing import NamedTuple

import raymr


class Visit(NamedTuple):
    page: str
    at: dt.datetime


VISIT = Visit("", dt.datetime(2026, 1, 2, tzinfo=zoneinfo.ZoneInfo("Europe/Oslo")))


def test_named_records_keep_their_types_in_a_csv_folder():
    raymr.from_items([VISIT]).write("out", format="csv")
    assert raymr.read_table("out").collect() == [VISIT]


def test_a_fraction_reads_back_as_its_text():
    raymr.from_items([("a", Fraction(1, 3))]).write("o")
    assert raymr.read_table("o").collect() == [("a", "1/3")]
