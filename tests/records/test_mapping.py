import os

import pytest

import raymr


def test_a_class_is_built_once_per_actor_and_closed(engine, tmp_path):
    table = raymr.broadcast({n: n * n for n in range(100_000)})

    class Square:
        def __init__(self):
            self.log = open(tmp_path / f"{os.getpid()}.log", "a")  # noqa: SIM115
            self.log.write("built\n")

        def __call__(self, n):
            raymr.counter("calls").add()
            yield table.value[n]

        def close(self):
            self.log.write("closed\n")
            self.log.close()

    result = raymr.from_items(range(200)).map(Square)
    assert result.collect() == [n * n for n in range(200)]
    assert result.stats.counters == {"calls": 200}
    assert {log.read_text() for log in tmp_path.glob("*.log")} == {"built\nclosed\n"}


def test_an_exception_shows_the_users_frames_once_and_is_not_retried(engine, save):
    def invert(line):
        yield line, 1 / int(line)

    data = raymr.read_lines(save("1\n0\n")).map(invert)
    with pytest.raises(
        raymr.UserCodeError, match="invert failed on the record '0' of in"
    ) as caught:
        data.collect()
    assert str(caught.value).count("File ") == 1
    assert "1 / int(line)" in str(caught.value)
    assert data.stats.retries == 0
    with pytest.raises(raymr.UserCodeError, match=r"(?s)on the key 'k'.*StopIteration"):
        raymr.from_items([("k", 1)]).reduce(lambda _, values: [next(values), next(values)]).count()
