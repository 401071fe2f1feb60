"""A job's checkpoints and pieces: named sets of arrays, kept until the job ends."""

import hashlib
from pathlib import Path

import numpy as np

from app.store.files import Files
from app.version import VERSION
from blockfit.arrays import NamedArrays


class PartialWork:
    def __init__(self, files: Files, job_id: str) -> None:
        self._files, self._folder = files, files.partial(job_id)

    def save(self, name: str, arrays: NamedArrays) -> None:
        with self._files.scratch() as scratch:
            np.savez(scratch / "arrays.npz", *arrays.values(), names=np.array(list(arrays), str))
            self._files.keep(scratch / "arrays.npz", self._file(name))

    def load(self, name: str) -> NamedArrays | None:
        try:
            with np.load(self._file(name)) as saved:
                return {str(key): saved[f"arr_{place}"] for place, key in enumerate(saved["names"])}
        except FileNotFoundError:
            return None

    def _file(self, name: str) -> Path:
        # Another version may mean something else by the same arrays, so it does not find them.
        return self._folder / f"{hashlib.sha256(f'{VERSION}/{name}'.encode()).hexdigest()[:32]}.npz"
