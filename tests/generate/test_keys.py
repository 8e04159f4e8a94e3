from collections import Counter

import pytest


@pytest.mark.parametrize("kind", ["ints", "urls", "text"])
def test_hot_key(generate, kind):
    keys = generate(kind, rows=5003, hot=0.5).read_text().split()
    assert len(keys) == 5003
    assert 0.47 < max(Counter(keys).values()) / len(keys) < 0.6


@pytest.mark.parametrize(("kind", "width"), [("ints", 9.89), ("urls", 43.7), ("text", 6.65)])
def test_bytes_a_record_match_the_benchmarks(generate, kind, width):
    assert generate(kind, rows=50_000).stat().st_size / 50_000 == pytest.approx(width, rel=0.02)
