"""`concurrency`, against a service on loopback that counts its callers."""

import asyncio
import socket
import threading
from functools import partial
from socketserver import StreamRequestHandler, ThreadingTCPServer

import pytest

import raymr
from raymr.engine.scheduling import scheduler
from raymr.plan import in_flight
from tests.support import python


class Service(ThreadingTCPServer):
    """It answers nobody until `awaited` callers have been there at once."""

    request_queue_size = 128
    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Echo)
        self.awaited = self.most = self.present = 0
        self.asked = []
        self.changed = threading.Condition()


class Echo(StreamRequestHandler):
    def handle(self):
        service = self.server
        line = self.rfile.readline()
        with service.changed:
            service.asked.append(int(line))
            service.present += 1
            service.most = max(service.most, service.present)
            service.changed.notify_all()
            service.changed.wait_for(lambda: service.most >= service.awaited, 20)
        threading.Event().wait(0.002 * (int(line) % 3))
        with service.changed:
            service.present -= 1
        self.wfile.write(line)


@pytest.fixture
def service():
    with Service() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def ask(address, n):
    raymr.counter("asked").add()
    with socket.create_connection(address) as connection:
        connection.sendall(b"%d\n" % n)
        return int(connection.recv(100))


async def ask_async(address, n):
    raymr.counter("asked").add()
    reader, writer = await asyncio.open_connection(*address)
    writer.write(b"%d\n" % n)
    answer = await reader.readline()
    writer.close()
    return int(answer)


def by_lambda(address, n):
    return ask_async(address, n)


@pytest.mark.parametrize("call", [ask, ask_async, by_lambda])
@pytest.mark.parametrize("count", [20, 300])
def test_so_many_calls_are_in_flight_in_the_whole_run(engine, service, monkeypatch, call, count):
    monkeypatch.setattr(in_flight, "USUAL_RECORDS_PER_CALL", 8)
    service.awaited = 6
    data = raymr.from_items(range(count)).apply(
        partial(call, service.server_address), concurrency=6
    )
    assert data.collect() == list(range(count))
    assert service.most == 6
    assert data.stats.counters == {"asked": count}


def test_a_slow_task_is_not_run_twice(on_ray, service, monkeypatch):
    monkeypatch.setattr(scheduler, "STRAGGLER_SECONDS", 0.01)
    address = service.server_address

    def slow(n):
        answer = ask(address, n)
        threading.Event().wait(0.6)
        return answer

    raymr.from_items([1]).apply(slow, concurrency=2).count()
    assert service.asked == [1]


def test_a_limit_costs_few_calls(engine, service):
    call = partial(ask, service.server_address)
    data = raymr.from_items(range(20_000)).apply(call, concurrency=4).apply(call, concurrency=4)
    assert data.take(3) == [0, 1, 2]
    assert len(service.asked) < 1000


def test_map_and_map_values_take_async_functions(engine):
    async def repeated(n):
        for _ in range(n):
            await asyncio.sleep(0)
            yield n

    async def doubled(n):
        return 2 * n

    data = raymr.from_items([1, 0, 2]).map(repeated, concurrency=2).key_by(str).map_values(doubled)
    assert data.collect() == [("1", 2), ("2", 4), ("2", 4)]
    with pytest.raises(raymr.InputError, match="doubled is an async def"):
        data.filter(doubled).count()


def test_an_async_class_lives_on_one_loop(engine, tmp_path):
    class Client:
        def __init__(self):
            self.loop = asyncio.get_running_loop()

        async def __call__(self, n):
            return self.loop is asyncio.get_running_loop()

        async def close(self):
            (tmp_path / "closed").write_text(str(self.loop is asyncio.get_running_loop()))

    async def in_a_notebook():
        return raymr.from_items(range(1000)).apply(Client, concurrency=2).collect()

    assert asyncio.run(in_a_notebook()) == [True] * 1000
    assert (tmp_path / "closed").read_text() == "True"


@pytest.mark.parametrize("failure", [ValueError, SystemExit])
def test_the_first_failure_in_input_order_stops_the_run(failure):
    async def failing(n):
        await asyncio.sleep(0.05 if n == 3 else 0)
        if n >= 3:
            raise failure(n)

    threads = threading.active_count()
    with pytest.raises(raymr.UserCodeError, match="failing failed on the record 3 "):
        raymr.from_items(range(100)).apply(failing, concurrency=8).count()
    assert threading.active_count() <= threads


@pytest.mark.parametrize("wrong", [0, True, 1.5])
def test_concurrency_is_a_count(wrong):
    with pytest.raises(raymr.InputError, match="1 or more"):
        raymr.from_items([]).apply(str, concurrency=wrong)


def test_cancelled_calls_have_ended_when_their_instance_is_closed(tmp_path):
    class Client:
        under_way = 0

        async def __call__(self, n):
            self.under_way += 1
            try:
                await asyncio.sleep(60 * (n > 2))
            finally:
                await asyncio.sleep(0.05 * (n > 2))
                self.under_way -= 1

        def close(self):
            (tmp_path / "closed").write_text(str(self.under_way))

    assert raymr.from_items(range(100)).apply(Client, concurrency=8).take(1) == [None]
    assert (tmp_path / "closed").read_text() == "0"


def test_ctrl_c_does_not_wait_for_a_call_that_hangs():
    code = """
import os, signal, time, raymr
def hanging(n):
    os.kill(os.getpid(), signal.SIGINT)
    time.sleep(600)
raymr.from_items([1]).apply(hanging, concurrency=2).count()
"""
    assert python(code, timeout=60).stderr.endswith("KeyboardInterrupt\n")
