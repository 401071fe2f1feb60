"""What every estimator is given."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from blockfit.arrays import Flags, Floats
from blockfit.ergms.decays import first_values, fit_by_tangents
from blockfit.ergms.likelihood.start import Start, find_start
from blockfit.ergms.local import LocalModel
from blockfit.ergms.options import FitOptions
from blockfit.ergms.pseudolikelihood.design import Design, build_design
from blockfit.ergms.pseudolikelihood.regression import Solution, regress
from blockfit.ergms.results import Finding
from blockfit.progress import Progress


@dataclass(frozen=True)
class Estimation:
    """`where` names the pairs in warnings, as in "within blocks". The coefficients that are `held` stay at 0."""

    local: LocalModel
    options: FitOptions
    seed: int
    progress: Progress
    where: str
    held: Flags | None = None

    @cached_property
    def first(self) -> Floats:
        """The offsets' coefficients and the first decays; 0 for the others."""
        values = first_values(self.local)
        return values if self.held is None else np.where(self.held, 0, values)

    @cached_property
    def movable(self) -> Flags:
        """All that a linear estimator may fit."""
        free = ~self.local.offsets if self.held is None else ~self.local.offsets & ~self.held
        free[self.local.parameters.decays] = False
        return free

    @cached_property
    def design(self) -> Design:
        return build_design(self.local.tangent(self.first), self.seed, self.progress)

    @cached_property
    def mple(self) -> Solution:
        """At the first decays."""
        rows, fixed = self.design.rows, self.local.parameters.linear(self.first)
        self.progress.report("pseudolikelihood", 0)
        return regress(rows, self.local.names, fixed, self.movable, self.progress)

    @cached_property
    def start(self) -> Start:
        return find_start(self.local, self.first, self.design.rows, self.mple, self.progress)

    @property
    def has_dependence(self) -> bool:
        (pairs, ties), dependent = self.local.n_free, self.local.dependent
        return 0 < ties < pairs and bool((dependent & ~self.mple.collinear).any())

    @property
    def may_taper(self) -> bool:
        """Unasked, if the method is free to choose, or if an estimated decay has led to an unstable model."""
        return self.options.taper is None and (self.options.method == "auto" or len(self.local.parameters.decays) > 0)

    def by_tangents(
        self, solve: Callable[["Estimation"], Solution], conclude: Callable[["Estimation", Solution], Finding]
    ) -> Finding:
        """An estimator of linear models, applied to one that may be curved."""
        decays, last = self.local.parameters.decays, [self]
        if not len(decays):
            return conclude(self, solve(self))

        def fit_linear(tangent: LocalModel, free: Flags) -> Solution:
            last[0] = replace(self, local=tangent, held=np.isin(range(len(free)), decays) & ~free)
            return solve(last[0])

        values, solution, notes = fit_by_tangents(self.local, fit_linear)
        return conclude(last[0], solution).curved(values, self.local.parameters.slopes(values), notes)
