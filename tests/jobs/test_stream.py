import random
from collections import Counter

import pytest

import raymr

WORDS = """#!/bin/sh
echo "reporter:counter:files,$map_input_file,1" >&2
tr ' ' '\\n' | sed "s/$/\\t$ONE/"
"""
SUM = """awk -F'\\t' '$1!=k{if(NR>1)print k"\\t"n; k=$1; n=0} {n+=$2} END{print k"\\t"n}'"""


@pytest.mark.parametrize("combiner", [None, SUM])
@pytest.mark.parametrize("memory", ["200KB", "1GB"])
def test_word_count_with_a_shipped_script(engine, save, combiner, memory):
    words = [f"w{n}" for n in random.Random(0).choices(range(300), k=10_000)]
    options = {"file": [save(WORDS, "tools/words.sh")], "env": ["ONE=1"], "combiner": combiner}
    result = raymr.stream(save(" ".join(words)), mapper="words.sh", reducer=SUM, **options)
    with raymr.connect(partitions=3, memory=memory):
        assert result.collect() == sorted((word, str(n)) for word, n in Counter(words).items())
    assert result.stats.counters == {"files.in": 1}


def test_secondary_sort(save):
    lines = save("b\t2\tx\na\t2\ty\nb\t10\tz\na\t1\tw\n")
    firsts = "awk '$1!=k{print; k=$1}'"
    result = raymr.stream(lines, mapper="cat", reducer=firsts, key_fields=2, partition_fields=1)
    with raymr.connect(partitions=7):
        assert result.collect() == [("a", "1", "w"), ("b", "10", "z")]


def test_full_pipes_do_not_deadlock(save):
    lines = save(("x" * 99 + "\n") * 50_000)
    assert raymr.stream(lines, mapper="tee /dev/stderr | sed p").count() == 100_000
    assert raymr.stream(lines, mapper="head -1").count() >= 1


def test_a_failing_program_ends_the_run(cli, save):
    mapper = "seq 100 >&2; echo partial; exit 3"
    status, out, err = cli("stream", save("a\n"), "--mapper", mapper)
    assert (status, out) == (1, "")
    assert "status 3 on in" in err
    assert err.endswith("\n".join(map(str, ["stderr:", *range(81, 101), ""])))
