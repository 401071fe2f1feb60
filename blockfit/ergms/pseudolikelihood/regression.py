"""Weighted logistic regression on distinct rows, which finds collinear and separated terms and fits the rest."""

import itertools
import math
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from scipy import sparse

from blockfit.arrays import Flags, Floats, Ints
from blockfit.compiled import lean_kernel
from blockfit.ergms.pseudolikelihood.rows import PAIRS, TIES, Rows
from blockfit.errors import listing
from blockfit.inference.algebra import Matrix, drop_aliased, inverse, solve
from blockfit.inference.newton import Expansion, maximise
from blockfit.progress import Progress
from blockfit.threads import parallel_map

_ROWS_A_CALL = 1 << 16
_MOST_DENSE = 300
_DECIDED = 30.0
_FAR = 40.0  # log-odds at which a probability is 0 or 1 for any number of pairs


@dataclass
class Solution:
    """Coefficients, of which those in `notes` cannot be reported, for the reason given there.

    All `values` are finite, and together give the fitted probabilities: where an estimate is infinite they lie far
    out in `direction`. `collinear` ones are 0. `covariance` is the inverse Hessian of the `free` ones.
    """

    values: Floats
    free: Flags
    covariance: Floats
    direction: Floats
    collinear: Flags
    log_likelihood: float = 0.0
    notes: dict[int, str] = field(default_factory=dict)

    @property
    def reported(self) -> list[int]:
        """The coefficients that need a standard error."""
        return [column for column in np.flatnonzero(self.free).tolist() if column not in self.notes]


def regress(rows: Rows, names: list[str], start: Floats, free: Flags, progress: Progress) -> Solution:
    """Fit the free coefficients; the others keep their values in `start`."""
    size = len(names)
    if start[~free].any():
        rows = _undecided(rows, linear(rows, np.where(free, 0.0, start)))
    sums, gram = moments(rows, np.ones(rows.size), np.ones(rows.size), size)
    estimate = drop_collinear(gram, names, start, free)
    pairs, ties = rows.tallies[:, PAIRS].sum(), rows.tallies[:, TIES].sum()
    density = math.log((ties + 0.5) / (pairs - ties + 0.5))
    estimate.values += solve(gram, density * sums - gram @ estimate.values, estimate.free)

    while (direction := _climb(rows, estimate, progress)) is not None:
        moves = linear(rows, direction)
        rows = rows.select(np.abs(moves) < 1e-3)
        gram = moments(rows, np.zeros(rows.size), np.ones(rows.size), size)[1]
        lost = {c for column, others in drop_aliased(gram, estimate.free).items() for c in (column, *others)}
        direction -= solve(gram, gram @ direction, estimate.free)
        estimate.values += _FAR * direction
        estimate.direction = 2 * estimate.direction + direction
        for column in lost - estimate.notes.keys():
            estimate.notes[column] = separation_note(direction[column], np.abs(direction).max())
    return estimate


def _undecided(rows: Rows, offsets: Floats) -> Rows:
    """Without the rows that the fixed coefficients alone predict perfectly, next to which the others would vanish."""
    pairs, ties = rows.tallies[:, PAIRS], rows.tallies[:, TIES]
    ruled_out = (ties == 0) & (offsets < offsets[ties > 0].min(initial=0) - _DECIDED)
    certain = (ties == pairs) & (offsets > offsets[ties < pairs].max(initial=0) + _DECIDED)
    return rows.select(~(ruled_out | certain))


def drop_collinear(gram: Matrix, names: list[str], start: Floats, free: Flags) -> Solution:
    """An estimate yet to be fitted, whose free coefficients are 0 and no longer include the collinear ones."""
    kept, notes = free.copy(), {}
    for column, others in drop_aliased(gram, kept).items():
        cause = f"It is collinear with {listing(names[c] for c in others)}" if others else "No pair of nodes changes it"
        notes[column] = f"{cause}, so it cannot be estimated and is left out."
    return Solution(
        np.where(free, 0.0, start), kept, np.zeros(gram.shape), np.zeros(len(free)), free & ~kept, 0.0, notes
    )


def separation_note(move: float, largest_move: float) -> str:
    if abs(move) < 1e-9 * largest_move:
        return "Separation leaves no pair that tells it from the other terms, so it cannot be estimated."
    side = "minus" if move < 0 else "plus"
    return f"Its estimate is {side} infinity (separation): alone or with other terms, it predicts some pairs perfectly."


def _climb(rows: Rows, estimate: Solution, progress: Progress) -> Floats | None:
    """Returns None at the maximum, or a direction in which the likelihood rises for ever."""

    def separates(step: Floats) -> bool:
        moves, pairs, ties = linear(rows, step), rows.tallies[:, PAIRS], rows.tallies[:, TIES]
        return bool((ties[moves <= -1e-3] == 0).all() and (ties == pairs)[moves >= 1e-3].all())

    summit = maximise(
        partial(evaluate, rows), estimate.values, estimate.free, partial(reach, rows), progress, separates
    )
    estimate.values, estimate.log_likelihood = summit.point, summit.expansion.value
    if summit.ridge is None:
        estimate.covariance = inverse(summit.expansion.information, estimate.free)
    return summit.ridge


