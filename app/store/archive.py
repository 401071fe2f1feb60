"""A tar file that ends with the checksums of its members. It is written and read in one pass, so it may be a pipe."""

import hashlib
import io
import lzma
import os
import re
import shutil
import tarfile
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from app.errors import ConflictError, InvalidError

CHECKSUMS = "SHA256SUMS"  # as `sha256sum --check` reads them
_PLAIN_PATH = re.compile(r"\w[\w.-]*(/\w[\w.-]*){0,3}")
_BUFFER_BYTES = 1 << 16


class DamagedError(InvalidError):
    def __init__(self, fault: object) -> None:
        super().__init__(f"This is not a whole Blockfit backup: {fault}. Use another copy, or an earlier backup.")


class _Summed:
    """A file's content, and the checksum of what has been read of it."""

    def __init__(self, name: str, content: IO[bytes]) -> None:
        self._name, self._content, self._digest = name, content, hashlib.sha256()

    def read(self, size: int = -1) -> bytes:
        self._digest.update(chunk := self._content.read(size))
        return chunk

    def line(self) -> bytes:
        return f"{self._digest.hexdigest()}  {self._name}\n".encode()


@contextmanager
def packing(output: IO[bytes]) -> Iterator[Callable[[str, IO[bytes]], None]]:
    """A function that adds a file under a name."""
    lines: list[bytes] = []

    def add(name: str, content: IO[bytes]) -> None:
        member = tarfile.TarInfo(name)
        member.size, member.mtime, member.mode = content.seek(0, os.SEEK_END), int(time.time()), 0o600
        content.seek(0)
        tar.addfile(member, summed := _Summed(name, content))
        lines.append(summed.line())

    with tarfile.open(fileobj=output, mode="w|", bufsize=_BUFFER_BYTES) as tar:
        yield add
        add(CHECKSUMS, io.BytesIO(b"".join(lines)))


def unpack(archive: IO[bytes], folder: Path, wanted: Callable[[str], bool] = lambda _: True) -> bool:
    """Read it all, and write the wanted files into the folder. True if it has checksums, which have then matched."""
    found: set[bytes] = set()
    stated: set[bytes] | None = None
    try:
        with tarfile.open(fileobj=archive, mode="r|*", bufsize=_BUFFER_BYTES) as tar:
            for member in (member for member in tar if not member.isdir()):
                name = member.name.removeprefix("./")
                if not (member.isfile() and _PLAIN_PATH.fullmatch(name) and (content := tar.extractfile(member))):
                    raise DamagedError(f"it holds {name!r}, which no backup does")
                if name == CHECKSUMS:
                    stated = set(content)
                else:
                    found.add(_copy(_Summed(name, content), folder / name if wanted(name) else None))
    except (tarfile.TarError, zlib.error, lzma.LZMAError, EOFError) as error:
        raise DamagedError(f"it is cut short, damaged or no tar file ({error})") from None
    if stated is not None and stated != found:
        name = min(found - stated or stated - found).split(b"  ")[-1].strip().decode(errors="replace")
        raise DamagedError(f"{name!r} does not match its checksum")
    return stated is not None


def _copy(content: _Summed, file: Path | None) -> bytes:
    if file:
        file.parent.mkdir(parents=True, exist_ok=True)
    with (file or Path(os.devnull)).open("wb") as output:
        shutil.copyfileobj(content, output)
    return content.line()


@contextmanager
def new_file(path: Path) -> Iterator[IO[bytes]]:
    """A file that only its owner can read, and that gets its name once it is whole and on the disk.

    Until then it has no name at all, so not even a kill leaves anything behind. Where the file system cannot do that,
    its name ends in `.partial`.
    """
    if path.exists():
        raise ConflictError(f"{path} exists already. Choose a new name.")
    folder, partial = os.open(path.parent, os.O_RDONLY), path.with_name(f"{path.name}.partial")
    nameless = None
    with suppress(AttributeError, OSError):
        nameless = os.open(path.parent, os.O_TMPFILE | os.O_WRONLY, 0o600)
    try:
        with os.fdopen(nameless or os.open(partial, os.O_CREAT | os.O_TRUNC | os.O_WRONLY, 0o600), "wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
            if nameless:
                os.link(f"/proc/self/fd/{nameless}", path.name, dst_dir_fd=folder)
            else:
                partial.rename(path)
        os.fsync(folder)
    finally:
        os.close(folder)
        partial.unlink(missing_ok=True)
