"""Starting the service's other processes so that none outlives its parent."""

import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

# Each process runs its own threads; BLAS's would multiply by the number of processes.
ONE_BLAS_THREAD = dict.fromkeys(("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OMP_NUM_THREADS"), "1")


def module_command(module: str, *arguments: str) -> tuple[list[str], dict[str, str]]:
    """The command and environment that run a module of this installation, whatever the working folder holds."""
    path = os.pathsep.join(filter(None, [str(Path(__file__).parents[1]), os.environ.get("PYTHONPATH")]))
    return [sys.executable, "-P", "-m", module, *arguments], {**os.environ, **ONE_BLAS_THREAD, "PYTHONPATH": path}


def start_attached(module: str, *arguments: str, **options: Any) -> subprocess.Popen[bytes]:
    """Start a module that calls `end_with_parent`. It has a process group of its own, out of the reach of Ctrl-C."""
    command, environment = module_command(module, *arguments)
    return subprocess.Popen(command, env=environment, stdin=subprocess.PIPE, process_group=0, **options)


def end_with_parent() -> None:
    """Take SIGTERM when standard input closes, as it does however the parent ends."""

    def watch() -> None:
        os.read(sys.stdin.fileno(), 1)
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=watch, daemon=True).start()


def kill_group(process: subprocess.Popen[bytes]) -> None:
    """End a process that leads a group, and all that it has left behind."""
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    process.communicate()


def kill_tree(pid: int) -> None:
    with suppress(psutil.NoSuchProcess):
        root = psutil.Process(pid)
        for process in [root, *root.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                process.kill()


def yield_to_api() -> None:
    """Let requests be answered first while this process keeps the cores busy. Call it before starting threads."""
    os.nice(10)
