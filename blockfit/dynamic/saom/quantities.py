"""The algebra in which effects are written: quantities that an actor sees in an alter, or in a value of its behavior.

A quantity is a weighted sum of atoms, each of which becomes one instruction. Whatever is constant is worked out at
once, so a quantity with its links replaced by 0 is all that is left of it for a stranger.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from blockfit.arrays import Floats
from blockfit.dynamic.saom.kernels.programs import Op
from blockfit.dynamic.saom.kernels.state import ITSELF
from blockfit.network.graph import IN, OUT

Weight = Callable[[Floats], Floats]


@dataclass(frozen=True)
class Atom:
    """`detail` is a row of the actors' values or of the pairs', a set of the actor's neighbours, or a Weight."""

    op: Op
    detail: Any = 0
    side: int = OUT
    operands: tuple["Quantity", ...] = ()
    bounds: tuple[float, float] = 0, -1

    @property
    def is_input(self) -> bool:
        return self.op < Op.EGO


@dataclass(frozen=True)
class Quantity:
    constant: float = 0.0
    terms: tuple[tuple[Atom, float], ...] = ()

    def __add__(self, other: "Quantity | float") -> "Quantity":
        other, factors = quantity(other), dict(self.terms)
        for atom, factor in other.terms:
            factors[atom] = factors.get(atom, 0) + factor
        return Quantity(self.constant + other.constant, tuple(term for term in factors.items() if term[1]))

    def __mul__(self, other: "Quantity | float") -> "Quantity":
        other = quantity(other)
        if self.terms and other.terms:
            return _of(Atom(Op.PRODUCT, operands=(self, other)))
        scaled, scale = (self, other.constant) if self.terms else (other, self.constant)
        return Quantity(scaled.constant * scale, tuple((atom, scale * f) for atom, f in scaled.terms if scale))

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> "Quantity":
        return self * -1

    def __sub__(self, other: "Quantity | float") -> "Quantity":
        return self + -other

    def __rsub__(self, other: float) -> "Quantity":
        return -self + other

    def __truediv__(self, divisor: float) -> "Quantity":
        return self * (1 / divisor)

    def __abs__(self) -> "Quantity":
        return _function(Op.MAGNITUDE, self)

    def leaves(self) -> Iterator[Atom]:
        """The inputs and actors' values that it is worked out from."""
        for atom, _ in self.terms:
            if atom.op <= Op.ALTER:
                yield atom
            else:
                yield from (leaf for operand in atom.operands for leaf in operand.leaves())

    def rows(self, *ops: Op) -> set[int]:
        """Those of the actors' values that these kinds of leaves read."""
        return {leaf.detail for leaf in self.leaves() if leaf.op in ops}

    def given(self, value_of: Callable[[Atom], float | None]) -> "Quantity":
        """With each leaf replaced for which there is a value."""

        def replaced(atom: Atom) -> Quantity:
            if atom.op <= Op.ALTER:
                return _of(atom) if (value := value_of(atom)) is None else Quantity(value)
            first, *others = (operand.given(value_of) for operand in atom.operands)
            return first * others[0] if atom.op == Op.PRODUCT else _function(atom.op, first, atom.detail)

        return sum((factor * replaced(atom) for atom, factor in self.terms), Quantity(self.constant))


def quantity(value: Quantity | float) -> Quantity:
    return value if isinstance(value, Quantity) else Quantity(float(value))


def _of(atom: Atom) -> Quantity:
    return Quantity(0.0, ((atom, 1.0),))


def _function(op: Op, argument: Quantity, detail: Any = 0) -> Quantity:
    if argument.terms:
        return _of(Atom(op, detail, operands=(argument,)))
    value = argument.constant
    if op == Op.WEIGHT:
        return Quantity(float(detail(np.array([max(value, 0)]))[0]))
    return quantity({Op.MAGNITUDE: abs(value), Op.POSITIVE: value > 0, Op.ZERO: value == 0, Op.CURRENT: value}[op])


def is_positive(value: Quantity) -> Quantity:
    return _function(Op.POSITIVE, value)


def is_zero(value: Quantity) -> Quantity:
    return _function(Op.ZERO, value)


def weighted(weight: Weight, count: Quantity) -> Quantity:
    """Any function of a whole number up to the number of actors, which a kernel looks up."""
    return _function(Op.WEIGHT, count, weight)


def per(count: Quantity) -> Quantity:
    """1 over a count, and 0 where that is 0."""
    return weighted(_reciprocal, count)


def _reciprocal(counts: Floats) -> Floats:
    return (counts > 0) / np.maximum(counts, 1)


def ego(row: int) -> Quantity:
    return _of(Atom(Op.EGO, row))


def alter(row: int) -> Quantity:
    return _of(Atom(Op.ALTER, row))


def of_pair(row: int) -> Quantity:
    return _of(Atom(Op.PAIR, row))


def links(of_actor: int, of_alter: int) -> Quantity:
    """The third actors who are in this set of the actor's neighbours, and in this one of the alter's."""
    return _of(Atom(Op.LINKS, of_actor, of_alter))


def links_reached(of_actor: int, of_alter: int, least: float, most: float) -> Quantity:
    """The `links` to which the actor has so many paths of two steps."""
    atom = links(of_actor, of_alter).terms[0][0]
    return _of(replace(atom, operands=(PATHS, TIED), bounds=(least, most)))


def total(row: int, side: int = OUT) -> Quantity:
    """Of a value, over the actor's neighbours."""
    return _of(Atom(Op.TOTAL, row, side))


def distance(row: int, flags: int, side: int = OUT) -> Quantity:
    """From the OPTION to a value of each of the actor's flagged neighbours, added up."""
    return _of(Atom(Op.DISTANCE, row, side, bounds=(flags, -1)))


def change(value: Quantity) -> Quantity:
    """What taking the OPTION would add to it."""
    return value - _function(Op.CURRENT, value)


ZERO, ONE = Quantity(0.0), Quantity(1.0)
TIED, RETURNED = links(ITSELF, IN), links(ITSELF, OUT)  # i -> j, and j -> i
PATHS = links(OUT, IN)  # i -> h -> j
IN_OTHER_WAVE = _of(Atom(Op.OTHER_WAVE))  # in a statistic: whether i -> j at the other end of the period
OPTION = _of(Atom(Op.OPTION))  # the centred value of a behavior that the actor considers
