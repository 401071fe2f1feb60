"""What the kinds that fit an ERGM have in common."""

import numpy as np
import polars as pl

from blockfit.analyses.base import Cost, FinishedJob
from blockfit.arrays import Floats
from blockfit.ergms.model import Model
from blockfit.ergms.options import FitOptions
from blockfit.ergms.results import PartOutcome
from blockfit.errors import InputError


def check_has_ties(model: Model) -> None:
    if not model.network.n_edges:
        raise InputError("The network has no ties, so there is nothing to estimate. Check the uploaded edge list.")


def parameters_table(**parts: PartOutcome) -> pl.DataFrame:
    """What simulation needs of each part: finite values, also where an estimate is infinite or left out."""
    rows = [
        (part, coefficient.term, None if fitted.values is None else float(fitted.values[place]))
        for part, fitted in parts.items()
        for place, coefficient in enumerate(fitted.summary.coefficients)
    ]
    return pl.DataFrame(rows, {"part": pl.String, "term": pl.String, "value": pl.Float64}, orient="row")


def stored_parameters(fit: FinishedJob, part: str) -> Floats:
    values = fit.tables["parameters"].filter(part=part)["value"]
    if values.null_count():
        raise InputError("That fit's MLE does not exist, so there is no model to simulate from. Fit another formula.")
    return values.to_numpy(writable=True)


def fitting_cost(model: Model, options: FitOptions, block_sizes: list[int], n_coefficients: int, ties: int) -> Cost:
    sizes, width = np.array(block_sizes, float), len(model.statistics)
    slots = len(model.statistics.features) + len(model.statistics.counts)
    visits = min((sizes**2).sum(), 4 * ties**2 / max(model.network.n_nodes, 1) + 10 * ties)
    seconds = 1e-7 * (visits + ties) + 1e-7 * n_coefficients**2
    memory = 100 * ties + min(visits / 8, 2e7) * (24 * slots + 50) + 100 * n_coefficients**2
    if not model.statistics.counts and options.method != "exact":
        return Cost(memory, seconds)
    if options.method == "exact":
        return Cost(memory + 5e8, 4e-8 * 2 ** min(sizes.max() * (sizes.max() - 1) / (2 - model.network.directed), 28))
    by_jackknife = options.std_errors == "jackknife" or (options.std_errors == "auto" and len(sizes) >= 20)
    draws = 3 / options.monte_carlo_tolerance**2
    if options.method == "mple":
        draws = 0 if by_jackknife and n_coefficients == width else options.error_draws
    memory += draws * len(sizes) * width * 40 + min(draws * ties, 1e8) * 8 * (options.method != "mle")
    return Cost(memory, seconds + draws * (2e-6 * ties + seconds * (options.method == "mple")))
