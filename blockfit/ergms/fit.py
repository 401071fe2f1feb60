"""A fit as it is reported."""

import math
from collections.abc import Callable
from typing import Literal, TypeVar

from pydantic import Field

from blockfit.inference.coefficients import Coefficient, coefficient_table
from blockfit.schema import Schema

Method = Literal["mple", "mle", "cd", "exact"]
Lists = TypeVar("Lists", bound=Schema)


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
    distance: float | None = None
    """How far the last sample, drawn afresh at the estimate, would move it, in standard errors: no more than noise."""
    nonexistence_direction: dict[str, float] | None = None
    """Proof that the exact MLE does not exist: no graph has a larger sum of these weights times its statistics than
    the observed one, so the likelihood rises for ever in this direction."""

    def joined(self, other: "Diagnostics") -> "Diagnostics":
        """Of two parts: the mixing of both, and the rest from the one that took more draws."""
        longer = max(self, other, key=lambda part: part.draws or 0)
        return longer.model_copy(update={"mixing": self.mixing + other.mixing})


class Tapering(Schema):
    """In each block, the log-probability loses (s - observed)^2 / (spread^2 observed) for each of the statistics."""

    spread: float
    statistics: list[str]
    reason: str

    def __str__(self) -> str:
        return f"Tapered with a spread of {self.spread:g} on {', '.join(self.statistics)}. {self.reason}"


class CheckedCount(Schema):
    name: str
    observed: float
    simulated: float
    """The mean of the draws."""
    ratio: float | None
    far_apart: bool


class SelfCheck(Schema):
    """Draws from the fit beside the data. Degrees and triangles ignore direction."""

    scope: str
    n_draws: int
    counts: list[CheckedCount]

    def __str__(self) -> str:
        counts = (f"{count.name} {_rounded(count.simulated)} ({_rounded(count.observed)})" for count in self.counts)
        return f"Draws (data) {self.scope}: {', '.join(counts)}"

    def warnings(self, remedies: dict[str, str]) -> list[str]:
        """`remedies` are by the name of a count."""
        far = [count for count in self.counts if count.far_apart]
        gaps = [f"{count.name} {_rounded(count.simulated)} against {_rounded(count.observed)}" for count in far]
        remedy = next((remedies[count.name] for count in far if count.name in remedies), "Run gof for suggestions.")
        return [f"Draws from this fit are far from the data {self.scope}: {'; '.join(gaps)}. {remedy}"] if far else []


def _rounded(number: float) -> str:
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"


class Variance(Schema):
    name: str
    estimate: float
    std_error: float | None
    """Where the estimate is 0, or a correlation is 1 or -1, it lies on a boundary and the error is only a guide."""


class Effects(Schema):
    """The random effects, on the scale of log-odds. Each node's and block's is in the tables `node_effects` and
    `block_effects`."""

    node_variances: list[Variance]
    node_correlations: list[Variance]
    block_variances: list[Variance]
    size_slope: Coefficient | None = None
    """What a block's log-odds gain with the log of its size. `edges` is for a block of the `typical_size`."""
    typical_size: float | None = None

    def __str__(self) -> str:
        titled = {"node": self.node_variances, "block": self.block_variances}
        rows = [(f"{row.name} ({title})", row) for title, rows in titled.items() for row in rows]
        shown = (f"{name} {row.estimate:.3f} +/- {row.std_error or 0:.3f}" for name, row in rows)
        return f"Variances of effects: {', '.join(shown)}"


def _merged(first: Lists | None, second: Lists | None) -> Lists | None:
    """The first, with the second's lists after its own."""
    if first is None or second is None:
        return first or second
    return first.model_copy(
        update={name: value + getattr(second, name) for name, value in first if isinstance(value, list)}
    )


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
    taper: Tapering | None = None
    effects: Effects | None = None
    check: SelfCheck | None = None
    """Null if the fit simulated nothing, as `check_note` then says."""
    check_note: str | None = None

    @property
    def spread(self) -> float | None:
        return self.taper.spread if self.taper else None

    def set_log_likelihood(self, value: float, error: float = 0.0) -> None:
        self.log_likelihood, self.log_likelihood_error, self.log_likelihood_note = float(value), error, None
        self.aic = 2 * self.n_parameters - 2 * self.log_likelihood
        self.bic = math.log(max(self.n_pairs, 1)) * self.n_parameters - 2 * self.log_likelihood

    def renamed(self, rename: Callable[[str], str]) -> "Fit":
        rows = [row.model_copy(update={"term": rename(row.term)}) for row in self.coefficients]
        return self.model_copy(update={"coefficients": rows})

    def joined(self, other: "Fit") -> "Fit":
        """One fit of two parts that share no coefficient and are independent given the data."""
        sums = {"n_parameters", "n_pairs", "n_ties", "coefficients"}
        both = Fit(
            method=self.method,
            std_error_method="; ".join(dict.fromkeys([self.std_error_method, other.std_error_method])),
            log_likelihood_note=self.log_likelihood_note or other.log_likelihood_note,
            diagnostics=self.diagnostics.joined(other.diagnostics),
            taper=_merged(self.taper, other.taper),
            effects=_merged(self.effects, other.effects),
            check=_merged(self.check, other.check),
            check_note=None if self.check or other.check else self.check_note,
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
        return "\n".join(
            lines + [str(part) for part in (self.effects, self.taper, self.check, self.check_note) if part]
        )
