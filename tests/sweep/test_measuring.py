from types import SimpleNamespace

from raymr.config.document import Value
from raymr.config.sweep import read_sweep
from raymr.sweep import measuring
from raymr.sweep.answers import digest


def test_the_time_is_the_median_without_the_warm_up(save, monkeypatch, tmp_path):
    clock = iter([0, 100, 0, 9, 0, 1, 0, 2])
    time = SimpleNamespace(perf_counter=clock.__next__, monotonic=lambda: 0)
    monkeypatch.setattr(measuring, "time", time)
    save("a\nb\na\n")
    (point,) = read_sweep(Value.load(save("cases: [{job: topk, input: in}]", "s.yaml"))).points
    found = measuring.measure(point, point.options, 3, tmp_path)
    assert (found["seconds"], found["runs"]) == (2, (9, 1, 2))
    assert (found["records_per_second"], found["bytes_per_second"]) == (1.5, 3)
    assert found["answers"] == (digest([b"a\t2\n", b"b\t1\n"]),) * 3
