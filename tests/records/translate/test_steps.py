"""Mappers that run as columns, against the same functions in a loop."""

import json
import re
import tracemalloc
from collections import namedtuple
from datetime import datetime, timedelta
from operator import itemgetter

import pyarrow as pa
import pytest

import raymr
from tests.records.translate.ways import exactly, reasons, rows_as_columns

USUAL = [f"k{n % 7} {n - 50} {n / 8} The word{n % 3} The" for n in range(3000)]
ODD = ["", "k1", "k2\xa05 .5 ß", f"k3 {2**70} nan x", "k4 1_0 1e400 \u0130", " k5\t007  -0.0 中文 "]
LINES = USUAL[:2000] + ODD + USUAL[2000:]
FIELDS = re.compile(r"(?P<key>\w+) (-)?(\d+)")
SHORT = {"k1": "one", "k2": "two"}
Visit = namedtuple("Visit", "key count")


def numbers(line):
    key, *rest = line.split() or [None]
    if len(rest) > 1:
        n, x = int(rest[0]), float(rest[1])
        yield key, n * n, n // 7, n % -3, n / 3, round(x, 1), x * 2 if n > 5 else n


def neighbours(line):
    words = line.lower().split()
    for at in range(len(words) - 1):
        if words[at] not in ("the", "a"):
            yield f"{words[at]}_{words[at + 1][:3]}", sum(len(word) for word in words[at:])
    yield from zip(words, reversed(words), strict=False)


def matched(line):
    if (found := FIELDS.match(line)) and found["key"] != "k0":
        return [(*found.groups(), re.findall(r"\d+", line))]
    return None


def longest_run(line):
    best = run = 0
    for word in line.split():
        if word == "word2":
            break
        run = run + 1 if word.istitle() or word[0].isdigit() else 0
        best = max(best, run)
    return [best]


def parse(line, least=0):
    try:
        key, count = line.split()[:2]
        return Visit(key, count=int(count)) if int(count) >= least else None
    except ValueError:
        return Visit("broken", 0)


def with_a_helper(line):
    visit = parse(line, least=10)
    if visit is not None:
        yield {"name": SHORT.get(visit.key, visit.key), "visit": visit}


def appending(line):
    found = []
    for word in line.split():
        if word in SHORT:
            found.extend([SHORT[word], "short"])
        elif len(word) > 4:
            found.append(word[::-1] + "".join(letter for letter in word if letter.isdigit()))
    return found


def with_nones(line):
    names = [SHORT.get(word) if len(word) < 3 else None for word in line.split()]
    yield len(set(names)), [name is None for name in names if not name]


def distinct_words(line):
    yield sorted(set(line.split()), reverse=True), len({word[0] for word in line.split()})


@pytest.fixture(autouse=True)
def _in_few_tasks():
    with raymr.connect(workers=1):
        yield


@pytest.fixture
def lines(save):
    return raymr.read_lines(save("\n".join(LINES) + "\n"))


@pytest.mark.parametrize(
    "mapper",
    [
        numbers,
        neighbours,
        matched,
        longest_run,
        with_a_helper,
        appending,
        with_nones,
        distinct_words,
    ],
)
def test_a_mapper_runs_as_columns_and_gives_the_same_records(lines, mapper):
    mapped = lines.map(mapper)
    assert exactly(mapped.collect()) == exactly(r for line in LINES for r in mapper(line) or ())
    assert rows_as_columns(mapped) > 2500


def test_a_chain_of_steps_on_either_engine(lines, engine):
    chain = lines.apply(parse).filter(lambda visit: visit).key_by(itemgetter(0))
    chain = chain.map_values(lambda visit: visit.count + 1)
    visits = filter(None, map(parse, LINES))
    assert exactly(chain.collect()) == exactly((visit.key, visit.count + 1) for visit in visits)
    assert rows_as_columns(chain) > 2000


def test_only_the_steps_before_a_python_function_are_translated(lines):
    chain = lines.apply(str.upper).apply(lambda line: line.encode()).apply(len)
    assert chain.collect() == [len(line.upper().encode()) for line in LINES]
    assert chain.explain().count("as columns") == 1
    assert "apply upper as columns" in chain.explain()
    assert reasons(chain)["it calls line.encode"] == 1
    assert reasons(chain)["it follows a function that runs as Python"] == 1


def test_translation_can_be_turned_off(lines):
    with raymr.connect(translate=False):
        lengths = lines.apply(len)
        assert "as columns" not in lengths.explain()
        assert lengths.collect() == list(map(len, LINES))
    assert reasons(lengths) == {"translation is off": 1}


def test_filtered_lines_and_tables_stay_what_they_are(lines):
    kept = lines.filter(lambda line: re.search(r"WORD[12]", line, re.I))
    assert kept.to_arrow()["value"].to_pylist() == [x for x in LINES if re.search("word[12]", x)]
    assert rows_as_columns(kept) > 2500
    times = [datetime(2026, 1, 1) + timedelta(hours=n) for n in range(1000)]
    table = pa.table({"time": times, "n": [None if n % 3 else n for n in range(1000)]})
    late = raymr.from_arrow(table).filter(lambda row: row.n and row.time.hour > 11)
    wanted = [row for row in table.to_pylist() if row["n"] and row["time"].hour > 11]
    assert late.to_arrow().to_pylist() == wanted


