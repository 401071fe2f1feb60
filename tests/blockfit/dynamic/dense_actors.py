"""Actor-oriented models on adjacency matrices, straight from the definitions in RSiena's manual."""

from dataclasses import replace

import numpy as np
import polars as pl

from blockfit import Network, Progress
from blockfit.dynamic.forecast import Run
from blockfit.dynamic.panel import PanelOptions, build_panel
from blockfit.dynamic.saom.model import ActorOptions, Saom
from blockfit.ergms.sampler.draws import ChainOptions
from tests.blockfit.dynamic.panels import matrix_of, noisy_waves, with_waves

X = np.array([0.0, 3, 1, 1, 3, 1, 0, 3, 0, 1, 1, 0, 1, 3])
STATISTIC_SHARES = {"cycle3": 1 / 3, "transTriads": 1 / 3}


def covariate_of_pairs(n):
    return np.add.outer(np.arange(n), np.arange(n)) % 5 * (np.add.outer(np.arange(n), np.arange(n)) % 3 == 1) / 2


def network_of(waves, levels, directed=True, **attributes):
    """With the attribute x, the behavior z and the covariate of pairs w."""
    n = len(waves[0])
    columns = {"x": X[:n]} | {f"z_{wave}": values for wave, values in enumerate(levels, 1)} | attributes
    network = with_waves(Network.from_ties(n, [], [], directed=directed), waves)
    w = covariate_of_pairs(n) * (1 - np.eye(n))
    sources, targets = np.nonzero(w if directed else np.triu(w))
    pairs = pl.DataFrame(
        {"source": sources.astype(np.int32), "target": targets.astype(np.int32), "w": w[sources, targets]}
    )
    attributes = {name: pl.Series(name, values, nan_to_null=True) for name, values in columns.items()}
    return replace(network, attributes=attributes, pairs=pairs)


def model_of(network, formula, behavior=None, **options):
    """With no first guess, so that the waves need not suit the model."""
    options.setdefault("behaviors", {"z": behavior} if behavior else {})
    return Saom(build_panel(network, PanelOptions()), ActorOptions(formula=formula, **options), np.empty(0))


