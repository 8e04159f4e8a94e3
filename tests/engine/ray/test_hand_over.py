"""A run that goes on to a real Ray, and what its functions print."""

import os
from collections import Counter

from tests.support import python

FIRST_TASK_OUTLASTS_THE_START = """
import os, time, numpy as np, raymr

raymr.connect(workers=2)
driver = os.getpid()
table = raymr.broadcast(np.arange(100_000))

class Step:
    def __call__(self, n):
        if os.getpid() != driver:
            open("an actor works", "w").close()
        while not os.path.exists("an actor works"):
            np.ones((300, 300)) @ np.ones((300, 300))  # a fork would hang beside this
            time.sleep(0.002)
        raymr.counter("calls").add()
        print("the same line")
        yield n % 7, int(table.value[n])

    def close(self):
        print("closed")

data = raymr.from_items(range(400)).map(Step).reduce(lambda key, values: [(key, list(values))])
rows = data.collect()
stats = data.stats
print(sorted(rows) == [(key, list(range(key, 400, 7))) for key in range(7)])
print(stats.engine, stats.counters["calls"], stats.retries, stats.handed_over_at > 0)
print(len({span.actor for span in stats.stages[1].spans}), file=open("processes", "w"))
print(data.collect() == rows, data.stats.handed_over_at)
"""


def test_ray_takes_over_beside_a_task_that_is_busy_here():
    done = python(FIRST_TASK_OUTLASTS_THE_START, timeout=120)
    lines = Counter(done.stdout.splitlines())
    with open("processes") as file:
        assert lines.pop("closed") > int(file.read())
    assert lines == {"the same line": 800, "True": 1, "ray 400 0 True": 1, "True None": 1}


def test_all_that_functions_print_arrives_from_a_ray_of_the_users():
    code = """
import os, raymr
from raymr.engine.ray.cluster import start_local
start_local(cpus=2)
def chatter(n):
    print("out")
    os.write(2, b"error\\n")
    assert n < 499
try:
    raymr.from_items(range(500)).apply(chatter).count()
except raymr.UserCodeError:
    print("failed")
"""
    done = python(code, env=os.environ | {"PYTHONUNBUFFERED": ""})
    assert done.stdout == "out\n" * 500 + "failed\n"
    assert done.stderr.splitlines().count("error") == 500
