import math
from itertools import product

from raymr.base.units import GB, MB
from raymr.engine.settings import Settings
from raymr.engine.shuffle.sizes import MAX_FAN_OUT, MAX_TASK_BYTES, Sizes
from tests.engine.tasks import shard_of

CASES = [
    (Sizes(Settings(memory=memory), workers, user_code), total)
    for memory, workers, user_code, total in product(
        [1, MB, GB, 64 * GB], [1, 3, 2000], [False, True], [0, 1, 999, 77 * MB, 9 * GB, 999 * GB]
    )
]


def test_tasks_are_never_empty_or_too_large():
    for sizes, total in CASES:
        assert 1 <= sizes.task_bytes(total) <= min(MAX_TASK_BYTES, 2 * sizes.partition_limit)


def test_no_actor_is_idle_at_the_end_of_a_large_stage():
    for workers, total in product([2, 3, 7], [77 * MB, GB + 1, 9 * GB]):
        assert math.ceil(total / Sizes(Settings(), workers, False).task_bytes(total)) % workers == 0


def test_partitions_fit_a_reducer_unless_there_would_be_too_many():
    for sizes, total in CASES:
        count, most = sizes.partition_count(total), max(MAX_FAN_OUT, sizes.workers)
        assert 1 <= count <= most
        assert total / count <= sizes.partition_limit or count == most


def test_a_large_partition_is_split_unless_it_is_one_row():
    sizes = Sizes(Settings(memory=8 * MB), 1, False)
    assert sizes.parts_needed([shard_of(9, MB)]) == sizes.parts_needed([shard_of(1, GB)]) == 1
    assert sizes.parts_needed([shard_of(1, MB)] * 5) >= 5
