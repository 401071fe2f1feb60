"""Statistics of large networks. Nothing here needs a server, a database or a queue."""

from blockfit.blocks.recovery.library import cluster
from blockfit.errors import BlockfitError, InputError
from blockfit.network.network import Network
from blockfit.progress import Progress

__all__ = ["BlockfitError", "InputError", "Network", "Progress", "cluster"]
