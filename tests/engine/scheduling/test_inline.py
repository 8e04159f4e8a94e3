import os
import threading

import raymr


def test_tasks_run_in_order_in_the_callers_thread_for_any_number_of_workers():
    with raymr.connect(workers=3):
        data = raymr.from_items(range(9)).apply(lambda n: (n, os.getpid(), threading.get_ident()))
        assert data.collect() == [(n, os.getpid(), threading.get_ident()) for n in range(9)]
    assert (data.stats.engine, data.stats.workers) == ("inline", 3)