def simulated_panel(n, formula, behaviors, truth, seed, directed=True, n_classes=1, n_waves=3, **options):
    """Waves drawn from the model, each from the one before. `truth` has a value for each column; rates are not logs.

    The behavior z runs from 1 to 5. It is centred as in waves that all equal the first, so that the true coefficient of
    `linear` is only near the one given.
    """
    random, classes = np.random.default_rng(seed), np.arange(n) % n_classes + 1
    waves = [noisy_waves(n, directed, 1, seed, 2 * n_classes / n)[0] * (classes[:, None] == classes)]
    levels = [random.permutation(np.array([1, 2, 2, 3, 3, 3, 3, 4, 4, 5]).repeat(n // 10))]

    def network():
        columns = {f"z_{wave}": values for wave, values in enumerate(levels, 1)}
        return with_waves(Network.from_ties(n, [], [], directed=directed, **columns, **{"class": classes}), waves)

    waves, levels = waves * n_waves, levels * n_waves
    model = model_of(network(), formula, behaviors=behaviors, **options)
    model.point = np.array([truth[model.columns.index(column)] for column in model.parameters.columns], float)
    np.log(model.point, out=model.point, where=model.parameters.is_basic_rate)
    state = model.start(0)
    for wave in range(1, n_waves):
        (state,) = model.step(wave - 1, state, Run(1, 10 * seed + wave, ChainOptions(), Progress()))
        waves[wave] = matrix_of(state.ties, n, directed)
        levels[wave] = model.values(state)[0].astype(int) if behaviors else levels[0]
    return network()


def _similarity(values, start, spread):
    off = ~np.eye(len(values), dtype=bool)
    return 1 - abs(values[:, None] - values) / spread - (1 - abs(start[:, None] - start) / spread)[off].mean()


def _geometric(count, decay=0.69):
    return np.exp(decay) * (1 - (1 - np.exp(-decay)) ** count)


def _disagreements(a):
    """By pair: the third actors to whom just one of the two is tied."""
    n = len(a)
    third = (np.arange(n) != np.arange(n)[:, None, None]) & (np.arange(n) != np.arange(n)[:, None])
    return (abs(a[:, None] - a) * third).sum(axis=2)


def tie_values(start, levels, directed):
    """For each effect that is a sum over the actor's ties, each tie's value, given the ties a and the behavior z."""
    n, off = len(start), ~np.eye(len(start), dtype=bool)
    x, w, mean = X[:n] - X[:n].mean(), covariate_of_pairs(n), np.mean(levels)
    b0 = _disagreements(start)[off].mean() / (n - 2)
    values = {
        "density": lambda a, z: 1,
        "transTies": lambda a, z: a @ a > 0,
        "balance": lambda a, z: (n - 2) * b0 - _disagreements(a),
        "inPop": lambda a, z: a.sum(axis=0),
        "inPopSqrt": lambda a, z: a.sum(axis=0) ** 0.5,
        "outAct": lambda a, z: a.sum(axis=1)[:, None],
        "outActSqrt": lambda a, z: a.sum(axis=1)[:, None] ** 0.5,
        'egoX("x")': lambda a, z: x[:, None],
        'egoSqX("x")': lambda a, z: x[:, None] ** 2,
        'altX("x")': lambda a, z: x,
        'altSqX("x")': lambda a, z: x**2,
        'egoXaltX("x")': lambda a, z: np.outer(x, x),
        'diffSqX("x")': lambda a, z: (x - x[:, None]) ** 2,
        'absDiffX("x")': lambda a, z: abs(x - x[:, None]),
        'sameX("x")': lambda a, z: x[:, None] == x,
        'simX("x")': lambda a, z: _similarity(x, x, np.ptp(x)),
        'X("w")': lambda a, z: w - w[off].mean(),
        "period(1)": lambda a, z: 1,
        'altX("z")': lambda a, z: z - mean,
        'sameX("z")': lambda a, z: z[:, None] == z,
        'simX("z")': lambda a, z: _similarity(z, levels[0], np.ptp(levels)),
        'egoX("x"):transTies': lambda a, z: x[:, None] * (a @ a > 0),
    }
    if not directed:
        return values | {"transTriads": lambda a, z: a @ a / 2, "gwesp": lambda a, z: _geometric(a @ a)}
    return values | {
        "recip": lambda a, z: a.T,
        "transTrip": lambda a, z: a @ a,
        "transMedTrip": lambda a, z: a.T @ a,
        "transRecTrip": lambda a, z: a.T * (a @ a),
        "cycle3": lambda a, z: (a @ a).T,
        "gwespFF": lambda a, z: _geometric(a @ a),
        "gwespBB(parameter=30)": lambda a, z: _geometric(a.T @ a.T, 0.3),
        "gwespFB(0)": lambda a, z: a @ a.T > 0,
        "gwespBF": lambda a, z: _geometric(a.T @ a),
        "gwespRR": lambda a, z: _geometric((a * a.T) @ (a * a.T)),
        "outPop": lambda a, z: a.sum(axis=1),
        "outPopSqrt": lambda a, z: a.sum(axis=1) ** 0.5,
        "inAct": lambda a, z: a.sum(axis=0)[:, None],
        "inActSqrt": lambda a, z: a.sum(axis=0)[:, None] ** 0.5,
        'diffX("x")': lambda a, z: x - x[:, None],
        'higher("x")': lambda a, z: (1 + np.sign(x[:, None] - x)) / 2,
        'sameX("x"):recip:X("w")': lambda a, z: (x[:, None] == x) * a.T * (w - w[off].mean()),
        'inAct:altX("x")': lambda a, z: a.sum(axis=0)[:, None] * x,
    }


def network_effects(start, levels, directed):
    """Each actor's effect."""

    def summed(value):
        return lambda a, z: (a * value(a, z)).sum(axis=1)

    return {name: summed(value) for name, value in tie_values(start, levels, directed).items()} | {
        "nbrDist2": lambda a, z: ((a @ a > 0) & (a + np.eye(len(a)) == 0)).sum(axis=1),
        "outTrunc(2)": lambda a, z: np.minimum(a.sum(axis=1), 2),
    }


def behavior_effects(levels, directed):
    x, mean = X[: len(levels[0])] - X[: len(levels[0])].mean(), np.mean(levels)

    def similar(a, z):
        return (a * _similarity(z, levels[0], np.ptp(levels))).sum(axis=1)

    def count(a):
        return np.maximum(a.sum(axis=1), 1)

    effects = {
        "linear": lambda a, z: z - mean,
        "quad": lambda a, z: (z - mean) ** 2,
        "avSim": lambda a, z: similar(a, z) / count(a),
        "totSim": similar,
        "avAlt": lambda a, z: (z - mean) * (a @ (z - mean)) / count(a),
        "totAlt": lambda a, z: (z - mean) * (a @ (z - mean)),
        "outdeg": lambda a, z: (z - mean) * a.sum(axis=1),
        'effFrom("x")': lambda a, z: (z - mean) * x,
        'avXAlt("x")': lambda a, z: (z - mean) * (a @ x) / count(a),
        "period(1)": lambda a, z: z - mean,
        'effFrom("x"):avSim': lambda a, z: x * similar(a, z) / count(a),
        "quad:avAlt": lambda a, z: (z - mean) ** 2 * (a @ (z - mean)) / count(a),
    }
    incoming = {"avInSim": "avSim", "avInAlt": "avAlt", "indeg": "outdeg"} if directed else {}
    return effects | {name: lambda a, z, like=effects[like]: like(a.T, z) for name, like in incoming.items()}


def rate_effects(n, levels, directed):
    return {
        'RateX("x")': lambda a, z: X[:n] - X[:n].mean(),
        'RateX("z")': lambda a, z: z - np.mean(levels),
        "outRate": lambda a, z: a.sum(axis=1),
        "outRateLog": lambda a, z: np.log(a.sum(axis=1) + 1),
        "outRateInv": lambda a, z: 1 / (a.sum(axis=1) + 1),
    } | ({"inRate": lambda a, z: a.sum(axis=0)} if directed else {})


def toggled(a, i, j, directed):
    b = a.copy()
    b[i, j] ^= i != j
    b[j, i] ^= i != j and not directed
    return b


def split(name):
    """The effect, and whether it counts when a tie or a level is gained, and when one is lost."""
    direction, _, inside = name.partition("(")
    return (
        (inside[:-1], direction == "creation", direction == "endowment")
        if direction in ("creation", "endowment")
        else (name, True, True)
    )


class Twin:
    """The process from `start`, where the behavior has the `levels` at the two waves."""

    def __init__(self, start, levels, directed):
        self.directed, self.levels = directed, levels
        self.values, self.ties = tie_values(start, levels, directed), network_effects(start, levels, directed)
        self.behavior, self.rates = behavior_effects(levels, directed), rate_effects(len(start), levels, directed)

    def tie_gains(self, names, a, z, i):
        """By alter and effect: what the toggle adds. An elementary effect counts the toggled tie alone."""
        columns = []
        for name, when_made, when_ended in map(split, names):
            if name.startswith("gwesp"):
                gains = self.values[name](a, z)[i] * (1 - 2 * a[i]) * (np.arange(len(a)) != i)
            else:
                gains = [self.ties[name](toggled(a, i, j, self.directed), z)[i] for j in range(len(a))]
                gains = np.array(gains) - gains[i]
            columns.append(gains * np.where(a[i], when_ended, when_made))
        return np.array(columns, float).T

    def level_gains(self, names, a, z, i):
        """The steps that are open, and what each adds to each effect."""
        steps = [step for step in (-1, 0, 1) if np.min(self.levels) <= z[i] + step <= np.max(self.levels)]
        return steps, np.array(
            [
                [
                    (self.behavior[name](a, z + step * (np.arange(len(z)) == i)) - self.behavior[name](a, z))[i]
                    * (up if step > 0 else down)
                    for name, up, down in map(split, names)
                ]
                for step in steps
            ]
        )

    def tie_statistic(self, name, before, after):
        (effect, when_made, when_ended), z = split(name), self.levels[0]
        if effect in self.rates:
            return self.rates[effect](before, z) @ (before != after).sum(axis=1)
        if effect == name:
            return self.ties[name](after, z).sum() * STATISTIC_SHARES.get(name, 1)
        made, ended = (
            (after > before) * self.values[effect](after, z),
            (before > after) * self.values[effect](before, z),
        )
        return made.sum() * when_made - ended.sum() * when_ended

    def level_statistic(self, name, before, end):
        (effect, up, down), start = split(name), self.levels[0]
        if effect in self.rates:
            return self.rates[effect](before, start) @ abs(end - start)
        own = self.behavior[effect](before, end)
        if effect == name:
            return own.sum()
        unmoved = [
            self.behavior[effect](before, np.where(np.arange(len(end)) == i, start, end))[i] for i in range(len(end))
        ]
        return (own - unmoved) @ (up * (end > start) + down * (end < start))
