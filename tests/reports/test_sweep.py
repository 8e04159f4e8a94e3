import re

from raymr.reports.sweep import _plots, sweep_table


def point(rows, status):
    sizes = dict.fromkeys(["bytes_shuffled", "bytes_spilled", "peak_memory_bytes"], 0)
    measured = {"seconds": 0.05, "records_per_second": rows * 20, "retries": 7, **sizes}
    known = {} if status == "failed" else measured | {"checked_against": "repeats"}
    return {"case": "1. topk", "axes": {"rows": rows}, "status": status, **known}


def test_the_table_lines_up_and_gives_each_verdict():
    lines = sweep_table([point(5, "ok"), point(10**6, "wrong"), point(9, "failed")]).splitlines()
    head, *rows = (re.split("  +", line) for line in lines)
    columns = dict(zip(head, zip(*rows, strict=True), strict=True))
    assert columns["point"] == ("rows=5", "rows=1,000,000", "rows=9")
    assert columns["time"] == ("50 ms", "50 ms", "-")
    assert columns["records/s"] == ("100", "20,000,000", "-")
    verdicts = [line[lines[0].index("answer") :] for line in lines[1:]]
    assert verdicts == ["ok, by repeats", "WRONG, by repeats", "FAILED"]


def test_no_speed_up_is_drawn_over_a_point_that_failed():
    assert len([*_plots([point(1, "ok"), point(2, "ok")])]) == 2
    assert [plot.title for plot in _plots([point(1, "failed"), point(2, "ok")])] == ["Time"]
