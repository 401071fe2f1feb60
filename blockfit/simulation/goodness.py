"""Goodness of fit: where the observed network lies among those drawn from the model."""

from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl
from scipy.special import stdtrit

from blockfit.arrays import Floats, Ints, NamedArrays
from blockfit.ergms.fit import TermMixing
from blockfit.ergms.results import mixing_of
from blockfit.ergms.sampler.draws import ChainOptions, Draws
from blockfit.ergms.summary import tidy
from blockfit.inference.mixing import effective_size
from blockfit.progress import Named, Progress
from blockfit.rng import derive_seed
from blockfit.schema import Schema
from blockfit.simulation.models import COUNTS, NetworkModel, Use
from blockfit.simulation.networks import by_network, ranked_networks
from blockfit.simulation.shape import UNREACHABLE, Family, Shape, padded, values_of

_FALSE_ALARMS = 0.005  # in a family, were its counts normal
_IMPUTATIONS = 20
_BY_NETWORK = "by_network"
_DISTRIBUTIONS = {"degree", "in_degree", "out_degree", "esp", "dsp", "geodesic", "triad_census", "row_totals"}
_DISTRIBUTIONS |= {"b1degree", "b2degree", "b1dsp", "b2dsp", "counts"}
_SWAMPING = {("dsp", 0), ("b1dsp", 0), ("b2dsp", 0), ("triad_census", "003")}
_WORDS = {
    "model": ("its own statistics", "'{}'"),
    "degree": ("degrees", "the number of nodes of degree {}"),
    "in_degree": ("in-degrees", "the number of nodes of in-degree {}"),
    "out_degree": ("out-degrees", "the number of nodes of out-degree {}"),
    "esp": ("shared partners", "the number of ties with {} shared partners"),
    "dsp": ("the shared partners of all pairs", "the number of pairs with {} shared partners"),
    **{f"b{n}degree": (f"degrees in mode {n}", "the number of its nodes of degree {}") for n in (1, 2)},
    **{f"b{n}dsp": (f"shared partners in mode {n}", "the number of its pairs with {} shared partners") for n in (1, 2)},
    "counts": ("the counts", "the number of ties with a count of {}"),
    "geodesic": ("distances", "the number of pairs at distance {}"),
    "triad_census": ("the triad census", "the number of {} triads"),
    "row_totals": ("the respondents' totals", "the number of respondents with a total of {}"),
    "group_totals": ("the groups' totals", "the total for '{}'"),
    "zeros": ("the zeros", "the number of zeros for '{}'"),
    "overdispersion": ("overdispersion", "the variance over the mean for '{}'"),
    "levels": ("the levels", "the number of nodes at level {}"),
    "changes": ("the changes", "the number of nodes that change by {}"),
    "differences": ("the differences along ties", "the number of ties whose ends differ by {}"),
}


class Comparison(Schema):
    """One count: observed, and over the draws."""

    value: int | str
    observed: float
    mean: float
    sd: float
    low: float
    """The 2.5% quantile."""
    lower_quartile: float
    median: float
    upper_quartile: float
    high: float
    """The 97.5% quantile."""
    p_value: float
    """Two-sided, counting the observed network among the draws, so never below 2 / (draws + 1)."""
    effective_sample_size: float


class Mixing(Schema):
    """How independent the draws are."""

    chains: int
    least_spacing: int | None
    """The proposals between draws in the quickest block; null if the model needs no chain."""
    most_spacing: int | None
    statistics: list[TermMixing]


@dataclass(frozen=True)
class Goodness:
    statistics: dict[str, list[Comparison]]
    verdict: str
    mixing: Mixing
    simulated: pl.DataFrame
    warnings: list[str]
    misfits: list[str] = field(default_factory=list)  # the families that the verdict names
    joint_p_values: dict[str, float] = field(default_factory=dict)
    networks: pl.DataFrame | None = None

    @property
    def distances(self) -> dict[str, float]:
        """For each family that is a distribution, from the observed one to the draws' mean: Kolmogorov-Smirnov's, or
        for triads the total variation. The pairs without partners and the empty triads would swamp the rest."""
        distances = {}
        for name in (name for name in self.statistics if name in _DISTRIBUTIONS):
            rows = [row for row in self.statistics[name] if (name, row.value) not in _SWAMPING]
            counts = np.reshape([(row.observed, row.mean) for row in rows], (-1, 2))
            gaps = counts / np.maximum(counts.sum(axis=0), 1e-300) @ [1, -1]
            distances[name] = np.abs(gaps).sum() / 2 if name == "triad_census" else np.abs(gaps.cumsum()).max(initial=0)
        return distances

    @property
    def comparisons(self) -> pl.DataFrame:
        rows = [
            {"statistic": name} | row.model_dump() | {"value": str(row.value)}
            for name, family in self.statistics.items()
            for row in family
        ]
        return pl.DataFrame(rows)


