"""Time a fit and its goodness of fit in the library on 1, 2, 4, ... threads, and say whether the results agree."""

import argparse
import os
import time
from pathlib import Path

import blockfit
from blockfit.threads import thread_count

FORMULA = 'edges + nodematch("x") + nodematch("y") + gwesp(0.5, fixed=TRUE)'


def fit_and_check(network, n_blocks, n_draws):
    """The seconds that each took, and the results."""
    began = time.perf_counter()
    fit = blockfit.hergm(network, FORMULA, n_blocks=n_blocks)
    fitted = time.perf_counter()
    check = blockfit.gof(fit, n_simulations=n_draws)
    return (fitted - began, time.perf_counter() - fitted), (fit.result, check.result)


parser = argparse.ArgumentParser(prog="python -m benchmarks.threads", description=__doc__)
parser.add_argument("folder", type=Path, help="a planted network")
parser.add_argument("n_blocks", type=int)
arguments = parser.parse_args()
network = blockfit.read_network(arguments.folder / "edges.csv", arguments.folder / "nodes.csv", directed=False)
fit_and_check(network, arguments.n_blocks, 4)  # compiles

print("| threads | `hergm` | `gof`, 20 draws | same results |\n|---|---|---|---|")
runs = []
for threads in [2**power for power in range(thread_count().bit_length())]:
    os.environ["BLOCKFIT_THREADS"] = str(threads)
    runs.append(fit_and_check(network, arguments.n_blocks, 20))
    (first_times, first_results), (times, results) = runs[0], runs[-1]
    cells = [f"{seconds:.3g} s, {first / seconds:.1f}x" for first, seconds in zip(first_times, times, strict=True)]
    print("|", threads, "|", " | ".join(cells), "|", "yes" if results == first_results else "no", "|", flush=True)
