"""Mixed memberships that drift.

Node i's memberships at wave t are the softmax of a position that takes a Gaussian random walk, and
P(tie i, j at t) = d_i d_j pi_t(i)' B pi_t(j).
"""

from dataclasses import dataclass, replace
from typing import Annotated, Literal

import numpy as np
from pydantic import Field
from scipy.special import softmax

from blockfit.arrays import Floats, Ints, Singles
from blockfit.blocks.recovery.limits import FEW_BLOCKS
from blockfit.blocks.recovery.options import Structure
from blockfit.dynamic.forecast import Dynamics, Run
from blockfit.dynamic.langevin import DRIFTS, PathChain
from blockfit.dynamic.panel import Panel
from blockfit.mixed.chain import Rates, Trace, fading, run_chain
from blockfit.mixed.choice import HELD_SHARE, Choice, TriedCount, choose_count
from blockfit.mixed.held_out import HeldOut
from blockfit.mixed.mmsb import starting_blocks
from blockfit.mixed.options import MixedOptions
from blockfit.mixed.pairs import draw_ties, pair_rates
from blockfit.mixed.priors import scale_variances
from blockfit.progress import Progress, Quiet
from blockfit.rng import derive_seed
from blockfit.simulation.models import Predictor
from blockfit.threads import parallel_map

MOST_COMMUNITIES = 100
TRIAL_SWEEPS = 60
_FIRST_SWEEPS = 15
_PAIRS_OF_DRAWS = 96
_POSITIONS_A_PIECE = 1000


