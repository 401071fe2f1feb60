"""The data folder. A file is written under a temporary name, synced and renamed before a row names it.

networks/<network>/          a network, or a survey
jobs/<job>/<attempt>/        the tables of the attempt that succeeded
jobs/<job>/partial/          checkpoints and pieces, until the job ends
tmp/                         files being written
tmp/<id>.deleted             a note of files to remove once a backup has read them
installation                 the id that ties the folder to its database; a backup locks it
"""

import errno
import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from app.errors import DiskFullError
from app.settings import Settings

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class Files:
    def __init__(self, settings: Settings) -> None:
        self.root = settings.data_dir
        self.networks, self.jobs, self.tmp = (self.root / name for name in ("networks", "jobs", "tmp"))
        self.marker = self.root / "installation"
        self._reserve = settings.min_free_bytes

    def make_folders(self) -> None:
        for folder in (self.root, self.networks, self.jobs, self.tmp):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)

    def are_empty(self) -> bool:
        return not any(self.networks.iterdir()) and not any(self.jobs.iterdir())

    def tables(self, job_id: str, attempt_id: str | None) -> Path:
        return self.jobs / job_id / str(attempt_id)

    def partial(self, job_id: str) -> Path:
        return self.jobs / job_id / "partial"

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A folder that is removed afterwards, unless it has been kept."""
        self.require_room()
        try:
            with tempfile.TemporaryDirectory(dir=self.tmp, ignore_cleanup_errors=True) as folder:
                yield Path(folder)
        except OSError as error:
            if error.errno in NO_ROOM:
                raise DiskFullError from error
            raise

    def keep(self, written: Path, destination: Path) -> int:
        """Move a file, or a folder of files, into place so that it survives a power cut. Returns its size."""
        self.require_room()
        files = list(written.iterdir()) if written.is_dir() else [written]
        size = sum(file.stat().st_size for file in files)
        for path in {*files, written}:
            _sync(path)
        destination.parent.mkdir(parents=True, exist_ok=True)
        written.replace(destination)
        for folder in destination.relative_to(self.root).parents[:-1]:
            _sync(self.root / folder)
        return size

    def discard(self, ids: Iterable[str]) -> None:
        """Remove the files of networks and jobs whose rows are gone, unless a backup may be about to read them."""
        with self.marker.open() as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                with suppress(OSError):  # without a note, they are left to housekeeping
                    for id_ in ids:
                        (self.tmp / f"{id_}.deleted").touch()
                return
            noted = [note.stem for note in self.tmp.glob("*.deleted")]
        for id_ in [*ids, *noted]:
            remove(self.networks / id_)
            remove(self.jobs / id_)
            (self.tmp / f"{id_}.deleted").unlink(missing_ok=True)

    @contextmanager
    def deletions_put_off(self) -> Iterator[None]:
        """Every file that a row names from now on stays. Backups take turns at this."""
        with self.marker.open("r+") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield
        self.discard([])

    def require_room(self) -> None:
        """Files leave the last of the disk to the database, so that failures and deletions can still be recorded."""
        if shutil.disk_usage(self.root).free < self._reserve:
            raise DiskFullError


def remove(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