def goodness_of_fit(
    model: NetworkModel, n_draws: int, families: list[Family], options: ChainOptions, seed: int, progress: Progress
) -> Goodness:
    progress.report("observed network", 0)
    ties, network = model.observed_ties(), model.network
    families = families if model.targets is None else [name for name in families if name in model.targets]
    shape = Shape.like(ties, network, model.blocks, model.scope == "within", families, seed, model.layers)

    def measure(ties: Ints, statistics: Floats) -> NamedArrays:
        counts = {"model": np.array([tidy(value) for value in statistics.tolist()])} | shape.measure(ties, progress)
        return counts | {_BY_NETWORK: by_network(model.networks, ties, progress)} if model.networks else counts

    observed = _observed(model, measure, min(n_draws, _IMPUTATIONS), seed, progress)
    of_networks = observed.pop(_BY_NETWORK, None)
    draws = model.draw(n_draws, measure, options, seed, progress)

    aligned = {
        name: _aligned(name, [observed[name], *(result[name] for result in draws.results)], model.names)
        for name in observed
    }
    comparisons, tables, misfits, joint = {}, [], dict[str, str](), {}
    for name, (values, counts) in (aligned | _own_families(model, draws)).items():
        joint[name] = joint_p_value(counts, is_ordered=bool(values) and isinstance(values[0], int))
        comparisons[name] = compare(values, counts[0], counts[1:], draws)
        misfits |= dict.fromkeys(misfit(name, comparisons[name], counts[1:], bool(model.blocks.any())), name)
        tables.append(long_table(name, values, counts[1:]))
        if name == "model":
            scale = np.where(np.ptp(counts[1:], axis=0) > 0, _deviations(counts[1:]), 1)
            comparisons["model_standardized"] = compare(values, 0 * scale, (counts[1:] - counts[0]) / scale, draws)

    mixing, warnings = describe_mixing(model.names, np.array([result["model"] for result in draws.results]), draws)
    sentences, families_at_fault = verdict(list(misfits), n_draws), list(misfits.values())
    warnings += shape.warnings
    found = Goodness(comparisons, sentences, mixing, pl.concat(tables), warnings, families_at_fault, joint)
    if model.networks and of_networks is not None:
        counts = np.array([of_networks, *(result[_BY_NETWORK] for result in draws.results)])
        return replace(found, networks=ranked_networks(model.networks, counts))
    return found


def _observed(model: NetworkModel, measure: Use, n_imputations: int, seed: int, progress: Progress) -> NamedArrays:
    """Draws are whole networks, so data with unobserved pairs count as the mean of their completions."""
    if not model.unobserved:
        counts = measure(model.observed_ties(), model.observed_statistics(progress))
        return counts | {name: known for name, known in (model.targets or {}).items() if name in counts}
    seed, progress = derive_seed(seed, "imputed"), Named(progress, "imputing")
    results = model.imputing().draw(n_imputations, measure, ChainOptions(), seed, progress).results
    return {name: padded([result[name] for result in results]).mean(axis=0) for name in results[0]}


def _own_families(model: NetworkModel, draws: Draws) -> dict[str, tuple[list[int | str], Floats]]:
    if not (families := model.families):
        return {}
    counts = np.array([model.observed_counts(), *(result[COUNTS] for result in draws.results)], float)
    parts = np.hsplit(counts, np.cumsum([len(values) for values in families.values()]))
    return {name: (list(values), part) for (name, values), part in zip(families.items(), parts, strict=False)}


def joint_p_value(counts: Floats, is_ordered: bool) -> float:
    """The share of the rows, of which the first is observed, whose Mahalanobis distance is at least that one's.

    All rows give the mean and the covariance, so that none is favoured. A ridge keeps the distances apart where there
    are few rows for so many counts. Ordered counts are cumulated, and those that hardly vary weigh less.
    """
    counts = counts.cumsum(axis=1) if is_ordered else counts
    varying = counts[:, np.ptp(counts, axis=0) > 1e-9 * np.abs(counts).max(axis=0)]
    standard = (varying - varying.mean(axis=0)) / np.maximum(_deviations(varying), is_ordered)
    sides, sizes, _ = np.linalg.svd(standard, full_matrices=False)
    distances = sides**2 @ (sizes**2 / (sizes**2 + standard.shape[1]))
    return float((distances >= distances[0] - 1e-12).mean())


def verdict(misfits: list[str], n_draws: int) -> str:
    return " ".join(misfits) or f"Nothing fits clearly badly, as far as {n_draws:,} draws can tell."


