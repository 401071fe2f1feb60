"""The commands and the manual's examples, run as a user would against a real service."""

import json
import os
import pty
import re
import signal
import subprocess
import sys
from contextlib import suppress

import pytest

from app.cli.example import save_example
from tests.harness.client import eventually
from tests.harness.service import ROOT, free_port

FIT = "blockfit fit pupils/edges.csv --nodes pupils/nodes.csv --undirected"
ENDLESS = "blockfit submit simulate n_nodes=50 formula=edges coefficients=[0] burn_in=100000000000 spacing=1"


def blocks_of(page, language):
    return "".join(re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL))


@pytest.fixture
def shell(service, user, tmp_path):
    """Runs a script in an empty folder, as the user."""

    def start(script, *, wait=True, settings=None, **streams):
        environment = service.environment(**{"token": user.token} | (settings or {})) | {"PYTHONPATH": str(ROOT)}
        command = [
            "bash",
            "-ec",
            f'blockfit() {{ {"" if wait else "exec"} "{sys.executable}" -m app "$@"; }}\n{script}',
        ]
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
        return (subprocess.run if wait else subprocess.Popen)(
            command, env=environment, cwd=tmp_path, text=True, **streams
        )

    return start


@pytest.fixture
def files(tmp_path):
    return save_example(tmp_path / "pupils")


def test_the_tutorial_runs_and_shows_what_it_says(shell, tmp_path):
    done = shell(blocks_of("docs/tutorial.md", "sh"))
    assert done.returncode == 0, done.stderr
    assert done.stdout.index("had not converged") < done.stdout.index("The lower bound converged")
    assert re.search(r"Rand index with 'classroom': (0\.9|1\b)", done.stdout)
    assert re.search(r"nodematch.gender +0\.[34]", done.stdout)
    assert re.search(r"closure .*\n.*plain ", done.stdout)
    starts = {
        "gof.pdf": b"%PDF",
        "trace.png": b"\x89PNG",
        "draws/edges.csv": b"simulation,",
        "paper/blocks.xlsx": b"PK",
    }
    for name, start in starts.items():
        assert (tmp_path / name).read_bytes().startswith(start)
    assert "gwesp.fixed.0.5" in (tmp_path / "paper/report.html").read_text()


def test_an_upload_shows_what_was_read(shell, tmp_path):
    (tmp_path / "ties.csv").write_text("from,to,wave\nana,ben,Q1 2022\nben,cleo,Q4 2021\n")
    (tmp_path / "nodes.csv").write_text("id,pay,team\nana,950,red\nben,1200,red\ncleo,,blue\n")
    printed = shell("blockfit upload ties.csv --nodes nodes.csv --directed").stdout
    for line in (r"Q4 2021 +3 +1\nQ1 2022", r"3 +ben +cleo +Q4 2021", r"pay +1 +950 to 1200", r"team +0 +blue, red"):
        assert re.search(line, printed), printed


def test_the_readme_s_commands_run(shell):
    lines = blocks_of("README.md", "sh").replace("\\\n", "").replace(".venv/bin/", "").splitlines()
    commands = [line for line in lines if line.startswith("blockfit ") and "serve" not in line]
    done = shell("\n".join(commands))
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("Estimate") >= 4


def test_the_client_s_example_runs(shell, files, tmp_path):
    (tmp_path / "notebook.py").write_text(blocks_of("docs/command-line.md", "python"))
    done = shell(f'"{sys.executable}" notebook.py')
    assert "term='edges'" in done.stdout, done.stderr
    assert "<svg" in (tmp_path / "coefficients.svg").read_text()


def test_json_output_and_downloads(shell, files, tmp_path):
    result = json.loads(shell(f"{FIT} --formula edges --blocks classroom --label mine --json").stdout)
    assert result["clustering"]["n_blocks"] == 12
    (tmp_path / "blocks.csv").write_text("precious")
    refused = shell("blockfit download @mine blocks.csv")
    assert (refused.returncode, (tmp_path / "blocks.csv").read_text()) == (2, "precious")
    shell("blockfit download @mine --to all")
    expected = {
        "result.json",
        *(f"{name}.csv" for name in result["tables"]),
        *(f"{name}.svg" for name in result["plots"]),
    }
    assert {file.name for file in (tmp_path / "all").iterdir()} == expected


@pytest.mark.parametrize(
    ("script", "settings", "code", "cause"),
    [
        (f"{FIT} --formula 'edges + triangel'", {}, 2, "Did you mean 'triangle'"),
        ("blockfit submit simulate n_nodes=200 formula=edges+triangle coefficients=[-4,3]", {}, 1, "degenerate"),
        ("blockfit jobs", {"token": "wrong"}, 3, "token"),
        ("blockfit jobs", {"port": free_port()}, 3, "No service answered"),
    ],
    ids=["input", "job", "token", "service"],
)
def test_exit_codes(shell, files, script, settings, code, cause):
    done = shell(script, settings=settings)
    assert done.returncode == code
    assert cause in done.stderr


def test_the_local_token_is_found_and_is_sent_to_no_other_server(shell, service, user, tmp_path):
    (tmp_path / "token").write_text(user.token)
    settings = {"token": None, "data_dir": tmp_path}
    assert json.loads(shell("blockfit networks --json", settings=settings).stdout) is not None
    elsewhere = shell("blockfit networks", settings=settings | {"url": service.url, "port": free_port()})
    assert "There is no token" in elsewhere.stderr


def test_a_terminal_shows_progress_and_ctrl_c_cancels(shell, user):
    ours, theirs = pty.openpty()
    process = shell(f"export TERM=xterm; {ENDLESS}", wait=False, stderr=theirs)
    os.close(theirs)
    shown = b""
    while b"simulating" not in shown and b"starting" not in shown:
        shown += os.read(ours, 4096)
    process.send_signal(signal.SIGINT)
    with suppress(OSError):
        while os.read(ours, 4096):
            pass
    os.close(ours)
    process.communicate()
    assert process.returncode == 130
    assert eventually(lambda: user.json("/v1/jobs", status="canceled")["items"])


def test_a_job_can_be_left_running_listed_and_canceled_and_its_label_stays_text(shell):
    done = shell(f"{ENDLESS} label=$'\\e[2Jlong' --no-wait; blockfit jobs; blockfit cancel @$'\\e[2Jlong'")
    assert done.stdout.count("[2Jlong") == 3, done.stderr
    assert "\x1b" not in done.stdout
    assert "canceled" in done.stdout.splitlines()[-1]
