from tests.support import python

PROGRAM = """
import numpy as np, polars as pl, ray, raymr
from raymr.engine.ray import store

with raymr.connect(engine="inline"):
    first = raymr.from_arrow({"id": np.arange(1000)}).to_ray_data()
store.STORE_SHARE = 0  # so that every chunk overflows to a file
store.RayStore.get = None  # so that the driver cannot fetch one
odd = raymr.from_ray_data(first.repartition(3)).filter(pl.col("id") % 2 == 1)
found = odd.to_ray_data(), odd.filter(id=2).to_ray_data()
print(found[0].sum("id"), found[0].columns(), found[1].count())
"""


def test_blocks_go_both_ways_without_the_driver():
    done = python(PROGRAM, timeout=200)
    assert "250000 ['id'] 0" in done.stdout.splitlines(), done.stderr[-3000:]
