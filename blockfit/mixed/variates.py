"""Random variates for the samplers' kernels."""

import math
from typing import Any

import numpy as np

from blockfit.arrays import Bits, Floats
from blockfit.compiled import inlined, lean_kernel
from blockfit.rng import uniform

EXCESS, SQUARES = range(2)
_LEAST_POWER = 14
_INVERTED = 25.0  # a count with a larger mean is first split at one of its order statistics
widened: Any = np.int64  # a kernel that is passed an int32 would be compiled a second time


@inlined
def exponential(state: Bits) -> float:
    return -math.log(1 - uniform(state))


@inlined
def normal(state: Bits) -> float:
    """By Leva's ratio of uniforms, which seldom takes a logarithm."""
    while True:
        u, v = 1 - uniform(state), 1.7156 * (uniform(state) - 0.5)
        x, y = u - 0.449871, abs(v) + 0.386595
        distance = x * x + y * (0.196 * y - 0.25472 * x)
        if distance < 0.27597 or (distance < 0.27846 and v * v < -4 * u * u * math.log(u)):
            return v / u


@lean_kernel
def gamma(state: Bits, shape: float) -> float:
    """By Marsaglia and Tsang's method, or below a shape of 1 by Ahrens and Dieter's. About a millionth or less is 0."""
    while shape < 1:
        top = 1 + shape / math.e
        place = top * (1 - uniform(state))
        if place <= 1 - _LEAST_POWER * shape or shape <= 0:
            return 0.0
        if place <= 1:
            value, u = math.exp(math.log(place) / shape), uniform(state)
            if u <= 1 - value or u <= math.exp(-value):
                return value
        elif place < top:
            value = -math.log((top - place) / shape)
            if uniform(state) <= value ** (shape - 1):
                return value
    centre = shape - 1 / 3
    step = 1 / math.sqrt(9 * centre)
    while True:
        x = normal(state)
        cube, u = (1 + step * x) ** 3, uniform(state)
        if cube > 0 and (u < 1 - 0.0331 * x**4 or math.log(u) < x * x / 2 + centre * (1 - cube + math.log(cube))):
            return centre * cube


@inlined
def degree_factor(state: Bits, shape: float, degree: float, load: float, weight: float, moments: Floats) -> float:
    """From its posterior. `moments` gains, times `weight`, the EXCESS and the SQUARES that tell of the `shape`."""
    moments[EXCESS] += weight * ((degree - load) ** 2 - degree)
    moments[SQUARES] += weight * load**2
    return gamma(state, shape + degree) / (shape + load)


@lean_kernel
def binomial(state: Bits, trials: int, chance: float) -> int:
    count = 0
    while trials * min(chance, 1 - chance) > _INVERTED:
        rank = trials // 2 + 1
        below = gamma(state, float(rank))
        middle = below / (below + gamma(state, float(trials + 1 - rank)))
        if middle < chance:
            count, trials, chance = count + rank, trials - rank, (chance - middle) / (1 - middle)
        else:
            trials, chance = rank - 1, chance / middle
    rare = max(min(chance, 1 - chance), 0.0)
    term, odds, rest, seen = (1 - rare) ** trials, rare / (1 - rare), uniform(state), 0
    while rest >= term and seen < trials:
        rest, term, seen = rest - term, term * (odds * (trials - seen) / (seen + 1)), seen + 1
    return count + (seen if chance <= 0.5 else trials - seen)


@lean_kernel
def poisson(state: Bits, mean: float) -> int:
    count = 0
    while mean > _INVERTED:
        rank = int(0.875 * mean)
        arrival = gamma(state, float(rank))
        if arrival >= mean:
            return count + binomial(state, rank - 1, mean / arrival)
        count, mean = count + rank, mean - arrival
    rest, seen = uniform(state), 0
    if rest < 1 - mean:
        return count
    term = math.exp(-mean)
    while rest >= term > 0:
        rest, term, seen = rest - term, term * (mean / (seen + 1)), seen + 1
    return count + seen


@lean_kernel
def tables(state: Bits, count: int, weight: float) -> int:
    """How many of `count` draws from Polya's urn came from its prior `weight`: the Chinese restaurant's tables.

    Draw n does with a chance of weight / (weight + n). That only falls, so a long run is skipped through and thinned.
    """
    found, place = min(count, 1), 1
    while place < count:
        chance = weight / (weight + place)
        if chance > 0.2:
            found, place = found + (uniform(state) < chance), place + 1
            continue
        u = uniform(state)
        if u >= chance * (count - place):
            break
        skipped = math.log1p(-u) / math.log1p(-chance)
        if skipped >= count - place:
            break
        place += int(skipped)
        found, place = found + (uniform(state) * chance * (weight + place) < weight), place + 1
    return found
