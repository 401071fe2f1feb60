"""A registry for fault tests. The real kinds are not warmed up, so that workers restart quickly, and the kind `drill`
waits, hangs, crashes and splits to order, so that no test depends on how fast the machine is."""

import ctypes
import itertools
import os
import signal
import time
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np
import polars as pl

from blockfit.analyses import registry
from blockfit.analyses.base import Analysis, Cost, OptionalNetworkId, Outcome, Result, Spec
from blockfit.errors import InputError
from blockfit.progress import Progress
from blockfit.rng import derive_seed


class DrillSpec(Spec):
    kind: Literal["drill"]
    network_id: OptionalNetworkId = None
    forecast: float = 3600
    seconds: float = 0
    until: Path | None = None
    """It runs until this file exists."""
    fault: Literal["hang", "kill process", "kill worker", "refuse", "bug", "memory"] | None = None
    pieces: int = 0
    """The first tenth are done at once, and the others wait for `until`."""
    rows: int = 1
    checking: Literal["hog", "glutton", "spin", "crash"] | None = None
    """What its check does: take 300 MB for a second, ask for 8 GB, work for a second, or kill its process."""


class DrillResult(Result):
    resumed_at: int
    pieces: list[int]
    computed_by: list[int]


def check(spec, inputs):
    match spec.checking:
        case "hog":
            held = np.ones(300 * 10**6, np.uint8)
            time.sleep(1)
            del held
        case "glutton":
            np.ones(8 * 10**9, np.uint8)
        case "spin":
            end = time.process_time() + 1
            while time.process_time() < end:
                pass
        case "crash":
            os.kill(os.getpid(), signal.SIGKILL)
    if spec.label == "unsound":
        raise InputError("The drill is unsound.")
    return Cost(0, spec.forecast)


def run(spec, inputs, progress):
    saved = progress.restore("drill")
    first = step = int(saved["step"]) if saved else 0

    def is_held():
        return spec.until is not None and not spec.until.exists()

    def piece(number):
        while number >= spec.pieces / 10 and is_held():
            progress.check()
            time.sleep(0.02)
        time.sleep(spec.seconds / spec.pieces)
        return {"value": np.array(derive_seed(spec.seed, number)), "pid": np.array(os.getpid())}

    _commit(spec.fault)
    pieces = progress.share("drill", spec.pieces, piece)
    end = time.monotonic() + (0 if spec.pieces else spec.seconds)
    while is_held() or time.monotonic() < end:
        step += 1
        progress.checkpoint("drill", lambda step=step: {"step": np.array(step)})
        progress.report("drilling", step / (step + 50), step=step, undefined=float("nan"))
        time.sleep(0.02)
    values, pids = ([int(each[name]) for each in pieces] for name in ("value", "pid"))
    result = DrillResult(resumed_at=first, pieces=values, computed_by=pids)
    return Outcome(result, {"noise": pl.DataFrame({"value": np.random.default_rng(spec.seed).random(spec.rows)})})


def _commit(fault):
    match fault:
        case "hang":  # as a kernel might: deaf to signals' handlers, and holding the GIL
            ctypes.PyDLL(None).sleep(3600)
        case "kill process":
            os.kill(os.getpid(), signal.SIGKILL)
        case "kill worker":
            os.killpg(0, signal.SIGKILL)
        case "refuse":
            raise InputError("The drill refuses.")
        case "bug":
            raise KeyError("a detail that is for the log alone")
        case "memory":
            raise MemoryError


class Held(Progress):
    """Holds a real job whose label is "<what> until <file>": at its second checkpoint, or in a share of that name."""

    def __init__(self, progress, label):
        self._progress, self._checkpoints = progress, itertools.count()
        self._what, _, self._gate = label.partition(" until ")
        self.report, self.check, self.restore = progress.report, progress.check, progress.restore

    def checkpoint(self, name, state):
        self._progress.checkpoint(name, state)
        if self._what == "checkpoint" and next(self._checkpoints):
            self._wait(lambda: self._progress.checkpoint(name, state))

    def share(self, name, count, piece):
        def held(number):
            if number and name.startswith(self._what):
                self._wait(self.check)
            return piece(number)

        return self._progress.share(name, count, held)

    def _wait(self, meanwhile):
        while not Path(self._gate).exists():
            self.check()
            meanwhile()
            time.sleep(0.02)


def _holdable(kind):
    def check(spec, inputs):
        cost = kind.check(spec, inputs)
        return replace(cost, seconds=3600) if spec.label else cost

    def run(spec, inputs, progress):
        return kind.run(spec, inputs, Held(progress, spec.label) if spec.label else progress)

    return replace(kind, check=check, run=run, examples=[], warm_up=lambda: None)


DRILL = Analysis("drill", "A drill.", DrillSpec, DrillResult, check, run, examples=[])
ANALYSES = {name: _holdable(kind) for name, kind in registry.ANALYSES.items()} | {"drill": DRILL}
