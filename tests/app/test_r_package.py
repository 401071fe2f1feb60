"""The R package's own tests, against a real service."""

import os
import shutil
import subprocess

from tests.harness.client import PATIENCE
from tests.harness.servers import require
from tests.harness.service import ROOT

PACKAGE = ROOT / "clients" / "r"


def test_it_installs_and_its_tests_pass(service, user, tmp_path):
    require(shutil.which("Rscript"), "R, with the packages that .ci/run lists")
    variables = os.environ | {"BLOCKFIT_URL": service.url, "BLOCKFIT_TOKEN": user.token, "R_LIBS": str(tmp_path)}
    for command in (
        ["R", "CMD", "INSTALL", "--no-byte-compile", PACKAGE],
        ["Rscript", PACKAGE / "tests" / "tinytest.R"],
    ):
        ended = subprocess.run(
            command, env=variables, cwd=tmp_path, capture_output=True, text=True, timeout=PATIENCE * 2
        )
        assert ended.returncode == 0, ended.stdout + ended.stderr
    assert "All ok" in ended.stdout
