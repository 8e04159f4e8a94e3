"""Generated functions on awkward data, with translation on and off, against plain Python."""

import importlib.util
import random
import re
import sys
import warnings
from collections import Counter
from contextlib import contextmanager
from itertools import dropwhile, zip_longest
from pathlib import Path

import raymr
from raymr.records.user_code import HowCalled
from tests.fuzz.translation.awkward import Draws, random_input
from tests.fuzz.translation.chains import Chain
from tests.fuzz.translation.plain import shown

# The class of a reducer's values is not promised, but messages name it.
ITERATORS = re.compile(r"'(list_iterator|itertools\.chain)'")


def check(seed):
    """Tells whether any step ran as columns."""
    rng = random.Random(seed)
    draws = Draws(rng)
    given = random_input(draws)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", SyntaxWarning)  # as for `"a" is None`
        chain = Chain(
            rng, draws.separator, given.kind, list(map(given.record_of, given.items[:99]))
        )
        items, wanted = run_plainly(chain, given, may_fail=rng.random() < 0.15)
        settings = {
            "partitions": rng.choice([None, 1, 1, 3]),
            "split_size": rng.choice(["32MB", "32MB", "30KB"]),
        }
        steps = "".join(map(str, chain.steps))
        source = f"import raymr\n{chain.source}\ndef job(data):\n    return data{steps}\n"
        open_input = given.store(items)
        with imported(f"generated_{seed}", source) as module:
            for translate in False, True:
                with raymr.connect(engine="inline", translate=translate, **settings):
                    dataset = module.job(open_input())
                    try:
                        compare(dataset, wanted, chain.module.counts)
                    except BaseException as error:
                        error.add_note(f"\n{source}\n{len(items):,} records from {given.name}")
                        error.add_note(f"translate={translate}, {settings}")
                        raise
    return any(called.as_columns for called in dataset.stats.tally.findings(HowCalled))


def run_plainly(chain, given, may_fail):
    """The inputs that are kept, and their run. A group that has shrunk may still fail."""
    items = given.items
    for is_first in True, False:
        # A file with a zero byte in its first line is refused as binary.
        items = list(dropwhile(lambda item: isinstance(item, str) and "\0" in item, items))
        run = chain.module.run(chain.steps, map(given.record_of, items))
        dropped = run.unpromised if may_fail else run.unpromised | run.failing
        if not dropped or not (is_first or run.unpromised):
            return items, run
        items = [item for number, item in enumerate(items) if number not in dropped]
    return [], chain.module.run(chain.steps, [])


@contextmanager
def imported(name, source):
    path = Path(f"{name}.py").resolve()
    path.write_text(source, encoding="utf-8")
    spec = importlib.util.spec_from_file_location(name, path)
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
        yield module
    finally:
        del sys.modules[name]


def compare(dataset, wanted, counts):
    errors = list(dict.fromkeys(map(described, wanted.errors)))
    try:
        found = dataset.collect()
    except raymr.UserCodeError as error:
        raised = described(error.__cause__)
        assert raised in errors, f"it raised {raised}, and Python {errors[:3] or 'nothing'}"
        return
    assert not errors, f"it raised nothing, and Python {errors[:3]}"
    difference = first_difference(list(map(shown, found)), wanted)
    assert not difference, difference
    counted = dataset.stats.counters
    assert counted == dict(counts), f"it counted {counted}, and Python {dict(counts)}"


def first_difference(found, wanted):
    expected = list(map(shown, wanted.records))
    if wanted.is_ordered:
        for number, (ours, theirs) in enumerate(zip_longest(found, expected, fillvalue="nothing")):
            if ours != theirs:
                return f"record {number} is {ours}, and in Python {theirs}"
        return None
    extra, missing = Counter(found) - Counter(expected), Counter(expected) - Counter(found)
    if extra or missing:
        return f"extra {sorted(extra)[:2]}, missing {sorted(missing)[:2]}"
    return None


def described(error):
    return f"{type(error).__name__}: {ITERATORS.sub('an iterator', str(error))}"
