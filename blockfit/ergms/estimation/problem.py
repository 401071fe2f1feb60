"""What every estimator is given."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from blockfit.arrays import Flags, Floats, Ints
from blockfit.ergms.decays import first_values, fit_by_tangents
from blockfit.ergms.likelihood.bounded import constant_terms, regress_with_intercept
from blockfit.ergms.likelihood.completion import draw_free_ties, fit_to_targets
from blockfit.ergms.likelihood.start import Start, find_start
from blockfit.ergms.local import LocalModel
from blockfit.ergms.options import FitOptions
from blockfit.ergms.parameters import USUAL_SPREAD
from blockfit.ergms.pseudolikelihood.design import Design, build_design
from blockfit.ergms.pseudolikelihood.regression import Solution, regress
from blockfit.ergms.results import Finding
from blockfit.errors import DegeneracyError
from blockfit.progress import Progress
from blockfit.rng import derive_seed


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
        local, movable = self.local, self.movable
        if local.model.targets is not None:
            return fit_to_targets(local, rows, local.model.targets, fixed, movable, self.progress)
        if not local.model.space.keeps_ties:
            return regress(rows, local.names, fixed, movable, self.progress)
        notes = constant_terms(local.tangent(self.first), movable, self.seed, self.progress)
        constant = np.isin(range(len(movable)), list(notes))
        guess = regress_with_intercept(rows, local.names, fixed, movable & ~constant, self.progress)
        return replace(guess, collinear=guess.collinear | constant, notes=guess.notes | notes)

    @cached_property
    def start(self) -> Start:
        regressor = regress_with_intercept if self.local.model.space.keeps_ties else regress
        return find_start(self.local, self.first, self.design.rows, self.mple, regressor, self.progress)

    def completed(self) -> "Estimation":
        """With a draw of the ties that the data lack: first as if independent, then from the pseudolikelihood's fit."""
        local, progress = self.local, self.progress
        if local.model.targets is not None:
            return self.with_ties(draw_free_ties(local, self.mple.values * ~local.dependent, self.seed, progress))
        if not local.is_partly_observed:
            return self
        plain, seed = (
            replace(local, parameters=replace(local.parameters, taper=None)),
            derive_seed(self.seed, "imputed"),
        )
        values = np.where(
            np.isin(range(len(self.first)), local.parameters.decays), self.first, self.start.independent.values
        )
        problem = self.with_ties(draw_free_ties(plain.given(), values, seed, progress))
        if problem.has_dependence:
            with suppress(DegeneracyError):
                tapered = problem.local.tapered(USUAL_SPREAD).given()
                return self.with_ties(draw_free_ties(tapered, problem.start.guess.values, seed + 1, progress))
        return problem

    def with_ties(self, ties: list[Ints]) -> "Estimation":
        return replace(self, local=self.local.recentred(ties))

    @property
    def has_dependence(self) -> bool:
        (pairs, ties), dependent = self.local.n_free, self.local.dependent
        if self.local.model.space.bounds:
            return bool(self.start.guess.free.any())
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
