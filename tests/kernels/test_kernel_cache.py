import os

from tests.support import python

KERNELS = """
from raymr.kernels.compiled import helper, kernel
from constants import STEP

@helper
def stepped(n):
    return n + STEP

@kernel
def twice(n):
    return stepped(stepped(n))
"""


def test_a_kernel_is_compiled_once_for_any_folder_and_again_for_another_constant(save, tmp_path):
    def run(folder, step):
        save(KERNELS, f"{folder}/kernels.py")
        save(f"STEP = {step}", f"{folder}/constants.py")
        variables = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        done = python("import kernels; print(kernels.twice(0))", cwd=folder, env=variables)
        return int(done.stdout), "Compiling kernels" in done.stderr

    assert [run("a", 1), run("b", 1), run("c", 5)] == [(2, True), (2, False), (10, True)]
    for saved in (tmp_path / "cache").rglob("*.kernel"):
        saved.write_bytes(saved.read_bytes()[:100])
    assert run("a", 1) == (2, True)
