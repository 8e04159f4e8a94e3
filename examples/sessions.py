"""Sessions, by secondary sort: python examples/sessions.py examples/data/clicks.csv"""

import sys

import raymr

PAUSE_SECONDS = 1800


def cut_at_pauses(user, clicks):
    start = last = next(clicks).time
    for click in clicks:
        if click.time - last > PAUSE_SECONDS:
            yield user, start, last
            start = click.time
        last = click.time
    yield user, start, last


def sessions(clicks):
    return raymr.read_table(clicks).reduce(cut_at_pauses, key="user", sort_values="time")


if __name__ == "__main__":
    print(sessions(sys.argv[1]).sort().collect())
