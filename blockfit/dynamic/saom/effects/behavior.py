"""The effects in an actor's choice of a behavior. The docstrings have z for its centred value, and call those whom
the actor is tied to its alters. A mean over no alters is 0."""

# ruff: noqa: N802

from blockfit.dynamic.saom.effects.definition import Behaving, OfBehavior, effect
from blockfit.dynamic.saom.effects.network import in_period
from blockfit.dynamic.saom.quantities import OPTION, Quantity, distance, ego, per, total
from blockfit.errors import InputError
from blockfit.network.graph import IN, OUT


@effect("behavior")
def linear(of: Behaving) -> OfBehavior:
    """z."""
    return OfBehavior.linear(1)


@effect("behavior")
def quad(of: Behaving) -> OfBehavior:
    """z squared."""
    if of.behavior.seen[-1] - of.behavior.seen[0] < 2:
        raise InputError(f"'{of.behavior.name}' has two levels, so quad says no more than linear. Remove quad.")
    return OfBehavior(OPTION * OPTION)


@effect("behavior")
def avSim(of: Behaving) -> OfBehavior:
    """The mean similarity to the alters, centred as in simX."""
    return OfBehavior(_similarity(of, OUT) * per(_count(of, OUT)))


@effect("behavior")
def totSim(of: Behaving) -> OfBehavior:
    """The total of those similarities."""
    return OfBehavior(_similarity(of, OUT))


@effect("behavior")
def avAlt(of: Behaving) -> OfBehavior:
    """z times the alters' mean."""
    return OfBehavior.linear(total(of.behavior.row) * per(_count(of, OUT)))


@effect("behavior")
def totAlt(of: Behaving) -> OfBehavior:
    """z times the alters' total."""
    return OfBehavior.linear(total(of.behavior.row))


@effect("behavior", "directed", "avSim")
def avInSim(of: Behaving) -> OfBehavior:
    """As avSim, for those who are tied to the actor."""
    return OfBehavior(_similarity(of, IN) * per(_count(of, IN)))


@effect("behavior", "directed", "avAlt")
def avInAlt(of: Behaving) -> OfBehavior:
    """As avAlt, for those who are tied to the actor."""
    return OfBehavior.linear(total(of.behavior.row, IN) * per(_count(of, IN)))


@effect("behavior", "directed", "outdeg")
def indeg(of: Behaving) -> OfBehavior:
    """z times the in-degree."""
    return OfBehavior.linear(ego(IN))


@effect("behavior")
def outdeg(of: Behaving) -> OfBehavior:
    """z times the out-degree."""
    return OfBehavior.linear(ego(OUT))


@effect("behavior")
def effFrom(of: Behaving, attr: str) -> OfBehavior:
    """z times the actor's value of an attribute or of another behavior."""
    return OfBehavior.linear(ego(_row_of_other(of, attr, "quad")))


@effect("behavior")
def avXAlt(of: Behaving, attr: str) -> OfBehavior:
    """z times the alters' mean of it."""
    return OfBehavior.linear(total(_row_of_other(of, attr, "avAlt")) * per(ego(OUT)))


@effect("behavior")
def period(of: Behaving, number: int) -> OfBehavior:
    """z in this period, counted from 1. `period(2):avSim` lets an effect differ there."""
    return OfBehavior.linear(in_period(of.actors, number))


def _count(of: Behaving, side: int) -> Quantity:
    return total(of.behavior.followed, side)


def _similarity(of: Behaving, side: int) -> Quantity:
    return of.behavior.similarity(distance(of.behavior.row, of.behavior.followed, side), _count(of, side))


def _row_of_other(of: Behaving, attr: str, instead: str) -> int:
    if attr == of.behavior.name:
        raise InputError(f"'{attr}' is the behavior itself. Use {instead}.")
    return of.actors.attribute(attr).row
