from raymr.engine.scheduling.backlog import MAX_PATIENCE_SECONDS, Backlog
from raymr.engine.task import Shard, Stored, Task

LARGE = 10**9


def backlog_of(*inputs):
    """Task n has the nth input, given as its bytes on each node."""
    backlog = Backlog()
    for number, held in enumerate(inputs):
        shards = [Shard(Stored(None, 1, 1, node=node), 0, 1, size) for node, size in held.items()]
        backlog.add(Task(str(number), iter, [shards]), urgent=False, by_node=True)
    return backlog


def taken(backlog, node, idle_seconds=0, served="ab"):
    return "".join(
        task.name for task in iter(lambda: backlog.take(node, idle_seconds, set(served)), None)
    )


def test_a_node_takes_its_own_tasks_and_anyones_in_their_order():
    backlog = backlog_of({"a": LARGE, "b": 1}, {}, {"b": LARGE}, {"a": LARGE})
    assert taken(backlog, "a") == "013"
    assert len(backlog) == 1
    assert taken(backlog, "b") == "2"


def test_a_node_that_lags_loses_its_last_tasks_first():
    backlog = backlog_of(*[{"a": LARGE}] * 3)
    assert backlog.take("b", MAX_PATIENCE_SECONDS, {"a", "b"}).name == "2"
    assert taken(backlog, "b") == "10"


def test_little_input_is_not_worth_waiting_for():
    assert taken(backlog_of({"a": LARGE}, {"a": 100}), "b", 0.01) == "1"


def test_a_lost_nodes_tasks_go_to_anyone():
    assert taken(backlog_of({"a": LARGE}, {"a": LARGE}), "b", served="b") == "01"
