"""What the kinds that fit an ERGM have in common."""

import numpy as np
import polars as pl

from blockfit.analyses.base import Cost, FinishedJob
from blockfit.arrays import Floats
from blockfit.blocks.between import PREFIX
from blockfit.ergms.constraints import cap_warnings
from blockfit.ergms.estimation.pseudo import MANY_TIES
from blockfit.ergms.factors import Use
from blockfit.ergms.fit import Fit
from blockfit.ergms.likelihood.completion import IMPUTED_TIES
from blockfit.ergms.local import LocalModel
from blockfit.ergms.model import Model
from blockfit.ergms.options import FitOptions
from blockfit.ergms.pseudolikelihood.shortcut import LEAST_SAMPLE, MOST_ROWS
from blockfit.ergms.results import PartOutcome
from blockfit.errors import InputError, listing, suggestion
from blockfit.inference.coefficients import Coefficient
from blockfit.network.pairs import pair_count


def check_has_ties(model: Model) -> None:
    if not model.network.n_edges and model.targets is None:
        raise InputError("The network has no ties, so there is nothing to estimate. Check the uploaded edge list.")


def fit_tables(whole: PartOutcome, n_between: int = 0) -> dict[str, pl.DataFrame]:
    """The last coefficients may lie between blocks. `parameters` is what simulation needs: finite values, also where an
    estimate is infinite or left out."""
    names = [coefficient.term for coefficient in whole.summary.coefficients]
    n_within = len(names) - n_between
    parameters = {
        "part": ["within"] * n_within + ["between"] * n_between,
        "term": names[:n_within] + [name.removeprefix(PREFIX) for name in names[n_within:]],
        "value": [None] * len(names) if whole.values is None else whole.values,
    }
    return whole.tables | {
        "parameters": pl.DataFrame(parameters, {"part": pl.String, "term": pl.String, "value": pl.Float64}),
        "covariance": covariance_table(whole.summary.coefficients, whole.errors.covariance),
    }


def in_order(field: str, given: list[float] | dict[str, float] | None, names: list[str]) -> Floats:
    """A value for each name, from a list in their order or by name."""
    if isinstance(given, dict):
        for name in given.keys() - set(names):
            raise InputError(f"`{field}` names no statistic '{name}'. {suggestion(name, names)}")
        given = [given[name] for name in names if name in given]
    if given is None or len(given) != len(names):
        raise InputError(f"`{field}` needs a value for each of {listing(names, most=12)}.")
    return np.array(given, float)


def covariance_table(coefficients: list[Coefficient], covariance: Floats) -> pl.DataFrame:
    """Of the coefficients that have an error."""
    kept = np.flatnonzero([coefficient.std_error is not None for coefficient in coefficients])
    names = [coefficients[place].term for place in kept]
    return pl.DataFrame(
        {"term": pl.Series(names, dtype=pl.String)} | dict(zip(names, covariance[np.ix_(kept, kept)], strict=True))
    )


def stored_parameters(fit: FinishedJob, *parts: str) -> Floats:
    values = fit.tables["parameters"].filter(pl.col("part").is_in(parts))["value"]
    if values.null_count():
        raise InputError("That fit's MLE does not exist, so there is no model to simulate from. Fit another formula.")
    return values.to_numpy(writable=True)


def with_imputed_ties(local: LocalModel, fit: FinishedJob) -> LocalModel:
    """As the fit completed its network: chains start there, and any taper is centred there."""
    if IMPUTED_TIES not in fit.tables:
        return local
    network = local.model.network
    return local.recentred(local.cut(np.concatenate([network.ties, network.numbered(fit.tables[IMPUTED_TIES])])))


def design_warnings(model: Model) -> list[str]:
    unobserved = model.space.unobserved
    if not unobserved:
        return cap_warnings(model)
    count = unobserved.count(model.space.layers and model.space.layers.codes)
    note = (
        f"The fit allows for {count:,} unobserved pairs. It assumes that whether a pair was observed does not depend "
        "on the unobserved ties."
    )
    return [note, *cap_warnings(model)]


def misfit_warnings(fit: Fit, spanning: float | None = None) -> list[str]:
    """If its own draws are far from the data. `spanning` is the share of triangles that the model leaves out."""
    remedies = {} if fit.effects else {"spread of degrees": "Fit by maximum likelihood with `node_effects: true`."}
    if fit.method in ("mple", "cd"):
        remedies["ties"] = "Maximum likelihood reproduces the number of ties."
    if spanning and spanning > 0.15:
        remedies["triangles"] = f"Of the triangles, {spanning:.0%} span blocks: try `dependence: everywhere`."
    return fit.check.warnings(remedies) if fit.check else []


def _likely_rows(model: Model, sizes: Floats, ties: int) -> float:
    """Of the pseudolikelihood. Pairs differ in few ways, unless an attribute has many values."""
    factors = [factor for each in model.statistics.features for factor in each.factors if factor.use == Use.MAGNITUDE]
    ways = np.prod([float(len(np.unique(factor.values))) ** 2 for factor in factors])
    varied = np.minimum(sizes * (sizes - 1) / (2 - model.network.directed), ways).sum()
    return max(ties / 4, varied if varied <= MOST_ROWS else max(LEAST_SAMPLE, 3 * ties) + ties)


def fitting_cost(model: Model, options: FitOptions, block_sizes: list[int], n_coefficients: int, ties: int) -> Cost:
    if unobserved := model.space.unobserved:  # the chains have ties there too, and they are twice as many
        pairs = pair_count(model.network.n_nodes, model.network.directed)
        ties = int(2 * ties * pairs / max(pairs - unobserved.count(), 1))
    sizes, width, n_nodes = np.array(block_sizes, float), len(model.statistics), model.network.n_nodes
    slots = len(model.statistics.features) + len(model.statistics.counts)
    visits = min((sizes**2).sum(), 4 * ties**2 / max(n_nodes, 1) + 10 * ties)
    seconds = 1e-7 * (visits + ties) + 1e-7 * n_coefficients**2
    rows = _likely_rows(model, sizes, ties)
    memory = 60 * ties + rows * (24 * slots + 50) + 100 * n_coefficients**2 + min(sizes.max() ** 2, 6e7)
    has_effects = options.node_effects or (options.method == "auto" and options.node_effects is None)
    if options.method == "exact":
        return Cost(memory + 5e8, 4e-8 * 2 ** min(sizes.max() * (sizes.max() - 1) / (2 - model.network.directed), 28))
    if not (model.statistics.counts or has_effects or model.space.bounds):
        return Cost(memory, seconds)
    if options.method == "mple":
        by_jackknife = options.std_errors == "jackknife" or (options.std_errors == "auto" and len(sizes) >= 20)
        draws = 0 if by_jackknife and n_coefficients == width else options.error_draws
        are_held = options.std_errors == "godambe" or ties < MANY_TIES  # else the sandwich is from the observed ties
        memory += draws * len(sizes) * width * 40 + are_held * min(draws * ties, 1e8) * 8 + bool(draws) * 40 * ties
        return Cost(memory, seconds + draws * (2e-6 * ties + seconds))
    sweeps = 200 + 5 / options.tolerance_for(ties) ** 2
    memory += 200 * ties + 300 * n_nodes + min(sweeps * len(sizes) * width * 60, 1e9)
    memory += has_effects * (n_nodes * (2 + 2 * model.network.directed) * (200 + 100 * width) + min(400 * ties, 1e8))
    return Cost(memory, seconds + sweeps * 1e-6 * ties * (1 + 2 * options.wants_log_likelihood))
