"""Slow, obvious twins of the kernels, on adjacency matrices."""

import itertools
from dataclasses import replace

import numpy as np
import polars as pl

from blockfit import Network
from blockfit.ergms.terms.covariates import KEPT_TWICE, NEXT_WAVE, RETURNED
from tests.blockfit.ergms import further
from tests.blockfit.ergms.further import geometric, stars

TWO_MODES = "two modes"


def random_network(n, density, directed, seed):
    random = np.random.default_rng(seed)
    tied = random.random((n, n)) < density
    attributes = {
        "g": np.resize(["a", "b", "c"], n),
        "h": random.integers(2, size=n),
        "x": random.integers(9, size=n) / 4,
        NEXT_WAVE: np.full(n, 3),
    }
    network = Network.from_ties(n, *np.nonzero(tied if directed else np.triu(tied)), directed=directed, **attributes)
    listed = np.array(pairs_of(n, directed), np.int32)[::3]
    pairs = pl.DataFrame({"source": listed[:, 0], "target": listed[:, 1], "w": random.integers(-3, 4, len(listed)) / 2})
    return replace(
        network, pairs=pairs.with_columns((2.0 * (pl.col("w") > 0)).alias(KEPT_TWICE), pl.lit(1.0).alias(RETURNED))
    )


def two_mode_network(n, density, seed):
    """The first three fifths of the nodes are of mode 1."""
    network, n_first = random_network(n, density, False, seed), 3 * n // 5
    across = (network.sources < n_first) & (network.targets >= n_first)
    pairs = network.pairs.filter(pl.col("source") < n_first, pl.col("target") >= n_first)
    return replace(
        network, sources=network.sources[across], targets=network.targets[across], pairs=pairs, n_first=n_first
    )


def network_of(kind, n, density, seed):
    """The kind is TWO_MODES, or whether the network is directed."""
    return two_mode_network(n, density, seed) if kind == TWO_MODES else random_network(n, density, kind, seed)


def twins(network):
    return ({} if network.n_first else definitions(network)) | further.definitions(network)


def pairs_of(n, directed):
    return list((itertools.permutations if directed else itertools.combinations)(range(n), 2))


def adjacency(network, ties=None):
    matrix = np.zeros((network.n_nodes, network.n_nodes), int)
    matrix[(network.sources, network.targets) if ties is None else tuple(np.transpose(ties))] = 1
    return matrix if network.directed else matrix | matrix.T


def all_graphs(n, directed):
    pairs = pairs_of(n, directed)
    for chosen in itertools.product((0, 1), repeat=len(pairs)):
        matrix = np.zeros((n, n), int)
        matrix[tuple(np.transpose(pairs))] = chosen
        yield matrix if directed else matrix | matrix.T


