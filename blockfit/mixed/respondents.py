"""The kernels of `ard_mmsb`'s sampler. Respondent i's count for group g is Poisson with mean d_i pi_i . rates_g.

As in `urns`, unseen counts top every community's load up to the greatest, which makes pi conjugate.
"""

import math
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from blockfit.arrays import Bits, Floats, Ints, Singles
from blockfit.bits import dot
from blockfit.compiled import inlined, lean_kernel
from blockfit.mixed.variates import binomial, degree_factor, gamma, poisson, tables, widened
from blockfit.rng import uniform

_LOADS, _WEIGHTS, _RUNNING = range(3)
_ONE_BY_ONE = 12  # counts for each community, beyond which binomial draws are quicker


class SparseCounts(NamedTuple):
    """Row i's non-zero counts are `starts[i]:starts[i + 1]` of `columns` and `values`."""

    starts: Ints
    columns: Ints
    values: Ints

    @classmethod
    def of(cls, matrix: sparse.csr_array) -> Self:
        starts, columns = np.asarray(matrix.indptr, np.int64), np.require(matrix.indices, np.int32, ["C", "W"])
        return cls(starts, columns, matrix.data.astype(np.int32))


class Respondents(NamedTuple):
    """`sent` are the counts by community, and `ends` their sums. Both include the unseen counts.

    `importance` is the survey weight. The last of the priors, and of the sums by own group, is for no known group.
    """

    counts: SparseCounts
    missing: SparseCounts
    own_groups: Ints
    importance: Floats
    weights: Singles
    factors: Floats
    sent: Ints
    ends: Ints


class Model(NamedTuple):
    """The `rates` by group and community, their sums over the groups, and the Dirichlet `priors` by own group."""

    rates: Floats
    whole: Floats
    priors: Floats


@inlined
def _write_loads(people: Respondents, row: int, model: Model, loads: Floats) -> None:
    """The counts that a member of each community would give, over the groups that the respondent answered for."""
    for k in range(len(loads)):
        loads[k] = model.whole[k]
    for entry in range(people.missing.starts[row], people.missing.starts[row + 1]):
        for k in range(len(loads)):
            loads[k] = max(loads[k] - model.rates[people.missing.columns[entry], k], 0.0)


@lean_kernel
def draw_senders(
    people: Respondents,
    first: int,
    last: int,
    model: Model,
    allocated: Floats,
    opened: Floats,
    scratch: Floats,
    state: Bits,
) -> float:
    """Share each count among the communities. Returns the sum of the counts times the logarithms of their means.

    `allocated` adds them up by the group asked about, and `opened` their `tables` by the respondent's own group.
    """
    rates, priors = model.rates, model.priors
    width, counts, likelihood = rates.shape[1], people.counts, 0.0
    loads, weights, running = scratch[_LOADS], scratch[_WEIGHTS], scratch[_RUNNING]
    for row in range(first, last):
        sent, importance, factor = people.sent[row], people.importance[row], people.factors[row]
        _write_loads(people, row, model, loads)
        top, product, logs = 0.0, 1.0, 0.0
        for k in range(width):
            weights[k], top = people.weights[row, k], max(top, loads[k])
        for k in range(width):
            sent[k] = poisson(state, factor * weights[k] * (top - loads[k])) if weights[k] else 0
        for entry in range(counts.starts[row], counts.starts[row + 1]):
            group, count, total = np.uint32(counts.columns[entry]), widened(counts.values[entry]), 0.0
            for k in range(width):
                total += weights[k] * rates[group, k]
                running[k] = total
            if count == 1 and 1e-100 < product < 1e100:  # one logarithm serves many factors
                product *= factor * total
            else:
                logs += count * math.log(factor * total + 1e-300)
            if count > _ONE_BY_ONE * width:
                for k in range(width - 1, -1, -1):
                    share = binomial(state, count, min(weights[k] * rates[group, k] / running[k], 1.0)) if count else 0
                    sent[k], count = sent[k] + share, count - share
                    allocated[group, k] += importance * share
            for _ in range(count):
                value, found = uniform(state) * total, np.uint32(0)
                for k in range(width - 1):
                    found += np.uint32(running[k] <= value)
                sent[found] += 1
                allocated[group, found] += importance
        own, people.ends[row] = people.own_groups[row], 0
        for k in range(width):
            if sent[k]:
                opened[own, k] += importance * tables(state, widened(sent[k]), priors[own, k])
                people.ends[row] += sent[k]
        likelihood += importance * (logs + math.log(product + 1e-300))
    return likelihood


@lean_kernel
def draw_respondents(
    people: Respondents,
    first: int,
    last: int,
    model: Model,
    shape: float,
    exposed: Floats,
    members: Floats,
    moments: Floats,
    scratch: Floats,
    state: Bits,
) -> None:
    """Draw the weights, and the factors if they have a `shape`. `members` sums the weights by own group.

    The last row of `exposed` sums d pi over all respondents, and the others over those who did not answer for a group.
    """
    priors, width, loads, weights = model.priors, len(model.whole), scratch[_LOADS], scratch[_WEIGHTS]
    for row in range(first, last):
        own, importance, total = people.own_groups[row], people.importance[row], 0.0
        for k in range(width):
            weights[k] = gamma(state, priors[own, k] + people.sent[row, k])
            total += weights[k]
        if total == 0:  # with no count and hardly any concentration, the draw is a corner
            rest, corner = uniform(state) * priors[own].sum(), 0
            while corner < width - 1 and rest >= priors[own, corner]:
                rest, corner = rest - priors[own, corner], corner + 1
            weights[corner] = total = 1.0
        for k in range(width):
            people.weights[row, k] = weights[k] = weights[k] / total
        if shape:
            _write_loads(people, row, model, loads)
            load, seen = dot(weights, loads), 0.0
            for entry in range(people.counts.starts[row], people.counts.starts[row + 1]):
                seen += people.counts.values[entry]
            people.factors[row] = degree_factor(state, shape, seen, load, importance, moments)
        sending = importance * people.factors[row]
        for k in range(width):
            members[own, k] += importance * weights[k]
            exposed[-1, k] += sending * weights[k]
        for entry in range(people.missing.starts[row], people.missing.starts[row + 1]):
            for k in range(width):
                exposed[people.missing.columns[entry], k] += sending * weights[k]
