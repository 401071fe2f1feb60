"""The cache survives damage, and machines that differ may share it."""

import os
import subprocess
import sys

import pytest

from tests.harness.service import ROOT

START = """
import numpy as np
from blockfit.compiled import KERNELS
from blockfit.nulls.sums import match_counts
from worker.kernels import load_kernels

load_kernels()
assert match_counts(np.array([[[0, 1], [1, 2]]], np.int32), np.array([5, 5, 6], np.int32)) == [1]
print("compiled", sum(len(kernel.stats.cache_misses) for kernel in KERNELS.values()))
"""


@pytest.fixture
def start(tmp_path):
    """Loads the kernels as a worker does, and says whether it made their list, and how many it compiled."""

    def start(first="", **variables):
        variables |= {"BLOCKFIT_CACHE_DIR": str(tmp_path), "BLOCKFIT_REGISTRY": "tests.harness.drills:ANALYSES"}
        printed = subprocess.check_output(
            [sys.executable, "-c", first + START], env=os.environ | variables, cwd=ROOT, text=True
        )
        return "Compiling" in printed, int(printed.split()[-1])

    assert start() == (True, 1)
    return start


def test_a_damaged_file_is_made_again(start, tmp_path):
    (needs,), (index,), (code,) = (list(tmp_path.rglob(name)) for name in ("needs-*[!k]", "*.nbi", "*.nbc"))
    content = bytearray(code.read_bytes())
    content[len(content) // 4] ^= 1
    code.write_bytes(content)
    needs.write_bytes(b"")
    assert start() == (True, 1)
    index.write_bytes(index.read_bytes()[:20])
    assert start() == (False, 1)
    assert start() == (False, 0)


def test_a_worker_starts_on_the_list_that_serve_has_made(start, tmp_path):
    next(tmp_path.glob("needs-*[!k]")).unlink()
    start("from blockfit.network.reading.hashing import load_kernel; load_kernel()")
    assert start() == (False, 0)


def test_another_processor_has_files_of_its_own(start, tmp_path):
    assert start(NUMBA_CPU_NAME="generic") == (True, 1)
    assert len(list(tmp_path.rglob("*.nbi"))) == 2
