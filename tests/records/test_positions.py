import pytest

import raymr
from tests.frames import table


@pytest.mark.parametrize(
    "data", [raymr.from_items(range(5000)), table(n=range(5000))], ids=["records", "table"]
)
def test_samples_and_shuffles_follow_the_seed_alone(engine, data):
    sample, mixed = data.sample(0.1, seed=1).collect(), data.shuffle(seed=1).collect()
    assert (
        430 < len(sample) < 570 and sample == sorted(sample) != data.sample(0.1, seed=2).collect()
    )
    assert sorted(mixed) == data.collect() != mixed != data.shuffle().collect()
    with raymr.connect(partitions=7, memory="100KB", workers=1):
        assert data.cache().sample(0.1, seed=1).collect() == sample
        assert data.shuffle(seed=1).collect() == mixed
    assert (data.sample(0).count(), data.sample(1).count()) == (0, 5000)


def test_an_index():
    assert raymr.from_items("abc" * 9).with_index().collect() == list(enumerate("abc" * 9))
    indexed = table(s=list("abc" * 9)).with_index().to_arrow()
    assert indexed.to_pydict() == {"index": list(range(27)), "s": list("abc" * 9)}
