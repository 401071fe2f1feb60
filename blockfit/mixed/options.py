"""The options that the mixed-membership models share."""

from pydantic import Field

from blockfit.schema import Schema


class MixedOptions(Schema):
    n_communities: int = Field(ge=1, le=1000)
    concentration: float = Field(default=1, ge=0.01, le=1000)
    """The sum of the Dirichlet prior's parameters, which counts as so many ties. Larger mixes memberships more."""
    max_iterations: int = Field(default=500, ge=1, le=10_000)
    """The most sweeps over the nodes."""
    tolerance: float | None = Field(default=None, ge=0, lt=1)
    """Stop when a sweep gains no more log-likelihood than this for each tie. By default 1e-5 up to 10,000 nodes times
    communities, and then rising in proportion, to 1e-3 from 1,000,000 on."""

    def gain_a_tie(self, n_nodes: int) -> float:
        if self.tolerance is not None:
            return self.tolerance
        return min(max(1e-9 * n_nodes * self.n_communities, 1e-5), 1e-3)
