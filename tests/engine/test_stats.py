import json

from raymr.engine.stats import Span, Stage, Stats


def test_a_stage_lasts_from_its_first_start_to_its_last_end():
    spans = [Span("task", "actor", start, end, "done") for start, end in ((2, 9), (1, 3), (4, 5))]
    assert (Stage("map", 3, spans=spans).seconds, Stage("map", 0).seconds) == (8, 0)


def test_a_long_name_keeps_its_ends():
    assert Stage("write", 1, tuple("abcde")).name == "a → b → c → d → e → write"
    assert Stage("write", 1, tuple("abcdef")).name == "a → b → … → e → f → write"


def test_the_summary_and_the_figures_add_up_the_stages():
    stages = [Stage("map", 1, partition_bytes=sizes) for sizes in ([1024, 1024], [512])]
    stats = Stats("ray", 4, stages, seconds=1.5, retries=2)
    stats.tally.records_read = 1234
    assert repr(stats) == (
        "1.50 s on Ray with 4 workers: 1,234 records read, 2.5 KB shuffled, 2 retries"
    )
    figures = json.loads(json.dumps(stats.to_dict()))
    assert (figures["records_read"], figures["bytes_shuffled"]) == (1234, 2560)


def test_a_name_does_not_say_its_last_step_twice():
    assert Stage("read", 1, ("read in.txt",)).name == "read in.txt"
    assert Stage("write", 1, ("read in.txt",)).name == "read in.txt → write"
