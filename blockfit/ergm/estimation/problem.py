"""What every estimator is given."""

from dataclasses import dataclass
from functools import cached_property

from blockfit.arrays import Floats
from blockfit.ergm.fit import Fit
from blockfit.ergm.local import LocalModel
from blockfit.ergm.options import FitOptions
from blockfit.ergm.pseudolikelihood.design import Design, build_design
from blockfit.ergm.pseudolikelihood.regression import Estimate, regress
from blockfit.ergm.results import Fitted, describe
from blockfit.progress import Progress


@dataclass(frozen=True)
class Problem:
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
    def mple(self) -> Estimate:
        rows = self.design.rows
        self.progress.report("pseudolikelihood", 0)
        return regress(rows, self.local.names, self.fixed, ~self.local.offsets, self.progress)

    def solved(self, estimate: Estimate, std_error_method: str, *spread: Floats, **other_errors: Floats) -> Fitted:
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
        return Fitted(summary, estimate.values)
