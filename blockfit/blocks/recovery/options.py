"""The options of block recovery."""

from typing import Annotated, Literal

from pydantic import Field

from blockfit.schema import OptionalAttribute, Schema

BlockCount = Annotated[int, Field(ge=1)] | Literal["auto"]
Structure = Literal["assortative", "general"]
CovariateEffects = Literal["shared", "by_block"]


class RecoveryOptions(Schema):
    """The block model, and how it is fitted."""

    structure: Structure = "assortative"
    """`assortative`: a rate for each block, and one between blocks. `general`: a rate for each pair of blocks."""
    degree_corrected: bool = True
    """Scale a pair's rate by both degrees. Without this, blocks tend to split hubs from the rest."""
    use_covariates: bool = True
    """Let rates depend on which of the formula's `nodematch` attributes a pair shares."""
    covariate_effects: CovariateEffects = "shared"
    """`shared`: an attribute has one effect within blocks and one between. `by_block`: each rate of the structure is
    free for each combination of matches, which needs far more ties."""
    init: Literal["multilevel", "infomap", "walktrap", "spectral", "random", "attribute"] = "multilevel"
    """How the first blocks are found. Giving `init_attribute` chooses `attribute`."""
    init_attribute: OptionalAttribute = None
    """The node attribute to start from. Its values are merged or split to make `n_blocks`."""
    restarts: int | None = Field(default=None, ge=1, le=1000)
    """How many fresh starts to fit; the best bound wins. By default two, and up to eight while they disagree."""
    max_iterations: int = Field(default=200, ge=1, le=10_000)
    """The most sweeps over the nodes in a start."""
    tolerance: float = Field(default=1e-6, ge=0, lt=1)
    """Stop when an iteration raises the lower bound by no more than this share of it."""
    trace_blocks: bool = False
    """Add the table `block_trace`: each node's first block, and each move after it."""
    compare_with: OptionalAttribute = None
    """A node attribute to compare the blocks with, by the adjusted Rand index and Yule's coefficient."""

    @property
    def start_method(self) -> str:
        return "attribute" if self.init_attribute is not None else self.init
