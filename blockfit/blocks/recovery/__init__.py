"""Step 1 of the hierarchical ERGM: the blocks, by variational EM on a stochastic block model."""

from blockfit.blocks.recovery.block_model import BlockModel
from blockfit.blocks.recovery.clustering import Clustering, ClusteringSummary
from blockfit.blocks.recovery.drawing import draw_block_model
from blockfit.blocks.recovery.forecast import forecast_recovery
from blockfit.blocks.recovery.limits import check_recovery
from blockfit.blocks.recovery.options import BlockCount, RecoveryOptions
from blockfit.blocks.recovery.recover import recover_blocks

__all__ = [
    "BlockCount",
    "BlockModel",
    "Clustering",
    "ClusteringSummary",
    "RecoveryOptions",
    "check_recovery",
    "draw_block_model",
    "forecast_recovery",
    "recover_blocks",
]
