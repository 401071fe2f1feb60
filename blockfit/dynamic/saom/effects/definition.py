"""How an effect is declared, and what it gives: quantities, from which its programs and statistics all follow."""

import functools
import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, Self, TypeVar

from blockfit.dynamic.saom.actors import Actors, Behavior
from blockfit.dynamic.saom.kernels.programs import Op
from blockfit.dynamic.saom.quantities import OPTION, Quantity, change, is_positive, quantity
from blockfit.ergms.terms.definition import Networks, Term

Builder = TypeVar("Builder", bound=Callable[..., Any])
Family = Literal["network", "behavior", "rate"]

EFFECTS: dict[Family, dict[str, Term]] = {"network": {}, "behavior": {}, "rate": {}}


def effect(family: Family, networks: Networks = "any", instead: str = "") -> Callable[[Builder], Builder]:
    """Register an effect. Its arguments are checked as a term's are, and its docstring is its manual."""

    def register(build: Builder) -> Builder:
        EFFECTS[family][build.__name__] = Term(build.__name__, build, networks, instead)
        return build

    return register


@dataclass(frozen=True)
class OfTies:
    """`gain` is what a tie to the alter adds to the actor's effect. `share` is what an existing one adds to the
    statistic; and if that is no sum over ties, `of_untied` is what each other alter adds."""

    gain: Quantity
    share: Quantity
    of_untied: Quantity | None = None

    @classmethod
    def dyadic(cls, value: Quantity | float) -> Self:
        """The actor weighs the tie by its own value, whatever it does to that of its other ties."""
        return cls(quantity(value), quantity(value))

    @property
    def is_ego(self) -> bool:
        return self.gain == self.share and all(leaf.op == Op.EGO for leaf in self.gain.leaves())

    @classmethod
    def product(cls, factors: list[Self]) -> Self | None:
        """None where the product of the gains would be the gain in no effect."""
        others = [factor for factor in factors if not factor.is_ego]
        if len(others) > 1 and any(factor.gain != factor.share for factor in others):
            return None
        gain, share = (_product([getattr(factor, name) for factor in factors]) for name in ("gain", "share"))
        if len(others) == 1 and others[0].of_untied is not None:
            return cls(gain, share, _product([factor.of_untied or factor.gain for factor in factors]))
        return cls(gain, share)


@dataclass(frozen=True)
class OfBehavior:
    """`value` is the actor's effect, were it to take the OPTION. If that is the option times something, `slope` is."""

    value: Quantity
    slope: Quantity | None = None

    @classmethod
    def linear(cls, slope: Quantity | float) -> Self:
        return cls(OPTION * slope, quantity(slope))

    def only(self, direction: int) -> "OfBehavior":
        """For the steps up, or the steps down."""
        return OfBehavior(is_positive(direction * change(OPTION)) * change(self.value))

    @classmethod
    def product(cls, factors: list[Self]) -> Self | None:
        """The option enters once, so at most one factor may be other than linear in it."""
        slope = _product([factor.slope for factor in factors if factor.slope is not None])
        curved = [factor.value for factor in factors if factor.slope is None]
        return None if len(curved) > 1 else cls(curved[0] * slope) if curved else cls.linear(slope)


@dataclass(frozen=True)
class Behaving:
    """What the builder of a behavior's effect is given."""

    actors: Actors
    behavior: Behavior

    @property
    def directed(self) -> bool:
        return self.actors.directed


def _product(factors: list[Quantity]) -> Quantity:
    return functools.reduce(operator.mul, factors, quantity(1))
