"""Every job kind, by name."""

from typing import Any

from blockfit.analyses.base import Analysis
from blockfit.analyses.statistics import STATISTICS

_KINDS: list[Analysis[Any, Any]] = [
    STATISTICS,
]

ANALYSES = {analysis.kind: analysis for analysis in _KINDS}
