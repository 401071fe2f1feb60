"""Once a worker has loaded its kernels, no job waits for the compiler."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from typing import Literal, get_args, get_origin

import numpy as np
import pytest
from pydantic import ValidationError

from app.examples import ExampleInputs
from app.kinds import KINDS, spec_of
from app.store.network_files import read_network, write_network
from blockfit.analyses.base import FinishedJob
from blockfit.compiled import KERNELS
from blockfit.errors import BlockfitError
from blockfit.example import example_network, example_waves
from blockfit.progress import Progress
from worker.kernels import load_kernels

UNDIRECTED = 'edges + nodematch("gender") + nodecov("age") + gwdegree(0.5, fixed=TRUE) + gwesp(0.25, fixed=TRUE)'
DIRECTED = 'edges + nodematch("gender") + mutual + gwesp(0.25, fixed=TRUE)'
DYADIC = {False: 'edges + absdiff("age")', True: 'N(~edges, ~log(n)) + nodeocov("age") + asymmetric'}


class StoredExamples(ExampleInputs):
    """Networks as a job gets them from the data folder."""

    def __init__(self, folder, directed):
        super().__init__()
        pupils = example_network(directed=directed).keep_nodes(np.arange(240) < 200)
        for name, network in {"example": pupils, "example-panel": example_waves()}.items():
            (files := folder / f"{name}-{directed}").mkdir()
            write_network(network, files)
            self._networks[name] = read_network(files)

    def attempt(self, fields):
        spec = spec_of(fields)
        KINDS[spec.kind].check(spec, self)
        outcome = KINDS[spec.kind].run(spec, self, Progress())
        self._jobs[spec.kind] = FinishedJob(spec, outcome.result, outcome.tables)


def further_formulas(inputs, directed):
    on = {"network_id": "example", "formula": DIRECTED if directed else UNDIRECTED}
    for fields in [
        {"kind": "statistics", **on},
        {"kind": "cluster", **on, "n_blocks": 5, "init": "spectral", "covariate_effects": "by_block"},
        {"kind": "cluster", **on, "n_blocks": 5, "init": "random", "structure": "general", "degree_corrected": False},
        {"kind": "cluster", **on, "continue_from": "cluster", "trace_blocks": True},
        {"kind": "ergm", **on, "method": "cd"},
        {"kind": "ergm", **on, "method": "mple"},
        {"kind": "hergm", **on, "blocks": "classroom", "block_intercepts": True, "method": "mple"},
        {"kind": "hergm", **on, "n_blocks": 12, "method": "mple"},
        {"kind": "hergm", **on, "formula": DYADIC[directed], "blocks": "classroom", "method": "mle"},
        {"kind": "simulate", "fit_id": "hergm", "n_simulations": 2},
        {"kind": "gof", "fit_id": "hergm", "n_simulations": 4},
    ]:
        inputs.attempt(fields)


def every_option(inputs, directed):
    """Each example with each value of each choice, where that is allowed."""
    for analysis in KINDS.values():
        for example in analysis.examples:
            for name, field in analysis.spec.model_fields.items():
                for value in choices(field.annotation):
                    with suppress(ValidationError, BlockfitError):
                        inputs.attempt(example | {name: value})


def choices(annotation):
    if annotation is bool:
        return [False, True]
    if get_origin(annotation) is Literal:
        return get_args(annotation)
    inner = [value for part in get_args(annotation) for value in choices(part)]
    return [[value] for value in inner] if get_origin(annotation) is list else inner


def compiled():
    return {f"{name}{signature}" for name, kernel in KERNELS.items() for signature in kernel.signatures}


def compiled_after_warm_up(jobs, folder):
    load_kernels()
    warm = compiled()
    for directed in (False, True):
        jobs(StoredExamples(folder, directed), directed)
    return len(warm), sorted(compiled() - warm)


@pytest.mark.parametrize("jobs", [further_formulas, pytest.param(every_option, marks=pytest.mark.validation)])
def test_further_jobs_compile_nothing(jobs, tmp_path):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
        warm, further = fresh.submit(compiled_after_warm_up, jobs, tmp_path).result()
    assert warm > 0
    assert further == []
