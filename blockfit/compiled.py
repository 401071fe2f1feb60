"""How kernels are compiled and cached.

Kernels are serial and release the GIL; `blockfit.threads` runs them side by side. numba's own parallel loops do not
survive a fork, and their sums depend on the number of threads.
"""

import functools
import hashlib
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from platformdirs import user_cache_path

from blockfit.kernel_cache import cache_in, processor

Function = TypeVar("Function", bound=Callable[..., Any])

PACKAGE = Path(__file__).parent
CACHE = Path(os.environ.get("BLOCKFIT_CACHE_DIR") or user_cache_path("blockfit"))
IMPORT = re.compile(r"^from blockfit\.([\w.]+) import", re.MULTILINE)
KERNELS: dict[str, Any] = {}  # all that are cached, by name


def kernel(function: Function) -> Function:
    """Compile a function that may create arrays."""
    return _compile(function, _nrt=True)


def lean_kernel(function: Function) -> Function:
    """Compile a function that creates no array, and so need not count references to the ones it is given."""
    return _compile(function, _nrt=False)


def inlined(function: Function) -> Function:
    """A lean kernel that is copied into the kernels that call it. It cannot be called from Python."""
    return _njit(function, forceinline=True, no_cpython_wrapper=True, _nrt=False)


def _compile(function: Function, **options: bool) -> Function:
    # numba notices edits to a kernel's own file only, so the cache folder is named after all that the file imports.
    compiled = _njit(function, nogil=True, **options)
    if compiled is not function:  # which it is under NUMBA_DISABLE_JIT
        cache_in(CACHE / _fingerprint(Path(function.__code__.co_filename)), compiled)
    KERNELS[f"{function.__module__}.{function.__qualname__}"] = compiled
    return compiled


def _njit(function: Function, **options: bool) -> Function:
    return cast(Any, numba.njit)(function, error_model="numpy", no_cfunc_wrapper=True, **options)


@functools.cache
def _fingerprint(path: Path) -> str:
    """A hash of the processor, a module, and those that it imports by `from blockfit.x import`, however indirectly."""
    sources: dict[Path, str] = {}
    pending = [path]
    while pending:
        module = pending.pop()
        if module not in sources and module.exists():
            sources[module] = module.read_text(encoding="utf-8")
            pending += [PACKAGE / f"{name.replace('.', '/')}.py" for name in IMPORT.findall(sources[module])]
    return hashlib.sha256("".join([processor(), *sorted(sources.values())]).encode()).hexdigest()[:16]
