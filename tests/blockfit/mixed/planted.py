"""Data drawn cell by cell from the models, and fits lined up with the truth."""

import numpy as np
from scipy import optimize, sparse

from blockfit import Network
from blockfit.mixed.survey import Survey

SAME = np.eye(3, dtype=bool)
STRUCTURES = {
    "assortative": np.where(SAME, 1, 0.1),
    "disassortative": np.where(SAME, 0.06, 0.6),
    "cyclic": np.where(np.roll(SAME, 1, axis=1), 1, 0.1),
    "core and periphery": np.array([[1.6, 0.7, 0.1], [0.7, 0.06, 0.06], [0.1, 0.06, 0.7]]),
}


def mixed_network(n_nodes, matrix, directed, seed=0, hubs=0.0, n_groups=None):
    """With `hubs`, the spread of the degree factors' logarithms. With groups, weights follow their group's centre."""
    random = np.random.default_rng(seed)
    groups = np.arange(n_nodes) % (n_groups or 1)
    priors = random.dirichlet([0.5] * len(matrix), n_groups) + 1e-3 if n_groups else np.full((1, len(matrix)), 0.3)
    weights = random.gamma(priors[groups]) + 1e-100
    weights /= weights.sum(axis=1, keepdims=True)
    scaled = weights * random.lognormal(-(hubs**2) / 2, hubs, (n_nodes, 1))
    tied = random.random((n_nodes, n_nodes)) < scaled @ matrix @ scaled.T
    ties = np.nonzero(tied if directed else np.triu(tied))
    return Network.from_ties(n_nodes, *ties, directed=directed, group=groups), weights


def survey_of(counts, sizes, missing=None, own_groups=None, **more):
    n_rows, n_groups = counts.shape
    missing = np.zeros(counts.shape, bool) if missing is None else missing
    own_groups = np.full(n_rows, -1) if own_groups is None else own_groups
    ids, groups = (Network.from_ties(count, [], [], directed=True).ids for count in (n_rows, n_groups))
    cells = (sparse.csr_array(each.astype(float)) for each in (counts * ~missing, missing))
    return Survey(ids, groups, np.asarray(sizes, float), *cells, own_groups.astype(np.int32), **more)


def dense(fit, table="memberships"):
    """A row for each node or group, and a column for each community."""
    rows = fit.tables[table]
    weights = np.zeros((rows.to_series().n_unique(), fit.n_communities))
    weights[rows.to_series().rle_id(), rows["community"] - 1] = rows["weight"]
    return weights


def lined_up(fit, truth):
    """The fit's weights and B with the communities in the truth's order, and that order. `truth` has all nodes."""
    nodes = fit.tables["memberships"]["node"].unique(maintain_order=True).cast(int).to_numpy() - 1
    order = optimize.linear_sum_assignment(-truth[nodes].T @ dense(fit))[1]
    return dense(fit)[:, order], np.array(fit.block_matrix)[np.ix_(order, order)], order


def judged(fit, order, matrix):
    """B's relative error, and whether each interval holds the truth."""
    found, low, high = (
        np.array(each)[np.ix_(order, order)] for each in (fit.block_matrix, fit.block_matrix_low, fit.block_matrix_high)
    )
    return np.linalg.norm(found - matrix) / np.linalg.norm(matrix), (low <= matrix) & (matrix <= high)
