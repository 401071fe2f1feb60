"""How a model is to be estimated."""

from typing import Literal

import numpy as np
from pydantic import Field

from blockfit.arrays import Floats
from blockfit.ergms.fit import Method
from blockfit.ergms.model import Model
from blockfit.errors import InputError, listing
from blockfit.schema import Schema


class EntropyAxis(Schema):
    term: str
    low: float = Field(default=-5, ge=-1000, le=1000)
    high: float = Field(default=5, ge=-1000, le=1000)
    points: int = Field(default=41, ge=2, le=201)


class FitOptions(Schema):
    method: Method
    """Maximum pseudolikelihood, Monte Carlo maximum likelihood, contrastive divergence, or exact maximum likelihood."""
    offset_coefficients: list[float] = Field(default_factory=list, max_length=6000)
    """The fixed coefficient of each statistic inside `offset()`, in the formula's order."""
    std_errors: Literal["auto", "jackknife", "godambe"] = "auto"
    """For `mple`. `auto` takes the jackknife over blocks where they are enough, and else Godambe's errors: from
    the observed ties if they are many, and else from simulated networks. `godambe` always simulates."""
    error_draws: int = Field(default=200, ge=20, le=10_000)
    """The networks simulated for Godambe's errors."""
    monte_carlo_tolerance: float = Field(default=0.03, ge=0.005, le=0.5)
    """`mle` and `cd` stop when each Monte Carlo error is at most this share of the standard error."""
    log_likelihood: bool = True
    """Whether `mle` also estimates the log-likelihood, AIC and BIC, which about doubles its time."""
    cd_moves: float = Field(default=4, gt=0, le=100)
    """The length of the short chains of `cd`, in proposals for each observed tie."""
    entropy_grid: list[EntropyAxis] | None = Field(default=None, min_length=2, max_length=2)
    """For `exact`, the two coefficients of the entropy table; by default the first and the first dependent one."""

    def fixed_values(self, model: Model) -> Floats:
        """For each of the formula's statistics, its coefficient if it is an offset, and else 0."""
        offsets = [name for name, fixed in zip(model.statistics.names, model.offsets, strict=True) if fixed]
        if len(offsets) != len(self.offset_coefficients):
            raise InputError(
                f"`offset_coefficients` needs one value for each offset in the formula ({listing(offsets) or 'none'}), "
                f"and has {len(self.offset_coefficients)}."
            )
        values = np.zeros(len(model.statistics))
        values[model.offsets] = self.offset_coefficients
        if np.abs(values).max() > 1e6:
            raise InputError("An offset's coefficient must lie within 1e6 of 0; -100 is enough to rule ties out.")
        return values
