"""What every estimator is given."""

from dataclasses import dataclass
from functools import cached_property

from blockfit.arrays import Floats
from blockfit.ergms.fit import Fit
from blockfit.ergms.local import LocalModel
from blockfit.ergms.options import FitOptions
from blockfit.ergms.pseudolikelihood.design import Design, build_design
from blockfit.ergms.pseudolikelihood.regression import Solution, regress
from blockfit.ergms.results import PartOutcome, describe
from blockfit.progress import Progress


@dataclass(frozen=True)
class Estimation:
    """`where` names the pairs in warnings, as in "within blocks"."""

    local: LocalModel
    options: FitOptions
    seed: int
    progress: Progress
    where: str

    @cached_property
    def fixed(self) -> Floats:
        """The offsets' coefficients, and 0 for the others."""
        return self.options.fixed_values(self.local.model)[self.local.statistic_of]

    @cached_property
    def design(self) -> Design:
        return build_design(self.local, self.seed, self.progress)

    @cached_property
    def mple(self) -> Solution:
        rows = self.design.rows
        self.progress.report("pseudolikelihood", 0)
        return regress(rows, self.local.names, self.fixed, ~self.local.offsets, self.progress)

    def solved(self, estimate: Solution, std_error_method: str, *spread: Floats, **other_errors: Floats) -> PartOutcome:
        """A report of the estimate, as yet without a likelihood. The last arguments are those of `describe`."""
        local = self.local
        summary = Fit(
            method=self.options.method,
            coefficients=describe(local.names, estimate, local.offsets, *spread, **other_errors),
            std_error_method=std_error_method,
            n_parameters=int((~local.offsets & ~estimate.collinear).sum()),
            n_pairs=local.n_free[0],
            n_ties=local.n_free[1],
        )
        return PartOutcome(summary, estimate.values)
