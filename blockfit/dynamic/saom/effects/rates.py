"""The effects on the logarithm of the rate at which an actor gets chances, to change its ties or a behavior."""

# ruff: noqa: N802

import numpy as np

from blockfit.dynamic.saom.actors import Actors
from blockfit.dynamic.saom.effects.definition import effect
from blockfit.dynamic.saom.quantities import Quantity, ego, per, weighted
from blockfit.network.graph import IN, OUT


@effect("rate")
def RateX(actors: Actors, attr: str) -> Quantity:
    """The actor's centred value of an attribute or a behavior."""
    return actors.attribute(attr).ego


@effect("rate")
def outRate(actors: Actors) -> Quantity:
    """Its out-degree."""
    return ego(OUT)


@effect("rate")
def outRateLog(actors: Actors) -> Quantity:
    """The logarithm of 1 more than its out-degree."""
    return weighted(np.log1p, ego(OUT))


@effect("rate")
def outRateInv(actors: Actors) -> Quantity:
    """1 over 1 more than its out-degree."""
    return per(ego(OUT) + 1)


@effect("rate", "directed", "outRate")
def inRate(actors: Actors) -> Quantity:
    """Its in-degree."""
    return ego(IN)
