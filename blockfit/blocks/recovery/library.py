"""Block recovery from a formula, for notebooks."""

from dataclasses import replace
from typing import Any, Literal

from pydantic import TypeAdapter

from blockfit.arrays import Ints
from blockfit.blocks.recovery.clustering import Clustering
from blockfit.blocks.recovery.options import BlockCount, RecoveryOptions
from blockfit.blocks.recovery.recover import recover_blocks
from blockfit.ergm.model import Missing, build_model
from blockfit.network.network import Network
from blockfit.progress import Progress


def cluster(
    network: Network,
    n_blocks: int | Literal["auto"],
    formula: str | None = None,
    seed: int = 1,
    *,
    missing: Missing = "refuse",
    continue_from: Clustering | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Clustering:
    """Recover blocks, allowing for the formula's `nodematch` attributes. `options` are those of `RecoveryOptions`."""
    network, covariates, warnings = match_covariates(network, formula, missing)
    n_blocks = TypeAdapter(BlockCount).validate_python(n_blocks)
    if continue_from is not None:
        continue_from = Clustering.stored(network, continue_from.summary, continue_from.tables())
    settings = RecoveryOptions(**options)
    found = recover_blocks(network, n_blocks, settings, covariates, seed, progress or Progress(), continue_from)
    return replace(found, warnings=warnings + found.warnings)


def match_covariates(
    network: Network, formula: str | None, missing: Missing
) -> tuple[Network, dict[str, Ints], list[str]]:
    """The network without any dropped nodes, the codes of the formula's `nodematch` attributes, and warnings."""
    model = build_model(network, "edges" if formula is None else formula, missing)
    return model.network, model.match_codes, model.warnings