class DriftOptions(MixedOptions):
    n_communities: Annotated[int, Field(ge=2, le=MOST_COMMUNITIES)] | Literal["auto"]
    """How many communities, or "auto" to choose by held-out likelihood."""
    drift: float | None = Field(default=None, ge=DRIFTS[0], le=DRIFTS[1])
    """The standard deviation of a wave's step in the random walk, on the scale of log memberships. By default it is
    estimated."""
    start: Structure | Literal["auto"] = "auto"
    """The block model that is recovered from the union of the waves, to start from; `auto` tries both. B is always a
    full matrix."""

    def structures(self, width: int) -> list[Structure]:
        return [self.start if self.start != "auto" else "general" if width <= FEW_BLOCKS else "assortative"]

    def most_communities(self, panel: Panel) -> int:
        return min(MOST_COMMUNITIES, max(panel.n_nodes // 3, 2))


@dataclass(frozen=True)
class Drifting(Dynamics):
    """The positions, by wave, node and community, are normal with these `spreads` about any one of the `centres`.

    `rates` is B. `factors` has a column for the ties sent and one for those received, or one for both.
    """

    panel: Panel
    centres: Floats | Singles
    spreads: Floats
    rates: Floats
    drift: float
    factors: Floats

    def next_memberships(self, progress: Progress) -> Floats:
        """Their means at the wave after the last, from pairs of opposite draws."""
        spreads, n_centres = np.hypot(self.spreads[-1], self.drift), len(self.centres)

        def of_nodes(first: int) -> Floats:
            progress.check()
            # With the communities first, the softmax runs along long rows.
            centres = self.centres[np.arange(_PAIRS_OF_DRAWS) % n_centres, -1, first : first + size].transpose(2, 0, 1)
            noise = np.random.default_rng(derive_seed(first)).normal(
                0, spreads[first : first + size].T[:, None], centres.shape
            )
            return (softmax(centres + noise, axis=0) + softmax(centres - noise, axis=0)).mean(axis=1).T / 2

        size = max(1, _POSITIONS_A_PIECE // spreads.shape[1])
        return np.vstack(parallel_map(of_nodes, range(0, len(spreads), size)))

    def step(self, wave: int, ties: Ints, run: Run) -> list[Ints]:
        return [after for _, after in self._walks(wave, 1, run)]

    def forecast(self, steps: int, run: Run) -> list[tuple[Ints, Ints]]:
        return self._walks(len(self.panel) - 1, steps, run)

    def predictor(self, progress: Progress) -> Predictor:
        left, right = self._ends(self.next_memberships(progress))
        return lambda sources, targets: np.minimum(pair_rates(left, right, sources, targets, progress), 1)

    def _ends(self, memberships: Floats) -> tuple[Floats, Floats]:
        return memberships * self.factors[:, :1] @ self.rates, memberships * self.factors[:, -1:]

    def _walks(self, wave: int, steps: int, run: Run) -> list[tuple[Ints, Ints]]:
        staying = self.panel.staying(wave)

        def ties_at(positions: Floats, seed: int) -> Ints:
            memberships = softmax(positions, axis=1) * staying[:, None]
            return draw_ties(*self._ends(memberships), self.panel.directed, seed, run.progress)

        def walk(number: int) -> tuple[Ints, Ints]:
            random = np.random.default_rng(derive_seed(run.seed, number))
            centres = self.centres[random.integers(len(self.centres)), wave]
            earlier = random.normal(centres, np.sqrt(self.spreads[wave] ** 2 + (steps - 1) * self.drift**2))
            before = (
                self.panel.ties(wave, staying) if steps == 1 else ties_at(earlier, derive_seed(run.seed, number, 0))
            )
            return before, ties_at(random.normal(earlier, self.drift), derive_seed(run.seed, number, 1))

        return parallel_map(walk, range(run.count))


@dataclass(frozen=True)
class DriftFit:
    """`rates` are B, and `drift` has one entry."""

    model: Drifting
    chain: PathChain
    trace: Trace
    rates: Rates
    drift: Rates
    tried: list[TriedCount]


def fit_drifting(panel: Panel, options: DriftOptions, seed: int, progress: Progress) -> DriftFit:
    width, tried = options.n_communities, list[TriedCount]()
    if width == "auto":
        width, tried = _choose(panel, options, seed, progress)
    chain = _started(panel, width, options, seed, progress)
    trace = run_chain(chain, options, derive_seed(seed, "chain"), progress)
    means = chain.kept.memberships.mean(axis=0)
    found = trace.rates(np.append(scale_variances(means, chain.degree_shape), 0))
    rates = Rates(*(np.minimum(entries[:-1].reshape(width, width), 1) for entries in found))
    drift = Rates(*(np.array([options.drift or entries[-1]]) for entries in found))
    model = Drifting(
        panel, chain.draws, np.zeros(chain.draws.shape[1:]), rates.estimate, drift.estimate[0], chain.kept.factors
    )
    return DriftFit(model, chain, trace, rates, drift, tried)


def _started(panel: Panel, width: int, options: DriftOptions, seed: int, progress: Progress) -> PathChain:
    """From the blocks under which a few sweeps reach the greatest likelihood."""

    def attempt(blocks: Ints) -> tuple[float, PathChain]:
        chain = PathChain(panel, blocks, width, options.drift, options.degree_corrected, progress)
        sweeps = range(min(_FIRST_SWEEPS, options.max_iterations or _FIRST_SWEEPS))
        return [chain.sweep(derive_seed(seed, "trial", number)) for number in sweeps][-1], chain

    starts = starting_blocks(panel.union(), width, options.structures(width), options.degree_corrected, seed, progress)
    return max(map(attempt, starts), key=lambda found: found[0])[1]


def _choose(panel: Panel, options: DriftOptions, seed: int, progress: Progress) -> Choice:
    random, quiet = np.random.default_rng(derive_seed(seed, "held out")), Quiet(progress)
    of_waves = [HeldOut.of(wave, HELD_SHARE, random) for wave in panel.waves]
    training = replace(
        panel, waves=[held.training if held else wave for held, wave in zip(of_waves, panel.waves, strict=True)]
    )
    scored = {wave: held for wave, held in enumerate(of_waves) if held}

    def score(width: int) -> Floats:
        chain, chances = _started(training, width, options, seed, quiet), dict.fromkeys(scored, np.zeros(1))
        for number in range(1, min(TRIAL_SWEEPS, options.max_iterations or TRIAL_SWEEPS) + 1):
            chain.sweep(derive_seed(seed, "scored", number))
            for wave, held in scored.items():
                change = chain.chances(wave, held.sources, held.targets) - chances[wave]
                chances[wave] = chances[wave] + fading(number) * change
        return np.concatenate([np.zeros(1), *(held.terms(chances[wave]) for wave, held in scored.items())])

    return choose_count(score, 2, options.most_communities(panel), progress)
