"""Twins of the terms with attributes, of the operators and of the two-mode terms: each straight from its definition."""

import itertools
import math

import networkx as nx
import numpy as np

from blockfit.network.triads import TRIAD_TYPES


def triads(a, *groups):
    census = nx.triadic_census(nx.DiGraph(a))
    return [sum(census[name] for name in group.split()) for group in groups]


def cycles(a, length):
    """Directed ones: an undirected cycle counts twice."""
    return sum(len(cycle) == length for cycle in nx.simple_cycles(nx.DiGraph(a), length))


def stars(degrees, size):
    return sum(math.comb(int(degree), size) for degree in degrees)


def geometric(decay, counts):
    return (math.exp(decay) * (1 - (1 - math.exp(-decay)) ** counts)).sum()


def cubed(a):
    return np.trace(a @ a @ a)


def spans(a, values):
    return sum(np.ptp(values[row > 0]) for row in a if row.any())


def distinct(a, values):
    return sum(len(set(values[row > 0])) for row in a)


def trails(a):
    """Of an undirected graph."""
    others = a.sum(0) - 1
    return others @ a @ others / 2


def degree_products(a, centred):
    ends = a.sum(0)[np.array(np.nonzero(a))]
    if not ends.size or (centred and not ends.std()):
        return 0
    return np.corrcoef(ends)[0, 1] if centred else ends.prod(axis=0).mean()


def isolated_ties(a):
    alone = a.sum(0) == 1
    return a[np.ix_(alone, alone)].sum() / 2


