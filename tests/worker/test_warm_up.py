"""After the warm-up, no job waits for the compiler."""

import gc
import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from numba.core.dispatcher import Dispatcher

from app.kinds import KINDS, spec_of
from app.store.network_files import read_network, write_network
from blockfit.analyses.base import FinishedJob
from blockfit.example import example_network
from blockfit.progress import Progress
from worker.kernels import load_kernels

UNDIRECTED = 'edges + nodematch("gender") + nodecov("age") + gwdegree(0.5, fixed=TRUE) + gwesp(0.25, fixed=TRUE)'
DIRECTED = 'edges + nodematch("gender") + mutual + gwesp(0.25, fixed=TRUE)'


def further_specs(formula):
    on = {"network_id": "stored", "formula": formula}
    return [
        {"kind": "statistics", **on},
        {"kind": "cluster", **on, "n_blocks": 5, "init": "spectral", "covariate_effects": "by_block"},
        {"kind": "cluster", **on, "n_blocks": 5, "init": "random", "structure": "general", "degree_corrected": False},
        {"kind": "cluster", **on, "continue_from": "cluster", "trace_blocks": True},
        {"kind": "ergm", **on, "method": "cd"},
        {"kind": "ergm", **on, "method": "mple"},
        {"kind": "hergm", **on, "blocks": "classroom", "block_intercepts": True},
        {"kind": "hergm", **on, "n_blocks": 12},
        {"kind": "simulate", "fit_id": "hergm", "n_simulations": 2},
        {"kind": "gof", "fit_id": "hergm", "n_simulations": 4},
    ]


class Stored(dict):
    network = job = dict.__getitem__


def compiled():
    gc.collect()
    kernels = [each for each in gc.get_objects() if isinstance(each, Dispatcher)]
    return {f"{kernel.py_func.__qualname__}{signature}" for kernel in kernels for signature in kernel.signatures}


def compiled_after_warm_up(folder):
    load_kernels()
    warm = compiled()
    for directed, formula in ((False, UNDIRECTED), (True, DIRECTED)):
        write_network(example_network(directed=directed).keep_nodes(np.arange(240) < 200), folder)
        inputs = Stored(stored=read_network(folder))
        for spec in map(spec_of, further_specs(formula)):
            outcome = KINDS[spec.kind].run(spec, inputs, Progress())
            inputs[spec.kind] = FinishedJob(spec, outcome.result, outcome.tables)
    return len(warm), sorted(compiled() - warm)


def test_further_jobs_compile_nothing(tmp_path):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
        warm, further = fresh.submit(compiled_after_warm_up, tmp_path).result()
    assert warm > 0
    assert further == []
