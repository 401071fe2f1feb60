"""numba's cache, with a checksum on every file: numba would unpickle a damaged one and run the machine code in it.

numba has no public way to do this, so pyproject.toml holds it to the versions that this was tested with.
"""

import functools
import io
import platform
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

import numba
from llvmlite import binding
from numba.core.caching import FunctionCache, IndexDataCacheFile

_SEAL_BYTES = 4


def cache_in(folder: Path, kernel: Any) -> None:
    """The folder's name must stand for the source. Its path and date then do not count, so a new install is warm."""
    config: Any = numba.config
    previous, config.CACHE_DIR = config.CACHE_DIR, str(folder)
    try:
        cache = FunctionCache(kernel.py_func)
    finally:
        config.CACHE_DIR = previous
    cache._cache_file = _SealedFiles(str(folder), Path(cache._cache_file._index_name).stem, folder.name)
    kernel._cache = cache


@functools.cache
def processor() -> str:
    """What numba compiles for: this machine's processor, unless its settings name another."""
    config: Any = numba.config
    features = ""
    with suppress(RuntimeError):  # LLVM cannot list them on every system
        features = binding.get_host_cpu_features().flatten()
    host = (platform.machine(), binding.get_host_cpu_name(), features)
    return repr((host, config.CPU_NAME, config.CPU_FEATURES, config.ENABLE_AVX))


def sealed(pickled: bytes) -> bytes:
    """With a checksum at the end, where pickle does not look."""
    return pickled + zlib.crc32(pickled).to_bytes(_SEAL_BYTES)


def is_whole(file: Path) -> bool:
    try:
        content = file.read_bytes()
    except FileNotFoundError:
        return False
    return len(content) > _SEAL_BYTES and content == sealed(content[:-_SEAL_BYTES])


class _SealedFiles(IndexDataCacheFile):
    """A damaged file counts as absent, so its kernel is compiled and saved again."""

    def _load_index(self) -> dict[Any, str]:
        return super()._load_index() if is_whole(Path(self._index_path)) else {}

    def _load_data(self, name: str) -> Any:
        return super()._load_data(name) if is_whole(Path(self._data_path(name))) else None

    @contextmanager
    def _open_for_write(self, filepath: str) -> Iterator[BinaryIO]:
        yield (content := io.BytesIO())
        with super()._open_for_write(filepath) as file:
            file.write(sealed(content.getvalue()))
