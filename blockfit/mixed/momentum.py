"""Nesterov's momentum for positive parameters.

Shrinking the memberships towards one another while B spreads hardly changes the rates, so plain EM creeps along that
ridge. Fitting the next sweep's memberships to parameters that are carried on in their last direction crosses it.
"""

import numpy as np

from blockfit.arrays import Floats

_GREATEST_PUSH = 1.5


class Momentum:
    """`push` is the factor by which to carry the parameters on. A bound that falls starts it afresh."""

    def __init__(self) -> None:
        self.push: Floats | float = 1.0
        self._last: Floats | None = None
        self._bound, self._run = -np.inf, 0

    def update(self, parameters: Floats, bound: float) -> None:
        self._run = self._run + 1 if bound >= self._bound else 1
        change = parameters / (parameters if self._last is None else self._last)
        self.push = np.clip(change ** ((self._run - 1) / (self._run + 2)), 1 / _GREATEST_PUSH, _GREATEST_PUSH)
        self._last, self._bound = parameters, bound
