import gzip
import os
import random
import shlex
import signal
import subprocess
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

import raymr
from tests.support import RAYMR, is_alive, wait_until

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
        assert sorted(result) == sorted((word, str(n)) for word, n in Counter(words).items())
    assert result.stats.counters == {"files.in": 1}


def test_secondary_sort(save):
    lines = save("b\t2\tx\na\t2\ty\nb\t10\tz\na\t1\tw\n")
    firsts = "awk '$1!=k{print; k=$1}'"
    result = raymr.stream(lines, mapper="cat", reducer=firsts, key_fields=2, partition_fields=1)
    with raymr.connect(partitions=7):
        assert sorted(result) == [("a", "1", "w"), ("b", "10", "z")]


def test_full_pipes_do_not_deadlock(save):
    lines = save(("x" * 99 + "\n") * 50_000)
    assert raymr.stream(lines, mapper="tee /dev/stderr | sed p").count() == 100_000
    assert raymr.stream(lines, mapper="head -1").count() >= 1


def test_a_failing_program_ends_the_run(cli, save):
    mapper = "seq 100 >&2; echo partial; exit 3"
    status, out, err = cli("stream", save("a\n"), "--mapper", mapper)
    assert status == 1
    assert out == ""
    assert "status 3 on in" in err
    assert err.endswith("\n".join(map(str, ["stderr:", *range(81, 101), ""])))


def test_a_failure_names_the_file_that_the_mapper_was_given(save):
    files = [save("bad\n", "first"), *(save("good\n", f"later{n}") for n in range(40))]
    with pytest.raises(raymr.UserCodeError, match="status 1 on first"):
        raymr.stream(files, mapper="grep good").count()


@pytest.mark.parametrize("paths", [["a/tool", "b/tool"], ["b/tool", "a/tool"]])
def test_a_file_and_a_folder_of_one_name_cannot_both_be_shipped(save, paths):
    save("", "a/tool")
    save("", "b/tool/inner")
    with pytest.raises(raymr.InputError, match="are named tool"):
        raymr.stream(save("a"), mapper="cat", file=paths).count()


@pytest.mark.parametrize(
    ("options", "flags", "in_python", "on_command_line"),
    [
        ({"combiner": "cat"}, "--combiner=cat", "combiner= needs reducer=.", "needs --reducer."),
        (
            {"partition_fields": 2},
            "--partition-fields=2",
            "most key_fields=.",
            "most --key-fields.",
        ),
        ({"env": ["A"]}, "--env=A", "env= takes NAME=VALUE", "--env takes NAME=VALUE"),
        ({"file": ["gone"]}, "--file=gone", "ship file= gone:", "ship --file gone:"),
    ],
)
def test_a_message_names_options_as_they_were_given(
    cli, save, options, flags, in_python, on_command_line
):
    with pytest.raises(raymr.InputError, match=in_python):
        raymr.stream(save("a"), mapper="cat", **options)
    _, _, errors = cli("stream", "in", "--mapper=cat", flags)
    assert on_command_line in errors


LIB = "org.apache.hadoop.mapred.lib"
COMPARATOR = f"-D mapreduce.job.output.key.comparator.class={LIB}.KeyFieldBasedComparator"
ADDRESSES = "11.12.1.2\n11.14.2.3\n11.11.4.1\n11.12.1.1\n11.14.2.2\n"
DOTTED = (
    "-D stream.map.output.field.separator=. -D stream.num.map.output.key.fields=4 "
    "-D map.output.key.field.separator=."
)


@pytest.fixture
def hadoop(cli, save):
    """The parts that a command line gives for an input."""

    def run(line, text):
        status, _, errors = cli(
            "stream", "-input", save(text), "-output", "out", *shlex.split(line)
        )
        assert status == 0, errors
        return [part.read_bytes() for part in sorted(Path("out").glob("part-*"))]

    return run


