"""The terms of R's ergm that Blockfit knows. Each is written once, as a function that returns its statistics."""

from blockfit.ergms.terms import closure, covariates, degrees, dyadic, operators, two_mode, valued
from blockfit.ergms.terms.definition import TERMS, TermDescription, catalogue

__all__ = [
    "TERMS", "TermDescription", "catalogue", "closure", "covariates", "degrees", "dyadic", "operators", "two_mode",
    "valued",
]  # fmt: skip
