"""A contender's process: `python -m bench.worker MODULE JOB SETTINGS [INPUT... OUTPUT]`.

With paths it runs the job once. Without, it runs it for each JSON list of paths on stdin.
"""

import importlib
import json
import os
import sys
import time
from contextlib import nullcontext


def main(module: str, job: str, settings: str, *paths: str) -> None:
    replies = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # whatever the tool prints must stay out of the replies
    tool = importlib.import_module(f"bench.contenders.{module}")
    run = getattr(tool, job)
    with getattr(tool, "session", nullcontext)(**json.loads(settings)):
        if paths:
            run(*paths)
            return
        for request in sys.stdin:
            start = time.perf_counter()
            stats = run(*json.loads(request))
            print(json.dumps([time.perf_counter() - start, stats]), file=replies)


if __name__ == "__main__":
    main(*sys.argv[1:])
