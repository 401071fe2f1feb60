"""Every job kind, by name."""

from typing import Any

from blockfit.analyses.base import Analysis

_KINDS: list[Analysis[Any, Any]] = []

ANALYSES = {analysis.kind: analysis for analysis in _KINDS}
