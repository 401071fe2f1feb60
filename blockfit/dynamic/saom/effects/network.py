"""The effects in an actor's choice of ties. The docstrings have i for the actor, and sum over its ties i -> j."""

# ruff: noqa: N802

import functools
import math
from typing import Annotated

import numpy as np
from pydantic import Field

from blockfit.arrays import Floats
from blockfit.dynamic.saom.actors import Actors
from blockfit.dynamic.saom.effects.definition import OfTies, effect
from blockfit.dynamic.saom.kernels.state import MUTUAL, UNTIED
from blockfit.dynamic.saom.quantities import (
    PATHS,
    RETURNED,
    TIED,
    ZERO,
    Quantity,
    Weight,
    alter,
    ego,
    is_positive,
    is_zero,
    links,
    links_reached,
    weighted,
)
from blockfit.ergms.terms.weights import geometric_weight
from blockfit.errors import InputError
from blockfit.network.graph import IN, OUT

Decay = Annotated[int, Field(ge=0, le=2000)]  # in hundredths

_CYCLES = links(IN, OUT)  # j -> h -> i
_SHARED_TARGETS = links(OUT, OUT)  # i -> h <- j
_SHARED_SOURCES = links(IN, IN)  # i <- h -> j
_OTHER_TIES = ego(OUT) - TIED
_IN_DEGREE = alter(IN) + 1 - TIED  # with the tie


@effect("network")
def density(actors: Actors) -> OfTies:
    """1."""
    return OfTies.dyadic(1)


@effect("network", "directed")
def recip(actors: Actors) -> OfTies:
    """Whether j -> i."""
    return OfTies.dyadic(RETURNED)


@effect("network", "directed", "transTriads")
def transTrip(actors: Actors) -> OfTies:
    """The paths i -> h -> j."""
    return OfTies(PATHS + _SHARED_TARGETS, PATHS)


@effect("network", "undirected", "transTrip")
def transTriads(actors: Actors) -> OfTies:
    """Half the shared partners, which makes i's triangles. The statistic counts each triangle once."""
    return OfTies(PATHS, PATHS / 6)


@effect("network", "directed", "transTriads")
def transMedTrip(actors: Actors) -> OfTies:
    """The h with h -> i and h -> j."""
    return OfTies.dyadic(_SHARED_SOURCES)


@effect("network", "directed", "transTriads")
def transRecTrip(actors: Actors) -> OfTies:
    """The paths i -> h -> j, if j -> i."""
    return OfTies(RETURNED * PATHS + links(MUTUAL, OUT), RETURNED * PATHS)


@effect("network", "directed", "transTriads")
def cycle3(actors: Actors) -> OfTies:
    """The paths j -> h -> i. The statistic counts each cycle once."""
    return OfTies(_CYCLES, _CYCLES / 3)


@effect("network")
def transTies(actors: Actors) -> OfTies:
    """Whether there is a path i -> h -> j."""
    opened = _by_tie(links_reached(OUT, OUT, 1, 1), links_reached(OUT, OUT, 0, 0))
    return OfTies(is_positive(PATHS) + opened, is_positive(PATHS))


@effect("network")
def nbrDist2(actors: Actors) -> OfTies:
    """Not a sum over ties: the number of actors at distance 2 from i."""
    unreached = alter(OUT) - RETURNED - _SHARED_TARGETS - links_reached(UNTIED, OUT, 1, math.inf)
    return OfTies(_by_tie(links_reached(UNTIED, OUT, 1, 1), unreached) - is_positive(PATHS), ZERO, is_positive(PATHS))


