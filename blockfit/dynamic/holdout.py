"""How well a model that has not seen the last wave foresees it."""

import numpy as np

from blockfit.arrays import Flags, Floats, Ints
from blockfit.dynamic.forecast import Dynamics, changes
from blockfit.dynamic.panel import Panel
from blockfit.errors import InputError
from blockfit.network.network import simple_ties
from blockfit.network.pairs import among, pair_count
from blockfit.progress import Progress
from blockfit.rng import derive_seed
from blockfit.schema import Schema

MOST_PAIRS = 100_000
_LEAST_CHANCE = 1e-12


class Scores(Schema):
    log_score: float
    """The mean log-probability, in nats, that was given to what became of a pair. Nearer 0 is better."""
    auc: float
    average_precision: float


class Holdout(Schema):
    wave: str
    n_pairs: int
    n_scored: int
    """All pairs, or else those with a tie in either wave and a weighted sample of the rest."""
    model: Scores
    no_change: Scores
    """Ranks the ties of the wave before first; its probabilities are the earlier rates of keeping and forming ties."""


def check_scorable(panel: Panel) -> None:
    wave = len(panel) - 2
    if not 0 < len(panel.transition(wave)[1]) < pair_count(int(panel.staying(wave).sum()), panel.directed):
        raise InputError("The last wave has no tie to foresee, or no untied pair. Turn `holdout` off.")


def score_last_wave(dynamics: Dynamics, panel: Panel, seed: int, progress: Progress) -> Holdout:
    """`dynamics` was fitted to the panel without its last wave."""
    progress.report("holding out", 0)
    before, after = panel.transition(len(panel) - 2)
    nodes = np.flatnonzero(panel.staying(len(panel) - 2)).astype(np.int32)
    pairs, weights = _pairs_to_score(nodes, dynamics.networks, np.concatenate([before, after]), panel.directed, seed)
    tied = among(pairs, after)

    earlier = range(len(panel) - 2)
    formed, kept, dissolved = np.sum([changes(*panel.transition(wave)) for wave in earlier], axis=0)
    untied = (
        sum(_n_pairs(dynamics.networks[panel.staying(wave)], panel.directed) for wave in earlier) - kept - dissolved
    )
    was_tied = among(pairs, before)
    unchanged = np.where(was_tied, (kept + 0.5) / (kept + dissolved + 1), (formed + 0.5) / (untied + 1))
    chances = dynamics.predictor(progress)(pairs[:, 0].copy(), pairs[:, 1].copy())
    return Holdout(
        wave=panel.labels[-1],
        n_pairs=_n_pairs(dynamics.networks[nodes], panel.directed),
        n_scored=len(pairs),
        model=scores(chances, chances, tied, weights),
        no_change=scores(unchanged, was_tied.astype(float), tied, weights),
    )


def _n_pairs(networks: Ints, directed: bool) -> int:
    return int(pair_count(np.bincount(networks), directed).sum())


def _pairs_to_score(nodes: Ints, networks: Ints, ties: Ints, directed: bool, seed: int) -> tuple[Ints, Floats]:
    """Only pairs inside a network. A sample has as many for each node, so those of a large network weigh more."""
    nodes = nodes[np.argsort(networks[nodes], kind="stable")]
    n_pairs, sizes = _n_pairs(networks[nodes], directed), np.bincount(networks[nodes])
    firsts, counts = networks[nodes].searchsorted(networks[nodes]), sizes[networks[nodes]]
    if n_pairs <= MOST_PAIRS:
        sources = np.arange(len(nodes)).repeat(counts)
        places = np.arange(len(sources)) - (counts.cumsum() - counts)[sources]
    else:
        sources, anyone = np.random.default_rng(derive_seed(seed, "holdout")).choice(len(nodes), (2, MOST_PAIRS))
        places = anyone * counts[sources] // len(nodes)
    ties = np.column_stack(simple_ties(ties[:, 0], ties[:, 1], directed))
    others = np.column_stack(simple_ties(nodes[sources], nodes[firsts[sources] + places], directed))
    others = others[~among(others, ties)]
    shares = np.ones(len(others)) if n_pairs <= MOST_PAIRS else sizes[networks[others[:, 0]]]
    weights = (n_pairs - len(ties)) * shares / max(shares.sum(), 1)
    return np.concatenate([ties, others]), np.append(np.ones(len(ties)), weights)


def scores(chances: Floats, ranking: Floats, tied: Flags, weights: Floats) -> Scores:
    """Pairs that rank equally count as a group."""
    group = np.unique(-ranking, return_inverse=True)[1]
    hits, misses = np.bincount(group, weights * tied), np.bincount(group, weights * ~tied)
    given = np.where(tied, chances, 1 - chances).clip(_LEAST_CHANCE)
    return Scores(
        log_score=np.average(np.log(given), weights=weights),
        auc=misses @ (np.cumsum(hits) - hits / 2) / (hits.sum() * misses.sum()),
        average_precision=hits @ (np.cumsum(hits) / np.cumsum(hits + misses)) / hits.sum(),
    )
