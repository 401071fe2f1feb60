"""Statistics of large networks. Nothing here needs a server, a database or a queue."""

import blockfit.ergm  # noqa: F401 - were it first imported later, the package would replace the function `ergm`
from blockfit.errors import BlockfitError, InputError
from blockfit.example import example_network, example_waves
from blockfit.library import (
    Analysed,
    aggregate,
    analyse,
    ard_mmsb,
    cluster,
    compare,
    dynamic_mmsb,
    er,
    ergm,
    gof,
    hergm,
    mmsb,
    modularity,
    null_sample,
    null_test,
    predict,
    read_survey,
    saom,
    sbm,
    scale_up,
    simulate,
    statistics,
    tergm,
)
from blockfit.network.network import Network
from blockfit.network.reading import read_network
from blockfit.network.writing import edge_table, node_table, write_network
from blockfit.progress import Progress

__all__ = [
    "Analysed",
    "BlockfitError",
    "InputError",
    "Network",
    "Progress",
    "aggregate",
    "analyse",
    "ard_mmsb",
    "cluster",
    "compare",
    "dynamic_mmsb",
    "edge_table",
    "er",
    "ergm",
    "example_network",
    "example_waves",
    "gof",
    "hergm",
    "mmsb",
    "modularity",
    "node_table",
    "null_sample",
    "null_test",
    "predict",
    "read_network",
    "read_survey",
    "saom",
    "sbm",
    "scale_up",
    "simulate",
    "statistics",
    "tergm",
    "write_network",
]
