"""Ways to weight a histogram's bins, each with the name of its statistic."""

import math
from functools import partial
from typing import Annotated

import numpy as np
from pydantic import BeforeValidator, Field
from scipy.special import comb, xlog1py

from blockfit.arrays import Floats
from blockfit.ergms.arguments import as_list
from blockfit.ergms.statistics import CurvedWeight, Weight
from blockfit.errors import InputError
from blockfit.network.levels import r_text

Weights = list[tuple[str, Weight]]
Vector = (BeforeValidator(as_list), Field(min_length=1, max_length=200))
Values = Annotated[list[Annotated[int, Field(ge=0, le=10**9)]], *Vector]
Sizes = Annotated[list[Annotated[int, Field(ge=1, le=20)]], *Vector]
Limits = Annotated[list[Annotated[float, Field(ge=0)]], *Vector]
Decay = Annotated[float, Field(ge=0, le=50)]


def pairs(k: Floats) -> Floats:
    return k * (k - 1) / 2


def any_at_all(k: Floats) -> np.ndarray:
    return k > 0


def exactly(name: str, values: list[int]) -> Weights:
    return [(f"{name}{value}", partial(np.equal, value)) for value in values]


def stars(name: str, sizes: list[int]) -> Weights:
    def of_size(size: int, degrees: Floats) -> Floats:
        return np.rint(comb(degrees, size))

    return [(f"{name}{size}", partial(of_size, size)) for size in sizes]


def ranges(name: str, starts: list[float], ends: list[float]) -> Weights:
    def inside(start: float, end: float, degrees: Floats) -> np.ndarray:
        return (start <= degrees) & (degrees < end)

    if len(starts) != len(ends) and 1 not in (len(starts), len(ends)):
        raise InputError("A degree range needs as many values of `to` as of `from`, or a single one of either.")
    spans = np.column_stack(np.broadcast_arrays(starts, ends)).tolist()
    if not all(start < end for start, end in spans):
        raise InputError("A degree range needs `from` below `to`.")
    return [(f"{name}{a:g}" + ("+" if math.isinf(b) else f"to{b:g}"), partial(inside, a, b)) for a, b in spans]


def geometric(name: str, decay: float, fixed: bool) -> Weights:
    if fixed:
        return [(f"{name}.fixed.{r_text(float(decay))}", partial(geometric_weight, decay))]
    return [
        (name, CurvedWeight(geometric_weight, decay, is_derivative=False)),
        (f"{name}.decay", CurvedWeight(_geometric_derivative, decay, is_derivative=True)),
    ]


def geometric_weight(decay: float, k: Floats) -> Floats:
    """e^decay (1 - (1 - e^-decay)^k), with which each further tie or partner counts less."""
    return -np.exp(decay) * np.expm1(xlog1py(k, -np.exp(-decay)))


def _geometric_derivative(decay: float, k: Floats) -> Floats:
    return np.where(k > 1, geometric_weight(decay, k) - k * (-np.expm1(-decay)) ** np.maximum(k - 1, 0), 0)
