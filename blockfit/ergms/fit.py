"""A fit as it is reported."""

import math
from typing import Literal

from pydantic import Field

from blockfit.inference.coefficients import Coefficient, coefficient_table
from blockfit.schema import Schema

Method = Literal["mple", "mle", "cd", "exact"]


class TermMixing(Schema):
    term: str
    effective_sample_size: float
    r_hat: float | None
    """Near 1 when the chains agree; null with fewer than 4 draws a chain."""


class Diagnostics(Schema):
    """How the estimator ended. The last sample of a Monte Carlo MLE is in the table `trace`."""

    converged: bool = True
    iterations: int | None = None
    chains: int | None = None
    draws: int | None = None
    acceptance_rate: float | None = None
    mixing: list[TermMixing] = Field(default_factory=list)
    nonexistence_direction: dict[str, float] | None = None
    """Proof that the exact MLE does not exist: no graph has a larger sum of these weights times its statistics than
    the observed one, so the likelihood rises for ever in this direction."""

    def joined(self, other: "Diagnostics") -> "Diagnostics":
        """Of two parts: the mixing of both, and the rest from the one that took more draws."""
        longer = max(self, other, key=lambda part: part.draws or 0)
        return longer.model_copy(update={"mixing": self.mixing + other.mixing})


class Fit(Schema):
    method: Method
    coefficients: list[Coefficient]
    std_error_method: str
    """How `std_error` was got."""
    log_likelihood: float | None = None
    """A true log-likelihood, never a pseudolikelihood. Where it is null, `log_likelihood_note` says why."""
    log_likelihood_error: float | None = None
    """Its Monte Carlo error; 0 where it is exact."""
    log_likelihood_note: str | None = None
    log_pseudolikelihood: float | None = None
    aic: float | None = None
    bic: float | None = None
    """With the number of pairs as the sample size."""
    n_parameters: int
    n_pairs: int
    n_ties: int
    diagnostics: Diagnostics = Field(default_factory=Diagnostics)

    def set_log_likelihood(self, value: float, error: float = 0.0) -> None:
        self.log_likelihood, self.log_likelihood_error, self.log_likelihood_note = float(value), error, None
        self.aic = 2 * self.n_parameters - 2 * self.log_likelihood
        self.bic = math.log(max(self.n_pairs, 1)) * self.n_parameters - 2 * self.log_likelihood

    def joined(self, other: "Fit") -> "Fit":
        """One fit of two parts that share no coefficient and are independent given the data."""
        sums = {"n_parameters", "n_pairs", "n_ties", "coefficients"}
        both = Fit(
            method=self.method,
            std_error_method="; ".join(dict.fromkeys([self.std_error_method, other.std_error_method])),
            log_likelihood_note=self.log_likelihood_note or other.log_likelihood_note,
            diagnostics=self.diagnostics.joined(other.diagnostics),
            **{name: getattr(self, name) + getattr(other, name) for name in sums},
        )
        if self.log_likelihood is not None and other.log_likelihood is not None:
            error = math.hypot(self.log_likelihood_error or 0, other.log_likelihood_error or 0)
            both.set_log_likelihood(self.log_likelihood + other.log_likelihood, error)
        return both

    def __str__(self) -> str:
        lines = [coefficient_table(self.coefficients), f"Standard errors: {self.std_error_method}"]
        if self.log_likelihood is not None:
            error = f" (Monte Carlo error {self.log_likelihood_error:.2f})" if self.log_likelihood_error else ""
            lines.append(f"Log-likelihood {self.log_likelihood:.2f}{error}, AIC {self.aic:.1f}, BIC {self.bic:.1f}")
        return "\n".join(lines)
