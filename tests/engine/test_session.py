from concurrent.futures import ThreadPoolExecutor

import raymr
from raymr.engine.session import current_settings


def in_a_thread():
    with ThreadPoolExecutor() as threads:
        return threads.submit(current_settings).result()


def test_a_session_holds_from_the_call_until_it_is_closed_in_any_order():
    first, second = raymr.connect(workers=3), raymr.connect(memory="5MB")
    assert current_settings().workers == 3
    assert in_a_thread().memory == "5MB"
    first.close()
    assert current_settings().workers is None
    assert current_settings().memory == "5MB"
    second.close()
    second.close()
    assert current_settings().engine == "inline"
    assert current_settings().workers is None


def test_a_block_holds_only_for_its_thread():
    with raymr.connect(workers=3):
        assert current_settings().workers == 3
        assert in_a_thread().workers is None
