import random
import re

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import raymr
from raymr.sweep import reference
from tests.support import KEYS, SETTINGS

CASES = {
    "keys": st.lists(KEYS, max_size=60),
    "k": st.sampled_from([0, 1, 5]),
    "line_end": st.sampled_from(["\n", "\r\n", "\r", " \n\n\t"]),
    "chosen": SETTINGS,
}


def check(save, keys, k, line_end, chosen):
    with raymr.connect(**chosen):
        result = raymr.topk(save(line_end.join(keys)), k=k)
        assert result.collect() == reference.topk(keys, k)
    assert result.stats.records_read == len(keys)
    assert result.stats.retries == 0


@given(**CASES)
def test_rows_do_not_depend_on_settings(save, keys, k, line_end, chosen):
    check(save, keys, k, line_end, chosen)


@settings(max_examples=15)
@given(**CASES)
def test_ray_gives_the_same_rows(on_ray, save, keys, k, line_end, chosen):
    check(save, keys, k, line_end, chosen)


@pytest.mark.parametrize("distinct", [50, 300_000, 10**9, 10**15])
def test_every_way_of_counting_numbers(save, distinct):
    rng = random.Random(distinct)
    keys = [str(rng.randrange(distinct)) for _ in range(600_000)]
    keys += ["text", *keys[:2000:3]]
    with raymr.connect(memory="16MB"):
        assert raymr.topk(save("\n".join(keys)), k=2000).collect() == reference.topk(keys, 2000)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("1  x\n2\u3000x\n 3\ty z\n", {"field": 2}),
        ("1::x\n2:: x ::\n3::y\n4::\n", {"field": 2, "delimiter": "::"}),
        ("GET x\nPOST z\nGET x\nGET y", {"regex": r"(?<!#)GET (\w+)"}),
        ("\ufeff\nkey\nx\nx\u00a0\ny", {"header": True}),
        ('Visits;\n\nn;URL\n"a\nb";x\n2;"x"\n3;y\n;\n', {"column": "url"}),
    ],
)
@pytest.mark.parametrize("split_size", [1, "1MB"])
def test_choosing_the_key(save, text, options, split_size):
    with raymr.connect(split_size=split_size):
        assert raymr.topk(save(text), **options).collect() == [("x", 2), ("y", 1)]


def test_parquet_column(engine):
    pq.write_table(pa.table({"id": [7, 7, None, 8], "other": list("abcd")}), "t", row_group_size=1)
    assert raymr.topk("t", column="id").collect() == [("7", 2), ("8", 1)]
    assert raymr.topk(pa.table({"id": [-7, 2**40, -7]})).collect() == [("-7", 2), (str(2**40), 1)]
    with pytest.raises(raymr.InputError, match="column="):
        raymr.topk("t").collect()


@pytest.mark.parametrize("regex", [None, r"^ ?(\w)", "é*"])
def test_a_parquet_dictionary_gives_what_plain_text_does(regex):
    texts = [" x", "x\u00a0", "", " ", None, "7", "07", "-", "é", "x"]
    table = pa.table({"key": [text for n, text in enumerate(texts) for _ in range(40 + n)] * 3})
    found = []
    for use_dictionary in (False, True):
        pq.write_table(table, "t", row_group_size=700, use_dictionary=use_dictionary)
        counts = raymr.topk("t", k=0, regex=regex)
        found.append((counts.collect(), counts.stats.counters, counts.stats.records_read))
    assert found[0] == found[1]
    assert found[0][0][0] == (("é", 144) if regex == "é*" else ("x", 390))


@given(
    st.lists(st.text("ab 1é\u00a0", max_size=8), min_size=1),
    st.sampled_from([r"a+", r"(b)?1", r"\w\b", r"^ (.*)", r"(\S+) (b)", r"(?<=a).", r"b*$", "é|1"]),
)
def test_patterns_match_as_in_python(save, lines, pattern):
    matches = filter(None, (re.search(pattern, line) for line in lines))
    keys = [(match[min(match.re.groups, 1)] or "").strip() for match in matches]
    result = raymr.topk(save("\n".join(lines)), regex=pattern, k=0)
    assert result.collect() == reference.topk(list(filter(None, keys)), 0)


def test_lines_without_a_match_are_counted(save):
    result = raymr.topk(save("a1\nb\n\nc1\n"), regex=r"(\d)")
    assert result.collect() == [("1", 2)]
    assert result.stats.counters == {"lines without a match": 1}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k": -1}, "k= must be 0 or more"),
        ({"field": 0}, "field= must be 1"),
        ({"field": 1, "regex": "a"}, "only one of"),
        ({"regex": "("}, "not a pattern"),
        ({"column": "uri"}, "Did you mean 'url'"),
        ({"column": "url"}, "line 3: 'a,b,c' has 3 fields, not 2"),
        ({"encoding": "rot13"}, "unknown"),
    ],
)
def test_bad_options(save, options, message):
    with pytest.raises(raymr.InputError, match=message):
        raymr.topk(save("n,url\n1,a\na,b,c\n"), **options).collect()
