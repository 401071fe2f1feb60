"""A job's checkpoints and pieces, until it ends. A file is a line of JSON that lists arrays, then their bytes."""

import hashlib
import json
import math
from pathlib import Path
from typing import BinaryIO

import numpy as np

from app.store.files import Files
from app.version import VERSION
from blockfit.arrays import NamedArrays


class PartialWork:
    def __init__(self, files: Files, job_id: str) -> None:
        self._files, self._folder = files, files.partial(job_id)

    def save(self, name: str, sets: list[NamedArrays]) -> None:
        listed = [{key: (array.dtype.str, array.shape) for key, array in arrays.items()} for arrays in sets]
        with self._files.scratch() as scratch:
            with (scratch / "arrays").open("wb") as file:
                file.write(json.dumps(listed).encode() + b"\n")
                file.writelines(array.tobytes() for arrays in sets for array in arrays.values())
            self._files.keep(scratch / "arrays", self._file(name))

    def load(self, name: str) -> list[NamedArrays] | None:
        try:
            with self._file(name).open("rb") as file:
                return [{key: _read(file, *form) for key, form in each.items()} for each in json.loads(file.readline())]
        except FileNotFoundError:
            return None

    def _file(self, name: str) -> Path:
        # Another version may mean something else by the same arrays, so it does not find them.
        return self._folder / hashlib.sha256(f"{VERSION}/{name}".encode()).hexdigest()[:32]


def _read(file: BinaryIO, dtype: str, shape: list[int]) -> np.ndarray:
    return np.frombuffer(file.read(math.prod(shape) * np.dtype(dtype).itemsize), dtype).reshape(shape).copy()
