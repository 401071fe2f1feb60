"""All that a run of the process reads and writes."""

from typing import NamedTuple

import numpy as np

from blockfit.arrays import Bits, Floats, Ints
from blockfit.compiled import inlined
from blockfit.dynamic.saom.kernels.neighbourhood import Neighbourhood
from blockfit.dynamic.saom.kernels.programs import UTILITIES, Programs, add_up_utilities, execute
from blockfit.dynamic.saom.kernels.state import State
from blockfit.lanes import aligned_copy, exp, lane, load

# The network comes first. A behavior's levels run from 0 to `top`, and its `row` of values has them less `centre`.
# The row `followed` flags the actors for whom it is known at both ends of the period. Where the level helps to make an
# actor's profile, it counts `stride` times.
DEPENDENT = np.dtype([("row", "u4"), ("followed", "u4"), ("top", "i8"), ("stride", "i8"), ("centre", "f8")])


class Strangers(NamedTuple):
    """Actors of one kind have the same fixed attributes: those of kind k are `members[starts[k]:starts[k + 1]]`, and an
    actor is at `places[actor]` among them. A profile is a kind in one of `n_moods` states of the behaviors. The
    columns of a state's values past the actors' stand for the profiles.

    Each profile has a tree of its members' popularity, and a column of `masses` with that tree's root. Row p of `sums`
    has, for an actor of profile p, the strangers' weight and then their weighted gains; and that of `cumulative` the
    weight up to the end of each run of `stride` profiles. If any of this `changes`, each step fills one row anew.
    """

    kinds: Ints
    members: Ints
    starts: Ints
    places: Ints
    n_moods: int
    n_profiles: int
    stride: int
    changes: bool
    follows_degrees: bool
    trees: Floats
    masses: Floats
    sums: Floats
    cumulative: Floats

    def copy(self) -> "Strangers":
        trees, sums, cumulative = self.trees.copy(), self.sums.copy(), self.cumulative.copy()
        return self._replace(trees=trees, masses=aligned_copy(self.masses), sums=sums, cumulative=cumulative)


class Run(NamedTuple):
    """`rates` has a tree for each dependent variable. `scratch` is for the programs that take no neighbourhood."""

    state: State
    programs: Programs
    coefficients: Floats
    dependents: np.ndarray
    near: Neighbourhood
    strangers: Strangers
    rates: Floats
    rates_change: bool
    needs_confirmation: bool
    scratch: Floats
    random: Bits


@inlined
def weigh_alone(run: Run, program: int, actor: int) -> float:
    """The exponential of the utility in a program that reads one actor only."""
    execute(run.programs, program, run.scratch, run.state.values, actor, run.near.alters, actor, 1)
    add_up_utilities(run.programs, program, run.scratch, run.coefficients, 1)
    return lane(exp(load(run.scratch, UTILITIES, 0)), 0)


@inlined
def level_of(run: Run, variable: int, actor: int) -> int:
    behavior = run.dependents[np.uint64(variable)]
    return int(run.state.values[behavior.row, np.uint64(actor)] + behavior.centre + 0.5)