@pytest.mark.parametrize(
    ("line", "text", "output"),
    [
        ("", b"b\tx\n\xff\0\n\xef\xbb\xbfa\nb\t\n", b"b\tx\nb\n\xef\xbb\xbfa\n\xff\0\n"),
        ("-reducer NONE", "b\na\n", b"b\na\n"),
        ("-reducer false -numReduceTasks 0", "b\na\n", b"b\na\n"),
        ("-reducer 'tr \"\\t\" +'", "b\na\tx\n", b"a+x\nb+\n"),
        ("-reducer 'sort -r'", "a\nb\n", b"b\na\n"),
        ("-reducer 'wc -l'", "", b""),
        ("-mapper 'wc -l'", "", b"0\n"),
        ("-mapper 'awk \"{print $2}\"'", "a b\n", b"b\n"),
        (r"-reducer 'echo $HOME * a\tb'", "a", b"$HOME * a\\tb\n"),
        ("-mapper 'printenv a.b c' -cmdenv 'a.b=1 c=2'", "a", b"1\n2\n"),
        ("", "\ufeffb\na\n", b"a\nb\n"),
        ("-D mapred.textoutputformat.separator=", "a\tb\tc\n", b"ab\tc\n"),
        ("-D stream.reduce.input.field.separator= -reducer cat", "a\tb\n", b"ab\n"),
        ("-D stream.map.output.field.separator=", "b\na\n", b"\tb\n\ta\n"),
        ("-combiner false -reducer Aggregate", "LongValueSum:a\t2\n", b"a\t2\n"),
        ("-D mapred.textoutputformat.separator=,", "a\tb\tc\n", b"a,b\tc\n"),
        ("-D stream.reduce.input.field.separator=: -reducer cat", "a\tb\n", b"a:b\n"),
        (
            f"{DOTTED} {COMPARATOR} -D mapred.text.key.comparator.options=-k2,2nr",
            ADDRESSES,
            b"11.14.2.2\n11.14.2.3\n11.12.1.1\n11.12.1.2\n11.11.4.1\n",
        ),
        (
            f"{COMPARATOR} -Dmapreduce.partition.keycomparator.options=-n",
            f"{2**60 + 1}\n10\nx\n-.5\n9.5\n{2**60}\n",
            f"-.5\nx\n9.5\n10\n{2**60}\n{2**60 + 1}\n".encode(),
        ),
        (
            f"{COMPARATOR} -D 'mapreduce.partition.keycomparator.options=-k1.2,1.2r -k1.1,1.1'",
            "ba\nab\naa\n",
            b"ab\naa\nba\n",
        ),
        (
            "-reducer aggregate",
            "LongValueSum:a\t2\nDoubleValueSum:d\t2e7\nLongValueSum:a\t3\nUniqValueCount:u\tx\n"
            "UniqValueCount:u\tx\nValueHistogram:h\tx\t3\nValueHistogram:h\ty\n",
            b"d\t2.0E7\na\t5\nu\t1\nh\t2\t1\t3\t3\t2.0\t1.0\n",
        ),
    ],
)
def test_hadoops_rows(hadoop, line, text, output):
    assert hadoop(line, text) == [output]


def test_a_reducer_without_input_adds_neither_rows_nor_counts(save):
    reducer = "echo reporter:counter:g,n,1 >&2; wc -l"
    result = raymr.stream(save("a\n"), mapper="cat", reducer=reducer, reducers=3)
    assert result.collect() == [("1",)]
    assert result.stats.counters == {"g.n": 1}


@pytest.mark.parametrize(
    ("settings", "splits"),
    [
        ("", ["0 41 21"]),
        ("-D mapred.map.tasks=4", ["0 10 6", "10 10 5", "20 10 5", "30 11 5"]),
        ("-D mapred.map.tasks=4 -D mapred.min.split.size=25", ["0 25 13", "25 16 8"]),
        ("-D mapred.min.split.size=9223372036854775807 --split-size 4", ["0 41 21"]),
    ],
)
def test_each_of_hadoops_splits_has_a_mapper_and_a_part(engine, hadoop, settings, splits):
    mapper = "'echo $mapred_task_partition $map_input_start $map_input_length $(wc -l) | cat'"
    parts = hadoop(f"{settings} -mapper {mapper} -reducer NONE", "x\n" * 20 + "y")
    assert parts == [f"{number} {split}\n".encode() for number, split in enumerate(splits)]


def test_a_hadoop_line_cuts_no_file_to_suit_the_memory(hadoop):
    line = "-mapper 'tail -n +2' -reducer 'wc -l' --memory 1MB"
    assert hadoop(line, "header\n" + f"{'x' * 99}\n" * 20_000) == [b"20000\n"]


def test_partition_fields_are_cut_as_the_mappers_lines_are(save):
    lines = save("".join(f"a,{number}\n" for number in range(9)))
    options = {"key_fields": 2, "partition_fields": 1, "reducers": 3}
    comma = ["stream.map.output.field.separator=,"]
    counts = raymr.stream(lines, mapper="cat", reducer="wc -l", define=comma, **options)
    assert counts.collect() == [("9",)]


def java_hash(text, start):
    for byte in text.encode():
        start = (31 * start + byte - 256 * (byte > 127)) % 2**32
    return start & 0x7FFFFFFF


@pytest.mark.parametrize("by_fields", [False, True])
def test_each_reducer_has_hadoops_keys_and_its_own_part(engine, hadoop, by_fields):
    lines = sorted([*ADDRESSES.split(), "é.1.2.3"])
    line = f"{DOTTED} -D mapreduce.job.reduces=12 -D mapred.text.key.partitioner.options=-k1,2"
    if by_fields:
        line += f" -partitioner {LIB}.KeyFieldBasedPartitioner"
    parts = hadoop(line, "\n".join(lines))

    def reducer(key):
        return (java_hash(key.rsplit(".", 2)[0], 0) if by_fields else java_hash(key, 1)) % 12

    assert [part.decode().split() for part in parts] == [
        [key for key in lines if reducer(key) == n] for n in range(12)
    ]