@effect("network")
def balance(actors: Actors) -> OfTies:
    """Over all third actors h: the mean disagreement of any two at the starts of periods, less 1 if just one of i and
    j is tied to h."""
    disagreements = triples = 0
    for cohort in actors.cohorts:
        ties, n = actors.numbers_in(cohort)[actors.panel.ties(cohort.wave)], len(cohort.nodes)
        degrees = np.bincount(ties[(ties >= 0).all(axis=1), int(actors.directed) :].ravel())
        disagreements, triples = disagreements + 2 * int(degrees @ (n - 1 - degrees)), triples + n * (n - 1) * (n - 2)
    expected = {each[:2]: (len(each.nodes) - 2) * disagreements / max(triples, 1) for each in actors.all_cohorts()}
    share = actors.by_cohort("balance", expected) - _OTHER_TIES - (alter(OUT) - RETURNED) + 2 * _SHARED_TARGETS
    return OfTies(share + 2 * PATHS - _OTHER_TIES, share)


@effect("network", "directed", "gwesp")
def gwespFF(actors: Actors, parameter: Decay = 69) -> OfTies:
    """The paths i -> h -> j, geometrically weighted with the decay `parameter` / 100. Like all gwesp effects it is
    elementary: a choice weighs the tie itself, and not what it does to i's other ties."""
    return _geometric(parameter, PATHS)


@effect("network", "directed", "gwesp")
def gwespBB(actors: Actors, parameter: Decay = 69) -> OfTies:
    """Likewise for i <- h <- j."""
    return _geometric(parameter, _CYCLES)


@effect("network", "directed", "gwesp")
def gwespFB(actors: Actors, parameter: Decay = 69) -> OfTies:
    """Likewise for i -> h <- j."""
    return _geometric(parameter, _SHARED_TARGETS)


@effect("network", "directed", "gwesp")
def gwespBF(actors: Actors, parameter: Decay = 69) -> OfTies:
    """Likewise for i <- h -> j."""
    return _geometric(parameter, _SHARED_SOURCES)


@effect("network", "directed", "gwesp")
def gwespRR(actors: Actors, parameter: Decay = 69) -> OfTies:
    """Likewise for i <-> h <-> j."""
    return _geometric(parameter, links(MUTUAL, MUTUAL))


@effect("network", "undirected", "gwespFF")
def gwesp(actors: Actors, parameter: Decay = 69) -> OfTies:
    """Likewise for the shared partners."""
    return _geometric(parameter, PATHS)


@effect("network")
def inPop(actors: Actors) -> OfTies:
    """The in-degree of j."""
    return OfTies.dyadic(_IN_DEGREE)


@effect("network")
def inPopSqrt(actors: Actors) -> OfTies:
    """Its square root."""
    return OfTies.dyadic(weighted(np.sqrt, _IN_DEGREE))


@effect("network", "directed", "inPop")
def outPop(actors: Actors) -> OfTies:
    """The out-degree of j."""
    return OfTies.dyadic(alter(OUT))


@effect("network", "directed", "inPopSqrt")
def outPopSqrt(actors: Actors) -> OfTies:
    """Its square root."""
    return OfTies.dyadic(weighted(np.sqrt, alter(OUT)))


@effect("network", "directed", "outAct")
def inAct(actors: Actors) -> OfTies:
    """The in-degree of i."""
    return OfTies.dyadic(ego(IN))


@effect("network", "directed", "outActSqrt")
def inActSqrt(actors: Actors) -> OfTies:
    """Its square root."""
    return OfTies.dyadic(weighted(np.sqrt, ego(IN)))


@effect("network")
def outAct(actors: Actors) -> OfTies:
    """The out-degree of i."""
    return OfTies(2 * _OTHER_TIES + 1, ego(OUT))


@effect("network")
def outActSqrt(actors: Actors) -> OfTies:
    """Its square root."""
    return _of_out_degree(lambda degree: degree**1.5)


@effect("network")
def outTrunc(actors: Actors, parameter: Annotated[int, Field(ge=1, le=10**6)] = 1) -> OfTies:
    """Not a sum over ties: the out-degree of i, up to `parameter`."""
    return _of_out_degree(lambda degree: np.minimum(degree, parameter))


