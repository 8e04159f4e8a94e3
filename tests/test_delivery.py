import csv
import io
import json
import os
from pathlib import Path

import pytest

import raymr
from raymr.delivery import Delivery


def test_explain_runs_nothing(cli, save):
    status, out, _ = cli("topk", save(b"\xff"), "--explain", "-o", "out")
    first, *_, last = out.splitlines()
    assert status == 0
    assert first == "in: one key a line"
    assert last == "read keys from in"
    assert not os.path.exists("out")


def counts(save):
    return raymr.topk(save('a,"b"\nc\nc\n'), k=0)


def test_printed_written_and_counted_rows_agree(save, capfd):
    def printed(**options):
        Delivery(**options).deliver(counts(save))
        return capfd.readouterr().out

    header, *rows = csv.reader(io.StringIO(printed(format="csv", write_header=True)))
    assert rows == [["c", "2"], ['a,"b"', "1"]]
    assert printed(output="out.jsonl") == ""
    written = map(json.loads, Path("out.jsonl").read_text().splitlines())
    assert [[str(row[name]) for name in header] for row in written] == rows
    assert printed(count=True) == "2\n"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"count": True, "output": "out"}, "writes nothing"),
        ({"format": "parquet"}, "cannot be printed"),
        ({"compression": "gzip"}, "need an output"),
        ({"partition_by": "key"}, "need an output"),
        ({"parts": 0}, "need an output"),
        ({"output": "out", "report": "./out/run.json"}, "inside the result's folder"),
    ],
)
def test_options_that_conflict_are_refused_before_anything_is_written(save, options, message):
    with pytest.raises(raymr.InputError, match=message):
        Delivery(**options).deliver(counts(save))
    assert set(os.listdir()) <= {"in"}
