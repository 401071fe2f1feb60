"""The covariates that a formula gives block recovery."""

from blockfit.arrays import Ints
from blockfit.ergm.model import Missing, build_model
from blockfit.network.network import Network


def match_covariates(
    network: Network, formula: str | None, missing: Missing
) -> tuple[Network, dict[str, Ints], list[str]]:
    """The network without any dropped nodes, the codes of the formula's `nodematch` attributes, and warnings."""
    model = build_model(network, "edges" if formula is None else formula, missing)
    return model.network, model.match_codes, model.warnings
