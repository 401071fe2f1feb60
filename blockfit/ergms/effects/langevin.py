"""How much noise a Langevin step needs, when its gradient comes from chains.

The chains lag behind the effects, and the effects answer to the chains' own noise. Both leave a bias, which momentum
makes smaller by keeping the effects' path smooth. The noise is then set so that a Gaussian model, whose chains forget
at a given rate, would draw degrees of exactly the right variance.
"""

from dataclasses import dataclass

import numpy as np

from blockfit.arrays import Floats

_FRICTION = 2.0  # over the step: the least that settles without much ringing
_PERSISTENCES = np.linspace(0, 0.9, 19)[:, None]
_DELAYS = np.exp(-1j * np.pi * (np.arange(1024) + 0.5) / 1024)  # by one sweep, at each frequency


@dataclass(frozen=True)
class Langevin:
    """A `step` is a share of the way to the mean. The velocity takes up the share `friction` of each new direction."""

    step: float

    @property
    def friction(self) -> float:
        return min(_FRICTION * self.step, 1)

    @property
    def speed(self) -> float:
        """The velocity's usual size, in posterior standard deviations."""
        return (2 / self.step * self.friction / (2 - self.friction)) ** 0.5

    def noise(self, persistence: Floats) -> tuple[Floats, Floats]:
        """The variance that the gradient needs, over the precision; and what the mean of two chains gives of it, over
        the curvature. `persistence` is the autocorrelation of their degrees."""
        push = self.step * self.friction * _DELAYS
        of_effects = push / ((1 - _DELAYS) * (1 - (1 - self.friction) * _DELAYS) + push)
        memory = 1 - _PERSISTENCES * _DELAYS
        answer, spectrum = of_effects * (1 - _PERSISTENCES) / memory, (1 - _PERSISTENCES**2) / np.abs(memory) ** 2
        power = np.abs(answer) ** 2
        needed, given = 1 + (answer.real * spectrum).mean(axis=1), (power * spectrum).mean(axis=1) / 2
        needed, given = (
            np.interp(persistence, _PERSISTENCES[:, 0], each / power.mean(axis=1)) for each in (needed, given)
        )
        return needed, given
