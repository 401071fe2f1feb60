"""Every job kind, by name."""

from typing import Any

from blockfit.analyses.aggregate import AGGREGATE
from blockfit.analyses.ard_mmsb import ARD_MMSB
from blockfit.analyses.base import Analysis
from blockfit.analyses.cluster import CLUSTER
from blockfit.analyses.compare import COMPARE
from blockfit.analyses.dynamic_mmsb import DYNAMIC_MMSB
from blockfit.analyses.er import ER
from blockfit.analyses.ergm import ERGM
from blockfit.analyses.gof import GOF
from blockfit.analyses.hergm import HERGM
from blockfit.analyses.mmsb import MMSB
from blockfit.analyses.modularity import MODULARITY
from blockfit.analyses.null_sample import NULL_SAMPLE
from blockfit.analyses.null_test import NULL_TEST
from blockfit.analyses.predict import PREDICT
from blockfit.analyses.saom import SAOM
from blockfit.analyses.sbm import SBM
from blockfit.analyses.scale_up import SCALE_UP
from blockfit.analyses.simulate import SIMULATE
from blockfit.analyses.statistics import STATISTICS
from blockfit.analyses.tergm import TERGM
from blockfit.analyses.waves import WAVES

_KINDS: list[Analysis[Any, Any]] = [
    STATISTICS,
    CLUSTER,
    HERGM,
    ERGM,
    ER,
    SBM,
    WAVES,
    TERGM,
    SAOM,
    DYNAMIC_MMSB,
    MMSB,
    AGGREGATE,
    ARD_MMSB,
    SCALE_UP,
    SIMULATE,
    GOF,
    PREDICT,
    COMPARE,
    NULL_SAMPLE,
    NULL_TEST,
    MODULARITY,
]

ANALYSES = {analysis.kind: analysis for analysis in _KINDS}
