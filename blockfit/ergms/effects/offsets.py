"""For each coefficient, the change of effects c that offsets it in the degrees. Coefficients are on the last axis."""

from functools import partial
from typing import NamedTuple, Self

import numpy as np

from blockfit.arrays import Floats, Ints
from blockfit.ergms.effects.gaussian import Gaussian
from blockfit.ergms.effects.posterior import Posterior
from blockfit.ergms.effects.responses import add_remainders
from blockfit.ergms.sampler.chain import pack_graphs
from blockfit.ergms.sampler.sweeps import Graphs
from blockfit.ergms.space import SampleSpace
from blockfit.progress import Progress
from blockfit.threads import parallel_map

_EARLY_RUNS = 6  # in which the shifts are refined more often, and move further


class Offsets(NamedTuple):
    """The `effects` that answer each coefficient's shift of the degrees, also `whitened`; and what is `left` of it."""

    whitened: Floats
    effects: Floats
    left: Floats

    @classmethod
    def of(cls, gaussian: Gaussian, shifts: Floats) -> Self:
        solved = parallel_map(gaussian.solve, np.moveaxis(shifts, 2, 0).copy())
        whitened, effects = (np.stack(each, axis=2) for each in zip(*solved, strict=True))
        return cls(whitened, effects, shifts - gaussian.curvature @ effects)

    def overlap(self, gaussian: Gaussian, unexplained: Floats) -> Floats:
        """How the variances' scores fall with each coefficient: by the degrees' means, and by their variances, which
        grow with their means."""
        by_means = 2 * np.tensordot(self.left, unexplained - unexplained.mean(axis=0), (0, 0)).transpose(1, 0, 2)
        columns = gaussian.leftover.mT.reshape(-1, gaussian.structure.width)
        squares = (columns[:, :, None] * columns[:, None]).reshape(len(columns), -1)
        by_variances = (self.left.reshape(len(columns), -1).T @ squares).reshape(by_means.shape)
        return gaussian.structure.along_directions(np.stack([by_means, by_variances]), np.zeros((2, *by_means.shape)))


def refined_shifts(
    posterior: Posterior, gaussian: Gaussian, shifts: Floats, spans: list[slice], run: int, progress: Progress
) -> tuple[Floats, Floats]:
    """A step towards each coefficient's shift of the degrees, by the ties that the chains now have; and each part's
    covariance of (statistics - c' degrees, c' degrees) were its ties independent."""
    structure, of_chain = posterior.structure, partial(_remainders, posterior, spans, progress)
    inflation = posterior.tuning.inflation[structure.blocks, :, None].clip(1)
    for _ in range(max(_EARLY_RUNS // run, 1)):
        offsetting = Offsets.of(gaussian, shifts).effects
        (remainders, products), (more, others) = parallel_map(partial(of_chain, structure.by_node(offsetting)), (0, 1))
        remainders = structure.by_row((remainders + more).reshape(len(more), -1) / 2).reshape(shifts.shape)
        wanted = gaussian.curvature @ offsetting + inflation * remainders
        shifts = shifts + (0.5 if run <= _EARLY_RUNS else 0.3) * (wanted - shifts)
    products = (products + others) / 2
    if len(spans) > 1:  # a rare statistic is better known from the observed ties than from one draw
        products[1] = of_chain(Offsets.of(gaussian, shifts).effects, 0, observed_part=1)[1][1]
    return shifts, products + np.tril(products, -1).mT


def _remainders(
    posterior: Posterior,
    spans: list[slice],
    progress: Progress,
    offsetting: Floats,
    chain: int,
    observed_part: int | None = None,
) -> tuple[Floats, Floats]:
    """`add_remainders` over one chain's ties; or over the observed ties of one part."""
    effects, width = posterior.structure.by_node(posterior.tuning.effects), offsetting.shape[2]
    remainders, products = np.zeros(offsetting.shape), np.zeros((len(spans), 2 * width, 2 * width))
    for team, ties in zip(posterior.teams, posterior.ties, strict=True):
        if team.chain != chain or team.imputes or observed_part not in (None, team.part):
            continue
        progress.check()
        parameters, chains = posterior.parts[team.part].parameters, team.chains
        columns = parameters.columns[team.blocks] + spans[team.part].start
        own = [
            _where_observed(block.space, drawn if observed_part is None else block.space.held_first(block.ties))
            for block, drawn in zip(chains.blocks, ties, strict=True)
        ]
        about = chains.walks, Graphs(*pack_graphs(own).values()), columns, parameters.scales[team.blocks]
        add_remainders(*about, effects, offsetting, remainders, products[team.part], chains.scratch)
    return remainders, products


def _where_observed(space: SampleSpace, ties: Ints) -> Ints:
    """Of ties that begin with the held ones: those, and the others that would have been observed."""
    return ties[(np.arange(len(ties)) < len(space.held)) | ~space.unobserved.has(ties)] if space.unobserved else ties