def test_files_and_variables(hadoop, save):
    save(
        "echo $TAG $my_setting $mapred_task_is_map $mapreduce_map_input_length $(cat d/e/f g)",
        "s/m",
    )
    save("1\n", "data/e/f")
    save("2", "other")
    line = "-D my.setting=on -files data#d,other#g -file s/m -mapper s/m -cmdenv TAG=t"
    reducer = "-reducer 'cat; echo $mapreduce_task_partition/$mapreduce_job_reduces'"
    assert hadoop(f"{line} {reducer}", "abc") == [b"t on true 3 1 2\n0/1\n"]


def test_compressed_output(hadoop):
    codec = "mapred.output.compression.codec=org.apache.hadoop.io.compress.GzipCodec"
    (part,) = hadoop(f"-D mapred.output.compress=true -D {codec}", "a")
    assert gzip.decompress(part) == b"a\n"


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("-mapper org.mine.Mapper", 2, "no Java"),
        ("-partitioner org.mine.Partitioner", 2, "no Java"),
        ("-inputformat SequenceFileAsTextInputFormat", 2, "no Java"),
        ("-archives a.jar", 2, "no -archives"),
        ("-D textinputformat.record.delimiter=x", 2, "only as"),
        (f"{COMPARATOR} -D mapred.text.key.comparator.options=-u", 2, "no key options"),
        ("-numReduceTasks", 2, "needs a value"),
        ("-reducer aggregate", 2, "LongValueSum:KEY"),
        ("-mapper ' '", 2, "is empty"),
        ("-D stream.map.streamprocessor=rev", 2, "not the mapper"),
        ("-reducer 'LC_ALL=C sort'", 1, "use --reducer"),
        ("-mapper true -reducer false", 1, "status 1"),
        ("-mapper 'nowhere | sort'", 1, "not found"),
        ("-mapper 'bash -c \"./nowhere | sort\"'", 1, "not found"),
    ],
)
def test_what_does_not_run(cli, save, line, status, message):
    found, _, errors = cli("stream", "-input", save("a"), "-output", "out", *shlex.split(line))
    assert found == status
    assert message in errors
    assert os.listdir() == ["in"]


def test_one_reducer_however_large_the_input(save):
    assert raymr.stream(
        save("x" * 99 + "\n").split() * 3 + [save(("y" * 99 + "\n") * 200_000, "big")],
        mapper="cat",
        reducer="wc -l",
    ).collect() == [("200003",)]


@pytest.mark.parametrize("child", ["sleep 300", "yes >&2"])
def test_a_child_neither_hangs_the_run_nor_outlives_it(save, child):
    (pid,), line = raymr.stream(save("a"), mapper=f"{child} & echo $!; cat").collect()
    assert line == ("a",)
    wait_until(lambda: not psutil.pid_exists(int(pid)) or not is_alive(psutil.Process(int(pid))))


def test_a_combiner_keeps_a_key_of_several_fields(save):
    add = r"""awk -F'\t' '{k=$1"\t"$2} NR>1 && k!=p {print p"\t"n; n=0} {p=k; n+=$3}"""
    add += r""" END {print p"\t"n}'"""
    files = [save("a\t0\t1\na\t1\t1\n" * 300_000)]
    with raymr.connect(memory="4MB"):
        sums = raymr.stream(files, mapper="cat", combiner=add, reducer=add, key_fields=2)
        assert sums.collect() == [("a", "0", "300000"), ("a", "1", "300000")]


@pytest.mark.parametrize("runner", ["inline", "ray"])
@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_run_leaves_nothing_behind(save, tmp_path, ending, runner):
    os.mkdir("temporary")
    mapper = f"sleep 300 & echo $! > {tmp_path}/temporary/pid; wait"
    command = [*RAYMR, "stream", "-", "--mapper", mapper, "--file", save(""), "-o", "out"]
    command += ["--engine", runner]
    environment = os.environ | {"TMPDIR": str(tmp_path / "temporary")}
    with subprocess.Popen(command, stdin=subprocess.PIPE, env=environment) as driver:
        driver.stdin.write(b"a")
        driver.stdin.close()
        note = Path("temporary/pid")
        child = psutil.Process(int(wait_until(lambda: note.exists() and note.read_text())))
        family = psutil.Process(driver.pid).children(recursive=True)
        driver.send_signal(ending)
    assert driver.returncode == (130 if ending == signal.SIGTERM else -9)
    for agent in family:  # Ray's agents would spend a minute trying to report it
        with suppress(psutil.Error):
            if "Agent" in agent.name() + "".join(agent.cmdline()[:1]):
                agent.kill()
    wait_until(lambda: not is_alive(child))
    wait_until(lambda: sorted(os.listdir() + os.listdir("temporary")) == ["in", "pid", "temporary"])