def definitions(network):
    n, directed = network.n_nodes, network.directed
    g, h, x = (network.attributes[name].to_numpy() for name in "ghx")
    every = ~np.eye(n, dtype=bool) if directed else np.triu(np.ones((n, n), bool), 1)
    w = np.zeros((n, n))
    w[network.pairs["source"], network.pairs["target"]] = network.pairs["w"]
    w = w if directed else w + w.T
    same, gap, is_a, is_b = h[:, None] == h, x[:, None] - x, g == "a", g == "b"
    codes, distances = np.unique(g, return_inverse=True)[1], np.unique(abs(gap))[1:]

    def over_ties(*values):
        return lambda a: [(a * value)[every].sum() for value in values]

    def triangles(a):
        return (a * (a @ a)).sum() + cubed(a) / 3 if directed else cubed(a) / 6

    def among(a, flags):
        return a[np.ix_(flags, flags)]

    if network.n_first:
        return of_two_modes(network.n_first, g, h, x)
    terms = {
        "density": over_ties(1 / every.sum()),
        "meandeg": over_ties((1 if directed else 2) / n),
        "nodecov(~log(x + 1) * h)": over_ties(np.add.outer(*[np.log(x + 1) * h] * 2)),
        'absdiffcat("x", levels=1)': over_ties(abs(gap) == distances[0]),
        'smalldiff("x", 0.5)': over_ties(abs(gap) <= 0.5),
        'attrcov("g", rbind(1:3, c(2, 0, -1), c(3, -1, 5)))': over_ties(
            np.array([[1, 2, 3], [2, 0, -1], [3, -1, 5]])[np.ix_(codes, codes)]
        ),
        "mm(g ~ ., levels2=2)": over_ties(is_b[:, None] * 1 + is_b * (not directed)),
        "edgecov(2 * w^2 - 1)": over_ties(2 * w**2 - 1),
        "hamming(w)": lambda a: [(a != (w != 0))[every].sum()],
        'memory("innovation")': over_ties(w <= 0),
        "timecov(w, transform=function(t) t^2)": over_ties(9 * w),
        'triangle("h")': lambda a: [triangles(a * same)],
        "localtriangle(w)": lambda a: [triangles(a * (w != 0))],
        'transitiveties("h")': lambda a: [(a * same * ((a * same) @ (a * same) > 0))[every].sum()],
        "cycle(5)": lambda a: [cycles(a, 5) / (1 if directed else 2)],
        "balance": lambda a: triads(a, "102 300"),
        'nodefactordistinct("g")': lambda a: [distinct(a + a.T, g)],
        'nodecovrange("h")': lambda a: [spans(a, h) + directed * spans(a.T, h)],
        'F(~twopath + edges, ~absdiff("x") <= 1)': lambda a: [
            ((b := a * (abs(gap) <= 1)) @ b)[every].sum(),
            b[every].sum(),
        ],
        'F(~isolates, ~!nodefactor("g", levels=1))': lambda a: [(among(a + a.T, ~is_a).sum(0) == 0).sum() + is_a.sum()],
        'NodematchFilter(~dsp(0:1), "h")': lambda a: [(((a * same) @ (a * same))[every] == k).sum() for k in (0, 1)],
        'S(~isolates + balance + dsp(0), ~g != "b")': lambda a: [
            (((b := among(a, ~is_b)) + b.T).sum(0) == 0).sum(),
            *triads(b, "102 300"),
            (b @ b == 0)[among(every, ~is_b)].sum(),
        ],
        'S(~edges + b1star(2), (g == "a") ~ (g != "a"))': lambda a: [
            a[is_a][:, ~is_a].sum(),
            stars(a[is_a][:, ~is_a].sum(1), 2),
        ],
        'Sum(list(2 ~ nodecov("x"), -0.5 ~ triangle), "mine")': lambda a: [
            2 * (a * (x[:, None] + x))[every].sum() - 0.5 * triangles(a)
        ],
    }
    if not directed:
        return terms | {
            'kstar(2, "h")': lambda a: [stars((a * same).sum(0), 2)],
            'degree(0:1, by="g", levels=1:2)': lambda a: [
                (a.sum(0)[level] == d).sum() for level in (is_a, is_b) for d in (0, 1)
            ],
            'degrange(1, by="h", homophily=TRUE)': lambda a: [((a * same).sum(0) >= 1).sum()],
            'gwdegree(0.4, TRUE, "g", levels=1)': lambda a: [geometric(0.4, a.sum(0)[is_a])],
            "altkstar(2, fixed=TRUE)": lambda a: [sum((-0.5) ** (k - 2) * stars(a.sum(0), k) for k in range(2, n))],
            'sociality("h", nodes=2)': lambda a: [(a * same)[1].sum()],
            "dyadcov(w)": over_ties(w),
            "opentriad": lambda a: triads(a, "201"),
            "triadcensus(0:3)": lambda a: triads(a, "003", "102", "201", "300"),
            "threetrail": lambda a: [trails(a)],
            "isolatededges": lambda a: [isolated_ties(a)],
            'F(~threetrail + isolatededges, ~nodematch("h"))': lambda a: [trails(a * same), isolated_ties(a * same)],
            "degcor": lambda a: [degree_products(a, centred=True)],
            "degcrossprod": lambda a: [degree_products(a, centred=False)],
            "nodecovrange(~x + as.numeric(g == 'a') / 3 + h / 7)": lambda a: [spans(a, x + is_a / 3 + h / 7)],
        }
    upper = np.triu(w)
    return terms | {
        'diff("x")': over_ties(gap),
        'diff("x", 2, "h-t", "posonly")': over_ties(gap.clip(max=0) ** 2),
        'diff("x", pow=0)': over_ties(np.sign(gap)),
        'mutual(same="h")': lambda a: [(a * a.T * same).sum() / 2],
        'mutual(by="g", levels=1)': lambda a: [(a * a.T)[is_a].sum()],
        'asymmetric("h")': lambda a: [((a != a.T) * same).sum() / 2],
        'istar(2, "h")': lambda a: [stars((a * same).sum(0), 2)],
        "dyadcov(w)": lambda a: [(upper * state).sum() for state in (a * a.T, a < a.T, a > a.T)],
        "m2star": lambda a: [(a @ a)[every].sum()],
        "triadcensus": lambda a: triads(a, *TRIAD_TYPES[1:]),
        "transitive": lambda a: triads(a, "030T 120D 120U 300"),
        "intransitive": lambda a: triads(a, "021C 030C 111D 111U 201"),
        "simmelian": lambda a: triads(a, "300"),
        "nearsimmelian": lambda a: triads(a, "210"),
        "simmelianties": lambda a: [((m := a * a.T) * (m @ m > 0)).sum()],
        "cycle(4)": lambda a: [cycles(a, 4)],
        "cycle(3, semi=TRUE)": lambda a: [cubed(a | a.T) / 6],
        "threetrail": lambda a: [
            (a * np.outer(a.sum(0), a.sum(1))).sum() - (a * a.T).sum(),
            (a * np.outer(a.sum(0), a.sum(0) - 1)).sum(),
            (a * np.outer(a.sum(1) - 1, a.sum(1))).sum(),
            (a * np.outer(a.sum(1) - 1, a.sum(0) - 1)).sum(),
        ],
        'esp(0:1, type="RTP")': lambda a: [(a * ((a * a.T) @ (a * a.T) == k)).sum() for k in (0, 1)],
        'gwdsp(0.7, TRUE, type="RTP")': lambda a: [geometric(0.7, ((a * a.T) @ (a * a.T))[every])],
        'nodeifactordistinct("g")': lambda a: [distinct(a.T, g)],
        'nodeofactordistinct("g")': lambda a: [distinct(a, g)],
        "nodeicovrange(~x + as.numeric(g == 'a') / 3 + h / 7)": lambda a: [spans(a.T, x + is_a / 3 + h / 7)],
        'nodeocovrange("x")': lambda a: [spans(a, x)],
        "Symmetrize(~edgecov(w) + threetrail + kstar(2))": lambda a: [
            ((a | a.T) * upper).sum(),
            trails(a | a.T),
            stars((a | a.T).sum(0), 2),
        ],
        'Symmetrize(~nodecov("x") + isolatededges, "strong")': lambda a: [
            (a * a.T).sum(0) @ x,
            isolated_ties(a * a.T),
        ],
        'Symmetrize(~edges + triangle, "lower")': lambda a: [np.tril(a).sum(), cubed(np.tril(a) + np.tril(a).T) / 6],
    }


