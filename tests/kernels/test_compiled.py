import os
import subprocess
import sys

import pytest

from tests.support import ROOT

PARSERS = [
    "io/test_fuzz.py",
    "io/text",
    "io/tables/test_json_lines.py",
    "io/tables/test_pages.py",
    "columns",
]
PRODUCTS = [
    "sparse/test_multiplying.py",
    "sparse/test_pruning.py",
    "sparse/test_bands.py",
    "jobs/test_matmul.py::test_products_are_exact_or_refused",
    "jobs/test_triangles.py",
    "jobs/test_distances.py::test_against_plain_python",
    "jobs/test_distances.py::test_weights_on_a_shuffled_grid_of_many_panels_take_one_stage",
    "jobs/test_pagerank.py::test_against_plain_python",
]


@pytest.mark.parametrize("suites", [PARSERS, PRODUCTS], ids=["parsers", "products and graphs"])
def test_kernels_with_bounds_checks_on(suites):
    """In a process of its own, since the checks are compiled in."""
    command = [sys.executable, "-m", "pytest", "-x", "-k", "not ray", *suites]
    checked = os.environ | {"NUMBA_BOUNDSCHECK": "1", "EXAMPLES": "60"}
    done = subprocess.run(command, cwd=ROOT / "tests", env=checked, capture_output=True)
    assert done.returncode == 0, done.stdout.decode()[-3000:]
