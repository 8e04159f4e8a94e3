"""Random cases on fresh seeds, each against a slow answer, for as long as asked."""

import argparse
import itertools
import logging
import random
import sys
import tempfile
import time
import traceback
from collections import Counter
from contextlib import chdir

import raymr
from tests.fuzz import arithmetic, parsers, records, skipping, tables
from tests.fuzz.translation import compare, forms

CHECKS = {
    "tables": tables.check,
    "records": records.check,
    "translation": compare.check,
    "forms": forms.check,
    "functions": records.check_unruly_functions,
    "skipping": skipping.check,
    "arithmetic": arithmetic.check,
    "csv": parsers.check_csv,
    "json": parsers.check_json,
    "numbers": parsers.check_numbers,
}
# These take the engines to choose from.
PLANS = "tables", "records", "functions"
# These have the most ways to go wrong, so they get the most time.
WEIGHTS = {"tables": 4, "translation": 4, "forms": 20}


def passes(name, seed, on_ray, as_columns):
    arguments = [("inline", "ray")] if on_ray and name in PLANS else []
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        try:
            as_columns[name] += bool(CHECKS[name](seed, *arguments))
        except (KeyboardInterrupt, SystemExit):
            raise
        except BaseException:  # Polars' panics are no Exceptions
            traceback.print_exc(limit=-3)
            flags = f"--only {name} --seed {seed}" + (" --ray" if on_ray else "")
            print(f'To repeat this: make fuzz ARGS="{flags}"\n', file=sys.stderr, flush=True)
            return False
    return True


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.fuzz", description=__doc__)
    parser.add_argument("--minutes", type=float, default=1)
    parser.add_argument("--only", nargs="+", choices=CHECKS, default=list(CHECKS))
    parser.add_argument("--seed", type=int, help="run just this case")
    parser.add_argument("--ray", action="store_true", help="run some of each plan's results on Ray")
    options = parser.parse_args()
    logging.getLogger("raymr").setLevel(logging.ERROR)
    as_columns = Counter()
    if options.seed is not None:
        with raymr.connect(engine="inline"):
            return not all(
                passes(name, options.seed, options.ray, as_columns) for name in options.only
            )
    cases, failures, seconds = Counter(), Counter(), Counter(dict.fromkeys(options.only, 0))
    with raymr.connect(engine="inline"):
        for seed in itertools.count(random.randrange(2**48)):
            name = min(seconds, key=lambda name: seconds[name] / WEIGHTS.get(name, 1))
            start = time.monotonic()
            failures[name] += not passes(name, seed, options.ray, as_columns)
            cases[name] += 1
            seconds[name] += time.monotonic() - start
            if seconds.total() > 60 * options.minutes:
                break
    for name in cases:
        print(f"{name}: {failures[name]:,} of {cases[name]:,} cases differ")
    if count := cases["translation"]:
        print(
            f"translation: {as_columns['translation'] / count:.0%} of cases had a step as columns"
        )
    return failures.total() > 0


if __name__ == "__main__":
    sys.exit(main())
