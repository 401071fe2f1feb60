"""Mending the information of the Gaussian stand-in by what is measured.

Dependence and the effects' variances explain much the same thing, so the information that tells them apart is a small
difference of rough parts. A secant measures it along that ridge. In tiny blocks degrees are far from Gaussian and every
part is off; but where such blocks are many, their scores show the information.
"""

import numpy as np
from scipy import linalg

from blockfit.arrays import Floats, Ints
from blockfit.inference.algebra import inverse
from blockfit.inference.approximation import Slope

_LEAST_SIZE, _TINY_SIZE, _MANY_BLOCKS = 4, 8, 50
_LEAST_RATIO = 0.25  # of the information that is measured, to what was expected
_LEAST_OF_STAND_IN = 0.01


def are_tiny(sizes: Ints, least_size: int = _TINY_SIZE) -> bool:
    """Whether most nodes are in blocks of fewer."""
    return bool(sizes[sizes < least_size].sum() > sizes.sum() / 2)


def are_tiny_but_many(sizes: Ints) -> bool:
    """Whether the blocks' scores show the information: none dominates, and they have graphs enough to show it."""
    pairs = sizes * (sizes - 1.0)
    return are_tiny(sizes) and not are_tiny(sizes, _LEAST_SIZE) and pairs.sum() ** 2 >= _MANY_BLOCKS * pairs @ pairs


def ridge_of(slope: Slope, variance: int, dependent: Ints) -> Floats:
    """One standard error of the way on which the variance trades off against the likest dependent coefficient."""
    errors = np.sqrt(np.diag(slope.covariance)).clip(1e-150)
    ridge = slope.covariance[variance] / errors[variance]
    if len(dependent):
        other = dependent[np.abs(ridge / errors)[dependent].argmax()]
        ridge = ridge + np.sign(ridge[other]) * slope.covariance[other] / errors[other]
    return ridge / (ridge @ inverse(slope.covariance, slope.free) @ ridge) ** 0.5


def with_secant(information: Floats, step: Floats, fall: Floats) -> Floats:
    """The BFGS update, with Powell's damping so that noise cannot take all the information away."""
    expected = information @ step
    ratio = (step @ fall) / (step @ expected)
    if ratio < _LEAST_RATIO:
        fall = expected + (1 - _LEAST_RATIO) / (1 - ratio) * (fall - expected)
    return information - np.outer(expected, expected) / (step @ expected) + np.outer(fall, fall) / (step @ fall)


def with_block_scores(information: Floats, places: Ints, scores: Floats, noise: Floats) -> Floats:
    """At the places it becomes the covariance of the blocks' scores, less that of their Monte Carlo `noise`."""
    own = information[np.ix_(places, places)]
    scores, noise = (each[:, places] - each[:, places].mean(axis=0) for each in (scores, noise))
    noisy = scores.T @ scores + _LEAST_OF_STAND_IN * own
    shares, directions = linalg.eigh(noise.T @ noise, noisy)
    root = noisy @ directions * np.sqrt((1 - shares).clip(_LEAST_RATIO))
    ratios, directions = linalg.eigh(root @ root.T, own)
    scaling = np.eye(len(information))
    scaling[np.ix_(places, places)] = directions * np.sqrt(ratios) @ directions.T @ own
    return scaling.T @ information @ scaling