@effect("network")
def egoX(actors: Actors, attr: str) -> OfTies:
    """The value of i. All values are centred on their mean."""
    return OfTies.dyadic(actors.attribute(attr).ego)


@effect("network")
def egoSqX(actors: Actors, attr: str) -> OfTies:
    """Its square."""
    return OfTies.dyadic(actors.attribute(attr).ego * actors.attribute(attr).ego)


@effect("network")
def altX(actors: Actors, attr: str) -> OfTies:
    """The value of j."""
    return OfTies.dyadic(actors.attribute(attr).alter)


@effect("network")
def altSqX(actors: Actors, attr: str) -> OfTies:
    """Its square."""
    return OfTies.dyadic(actors.attribute(attr).alter * actors.attribute(attr).alter)


@effect("network")
def egoXaltX(actors: Actors, attr: str) -> OfTies:
    """The product of the two values."""
    return OfTies.dyadic(actors.attribute(attr).ego * actors.attribute(attr).alter)


@effect("network", "directed", "absDiffX")
def diffX(actors: Actors, attr: str) -> OfTies:
    """The value of j less that of i."""
    return OfTies.dyadic(_difference(actors, attr))


@effect("network")
def diffSqX(actors: Actors, attr: str) -> OfTies:
    """The square of that difference."""
    return OfTies.dyadic(_difference(actors, attr) * _difference(actors, attr))


@effect("network")
def absDiffX(actors: Actors, attr: str) -> OfTies:
    """The size of that difference."""
    return OfTies.dyadic(abs(_difference(actors, attr)))


@effect("network")
def simX(actors: Actors, attr: str) -> OfTies:
    """The similarity: 1 less that size over the range, centred on its mean over all pairs."""
    return OfTies.dyadic(actors.attribute(attr).similarity(abs(_difference(actors, attr))))


@effect("network", "directed", "absDiffX")
def higher(actors: Actors, attr: str) -> OfTies:
    """1 if i has the higher value, and a half if they are equal."""
    return OfTies.dyadic(is_positive(-_difference(actors, attr)) + is_zero(_difference(actors, attr)) / 2)


@effect("network")
def sameX(actors: Actors, attr: str) -> OfTies:
    """Whether the values are equal. They may be text."""
    return OfTies.dyadic(actors.match(attr))


@effect("network")
def X(actors: Actors, x: str) -> OfTies:
    """The column `x` of the table of pairs, centred on its mean in each network. A pair that the table lacks has 0."""
    return OfTies.dyadic(actors.of_pairs(x))


@effect("network")
def period(actors: Actors, number: int) -> OfTies:
    """1 in this period, counted from 1. `period(2):recip` lets an effect differ there."""
    return OfTies.dyadic(in_period(actors, number))


def in_period(actors: Actors, number: int) -> Quantity:
    """Forecasts go on as in the last."""
    if not 1 <= number <= (last := len(actors.panel) - 1):
        raise InputError(f"There is no period {number}: these waves have the periods from 1 to {last}.")
    return ego(actors.row(("period", number), 1.0 * (np.arange(1, last + 2).clip(1, last) == number)[:, None]))


def _by_tie(if_tied: Quantity, if_untied: Quantity) -> Quantity:
    return if_untied + TIED * (if_tied - if_untied)


def _geometric(parameter: int, count: Quantity) -> OfTies:
    return OfTies.dyadic(weighted(functools.partial(geometric_weight, parameter / 100), count))


def _of_out_degree(value: Weight) -> OfTies:
    def share(degree: Floats) -> Floats:
        return value(degree) / np.maximum(degree, 1)

    return OfTies(weighted(lambda degree: value(degree + 1) - value(degree), _OTHER_TIES), weighted(share, ego(OUT)))


def _difference(actors: Actors, attr: str) -> Quantity:
    return actors.attribute(attr).alter - actors.attribute(attr).ego
