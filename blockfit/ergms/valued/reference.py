"""The reference measure: the distribution of a pair's count when every coefficient is 0."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import gammaln

from blockfit.arrays import Floats
from blockfit.ergms.arguments import value_of
from blockfit.errors import InputError
from blockfit.formula import Call, Name, parse
from blockfit.network.network import MOST_COUNT, Network

_ARGUMENTS = {"Poisson": [], "Geometric": [], "Binomial": ["trials"], "DiscUnif": ["a", "b"]}


@dataclass(frozen=True)
class Reference:
    """On the counts from `low` to `high`."""

    name: str
    low: int = 0
    high: float = math.inf

    @classmethod
    def of(cls, text: str, network: Network) -> "Reference":
        """As R writes it, for a network whose counts it must allow."""
        call = Call(written.text) if isinstance(written := parse(text), Name) else written
        names = _ARGUMENTS.get(getattr(call, "name", ""))
        values: list[Any] = []
        if isinstance(call, Call) and names is not None:
            given = dict(zip([*names, "more"], call.arguments, strict=False)) | dict(call.keywords)
            values = [value_of(given[name]) for name in names] if given.keys() == set(names) else [None]
        if names is None or not all(isinstance(value, float) and value in range(MOST_COUNT + 1) for value in values):
            raise InputError(
                "`reference` is Poisson, Geometric, Binomial(trials) or DiscUnif(a, b), with whole numbers from 0 to "
                f"{MOST_COUNT:,}. References of real values are not supported."
            )
        assert isinstance(call, Call)
        reference = cls(call.name, *map(int, [0, *values][-2:]))
        reference._check(network, text)
        return reference

    def log_weights(self, top: int) -> Floats:
        """For the counts from 0 to `top`."""
        counts = np.arange(top + 1.0)
        logs = -gammaln(counts + 1) * (self.name in ("Poisson", "Binomial"))
        if self.name == "Binomial":
            logs += gammaln(self.high + 1) - gammaln(np.maximum(self.high - counts, 0) + 1)
        return np.where((self.low <= counts) & (counts <= self.high), logs, -np.inf)

    def top(self, largest: int) -> int:
        """Where to end a table for counts that are at most so large, with room to spare."""
        return int(min(self.high, 1 << (3 * largest + 20).bit_length()))

    def _check(self, network: Network, text: str) -> None:
        assert network.counts is not None
        least = network.counts.min(initial=MOST_COUNT) if network.n_edges == network.n_pairs else 0
        if self.low >= self.high:
            raise InputError(f"The reference {text} must allow at least two counts.")
        if least < self.low or network.counts.max(initial=0) > self.high:
            raise InputError(
                f"The counts run from {least:,} to {network.counts.max(initial=0):,}, which the reference {text} does "
                "not allow. A pair without a tie has the count 0."
            )
