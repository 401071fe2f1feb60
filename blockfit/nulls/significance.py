"""Where an observed value lies in its null distribution."""

import numpy as np

from blockfit.arrays import Floats
from blockfit.ergms.summary import tidy
from blockfit.errors import InputError, listing
from blockfit.inference.mixing import effective_size
from blockfit.nulls.sampling import SwapMixing
from blockfit.nulls.spaces import Space
from blockfit.schema import Schema


class NullStatistic(Schema):
    """One statistic, observed and over the samples. P-values count the network among the samples, so none is 0."""

    name: str
    observed: float
    mean: float
    sd: float
    low: float
    """The 2.5% quantile."""
    high: float
    """The 97.5% quantile."""
    z: float | None
    """Null if the samples all have one value."""
    p_value: float
    """Two-sided: twice the lesser of the next two, and at most 1."""
    p_greater: float
    """The share of graphs whose value is at least the observed one."""
    p_less: float
    effective_sample_size: float | None
    """Null for a few samples."""


class SpaceTest(Schema):
    space: Space
    n_ties: int
    """Of the network as a member of this space."""
    statistics: list[NullStatistic]
    mixing: SwapMixing

    def __str__(self) -> str:
        width = max(len(str(self.space)), *(len(each.name) for each in self.statistics))
        lines = [f"{self.space!s:{width}} {'observed':>11} {'null mean':>11} {'null sd':>11} {'z':>8} {'p':>8}"]
        for each in self.statistics:
            z = "" if each.z is None else f"{each.z:.2f}"
            figures = " ".join(f"{value:11.5g}" for value in (each.observed, each.mean, each.sd))
            lines.append(f"{each.name:{width}} {figures} {z:>8} {each.p_value:8.3g}")
        return "\n".join(lines)


def against_null(
    names: list[str], observed: Floats, values: Floats, by_chain: Floats | None, magnitudes: Floats
) -> list[NullStatistic]:
    """`values` has a row for each sample and a column for each statistic. `magnitudes` are as in `Measure`."""
    largest = np.abs(values).max(axis=0)
    if not (finite := np.isfinite(observed) & (largest < 1e300)).all():
        overflowing = listing(np.array(names)[~finite])
        raise InputError(f"The values of {overflowing} are too large to compute. Rescale their attributes.")
    # The same graph with its ties in another order gives sums that differ by rounding, and must count as equal.
    rounding = 1e-12 * largest + 1e-14 * magnitudes
    greater, less = (
        (1 + beyond.sum(axis=0)) / (1 + len(values))
        for beyond in (values >= observed - rounding, values <= observed + rounding)
    )
    varies = np.ptp(values, axis=0) > rounding
    units = np.ldexp(1.0, np.frexp(largest)[1])  # in which no square overflows or vanishes
    means, sds = units * (values / units).mean(axis=0), units * (values / units).std(axis=0, ddof=1) * varies
    lows, highs = np.quantile(values, [0.025, 0.975], axis=0)
    effective = [None] * len(names) if by_chain is None else effective_size(by_chain / units * varies).tolist()
    return [
        NullStatistic(
            name=name,
            observed=tidy(float(observed[place])),
            mean=means[place],
            sd=sds[place],
            low=lows[place],
            high=highs[place],
            z=(observed[place] - means[place]) / sds[place] if varies[place] else None,
            p_value=min(1, 2 * greater[place], 2 * less[place]),
            p_greater=greater[place],
            p_less=less[place],
            effective_sample_size=effective[place],
        )
        for place, name in enumerate(names)
    ]
