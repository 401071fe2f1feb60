"""How a model is to be estimated."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, StrictBool, field_validator, model_validator

from blockfit.ergms.fit import Method
from blockfit.ergms.model import Offset
from blockfit.ergms.parameters import USUAL_SPREAD
from blockfit.schema import Schema


class EntropyAxis(Schema):
    term: str
    low: float = Field(default=-5, ge=-1000, le=1000)
    high: float = Field(default=5, ge=-1000, le=1000)
    points: int = Field(default=41, ge=2, le=201)


class FitOptions(Schema):
    method: Method | Literal["auto"]
    """Maximum pseudolikelihood, Monte Carlo maximum likelihood, contrastive divergence, or exact maximum likelihood."""
    offset_coefficients: list[Offset] = Field(default_factory=list, max_length=6000)
    """The fixed coefficient of each statistic inside `offset()`, in the formula's order. "-Inf" rules out
    the ties that would raise its statistic."""
    std_errors: Literal["auto", "jackknife", "godambe"] = "auto"
    """For `mple`. `auto` takes the jackknife over blocks where they are enough, and else Godambe's errors: from
    the observed ties if they are many, and else from simulated networks. `godambe` always simulates."""
    error_draws: int = Field(default=200, ge=20, le=10_000)
    """The networks simulated for Godambe's errors."""
    monte_carlo_tolerance: float | None = Field(default=None, ge=0.005, le=0.5)
    """Simulating estimators stop when each Monte Carlo error is at most this share of the standard error. By default
    0.1, or 0.25 past 50,000 ties; and 0.05 up to 5,000 ties without node effects."""
    log_likelihood: bool | None = None
    """Whether to estimate the log-likelihood, AIC and BIC too, which takes as long as the fit or longer. By default
    `mle` does, and `auto` leaves it until `compare` needs it."""
    node_effects: bool | None = None
    """Give each node a random effect on its ties, and each block, and integrate them out. For `mle` and `auto`."""
    taper: StrictBool | Annotated[float, Field(ge=0.1, le=100)] | None = None
    """Penalise networks whose ties and dependent statistics are far from the observed ones, which makes an unstable
    model stable. `true` is 2, and a smaller number holds them nearer. For `mle` and `auto`."""
    cd_moves: float = Field(default=4, gt=0, le=100)
    """The length of the short chains of `cd`, in proposals for each observed tie."""
    entropy_grid: list[EntropyAxis] | None = Field(default=None, min_length=2, max_length=2)
    """For `exact`, the two coefficients of the entropy table; by default the first and the first dependent one."""

    @field_validator("offset_coefficients", mode="before")
    @classmethod
    def _spell_infinity(cls, values: Any) -> Any:
        """JSON has no number for it."""
        spellings = {"-inf": "-Inf", "-infinity": "-Inf", "inf": "Inf", "infinity": "Inf"}
        return [spellings.get(str(each).lower(), each) for each in values] if isinstance(values, list) else values

    @model_validator(mode="after")
    def _needs_likelihood(self) -> Self:
        if (self.node_effects or self.taper) and self.estimator != "mle":
            raise ValueError(f"`node_effects` and `taper` need maximum likelihood, not method '{self.method}'")
        return self

    @property
    def estimator(self) -> Method:
        return "mle" if self.method == "auto" else self.method

    @property
    def spread(self) -> float | None:
        return USUAL_SPREAD if self.taper is True else self.taper or None

    @property
    def wants_log_likelihood(self) -> bool:
        return self.method != "auto" if self.log_likelihood is None else self.log_likelihood

    def tolerance_for(self, n_ties: int) -> float:
        is_small = n_ties <= 5_000 and not self.node_effects
        return self.monte_carlo_tolerance or (0.05 if is_small else 0.1 if n_ties <= 50_000 else 0.25)
