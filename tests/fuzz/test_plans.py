"""The same few cases in every run. `make fuzz` tries fresh ones."""

from contextlib import chdir
from unittest import mock

import pytest

import raymr
from raymr.columns.hashing import HashOf
from raymr.plan import count_by, rules
from raymr.plan.pins import pin_positions
from tests.frames import table
from tests.fuzz import arithmetic, records, skipping, tables
from tests.fuzz.claims import claims_checked


@pytest.fixture
def run(tmp_path):
    def run(check, seeds, *arguments):
        for seed in seeds:
            (folder := tmp_path / str(seed)).mkdir()
            with chdir(folder):
                check(seed, *arguments)

    return run


def test_column_steps_give_the_rows_that_polars_does(run):
    run(tables.check, range(100))


def test_so_they_do_without_the_rules_that_save_work(run, monkeypatch):
    monkeypatch.setattr(rules, "RULES", (pin_positions,))
    run(tables.check, range(100, 130))


def test_steps_on_records_give_what_plain_python_does(run):
    run(records.check, range(100))


def test_functions_that_change_and_keep_records_see_them_as_they_were_yielded(run):
    run(records.check_unruly_functions, range(40))


@pytest.mark.parametrize("check", [tables.check, records.check])
def test_results_on_ray_agree_with_those_in_this_process(local_ray, run, check):
    run(check, range(8), ("inline", "ray"))


def test_a_scan_skips_only_what_the_filter_would_drop(run):
    run(skipping.check, range(60))


def test_arithmetic_on_integers_is_exact(run):
    run(arithmetic.check, range(200))


def test_a_false_claim_is_caught():
    another_hash = mock.patch.object(
        count_by, "hash_counted", lambda _, rows: HashOf(("key",))(rows)
    )
    counts = table(k=range(2**62, 2**62 + 9)).count_by("k")
    settings = raymr.connect(partitions=4)
    with settings, another_hash, claims_checked(), pytest.raises(AssertionError, match="its hash"):
        counts.collect()
