"""Draws of the effects from their posterior, and of networks given them, by Langevin steps.

The gradient for an effect is its observed degree, less its degree in a pair of chains, less the prior's pull. After
each sweep of the chains the effects take a short step along it, scaled by the Gaussian stand-in, with noise. The
difference of the pair shows how long the chains lag behind.

Where pairs are unobserved, a second pair of chains imputes them, and their ties count as observed. The data then say
less about an effect than its chains' noise would suggest, so the steps are steered by a stand-in for complete data.
"""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from typing import NamedTuple

import numpy as np

from blockfit.arrays import Floats, Ints, NamedArrays
from blockfit.ergms.effects.gaussian import Gaussian, outer_sums, times
from blockfit.ergms.effects.langevin import Langevin
from blockfit.ergms.effects.structure import Structure
from blockfit.ergms.likelihood.ensemble import sweep_lengths, teams_of
from blockfit.ergms.local import LocalModel
from blockfit.ergms.sampler.chain import Chains, Sampler, pack_graphs, unpack_graphs
from blockfit.progress import Progress
from blockfit.rng import derive_seed
from blockfit.threads import parallel_map

_PERSISTENCE = 0.5  # the autocorrelation of degrees from one sweep to the next, at which sweeps are aimed
_STRETCHES = 0.25, 12.0  # of a sweep's usual length
_PRIOR_SWEEPS = 100  # of one node, that the whole network's figures count for in each block's
_IMPUTING_STRETCH = 1.5  # more of those moves meet a pair that is held
_MOST_UNSEEN = 0.95  # of a degree's information: dependent ties reveal the rest
_TIES_A_THREAD, _FEW_TIES = 8_000, 3_000


class Sweep(NamedTuple):
    """`records[part][chain, block]`. `residuals` are the observed degrees less the pair's mean; `differences` are
    those of the pair over root 2. The chains ran at `effects`, and have caught up with `lagged`.

    The `imputed` records and their `imputed_differences` are of the chains on the unobserved pairs, if a part has any.
    """

    records: list[Floats]
    residuals: Floats
    differences: Floats
    whitened: Floats
    effects: Floats
    lagged: Floats
    imputed: list[Floats | None]
    imputed_differences: Floats


@dataclass(frozen=True)
class _Tuning:
    """A row's degrees have the means `degrees`, variances greater by its block's `inflation`, the `correlation`, and
    its block's `persistence`. `stretches` scale the sweeps of all parts' blocks, end to end. `whitened` is taken about
    its posterior mean, which follows from the mean `residuals` at any variances."""

    whitened: Floats
    effects: Floats
    lag: Floats
    residuals: Floats
    degrees: Floats
    inflation: Floats
    correlation: Floats
    persistence: Floats
    stretches: Floats


class _Team(NamedTuple):
    part: int
    blocks: slice
    chain: int
    chains: Chains
    imputes: bool


