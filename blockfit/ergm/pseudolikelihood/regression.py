"""Weighted logistic regression on distinct rows, which finds collinear and separated terms and fits the rest."""

import math
from dataclasses import dataclass, field

import numpy as np
from scipy import linalg

from blockfit.arrays import Flags, Floats
from blockfit.compiled import lean_kernel
from blockfit.ergm.pseudolikelihood.rows import PAIRS, TIES, Rows
from blockfit.errors import BlockfitError, listing
from blockfit.progress import Progress
from blockfit.threads import parallel_map

_ROWS_A_CALL = 1 << 16
_MOST_STEPS = 200
_FAR = 40.0  # log-odds at which a probability is 0 or 1 for any number of pairs


@dataclass
class Estimate:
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


def regress(rows: Rows, names: list[str], start: Floats, free: Flags, progress: Progress) -> Estimate:
    """Fit the free coefficients; the others keep their values in `start`."""
    size = len(names)
    sums, gram = moments(rows, np.ones(rows.size), np.ones(rows.size), size)
    estimate = drop_collinear(gram, names, start, free)
    pairs, ties = rows.tallies[:, PAIRS].sum(), rows.tallies[:, TIES].sum()
    density = math.log((ties + 0.5) / (pairs - ties + 0.5))
    estimate.values += solve(gram, density * sums - gram @ estimate.values, estimate.free)

    while (direction := _climb(rows, estimate, progress)) is not None:
        moves = linear(rows, direction)
        rows = rows.select(np.abs(moves) < 1e-3)
        gram = moments(rows, np.zeros(rows.size), np.ones(rows.size), size)[1]
        lost = {c for column, others in _drop_aliased(gram, estimate.free).items() for c in (column, *others)}
        direction -= solve(gram, gram @ direction, estimate.free)
        estimate.values += _FAR * direction
        estimate.direction = 2 * estimate.direction + direction
        for column in lost - estimate.notes.keys():
            estimate.notes[column] = _separation_note(direction[column], np.abs(direction).max())
    return estimate


def drop_collinear(gram: Floats, names: list[str], start: Floats, free: Flags) -> Estimate:
    """An estimate yet to be fitted, whose free coefficients are 0 and no longer include the collinear ones."""
    kept, notes = free.copy(), {}
    for column, others in _drop_aliased(gram, kept).items():
        cause = f"It is collinear with {listing(names[c] for c in others)}" if others else "No pair of nodes changes it"
        notes[column] = f"{cause}, so it cannot be estimated and is left out."
    return Estimate(
        np.where(free, 0.0, start), kept, np.zeros(gram.shape), np.zeros(len(free)), free & ~kept, 0.0, notes
    )


def _separation_note(move: float, largest_move: float) -> str:
    if abs(move) < 1e-9 * largest_move:
        return "Separation leaves no pair that tells it from the other terms, so it cannot be estimated."
    side = "minus" if move < 0 else "plus"
    return f"Its estimate is {side} infinity (separation): alone or with other terms, it predicts some pairs perfectly."


def _climb(rows: Rows, estimate: Estimate, progress: Progress) -> Floats | None:
    """Newton's method. Returns None at the maximum, or a direction in which the likelihood rises for ever."""
    value, gradient, hessian = evaluate(rows, estimate.values)
    for _ in range(_MOST_STEPS):
        progress.check()
        step = solve(hessian, gradient, estimate.free)
        gain = gradient @ step
        if gain < 1e-9 * (1 + abs(value)):
            moves = linear(rows, step)
            pairs, ties = rows.tallies[:, PAIRS], rows.tallies[:, TIES]
            largest = np.abs(moves).max(initial=0)
            if largest < 1e-6 or (largest < 1e-3 and gain < 1e-18):
                estimate.values += step
                estimate.log_likelihood = value
                estimate.covariance = solve(hessian, np.eye(len(step)), estimate.free)
                return None
            if largest > 0.5 and (ties[moves <= -1e-3] == 0).all() and (ties == pairs)[moves >= 1e-3].all():
                return step
        for _ in range(60):
            trial = evaluate(rows, estimate.values + step)
            if trial[0] >= value - 1e-12 * abs(value):
                break
            step /= 2
        estimate.values += step
        value, gradient, hessian = trial
    raise BlockfitError("The pseudolikelihood did not converge: some terms are nearly collinear. Remove or centre one.")


def _drop_aliased(gram: Floats, free: Flags) -> dict[int, list[int]]:
    """Unflag each column that earlier free ones determine, as R does, and return which those are."""
    scale = np.sqrt(np.diag(gram))
    aliased: dict[int, list[int]] = {int(column): [] for column in np.flatnonzero(free & (scale == 0))}
    free &= scale > 0
    columns = np.flatnonzero(free)
    ridge = 1e-14 * (10 + len(columns) ** 0.5)
    unit = gram[np.ix_(columns, columns)] / np.outer(scale[columns], scale[columns])
    pivots = np.diag(_cholesky(unit, ridge)) ** 2
    dropped = columns[pivots < 100 * ridge]
    free[dropped] = False
    if len(dropped):
        parts = np.abs(solve(gram, gram[:, dropped], free)) * scale[:, None] / scale[dropped]
        aliased |= {int(column): np.flatnonzero(parts[:, k] > 1e-6).tolist() for k, column in enumerate(dropped)}
    return aliased


def is_singular(covariance: Floats, free: Flags) -> bool:
    return bool(_drop_aliased(covariance, free.copy()))


def solve(matrix: Floats, right: Floats, free: Flags) -> Floats:
    """Solve a positive definite system on its free columns, scaled so that their units do not matter."""
    result = np.zeros(right.shape)
    if free.any():
        part = matrix[np.ix_(free, free)]
        scale = np.sqrt(np.maximum(np.diag(part), 1e-300))
        factor = _cholesky(part / np.outer(scale, scale), 0.0)
        result[free] = (linalg.cho_solve((factor, True), (right[free].T / scale).T, check_finite=False).T / scale).T
    return result


def _cholesky(unit: Floats, ridge: float) -> Floats:
    while True:
        try:
            return linalg.cholesky(unit + ridge * np.eye(len(unit)), lower=True, check_finite=False)
        except np.linalg.LinAlgError:
            if ridge > 1:
                raise
            ridge = max(4 * ridge, 1e-15)


def evaluate(rows: Rows, coefficients: Floats) -> tuple[float, Floats, Floats]:
    """The log-pseudolikelihood, its gradient, and minus its Hessian."""

    def of_part(part: Rows) -> tuple[float, Floats, Floats]:
        residuals, weights = np.empty((2, part.size))
        value = _logistic(linear(part, coefficients), part.tallies, residuals, weights)
        return value, *moments(part, residuals, weights, len(coefficients))

    step = max(_ROWS_A_CALL, len(coefficients) ** 2)
    parts = parallel_map(of_part, (rows.select(slice(at, at + step)) for at in range(0, max(rows.size, 1), step)))
    value, gradient, hessian = (np.sum(pieces, axis=0) for pieces in zip(*parts, strict=True))
    return value, gradient, hessian


def linear(rows: Rows, coefficients: Floats) -> Floats:
    """X times the coefficients."""
    result = np.zeros(rows.size)
    _add_linear(rows, coefficients, result)
    return result


def moments(rows: Rows, first: Floats, second: Floats, n_columns: int) -> tuple[Floats, Floats]:
    """X' first, and X' diag(second) X."""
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
