"""Statistics of large networks. Nothing here needs a server, a database or a queue."""

from importlib import import_module
from inspect import ismodule
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from blockfit.analysed import Analysed, load
    from blockfit.errors import BlockfitError, InputError
    from blockfit.example import example_network, example_waves
    from blockfit.library import (
        aggregate,
        analyse,
        ard_mmsb,
        cluster,
        compare,
        contrast,
        dynamic_mmsb,
        ego_ergm,
        er,
        ergm,
        gof,
        hergm,
        margins,
        mmsb,
        modularity,
        null_sample,
        null_test,
        predict,
        read_survey,
        sample,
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
else:
    # Names are imported when first used, so that the command line can print a fit without NumPy and Polars.
    _HOMES = ("errors", "progress", "network.network", "network.reading", "network.writing", "example")
    _HOMES += ("analysed", "library")

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'blockfit' has no attribute {name!r}")
        homes = (vars(import_module(f"blockfit.{home}")) for home in _HOMES)
        return next(home[name] for home in homes if name in home and not ismodule(home[name]))

    def __dir__() -> list[str]:
        return __all__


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
    "contrast",
    "dynamic_mmsb",
    "edge_table",
    "ego_ergm",
    "er",
    "ergm",
    "example_network",
    "example_waves",
    "gof",
    "hergm",
    "load",
    "margins",
    "mmsb",
    "modularity",
    "node_table",
    "null_sample",
    "null_test",
    "predict",
    "read_network",
    "read_survey",
    "sample",
    "saom",
    "sbm",
    "scale_up",
    "simulate",
    "statistics",
    "tergm",
    "write_network",
]