def describe_mixing(names: list[str], statistics: Floats, draws: Draws) -> tuple[Mixing, list[str]]:
    series, spacings = draws.series(statistics), draws.spacings.tolist()
    mixing = Mixing(
        chains=-(-len(statistics) // draws.per_chain),
        least_spacing=min(spacings, default=None),
        most_spacing=max(spacings, default=None),
        statistics=mixing_of(names, series),
    )
    slowest = min(mixing.statistics, key=lambda term: term.effective_sample_size, default=None)
    if slowest is None or len(statistics) < 20 or slowest.effective_sample_size > len(statistics) / 5:
        return mixing, list(draws.warnings)
    return mixing, [
        *draws.warnings,
        f"The {len(statistics)} draws are worth about {slowest.effective_sample_size:.0f} independent ones for "
        f"'{slowest.term}'. Set a larger `spacing` and `burn_in`.",
    ]


def _aligned(name: str, arrays: list[Floats], model_names: list[str]) -> tuple[list[int | str], Floats]:
    """The arrays as rows of one length, without the values that none of them has."""
    counts = padded(arrays)
    values = list(model_names) if name == "model" else values_of(name, counts.shape[1])
    kept = np.flatnonzero(counts.any(axis=0) | (name in ("model", "triad_census"))).tolist()
    kept.sort(key=lambda place: name == "geodesic" and values[place] == UNREACHABLE)
    return [values[place] for place in kept], counts[:, kept]


def compare(values: list[int | str], observed: Floats, drawn: Floats, draws: Draws) -> list[Comparison]:
    tail = np.minimum((drawn >= observed).sum(axis=0), (drawn <= observed).sum(axis=0))
    quantiles = np.quantile(drawn, [0.025, 0.25, 0.5, 0.75, 0.975], axis=0)
    columns = {
        "observed": observed,
        "mean": drawn.mean(axis=0),
        "sd": _deviations(drawn),
        **dict(zip(("low", "lower_quartile", "median", "upper_quartile", "high"), quantiles, strict=True)),
        "p_value": np.minimum(1, 2 * (tail + 1) / (len(drawn) + 1)),
        "effective_sample_size": effective_size(draws.series(drawn)),
    }
    return [
        Comparison(value=value, **{key: column[k] for key, column in columns.items()}) for k, value in enumerate(values)
    ]


def _deviations(drawn: Floats) -> Floats:
    """In each count's own unit, whose square may be too small or too large for a number."""
    unit = np.abs(drawn).max(axis=0, initial=1e-300)
    return (drawn / unit).std(axis=0, ddof=1) * unit


def misfit(name: str, rows: list[Comparison], drawn: Floats, has_blocks: bool = False) -> list[str]:
    """A sentence on the worst count of a family, if any is so far out that chance among many counts is no excuse."""

    def gap(row: Comparison) -> float:
        return abs(row.observed - row.mean) / max(
            row.sd, 1e-9 * abs(row.observed) + 1e-300 if name in ("model", "overdispersion") else 1
        )

    clear = stdtrit(len(drawn) - 1, 1 - _FALSE_ALARMS / 2 / max(len(rows), 1)) * (1 + 1 / len(drawn)) ** 0.5
    spans = zip(rows, drawn.min(axis=0), drawn.max(axis=0), strict=True)
    bad = [row for row, least, most in spans if not least <= row.observed <= most and gap(row) > clear]
    if name.endswith(
        ("geodesic", "dsp")
    ):  # a few nodes decide the rare values for many pairs, so counts are far from normal
        pairs = sum(row.observed for row in rows if (name, row.value) not in _SWAMPING)
        bad = [row for row in bad if abs(row.observed - row.mean) > 0.01 * pairs]
    if not bad:
        return []
    behavior, _, kind = name.rpartition("~")
    worst, (family, count) = max(bad, key=gap), _WORDS[kind]
    family += f" of '{behavior}'" * bool(behavior)
    count = "the number of unreachable pairs" if worst.value == UNREACHABLE else count.format(worst.value)
    count += " (the ties within blocks)" * (has_blocks and (name, worst.value) == ("model", "edges"))
    return [
        f"The model misses {family} ({len(bad)} of {len(rows)} counts): {count} is {_rounded(worst.observed)} in the "
        f"data, but about {_rounded(worst.mean)} in the draws."
    ]


def _rounded(number: float) -> str:
    return f"{number:,.0f}" if abs(number) >= 100 else f"{number:.3g}"


def long_table(name: str, values: list[int | str], drawn: Floats) -> pl.DataFrame:
    simulations, places = np.indices(drawn.shape).reshape(2, -1)
    labels = pl.Series(list(map(str, values)), dtype=pl.String).gather(places)
    return pl.DataFrame({"simulation": simulations + 1, "statistic": name, "value": labels, "count": drawn.ravel()})
