"""Sessions, by secondary sort: python examples/sessions.py examples/data/clicks.csv"""

import sys

import raymr

PAUSE_SECONDS = 1800


def cut_at_pauses(user, times):
    start = last = next(times)
    for time in times:
        if time - last > PAUSE_SECONDS:
            yield user, start, last
            start = time
        last = time
    yield user, start, last


def sessions(clicks):
    rows = raymr.read_table(clicks, columns=["user", "time"])
    return rows.reduce(cut_at_pauses, sort_values=lambda time: time)


if __name__ == "__main__":
    print(sessions(sys.argv[1]).sort().collect())
