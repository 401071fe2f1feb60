"""What the kinds that take a formula have in common."""

from pydantic import Field

from blockfit.analyses.base import Inputs, NetworkId, ReferenceSpec
from blockfit.ergms.constraints import ConstraintOptions, constrained
from blockfit.ergms.model import Missing, Model, build_model, with_reference
from blockfit.ergms.options import FitOptions
from blockfit.network.network import GAPS


class FormulaSpec(ReferenceSpec):
    network_id: NetworkId
    formula: str = Field(examples=['edges + nodematch("gender") + gwesp(0.5, fixed=TRUE)'])
    """An R-style formula, with or without a left side. `GET /v1/terms` lists the terms."""
    missing: Missing = "refuse"
    """What to do with nodes that lack an attribute of the model."""

    def model(self, inputs: Inputs, blocks: str | None = None) -> Model:
        return build_model(self.network(inputs), self.formula, self.missing, blocks)


class FittingSpec(ConstraintOptions, FitOptions, FormulaSpec):
    allows = GAPS

    def model(self, inputs: Inputs, blocks: str | None = None) -> Model:
        model = constrained(super().model(inputs, blocks).with_offsets(self.offset_coefficients), self.constraints)
        return with_reference(model, self.reference)
