import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import raymr
from raymr.engine.scheduling.lifetimes import discard
from tests.support import python


def lose(data):
    discard([shard for shards in data.node.cache._shards for shard in shards])


def test_a_cache_is_made_again_with_its_first_values_and_settings(engine):
    data = raymr.from_items((n, 0) for n in range(3000))
    with raymr.connect(memory="100KB"):
        for step in (1, 10, 100):
            large = raymr.broadcast(np.full(10**5, step))
            data = data.map_values(lambda n: n + step + int(large.value[0]))  # noqa: B023
            data = data.reduce_by_key(max).cache()
            data.count()
    lose(data)
    assert dict(data) == dict.fromkeys(range(3000), 222)
    assert data.stats.retries > 0


def test_a_cache_serves_the_other_engine(on_ray):
    drawn = raymr.from_items(range(100)).apply(lambda _: random.random()).cache()
    first = drawn.collect()
    with raymr.connect(engine="inline"):
        assert drawn.collect() == first


def test_threads_fill_a_cache_once():
    def total(_):
        with raymr.connect(engine="inline"):
            return sum(kept)

    kept = raymr.from_items(range(9000)).apply(lambda _: random.random()).cache().apply(abs).cache()
    with ThreadPoolExecutor(4) as threads:
        assert len(set(threads.map(total, range(4)))) == 1


def test_a_ray_outlasts_its_thread_a_block_and_a_fork():
    code = """
import multiprocessing, random, threading, time, raymr
from raymr.engine.settings import Settings
from raymr.plan.node import Usage
from raymr.plan.running import running
drawn = raymr.from_items(range(9)).apply(lambda _: random.random()).cache()
first = []
def draw():
    with running(Usage(), settings=Settings(engine="ray")):
        first.extend(drawn)
(thread := threading.Thread(target=draw)).start()
thread.join()
time.sleep(1)
with raymr.connect(workers=1):
    print(drawn.collect() == first)
def child(n):
    return sum(raymr.from_items([n]).apply(abs))
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(pool.map_async(child, [-2]).get(60), drawn.collect() == first)
"""
    done = python(code)
    assert done.stdout == "True\n[2] True\n", done.stderr
