"""Every job kind, by name. The kind `x` is the `Analysis` named `X` in the module `x`."""

from pkgutil import resolve_name
from typing import Any

from blockfit.analyses.base import Analysis

_KINDS = [
    "describe",
    "statistics",
    "project",
    "cluster",
    "hergm",
    "ergm",
    "er",
    "sbm",
    "waves",
    "tergm",
    "saom",
    "dynamic_mmsb",
    "mmsb",
    "aggregate",
    "ard_mmsb",
    "scale_up",
    "simulate",
    "sample",
    "ego_ergm",
    "gof",
    "predict",
    "compare",
    "contrast",
    "margins",
    "null_sample",
    "null_test",
    "modularity",
]

ANALYSES: dict[str, Analysis[Any, Any]] = {
    kind: resolve_name(f"blockfit.analyses.{kind}:{kind.upper()}") for kind in _KINDS
}
