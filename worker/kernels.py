"""Compiling the kernels once for each version of the code, and loading them at every start.

The kinds' examples show which kernels and modules jobs need. They run in other processes, because this one is yet to
be forked; it only loads what they list.
"""

import fcntl
import functools
import hashlib
import multiprocessing
import os
import pickle
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, as_completed
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numba

from app.examples import ExampleInputs
from app.kinds import KINDS
from app.processes import START_METHOD, end_with
from app.settings import get_settings
from blockfit.compiled import CACHE, KERNELS, PACKAGE
from blockfit.kernel_cache import is_whole, processor, sealed
from blockfit.threads import thread_count

MOST_COMPILERS = 8  # each takes some 300 MB, and more would only wait for one another


class Needs(NamedTuple):
    modules: list[str]
    signatures: dict[str, list[Any]]


@functools.cache
def load_kernels() -> None:
    needs: Needs = pickle.loads(compile_kernels().read_bytes())
    for module in needs.modules:
        with suppress(ImportError):  # some are other modules' aliases
            import_module(module)
    for name, signatures in needs.signatures.items():
        for signature in signatures:
            KERNELS[name].compile(signature)


def compile_kernels() -> Path:
    """Fill numba's cache, unless that has been done. Returns the file of `Needs`."""
    CACHE.mkdir(parents=True, exist_ok=True)
    file = CACHE / f"needs-{_fingerprint()}"
    with file.with_suffix(".lock").open("a") as lock:
        fcntl.lockf(lock, fcntl.LOCK_EX)  # workers that start together compile once
        if not is_whole(file):
            try:
                _compile_on_all_cores()
                with _new_processes(1) as fresh:
                    (written := file.with_suffix(".new")).write_bytes(sealed(fresh.submit(_find_needs).result()))
            except Exception:
                print("The kernels could not be compiled.", file=sys.stderr)
                raise
            written.replace(file)
    return file


def _compile_on_all_cores() -> None:
    print("Compiling the kernels. This happens once, and takes about a minute.", flush=True)
    started = time.monotonic()
    with _new_processes(min(thread_count(), MOST_COMPILERS)) as compilers:
        kinds = {compilers.submit(_compile, kind): kind for kind in KINDS}
        for done, compiled in enumerate(as_completed(kinds), 1):
            compiled.result()
            print(f"  {done}/{len(kinds)} {kinds[compiled]} ({time.monotonic() - started:.0f} s)", flush=True)


def _new_processes(count: int) -> ProcessPoolExecutor:
    return ProcessPoolExecutor(count, multiprocessing.get_context(START_METHOD), end_with, (os.getpid(),))


def _compile(kind: str) -> None:
    """Processes take turns at each kernel: numba's cache has no lock, and whoever comes second finds it there."""
    with (CACHE / "kernels.lock").open("ab") as locks:
        for number, kernel in enumerate(KERNELS.values()):
            kernel.compile = functools.partial(_in_turn, locks, number, type(kernel).compile.__get__(kernel))
        ExampleInputs().run(kind)


def _in_turn(locks: BinaryIO, number: int, compile_: Callable[[Any], Any], signature: Any) -> Any:
    with numba.core.compiler_lock.global_compiler_lock:
        fcntl.lockf(locks, fcntl.LOCK_EX, 1, number)
        try:
            return compile_(signature)
        finally:
            fcntl.lockf(locks, fcntl.LOCK_UN, 1, number)


def _find_needs() -> bytes:
    """From a full cache, the examples load only the kernels that Python calls, which have the others inside them."""
    before, inputs = set(sys.modules), ExampleInputs()
    for kind in KINDS:
        inputs.run(kind)
    # This process may be a fork of one that had kernels of its own, whose modules the next to start will lack.
    of_kernels = {kernel.py_func.__module__ for kernel in KERNELS.values()}
    modules = [name for name in sys.modules if name not in before or name in of_kernels]
    return pickle.dumps(Needs(modules, {name: kernel.signatures for name, kernel in KERNELS.items()}))


def _fingerprint() -> str:
    """All that makes numba compile again."""
    files = [(str(source), source.stat().st_mtime_ns) for source in sorted(PACKAGE.rglob("*.py"))]
    facts = (files, sys.version, numba.__version__, processor(), get_settings().registry)
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]
