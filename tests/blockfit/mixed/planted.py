"""Data drawn cell by cell from the models, and fits lined up with the truth."""

import numpy as np
from scipy import optimize, sparse

from blockfit import Network
from blockfit.mixed.survey import Survey


def mixed_network(n_nodes, matrix, directed, seed=0):
    random = np.random.default_rng(seed)
    weights = random.dirichlet([0.3] * len(matrix), n_nodes)
    tied = random.random((n_nodes, n_nodes)) < weights @ matrix @ weights.T
    return Network.from_ties(n_nodes, *np.nonzero(tied if directed else np.triu(tied)), directed=directed), weights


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
    """The fit's weights and B with the communities in the truth's order, and that order."""
    order = optimize.linear_sum_assignment(-truth.T @ dense(fit))[1]
    return dense(fit)[:, order], np.array(fit.block_matrix)[np.ix_(order, order)], order