def of_two_modes(n_first, g, h, x):
    first, second = slice(n_first), slice(n_first, None)
    terms = {
        "edges": lambda a: [a[first, second].sum()],
        "density": lambda a: [a[first, second].mean()],
        'diff("x")': lambda a: [(a[first, second] * (x[first, None] - x[second])).sum()],
        'b1cov("x"):b2cov("x")': lambda a: [x[first] @ a[first, second] @ x[second]],
        'nodemix("g", levels2=1)': lambda a: [(g[first] == "a") @ a[first, second] @ (g[second] == "a")],
        "cycle(4)": lambda a: [cycles(a, 4) / 2],
    }
    for mode, own, far in ((1, first, second), (2, second, first)):
        terms |= of_one_mode(mode, own, far, g, h, x)
    return terms


def of_one_mode(mode, own, far, g, h, x):
    """`b` has a row for each node of the mode."""
    alike, to_a, of_a = h[own, None] == h[own], g[far] == "a", g[own] == "a"

    def shared(b):
        return (b @ b.T)[np.triu_indices(len(b), 1)]

    def matching_ties(b):
        return ((alike ^ np.eye(len(b), dtype=bool)) @ b)[b > 0]

    def two_stars(b):
        return sum(g[far][j] != g[far][k] and "a" in g[far][[j, k]] and "b" in g[far][[j, k]]
                   for row in b[of_a] for j, k in itertools.combinations(np.flatnonzero(row), 2))  # fmt: skip

    own_levels, far_levels = ("b1levels", "b2levels") if mode == 1 else ("b2levels", "b1levels")
    twins = {
        'b{}factor("g", levels=1)': lambda b: [b[of_a].sum()],
        'b{}cov("x")': lambda b: [b.sum(1) @ x[own]],
        "b{}sociality(nodes=2)": lambda b: [b[1].sum()],
        "b{}star(2:3)": lambda b: [stars(b.sum(1), k) for k in (2, 3)],
        "b{}degree(0:1)": lambda b: [(b.sum(1) == d).sum() for d in (0, 1)],
        'b{}degrange(1, 3, by="g", levels=1)': lambda b: [np.isin(b[of_a].sum(1), (1, 2)).sum()],
        "b{}mindegree(2)": lambda b: [(b.sum(1) >= 2).sum()],
        "b{}concurrent": lambda b: [(b.sum(1) >= 2).sum()],
        "gwb{}degree(0.4, fixed=TRUE)": lambda b: [geometric(0.4, b.sum(1))],
        "b{}dsp(0:1)": lambda b: [(shared(b) == d).sum() for d in (0, 1)],
        "gwb{}dsp(0.7, fixed=TRUE)": lambda b: [geometric(0.7, shared(b))],
        'b{}nodematch("h", alpha=0.5)': lambda b: [np.sqrt(np.triu(b @ b.T * alike, 1)).sum()],
        'b{}nodematch("h", beta=0.5)': lambda b: [np.sqrt(matching_ties(b)).sum() / 2],
        'b{}starmix(2, "g", levels=1)': lambda b: [stars(b[of_a][:, to_a].sum(1), 2)],
        f'b{{}}twostar("g", {own_levels}=1, {far_levels}=1:2, levels2=2)': lambda b: [two_stars(b)],
        'b{}factordistinct("g")': lambda b: [distinct(b, g[far])],
        'b{}covrange("x")': lambda b: [spans(b, x[far])],
    }
    return {term.format(mode): lambda a, twin=twin: twin(a[own, far]) for term, twin in twins.items()}
