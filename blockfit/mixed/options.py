"""The options that the mixed-membership models share."""

from typing import Annotated, Literal

from pydantic import Field

from blockfit.schema import Schema

MOST_COMMUNITIES = 1000
_LIMITS = (4000, 8e9), (600, 3e10), (150, 1e30)  # so many sweeps, as far as they fit in so many nanoseconds


class MixedOptions(Schema):
    n_communities: Annotated[int, Field(ge=1, le=MOST_COMMUNITIES)] | Literal["auto"]
    """How many communities, or "auto" to choose by held-out likelihood."""
    degree_corrected: bool = True
    """Give each node a factor, with mean 1, that scales its ties. Without it, communities tend to gather the hubs."""
    max_iterations: int | None = Field(default=None, ge=1, le=100_000)
    """The most sweeps of the sampler. By default 4,000 for small data, falling to 150 for the largest."""
    tolerance: float | None = Field(default=None, ge=0, lt=1)
    """A rate of B has settled once it has 20 effective draws, or once its Monte Carlo error is this share of it, by
    default 0.002. The sampler stops when nine rates in ten have."""

    @property
    def relative_error(self) -> float:
        return 0.002 if self.tolerance is None else self.tolerance

    def most_sweeps(self, work: float) -> int:
        """`work` is about the nanoseconds of a sweep."""
        return self.max_iterations or max(min(sweeps, 50 * round(time / work / 50)) for sweeps, time in _LIMITS)


class DirichletOptions(MixedOptions):
    concentration: float | None = Field(default=None, ge=0.01, le=1000)
    """The sum of the Dirichlet prior's parameters. Larger mixes memberships more. By default it is estimated."""