class Posterior:
    """Use `start`, then `sweeps`; and `keep` to go on from their end, where otherwise the next `start` goes back."""

    def __init__(self, structure: Structure, parts: list[LocalModel], values: list[Floats], progress: Progress) -> None:
        self.structure, self.parts, self.completed = structure, parts, structure.degrees(parts)
        given = {number: part.given() for number, part in enumerate(parts) if part.model.space.unobserved}
        self.imputes, self._unseen = bool(given), _MOST_UNSEEN * structure.unobserved_shares(parts)
        self.observed = self.completed - (structure.degrees(list(given.values())) if given else 0)
        models = {(number, False): part for number, part in enumerate(parts)} | {(n, True): given[n] for n in given}
        self._samplers = {
            key: Sampler(local, values[key[0]], progress, structure.ends) for key, local in models.items()
        }
        self.teams = [
            _Team(number, blocks, chain, Chains(sampler, sampler.local.blocks[blocks]), imputes)
            for (number, imputes), sampler in self._samplers.items()
            for blocks in teams_of(parts[number].blocks, min(parts[number].n_ties // _TIES_A_THREAD + 1, 8))
            for chain in range(2)
        ]
        self._imputing_lengths = {n: _IMPUTING_STRETCH * sweep_lengths(part.blocks) for n, part in given.items()}
        self._is_worth_threads = sum(part.n_ties for part in parts) > _TIES_A_THREAD / 4
        self._lengths = [sweep_lengths(part.blocks) for part in parts]
        self.ties = [[block.space.held_first(block.ties) for block in team.chains.blocks] for team in self.teams]
        by_block, nothing = np.ones((structure.n_blocks, structure.width)), np.zeros(self.observed.shape)
        self.tuning = self._next = _Tuning(
            whitened=np.vstack([nothing, 0 * by_block]),
            effects=nothing,
            lag=nothing,
            residuals=nothing,
            degrees=0.8 * self.completed + 0.2 * self.completed.mean(axis=0).clip(max=2),
            inflation=by_block,
            correlation=np.eye(structure.width),
            persistence=_PERSISTENCE * by_block,
            stretches=np.ones(sum(map(len, self._lengths))),
        )

    def begin_at(self, effects: Floats, *, empty: bool = False) -> None:
        self.tuning = replace(self.tuning, effects=effects)
        if empty:
            self.ties = [[block.space.held for block in team.chains.blocks] for team in self.teams]

    def start(self, values: list[Floats], variances: Floats, taper_share: float, seed: int) -> Gaussian:
        for (part, _), sampler in self._samplers.items():
            sampler.retune(values[part], taper_share)
        parallel_map(lambda k: self.teams[k].chains.start(self.ties[k], derive_seed(seed, k)), range(len(self.teams)))
        tuning, self._random = self.tuning, np.random.default_rng(derive_seed(seed, "steps"))
        means = np.maximum(tuning.degrees, self.observed / 2) + 0.01
        scales = np.sqrt(means * tuning.inflation[self.structure.blocks])
        self._curvature_root = scales[:, :, None] * np.linalg.cholesky(tuning.correlation)
        self.steering = Gaussian(self.structure, variances, self._curvature_root @ self._curvature_root.mT)
        if not self.imputes:
            return self.steering
        seen = np.sqrt(1 - self._unseen)[:, :, None] * self._curvature_root
        return Gaussian(self.structure, variances, seen @ seen.mT)

    def sweeps(self, gaussian: Gaussian, count: int, step: float, shift: Floats | None = None) -> Iterator[Sweep]:
        """A `step` is a share of the way to the stand-in's mean. `shift` first moves the effects as more ties would."""
        structure, tuning, blocks = self.structure, self.tuning, self.structure.blocks
        # Where variances have changed, this keeps the effects that the data fix, and rescales the others.
        held = gaussian.degrees_of(tuning.effects) + tuning.residuals
        whitened, effects = gaussian.solve(held if shift is None else held + shift, tuning.whitened)
        lagged, persistence, langevin = effects + tuning.lag, tuning.persistence[blocks], Langevin(step)
        needed, given = langevin.noise(tuning.persistence)
        data_noise, prior_noise = (
            np.sqrt((needed[blocks] - given[blocks] * (1 + self._unseen)).clip(0)),
            np.sqrt(np.vstack([needed[blocks], needed])),
        )
        velocity = np.vstack(self.steering.solve(*self._noise(langevin.speed, langevin.speed)))
        lagged_sums, residual_sums = np.zeros((2, *effects.shape))
        watch = _Watch(structure, tuning.degrees)
        stretches = np.split(tuning.stretches, np.cumsum(list(map(len, self._lengths))))
        spacings = {
            (part, imputes): np.ceil(stretches[part] * (self._imputing_lengths if imputes else self._lengths)[part])
            for part, imputes in self._samplers
        }
        for _ in range(count):
            records, imputed, (first, second, *more) = self._sweep(effects, spacings)
            known, apart = self.observed + sum(more) / 2, (more[1] - more[0]) / 2**0.5 if more else first[:0]
            mean, differences = (first + second) / 2, (second - first) / 2**0.5
            residuals, lagged = known - mean, effects + persistence * (lagged - effects)
            watch.add(mean, differences)
            yield Sweep(records, residuals, differences, whitened, effects, lagged, imputed, apart)
            # A node whose ties have shot up must not be thrown as far the other way.
            bounded = np.maximum(residuals, -(5 + 3 * tuning.degrees) / step**0.5)
            (noise, pull), not_yet_felt = self._noise(data_noise, prior_noise), gaussian.degrees_of(effects - lagged)
            direction = np.vstack(self.steering.solve(bounded - not_yet_felt + noise, pull - whitened))
            velocity += langevin.friction * (direction - velocity)
            whitened, effects = whitened + step * velocity[: len(whitened)], effects + step * velocity[len(whitened) :]
            lagged_sums, residual_sums = lagged_sums + lagged, residual_sums + residuals
        residuals = gaussian.unexplained((gaussian.degrees_of(lagged_sums) + residual_sums) / count)
        ends = {"whitened": whitened - gaussian.pull_of(residuals), "effects": effects, "lag": lagged - effects}
        self._next = self._tuned(replace(tuning, **ends, residuals=residuals), watch)

    def keep(self) -> None:
        self.tuning, self.ties = self._next, [team.chains.ties for team in self.teams]

    def ties_of(self, chain: int, imputed: bool = False) -> list[list[Ints]]:
        """One of the pair as it is now, by part and block."""
        teams = [
            team
            for team in self.teams
            if team.chain == chain and team.imputes == (imputed and team.part in self._imputing_lengths)
        ]
        return [
            [ties for team in teams if team.part == part for ties in team.chains.ties]
            for part in range(len(self.parts))
        ]

    def network(self, chain: int, imputed: bool = False) -> Ints:
        return np.concatenate(
            [part.whole(ties) for part, ties in zip(self.parts, self.ties_of(chain, imputed), strict=True)]
        )

    @property
    def acceptance_rate(self) -> float:
        return sum(team.chains.accepted for team in self.teams) / max(sum(team.chains.moves for team in self.teams), 1)

    @property
    def spacings(self) -> Ints:
        return np.ceil(self.tuning.stretches * np.concatenate(self._lengths)).astype(int)

    def state(self) -> NamedArrays:
        return vars(self.tuning) | pack_graphs([ties for team in self.ties for ties in team])

    def resume(self, state: NamedArrays) -> None:
        self.tuning, ties = _Tuning(*(state[field.name] for field in fields(_Tuning))), iter(unpack_graphs(state))
        self.ties = [[next(ties) for _ in team] for team in self.ties]

    def _noise(self, of_data: Floats | float, of_prior: Floats | float) -> tuple[Floats, Floats]:
        """Random residuals and pulls. At the scales 1, they solve to a draw from the stand-in."""
        residuals, pull = (self._random.standard_normal(each.shape) for each in (self.observed, self.tuning.whitened))
        return of_data * times(self._curvature_root, residuals), of_prior * pull

    def _sweep(
        self, effects: Floats, spacings: dict[tuple[int, bool], Floats]
    ) -> tuple[list[Floats], list[Floats | None], list[Floats]]:
        """Each part's records, and those that impute; and the degrees in the pair, and then in any that imputes."""
        by_node = self.structure.by_node(effects)
        degrees = np.zeros((2 + 2 * self.imputes, *by_node.shape))

        def run(team: _Team) -> Floats:
            own, its_degrees = spacings[team.part, team.imputes][team.blocks], degrees[team.chain + 2 * team.imputes]
            return team.chains.sample(1, own.astype(int), effects=by_node, degrees=its_degrees)[:, 0]

        found = parallel_map(run, self.teams) if self._is_worth_threads else list(map(run, self.teams))
        records = {
            key: np.empty((2, len(sampler.local.blocks), len(sampler.local.model.statistics) + 3))
            for key, sampler in self._samplers.items()
        }
        for team, its_records in zip(self.teams, found, strict=True):
            records[team.part, team.imputes][team.chain, team.blocks] = its_records
        parts, by_row = range(len(self.parts)), list(map(self.structure.by_row, degrees))
        return [records[part, False] for part in parts], [records.get((part, True)) for part in parts], by_row

    def _lengthening(self, part: LocalModel) -> float:
        """Long-lived ties bias their coefficients, so a part that costs little gets sweeps that forget more."""
        return float(np.clip(max(self.parts[0].n_ties / 2, _FEW_TIES) / (part.n_ties + 1), 1, 3))

    def _tuned(self, tuning: _Tuning, watch: "_Watch") -> _Tuning:
        """Move towards what was seen, and stretch each block's sweeps towards the persistence that is aimed at."""
        structure, share = self.structure, watch.count / (watch.count + 16)
        squares, lagged = (np.diagonal(each, axis1=1, axis2=2) for each in (watch.squares, watch.lagged))
        lagged = lagged * watch.count / max(watch.count - 1, 1)
        persistence = _pooled_ratio(lagged, squares).clip(0.02, 0.9)
        stretches, after = list[Floats](), persistence.copy()
        for part in self.parts:
            columns = structure.is_between if len(part.blocks[0].space.groups) else ~structure.is_between
            if len(part.blocks) == 1:
                homes = np.zeros(1, int)
                seen = (lagged.sum(axis=0) / (squares.sum(axis=0) + 1e-9))[columns].mean(keepdims=True).clip(0.02, 0.9)
            else:
                homes = structure.blocks[structure.holders[[block.nodes[0] for block in part.blocks]]]
                seen = persistence[homes][:, columns].mean(axis=1)
            before = tuning.stretches[sum(each.size for each in stretches) :][: len(part.blocks)]
            wanted = self._lengthening(part) * np.log(_PERSISTENCE) / np.log(seen)
            stretches.append((before * wanted.clip(0.4, 2.5) ** 0.6).clip(*_STRETCHES))
            factors = np.full(structure.n_blocks, (stretches[-1] / before).mean())
            factors[homes] = stretches[-1] / before
            columns = columns | (len(self.parts) == 1)
            after[:, columns] = persistence[:, columns] ** factors[:, None]
        total = watch.squares.sum(axis=0) + np.eye(structure.width) * _PRIOR_SWEEPS
        seen = {
            "degrees": watch.degrees / watch.count,
            "inflation": _pooled_ratio(squares, watch.expected).clip(0.05),
            "correlation": total / np.sqrt(np.outer(np.diag(total), np.diag(total))),
        }
        blended = {name: (1 - share) * getattr(tuning, name) + share * value for name, value in seen.items()}
        return replace(tuning, **blended, persistence=after.clip(max=0.85), stretches=np.concatenate(stretches))


def _pooled_ratio(above: Floats, below: Floats) -> Floats:
    """By block, leaning on the ratio over all blocks."""
    overall = (above.sum(axis=0) + 0.5) / (below.sum(axis=0) + 1)
    return (above + _PRIOR_SWEEPS * overall) / (below + _PRIOR_SWEEPS)


class _Watch:
    """Sums over sweeps of the degrees; and by block, of the products of their scaled differences."""

    def __init__(self, structure: Structure, usual_degrees: Floats) -> None:
        self._groups, self._scales = (structure.blocks, structure.n_blocks), 1 / np.sqrt(usual_degrees + 1)
        self.count, self.degrees, self._last = 0, np.zeros(usual_degrees.shape), np.zeros(usual_degrees.shape)
        self.squares, self.lagged = np.zeros((2, structure.n_blocks, structure.width, structure.width))

    def add(self, degrees: Floats, differences: Floats) -> None:
        scaled = differences * self._scales
        self.degrees += degrees
        self.squares += outer_sums(scaled, scaled, *self._groups)
        self.lagged += outer_sums(scaled, self._last, *self._groups)
        self.count, self._last = self.count + 1, scaled

    @property
    def expected(self) -> Floats:
        """The squares, were degrees Poisson."""
        return np.diagonal(outer_sums(self.degrees, self._scales**2, *self._groups), axis1=1, axis2=2)
