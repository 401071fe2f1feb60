"""What to fit next, after goodness of fit: whole specs that address the worst misfits."""

from collections.abc import Iterator
from typing import Any

from pydantic import JsonValue, ValidationError

from blockfit.analyses import ergm, hergm
from blockfit.analyses.base import FinishedJob, Inputs
from blockfit.analyses.ergm import ErgmSpec
from blockfit.analyses.hergm import HergmSpec
from blockfit.ergms.fit import Fit
from blockfit.ergms.histograms import Degrees, Dyads, Histogram, PairPartners, TiePartners
from blockfit.errors import InputError
from blockfit.schema import Schema
from blockfit.simulation.goodness import Goodness

Change = tuple[str, dict[str, Any]]  # why, and the fields of the spec that differ

_MOST_SUGGESTIONS = 3
_SPANNING = 0.1


class Suggestion(Schema):
    reason: str
    spec: dict[str, JsonValue]
    """Ready for `POST /v1/jobs`."""


def suggestions(job: FinishedJob, found: Goodness, inputs: Inputs) -> list[Suggestion]:
    """For an ERGM or a hierarchical one. Each has passed the check that a submission gets."""
    if not isinstance(job.spec, ErgmSpec | HergmSpec):
        return []
    adviser, offered = _Adviser(job, job.spec, found, inputs), dict[str, Suggestion]()
    for family in sorted(found.misfits, key=lambda name: -found.distances.get(name, 1.0)):
        for reason, fields in adviser.changes(family):
            spec = job.spec.model_dump(mode="json", exclude_defaults=True, exclude={"label"}) | fields
            if len(offered) < _MOST_SUGGESTIONS and _is_valid(job.spec, spec, inputs):
                offered.setdefault(repr(spec), Suggestion(reason=reason, spec=spec))
    return list(offered.values())


def _is_valid(like: ErgmSpec | HergmSpec, fields: dict[str, Any], inputs: Inputs) -> bool:
    try:
        spec = type(like).model_validate(fields)
        hergm.check(spec, inputs) if isinstance(spec, HergmSpec) else ergm.check(spec, inputs)
    except (InputError, ValidationError):
        return False
    return True


class _Adviser:
    def __init__(self, job: FinishedJob, spec: ErgmSpec | HergmSpec, found: Goodness, inputs: Inputs) -> None:
        self._spec, self._found, self._model = spec, found, spec.model(inputs, getattr(spec, "blocks", None))
        self._spanning = getattr(job.result, "triangles_across_blocks", None) or 0
        fit = getattr(job.result, "within", job.result)
        assert isinstance(fit, Fit)
        self._fit = fit
        # Whatever else changes, only maximum likelihood makes draws reproduce the model's own statistics.
        self._best: dict[str, Any] = {"method": "auto" if isinstance(spec, HergmSpec) else "mle"}

    def changes(self, family: str) -> Iterator[Change]:
        if self._fit.method in ("mple", "cd"):
            yield "Maximum likelihood reproduces the model's own statistics, which this method does not.", self._best
        elif family == "model" and self._fit.taper is None:
            yield "Draws stray from the model's own statistics, and a taper holds them.", self._best | {"taper": True}
        if self._model.network.counts is not None:
            yield from self._for_counts(family)
        elif family.endswith("degree"):
            yield from self._for_degrees(family)
        elif self._model.network.n_first and family != "model":
            mode = family[:2] if family.endswith("dsp") else "b1"
            yield self._adding(f"gw{mode}dsp(0.5, fixed=TRUE)", "Nodes that share one partner may share more.")
        elif family != "model":
            yield from self._for_closure(family)

    def _for_degrees(self, family: str) -> Iterator[Change]:
        if not self._fit.effects:
            yield "Node effects let nodes differ in how many ties they have.", self._best | {"node_effects": True}
            return
        fewest = [row for row in self._found.statistics[family] if row.value in (0, 1)]
        term = {"degree": "degree", "in_degree": "idegree", "out_degree": "odegree"}.get(family, family)
        for row in sorted(fewest, key=lambda row: -abs(row.observed - row.mean)):
            if abs(row.observed - row.mean) > 3 * max(row.sd, 1):
                yield self._adding(f"{term}({row.value})", f"The number of nodes of degree {row.value} needs a term.")
        if not self._has(Degrees):
            reason, fields = self._adding(f"gw{term}(0.5, fixed=TRUE)", "A term can reshape the lower degrees.")
            yield reason, fields | {"node_effects": True}

    def _for_counts(self, family: str) -> Iterator[Change]:
        if family == "counts":
            yield self._adding("nonzero", "Whether a pair is tied at all may need a term of its own.")
            yield self._adding("sum(pow=0.5)", "Counts may vary more or less than the reference allows.")
        elif family.endswith("degree"):
            side = {"in_degree": "i", "out_degree": "o"}.get(family, "")
            yield self._adding(f'node{side}covar(center=TRUE, transform="sqrt")', "Nodes may differ in their counts.")
        elif family != "model":
            yield self._adding("transitiveweights", "Strong two-paths may raise the counts that close them.")

    def _for_closure(self, family: str) -> Iterator[Change]:
        if self._model.network.directed and not self._has(Dyads):
            yield self._adding("mutual", "Ties may be returned more often than by chance.")
        if not self._has(TiePartners):
            yield self._adding("gwesp(0.5)", "The model has no term that closes triangles.")
            return
        if self._spanning > _SPANNING and getattr(self._spec, "dependence", "") == "within":
            reason = f"Of the triangles, {self._spanning:.0%} span blocks, where this model has no closure."
            yield reason, self._best | {"dependence": "everywhere"}
        if not self._fit.effects:
            yield "Hubs share many partners, and node effects allow for hubs.", self._best | {"node_effects": True}
        if family == "dsp" and not self._has(PairPartners):
            yield self._adding("gwdsp(0.5, fixed=TRUE)", "Open two-paths may need a term of their own.")
        if self._model.statistics.decays:
            yield self._adding("esp(0)", "Ties without any shared partner may need a term of their own.")
        else:
            yield self._adding("gwesp(2, fixed=TRUE)", "With a second, longer decay, many shared partners count too.")

    def _has(self, kind: type[Histogram]) -> bool:
        return any(isinstance(count.histogram, kind) for count in self._model.statistics.counts)

    def _adding(self, term: str, reason: str) -> Change:
        separator = "\n" if "#" in self._spec.formula else " "  # a comment runs to the end of its line
        return reason, self._best | {"formula": f"{self._spec.formula}{separator}+ {term}"}
