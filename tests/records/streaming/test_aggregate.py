import numpy as np
import pytest

import raymr
from raymr.columns.batch import Batch
from raymr.columns.texts import Texts
from raymr.records.streaming.aggregate import aggregate_pairs


def results(pairs, size=3):
    def batch(part):
        key, value = (Texts.from_bytes(str(pair[n]).encode() for pair in part) for n in (0, 1))
        return Batch(key=key, value=value)

    batches = [batch(pairs[start : start + size]) for start in range(0, len(pairs), size)]
    return [row for result in aggregate_pairs(batches) for row in result.records()]


def test_each_function_sees_all_its_keys_values_across_batches():
    numbers = [9, -4, 10, 9, 2**62, 9, 10]
    texts, counts = list(map(str, numbers)), [1, 1, 2, 3]
    wanted = {
        "LongValueSum": sum(numbers),
        "LongValueMax": 2**62,
        "LongValueMin": -4,
        "StringValueMax": max(texts),
        "StringValueMin": min(texts),
        "UniqValueCount": 4,
        "ValueHistogram": f"4\t1\t2\t3\t{np.mean(counts)}\t{np.std(counts)}",
    }
    pairs = [(f"{name}:é:1", n) for name in wanted for n in numbers]
    assert results(pairs) == [("é:1", str(value)) for value in wanted.values()]


@pytest.mark.parametrize(
    "text", ["0.0", "0.001", "9.9E-4", "9999999.0", "1.0E7", "-1.25E300", "NaN", "-Infinity"]
)
def test_doubles_are_printed_as_java_does(text):
    assert results([("DoubleValueSum:k", float(text))]) == [("k", text)]


def test_no_key_is_lost_where_an_output_batch_ends():
    pairs = [(f"LongValueSum:{n}", n) for n in range(10_001)]
    assert results(pairs, 4000) == [(str(n), str(n)) for n in range(10_001)]


@pytest.mark.parametrize(
    ("key", "message"),
    [("Sum:k", "keys like"), ("LongValueSum", "keys like"), ("LongValueSum:k", "cannot compute")],
)
def test_a_wrong_key_or_value_is_named(key, message):
    with pytest.raises(raymr.InputError, match=f"{message}.*'{key}'"):
        results([(key, 1.5)])


@pytest.mark.parametrize("key", ["é", "LongValueSum:é"])
def test_a_message_shows_a_key_as_it_was_written(key):
    with pytest.raises(raymr.InputError, match=f"'{key}'"):
        results([(key, 1.5)])


def test_doubles_are_added_one_by_one_as_in_java():
    assert results([("DoubleValueSum:k", 0.1)] * 10) == [("k", "0.9999999999999999")]
