"""Compiling the kernels once for each version of the code, in a process that then gives the compiler's memory back."""

import fcntl
import hashlib
import os
import platform
import sys
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

from platformdirs import user_cache_path

from app.processes import start_attached
from app.settings import get_settings


def compile_kernels() -> None:
    cache = Path(os.environ.get("BLOCKFIT_CACHE_DIR") or user_cache_path("blockfit"))
    cache.mkdir(parents=True, exist_ok=True)
    with (cache / f"compiled-{_fingerprint()}").open("a+") as stamp:
        fcntl.flock(stamp, fcntl.LOCK_EX)  # workers that start together compile once
        if stamp.seek(0, os.SEEK_END) == 0:
            compiler = start_attached("worker.warmup")
            if compiler.wait() != 0:
                sys.exit("The kernels could not be compiled.")
            stamp.write("done\n")


def _fingerprint() -> str:
    """All that makes numba compile again. It is found without importing the package, which is heavy."""
    package = find_spec("blockfit")
    assert package is not None
    sources = sorted(Path(str(package.origin)).parent.rglob("*.py"))
    files = [(str(source), source.stat().st_mtime_ns) for source in sources]
    facts = (files, sys.version, version("numba"), platform.machine(), get_settings().registry)
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]