def definitions(network):
    """Each term's statistics as a function of the adjacency matrix, straight from its definition."""
    n, directed = network.n_nodes, network.directed
    g, h, x = (network.attributes[name].to_numpy() for name in "ghx")
    every = ~np.eye(n, dtype=bool) if directed else np.triu(np.ones((n, n), bool), 1)
    w = np.zeros((n, n))
    w[network.pairs["source"], network.pairs["target"]] = network.pairs["w"]
    listed = np.zeros((n, n))
    listed[network.pairs["source"], network.pairs["target"]] = 1
    node = np.arange(n)

    def over_ties(*values):
        return lambda a: [(a * value)[every].sum() for value in values]

    def ends(flags):
        return flags[:, None] * 1 + flags

    same_g, same_h = g[:, None] == g, h[:, None] == h
    terms = {
        "edges": over_ties(1),
        'nodematch("g")': over_ties(same_g),
        'nodematch("g", diff=TRUE, levels=-2)': over_ties(same_g & (g == "a"), same_g & (g == "c")),
        'nodematch(c("g", "h"))': over_ties(same_g & same_h),
        'nodematch("h")': over_ties(same_h),
        'nodefactor("g")': over_ties(ends(g == "b"), ends(g == "c")),
        'nodecov("x")': over_ties(ends(x)),
        'absdiff("x")': over_ties(abs(x[:, None] - x)),
        'absdiff("x", pow=2)': over_ties((x[:, None] - x) ** 2),
        'edgecov("w")': over_ties(w),
        "stability": lambda a: [(a == (w > 0))[every].sum() - (w <= 0)[every].sum()],
        'nodematch("h"):nodefactor("g")': over_ties(same_h * ends(g == "b"), same_h * ends(g == "c")),
        "isolates": lambda a: [(a.sum(0) + a.sum(1) == 0).sum()],
        "transitiveties": lambda a: [(a * (a @ a > 0))[every].sum()],
        "cyclicalties": lambda a: [(a * ((a @ a).T > 0))[every].sum()],
        "twopath": lambda a: [(a @ a)[every].sum()],
    }
    partners = {"OTP": lambda a: a @ a, "ITP": lambda a: a.T @ a.T, "OSP": lambda a: a @ a.T, "ISP": lambda a: a.T @ a}
    among = {"esp": lambda a: every & (a == 1), "dsp": lambda a: every, "nsp": lambda a: every & (a == 0)}
    for (kind, count), (name, where) in itertools.product(
        list(partners.items())[: 4 if directed else 1], among.items()
    ):
        terms[f'{name}(0:2, type="{kind}")'] = lambda a, c=count, w=where: [(c(a)[w(a)] == k).sum() for k in range(3)]
        terms[f'gw{name}(0.7, fixed=TRUE, type="{kind}")'] = lambda a, c=count, w=where: [geometric(0.7, c(a)[w(a)])]
    for side, axis in {"i": 0, "o": 1}.items() if directed else [("", 0)]:
        terms[f"{side or 'k'}star(2:3)"] = lambda a, axis=axis: [stars(a.sum(axis), size) for size in (2, 3)]
        terms[f"{side}degree(0:2)"] = lambda a, axis=axis: [(a.sum(axis) == k).sum() for k in range(3)]
        terms[f"{side}degrange(1, 3)"] = lambda a, axis=axis: [np.isin(a.sum(axis), (1, 2)).sum()]
        terms[f"{side}degree1.5"] = lambda a, axis=axis: [(a.sum(axis) ** 1.5).sum()]
        terms[f"gw{side}degree(0.4, fixed=TRUE)"] = lambda a, axis=axis: [geometric(0.4, a.sum(axis))]
    if not directed:
        return terms | {
            "triangle": lambda a: [np.trace(a @ a @ a) / 6],
            "cycle(4)": lambda a: [(np.trace(a @ a @ a @ a) - 2 * (a.sum(0) ** 2).sum() + a.sum()) / 8],
            "concurrent": lambda a: [(a.sum(0) > 1).sum()],
            "concurrentties": lambda a: [(a.sum(0) - 1).clip(0).sum()],
            "sociality(nodes=2:3)": over_ties(ends(node == 1), ends(node == 2)),
            'nodemix("g", levels=1:2)': over_ties(ends(g == "a") * ends(g == "b"), same_g & (g == "b")),
        }
    return terms | {
        "delrecip": over_ties(listed),
        "mutual": lambda a: [(a * a.T).sum() / 2],
        "asymmetric": lambda a: [(a != a.T).sum() / 2],
        "ttriple": lambda a: [(a * (a @ a)).sum()],
        "ctriple": lambda a: [np.trace(a @ a @ a) / 3],
        "triangle": lambda a: [(a * (a @ a)).sum() + np.trace(a @ a @ a) / 3],
        "cycle(2:3)": lambda a: [np.trace(a @ a) / 2, np.trace(a @ a @ a) / 3],
        "sender(nodes=2)": over_ties((node == 1)[:, None]),
        "receiver(nodes=2)": over_ties(node == 1),
        'nodeifactor("g")': over_ties(g == "b", g == "c"),
        'nodeofactor("g")': over_ties((g == "b")[:, None], (g == "c")[:, None]),
        'nodeicov("x")': over_ties(x),
        'nodeocov("x")': over_ties(x[:, None]),
        'nodemix("g", levels=1:2, levels2=2:3)': over_ties(np.outer(g == "b", g == "a"), np.outer(g == "a", g == "b")),
    }


def statistics_of(network, terms):
    known = twins(network)
    functions = [known[term] for term in terms]
    return lambda a: np.concatenate([function(a) for function in functions]).astype(float)


def change_statistics(network, statistics):
    """A row for each pair: the statistics with its tie, less those without; and whether it is tied."""
    matrix, rows, tied = adjacency(network), [], []
    for i, j in pairs_of(network.n_nodes, network.directed):
        if network.n_first and not i < network.n_first <= j:
            continue
        ends = ([i], [j]) if network.directed else ([i, j], [j, i])
        with_tie, without = matrix.copy(), matrix.copy()
        with_tie[ends], without[ends] = 1, 0
        rows.append(statistics(with_tie) - statistics(without))
        tied.append(matrix[i, j])
    return np.array(rows), np.array(tied)


def logistic_regression(rows, tied, offset=0.0):
    """The estimates, their standard errors and the log-likelihood."""
    estimates = np.zeros(rows.shape[1])
    for _ in range(50):
        chances = 1 / (1 + np.exp(-rows @ estimates - offset))
        hessian = rows.T @ (rows * (chances * (1 - chances))[:, None])
        step = np.linalg.solve(hessian, rows.T @ (tied - chances))
        estimates += step / max(1, abs(step).max())
    return estimates, np.sqrt(np.diag(np.linalg.inv(hessian))), np.log(np.where(tied, chances, 1 - chances)).sum()


CASES = [(kind, term) for kind in (False, True, TWO_MODES) for term in twins(network_of(kind, 5, 0.5, 0))]


def column(coefficients, field="estimate"):
    return np.array([getattr(coefficient, field) for coefficient in coefficients], float)