def test_json_members_keep_their_types(save):
    odd = ['{"v": 1.0}', '{"v": null}', "{}", '{"v": 1, "v": [2]}', '{"\\u0076": 3}', ' {"v": NaN}']
    texts = [json.dumps({"v": n, "w": {"v": "é"}}) for n in range(2000)] + odd
    values = raymr.read_json(save("\n".join(texts))).apply(lambda event: event.get("v", "none"))
    assert exactly(values.collect()) == exactly(json.loads(x).get("v", "none") for x in texts)
    assert rows_as_columns(values) > 1900


def test_the_first_error_is_the_function_s_own(save):
    lines = raymr.read_lines(save("k 5\n" * 3000 + "k 0\nk x\n"))
    quotients = lines.apply(lambda line: 10 // int(line.split()[1]))
    with pytest.raises(raymr.UserCodeError, match="on the record 'k 0' of in") as raised:
        quotients.count()
    assert type(raised.value.__cause__) is ZeroDivisionError
    assert quotients.take(2900) == [2] * 2900


def test_a_doubtful_record_counts_and_prints_once(lines, capsys):
    seen = raymr.counter("seen")

    def count_words(line):
        seen.add(len(line.split()))
        if len(line.split()) < 2:
            raymr.counter("short").add()
            print("short:", line)
        return len(line)

    lengths = lines.apply(count_words)
    assert lengths.collect() == list(map(len, LINES))
    assert lengths.stats.counters == {"seen": sum(len(x.split()) for x in LINES), "short": 2}
    assert capsys.readouterr().out == "short: \nshort: k1\n"
    assert reasons(lengths)["it prints, logs or raises"] == 2


def test_a_function_that_changes_what_it_reads_stays_in_python(lines):
    seen, grown = set(), {"k1": []}

    def is_new(line):
        if line[:2] in seen:
            return False
        seen.add(line[:2])
        return True

    def grow(line):
        items = grown["k1"]
        if not line:
            items += [1]
        return len(items)

    with raymr.connect(workers=1):
        assert "as columns" not in lines.filter(is_new).explain()
        assert lines.apply(grow).collect()[1999:2001] == [0, 1]


def test_pairs_of_long_lines_come_in_pieces_that_fit_the_memory(save):
    def pairs(line):
        for first in line.split():
            for second in line.split():
                yield first, second

    texts = [" ".join(map(str, range(n % 20))) for n in range(4000)]
    with raymr.connect(memory="32MB"):
        found = raymr.read_lines(save("\n".join(texts))).map(pairs)
        assert found.collect() == [pair for text in texts for pair in pairs(text)]
    assert rows_as_columns(found) > 3000


def test_each_empty_collection_is_an_object_of_its_own(lines):
    def fill_first(lists):
        lists[0].append(1)
        return lists

    filled = lines.apply(lambda _: [list() for _ in range(2)]).apply(fill_first)  # noqa: C408
    assert filled.collect() == [[[1], []]] * len(LINES)


def test_deeply_nested_json_is_left_to_python():
    texts = ['{"a": 1}'] * 1000 + ["[" * 400 + "]" * 400]
    assert raymr.from_items(texts).apply(lambda x: len(json.loads(x))).collect() == [1] * 1001


def test_large_values_for_each_record_keep_within_the_memory():
    many = set(range(1000))
    sizes = raymr.from_items(range(5000)).apply(lambda n: len(many.union([n])))
    tracemalloc.start()
    with raymr.connect(memory="32MB"):
        assert sizes.count() == 5000
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 50e6


def test_a_task_gives_up_where_most_records_are_in_doubt(save):
    def size(line):
        try:
            return int(line)
        except ValueError:
            return -1

    with raymr.connect(memory="4MB"):
        sizes = raymr.read_lines(save("x\n" * 20_000 + "7\n" * 2000)).apply(size)
        assert sizes.collect() == [-1] * 20_000 + [7] * 2000
    assert reasons(sizes).most_common(1)[0][0] == "int raised ValueError"


def test_the_report_says_what_kept_a_function_in_python(lines, tmp_path):
    digests = lines.apply(str.strip).apply(lambda line: hash(line) < 0)
    digests.count()
    digests.stats.report("run.json")
    digests.stats.report("run.html")
    stripping, hashing = json.loads((tmp_path / "run.json").read_text())["functions"]
    assert stripping["as_columns"] + sum(stripping["in_python"].values()) == len(LINES)
    assert hashing == {"name": "<lambda>", "as_columns": 0, "in_python": {"it calls hash": None}}
    assert "All, since it calls hash." in (tmp_path / "run.html").read_text()