def reach(rows: Rows, step: Floats) -> float:
    """The most that a step changes any row's log-odds."""
    return float(np.abs(linear(rows, step)).max(initial=0))


def evaluate(rows: Rows, coefficients: Floats) -> Expansion:
    """The log-pseudolikelihood."""

    def of_part(part: Rows) -> tuple[float, Floats, Matrix]:
        residuals, weights = np.empty((2, part.size))
        value = _logistic(linear(part, coefficients), part.tallies, residuals, weights)
        return value, *moments(part, residuals, weights, len(coefficients))

    starts = range(0, max(rows.size, 1), _ROWS_A_CALL)
    first, *rest = parallel_map(of_part, (rows.select(slice(start, start + _ROWS_A_CALL)) for start in starts))
    return Expansion(*(sum(others, one) for one, *others in zip(first, *rest, strict=True)))


def evaluate_blocks(
    rows: Rows, starts: Ints, coefficients: Floats, places: Ints, progress: Progress
) -> tuple[Floats, Floats]:
    """The gradient and minus the Hessian of the rows from each start to the next, with column c at `places[c]`."""
    n_blocks, width = len(starts) - 1, places.max() + 1
    gradients, halves = np.zeros((n_blocks, width)), np.zeros((n_blocks, width, width))

    def of_blocks(span: tuple[int, int]) -> None:
        progress.check()
        some, bounds = slice(*span), starts[span[0] : span[1] + 1]
        part = rows.select(slice(bounds[0], bounds[-1]))
        residuals, weights = np.empty((2, part.size))
        _logistic(linear(part, coefficients), part.tallies, residuals, weights)
        placed = part._replace(columns=places.astype(np.int32)[part.columns])
        _add_moments_by_block(placed, bounds - bounds[0], residuals, weights, gradients[some], halves[some])

    firsts = np.flatnonzero(np.diff(starts[:-1] // _ROWS_A_CALL, prepend=-1))
    parallel_map(of_blocks, itertools.pairwise([*firsts.tolist(), n_blocks]))
    return gradients, halves + halves.transpose(0, 2, 1)


def linear(rows: Rows, coefficients: Floats) -> Floats:
    """X times the coefficients."""
    result = np.zeros(rows.size)
    _add_linear(rows, coefficients, result)
    return result


def moments(rows: Rows, first: Floats, second: Floats, n_columns: int) -> tuple[Floats, Matrix]:
    """X' first, and X' diag(second) X, which is sparse if the columns are many."""
    if n_columns > _MOST_DENSE:
        starts = np.arange(rows.size + 1) * rows.columns.shape[1]
        design = sparse.csr_array((rows.values.ravel(), rows.columns.ravel(), starts), (rows.size, n_columns))
        return first @ design, (design.T @ (sparse.diags_array(second) @ design)).tocsr()
    vector, matrix = np.zeros(n_columns), np.zeros((n_columns, n_columns))
    _add_moments(rows, first, second, vector, matrix)
    return vector, matrix + matrix.T


@lean_kernel
def _add_linear(rows: Rows, coefficients: Floats, result: Floats) -> None:
    for row in range(len(result)):
        for slot in range(rows.columns.shape[1]):
            result[row] += coefficients[np.uint32(rows.columns[row, slot])] * rows.values[row, slot]


@lean_kernel
def _add_moments(rows: Rows, first: Floats, second: Floats, vector: Floats, half_matrix: Floats) -> None:
    for row in range(len(first)):
        for slot in range(rows.columns.shape[1]):
            column, value = np.uint32(rows.columns[row, slot]), rows.values[row, slot]
            vector[column] += first[row] * value
            half_matrix[column, column] += 0.5 * second[row] * value * value
            for other in range(slot):
                half_matrix[column, np.uint32(rows.columns[row, other])] += (
                    second[row] * value * rows.values[row, other]
                )


@lean_kernel
def _add_moments_by_block(
    rows: Rows, starts: Ints, first: Floats, second: Floats, vectors: Floats, halves: Floats
) -> None:
    for block in range(len(vectors)):
        start, stop = starts[block], starts[block + 1]
        part = Rows(rows.columns[start:stop], rows.values[start:stop], rows.tallies[start:stop])
        _add_moments(part, first[start:stop], second[start:stop], vectors[block], halves[block])


@lean_kernel
def _logistic(log_odds: Floats, tallies: Floats, residuals: Floats, weights: Floats) -> float:
    """The binomial log-likelihood; writes ties - pairs p, and pairs p (1 - p), exactly also where p is near 0 or 1."""
    total = 0.0
    for row in range(len(log_odds)):
        pairs, ties, size = tallies[row, PAIRS], tallies[row, TIES], abs(log_odds[row])
        odds = math.exp(-size)
        rare_chance, rare = odds / (1 + odds), ties if log_odds[row] < 0 else pairs - ties
        total -= rare * size + pairs * math.log1p(odds)
        residuals[row] = (rare - pairs * rare_chance) * (1 if log_odds[row] < 0 else -1)
        weights[row] = pairs * rare_chance * (1 - rare_chance)
    return total
