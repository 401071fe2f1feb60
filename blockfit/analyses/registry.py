"""Every job kind, by name."""

from typing import Any

from blockfit.analyses.base import Analysis
from blockfit.analyses.cluster import CLUSTER
from blockfit.analyses.statistics import STATISTICS

_KINDS: list[Analysis[Any, Any]] = [
    STATISTICS,
    CLUSTER,
]

ANALYSES = {analysis.kind: analysis for analysis in _KINDS}
