"""The likelihood equations with the effects integrated out.

Both scores are means over the posterior. That of a coefficient is its observed statistic less the chains'. That of a
variance is half of (a degree's residual squared, less its variance), along the variance's direction.

Each is stripped of most of its noise by adding multiples of the posterior's gradient, whose mean is 0. For a
coefficient, the multiple c is the change of effects that offsets it in the degrees. The same c moves the effects when
the coefficient steps, and gives its information: Var(statistic - c' degrees) + c' (prior precision) c. That is a
minimum over c, so a rough c gives it well.
"""

from dataclasses import replace
from itertools import islice

import numpy as np
from scipy import linalg

from blockfit.arrays import Floats, Ints, NamedArrays
from blockfit.ergms.effects.corrections import are_tiny_but_many, ridge_of, with_block_scores, with_secant
from blockfit.ergms.effects.gaussian import Gaussian, outer_sums
from blockfit.ergms.effects.offsets import Offsets, refined_shifts
from blockfit.ergms.effects.possible import nearest_possible
from blockfit.ergms.effects.posterior import Posterior
from blockfit.ergms.effects.scores import BY_BLOCK, HALVES, Scorer
from blockfit.ergms.effects.structure import Structure
from blockfit.ergms.jackknife import Errors, Jackknife
from blockfit.ergms.likelihood.equations import ChainEquations
from blockfit.ergms.likelihood.monte_carlo import (
    draws_for_covariance,
    draws_for_difference,
    effective_blocks,
    missing_shares,
)
from blockfit.ergms.likelihood.start import Start
from blockfit.ergms.local import LocalModel
from blockfit.errors import DegeneracyError
from blockfit.inference.algebra import definite, inverse, solve
from blockfit.inference.approximation import Batch, Root, Slope, prefixed, unprefixed
from blockfit.inference.mixing import longest_time
from blockfit.progress import Progress
from blockfit.rng import derive_seed

MOST_COEFFICIENTS = 150
# Langevin steps leave a bias that grows with their length, so they are long only while the estimate is on the move.
_LEAST_STEP, _MOST_FINE_STEP, _COARSE_STEP = 0.03, 0.15, 0.25
_FINE_STEP = 4.3  # for one effect, and a tolerance of a whole standard error
_CATCH_UP = 8  # steps that add up to this much leave no lag, so a long batch needs no coarse ones
_EFFECTS_TIME = 0.45  # their autocorrelation time, in steps of 1, as far as the scores feel it
_SMALL_BLOCK = 20  # the bias is greatest in a block's total, which in a small block is much of what there is
_MOST_SECANTS, _SECANT_SWEEPS, _SECANT_REACH = 6, 100, 0.4
_FAR_BELOW_0 = 3  # standard errors, at which a variance stays at its bound and trades off against nothing
_RIDGE = 0.03  # the coefficients' offsets are much alike, and noise must not set one against another
_VARIANCES_LENIENCY = 2.0  # their scores are the noisiest by far, and they are seldom the point of a fit
_FAR_OFF = 0.45  # of the information that is measured, to what was expected
_MOST_RECORDED = 10_000_000


class MixedLikelihood(ChainEquations):
    """A point ends with the variances. The first part may have dependent ties; a second lies between its blocks."""

    def __init__(
        self, starts: list[Start], structure: Structure, tolerance: float, seed: int, progress: Progress
    ) -> None:
        super().__init__(starts, progress)
        self.structure, self._tolerance, self._seed, self._hurried = structure, tolerance, seed, False
        parts = [self.tapered, *(_seen(start.local) for start in starts[1:])]  # independent ties need no imputing
        self.posterior = Posterior(structure, parts, [start.guess.values for start in starts], progress)
        is_of_blocks = np.arange(len(structure.directions)) >= structure.n_of_nodes
        self.free = np.append(self.free, is_of_blocks | structure.of_nodes)
        self._scorer = scorer = Scorer(self.posterior, self.spans)
        are_alike = not (scorer.spans_blocks or parts[0].parameters.specific.any())
        self._blocks_show_information = are_alike and are_tiny_but_many(np.bincount(structure.blocks))

        # Each coefficient's c as of the last batch, and the part of its shift of the degrees that c leaves.
        self._offsetting = self._left = np.zeros((structure.n_rows, structure.width, self.width))
        self._secants = np.empty((0, 2, len(self.free)))  # steps, and the falls in the score that they caused
        self._mixing = np.eye(self.width)  # the combinations of those that offset each coefficient best
        self.least_size = max(
            12, 2 * self.width // scorer.n_clusters, min(40_000 // int(self.posterior.completed.sum()), 30)
        )
        self.most_size = max(_MOST_RECORDED // (scorer.n_clusters * self.width), self.least_size)

    def first_point(self) -> Floats:
        """Half of the dependence that the pseudolikelihood found, and effects that explain most of the degrees."""
        structure, observed = self.structure, self.posterior.completed
        values = np.concatenate([start.guess.values + start.independent.values for start in self.starts]) / 2
        guess = super().first_point()
        values = np.where(self.free[: self.width], values, guess)
        values[self.decays] = guess[self.decays]
        sizes = np.bincount(structure.blocks, minlength=structure.n_blocks)[:, None]
        totals = np.column_stack([np.bincount(structure.blocks, each, structure.n_blocks) for each in observed.T])
        means = totals / sizes.clip(1)
        own = np.log((observed + 1) / (means[structure.blocks] + 1))
        self.posterior.begin_at(0.8 * (own - own.mean(axis=0)))
        node_variances = (own.var(axis=0) - (observed / (observed + 1) ** 2).mean(axis=0)).clip(0.05, 1.5)
        node_variances *= structure.of_nodes
        return np.append(values, structure.packed(np.diag(node_variances), np.full(len(structure.block_names), 0.1)))

    def sample(self, point: Floats, size: int, burn_in: int) -> Batch:
        gaussian, slopes = self._start(point), self.slopes(point)
        shifts = gaussian.curvature @ self._offsetting + self._left
        shifts, products = refined_shifts(self.posterior, gaussian, shifts, self.spans, self.n_runs, self.progress)
        offsets = Offsets.of(gaussian, shifts)
        moved = point - self.point if len(self.point) else 0 * point
        bold = self.reach(point - moved, moved) - 0.1 if len(self.point) else 1
        step = self._step(gaussian, 1 if self._hurried else min(bold, _CATCH_UP / size))
        shift = -shifts @ (self._mixing @ (moved * slopes)[: self.width])
        sweeps = self.posterior.sweeps(gaussian, burn_in + size, step, shift)
        observed = [
            start.observed_at(point[span], self.progress) for start, span in zip(self.starts, self.spans, strict=True)
        ]

        found, moments = self._scorer.measure(islice(sweeps, burn_in, None), size, observed, offsets)
        records = found["records"].transpose(1, 2, 0, 3)
        self.watch(point, records, self.posterior.ties_of(0)[0])
        self.posterior.keep()
        self.point, self._offsetting, self._left = point, offsets.effects, offsets.left
        self.acceptance_rate = self.posterior.acceptance_rate
        self.trace, self.penalties = found["totals"].transpose(1, 0, 2), found["penalties"]

        constant = self.structure.along_directions(*self.posterior.steering.prior_squares)
        moments["variance_scores"] -= constant
        differences = found["differences"].transpose(1, 0, 2)
        rows = offsets.whitened.reshape(-1, self.width)
        clusters = np.repeat(self._scorer.clusters, self.structure.width)
        moments |= {
            "squares": differences.mT @ differences / size,
            "products": products,
            "priors": outer_sums(rows, rows, clusters, self._scorer.n_clusters),
            "overlap": offsets.overlap(gaussian, moments["unexplained"]),
            "variance_information": gaussian.variance_information(self._amplification(gaussian, moments)),
        }
        if self.posterior.imputes:
            missing = found["missing"].transpose(1, 0, 2)
            moments["missing"] = missing.mT @ missing / size
        moments["effects"], moments["effect_variances"] = gaussian.posterior(moments.pop("unexplained"))
        of_coefficients = -found["totals"].mean(axis=1) - found["controls"] @ self._mixing
        scores = np.hstack([of_coefficients, found["variance_scores"] - constant.sum(axis=0)])
        time = max(longest_time(differences[..., self.spans[0]]), _EFFECTS_TIME / step)
        return Batch(scores[None] * slopes, moments, time)

    def slope(self, point: Floats, moments: NamedArrays, size: float) -> Slope:
        width, simulated = self.width, moments["squares"].sum(axis=0)
        if self.posterior.imputes:
            missing, draws = moments["missing"].sum(axis=0), 4 * size * self._scorer.n_clusters
            simulated = missing_shares(simulated, missing, np.diag(simulated) > 0, draws)[1]
        lean = min(1, 2 * width / (size * np.median(self._effective_clusters(moments)))) ** 2
        squares = (1 - lean) * simulated + lean * moments["products"][0] + moments["products"][1:].sum(axis=0)
        prior = moments["priors"].sum(axis=0)
        offsets = squares[width:, width:] + prior
        offsets += _RIDGE * np.diag(np.diag(offsets) + np.diag(squares)[:width]) + 1e-12 * np.eye(width)
        self._mixing = np.eye(width) + solve(offsets, squares[width:, :width] - prior, np.ones(width, bool))
        information = self._information(squares, prior) + 1e-7 * linalg.block_diag(
            *(s.information for s in self.starts)
        )
        by_means, by_variances = self._mixing.T @ moments["overlap"]
        gaussian = moments["variance_information"] + 1e-6 * np.eye(by_means.shape[1])
        # Degrees are skewed, so a variance's score is the Gaussian one plus a multiple of the coefficients' scores.
        skew = np.eye(len(point))
        skew[:width, width:] = solve(information, by_variances, self.free[:width])
        joint = (
            skew.T
            @ definite(information * np.outer(*[self.free[:width]] * 2), by_means * self.free[:width, None], gaussian)
            @ skew
        )
        if self._blocks_show_information:
            of_variances = ~self.structure.directions[:, self.structure.is_between].any(axis=(1, 2))
            within = np.append(np.arange(width) < self.spans[0].stop, of_variances) & self.free
            by_block = (self._block_scores(moments, half) for half in ("", HALVES))
            joint = with_block_scores(joint, np.flatnonzero(within), *by_block)
        for step, fall in self._secants:
            joint = with_secant(joint, step * self.slopes(point), fall / self.slopes(point))
        return self.slope_of(point, joint)

    def target(self, point: Floats, score: Floats, slope: Slope) -> Floats:
        slope = slope._replace(covariance=slope.gain)  # not the yardstick
        target = nearest_possible(self.structure, super().target(point, score, slope), slope.covariance)
        target[self.decays] = target[self.decays].clip(0)
        return target

    def calibrate(self, point: Floats, average: Batch) -> None:
        """Measure the ridge of each variance within blocks, and again if it was far off."""
        if self._blocks_show_information:
            return
        slope, structure = self.slope(point, average.moments, average.size), self.structure
        own = structure.packed(np.diag(~structure.is_between), np.zeros(len(structure.block_names)))
        wished = (point + slope.gain @ average.score + _FAR_BELOW_0 * np.sqrt(np.diag(slope.covariance)))[self.width :]
        for column in self.width + np.flatnonzero(own * wished > 0):
            for _ in range(min(2, _MOST_SECANTS - len(self._secants))):
                if not (secant := self._secant(point, slope, column, average.time)):
                    break
                (step, fall), information = secant, inverse(slope.covariance, slope.free)
                self._secants = np.concatenate([self._secants, [secant]])
                slope = self.slope(point, average.moments, average.size)
                if step @ fall > _FAR_OFF * step @ information @ step:
                    break

    def _secant(self, point: Floats, slope: Slope, column: int, time: float) -> tuple[Floats, Floats] | None:
        """A step along the variance's ridge, and the fall in the score that it causes. None if the score is far from
        linear within a standard error, or the model degenerate there."""
        saved, scores = self.state(), []
        ridge = ridge_of(slope, column, np.flatnonzero(self.local.dependent & slope.free[self.spans[0]]))
        reach = max(super().reach(point, ridge), ridge[column] / (0.25 + point[column]))
        if (length := min(_SECANT_REACH / reach, 12)) < 1:
            return None
        back = min(length, point[column] / ridge[column])
        ends = [self.target(point + way * ridge, 0 * point, slope) for way in (2 * length - back, -back)]
        try:
            self._hurried = True  # both ends have the same bias
            for end in ends:
                size = max(int(_SECANT_SWEEPS * time / length**2), self.least_size)
                scores.append(self.sample(end, size, int(max(2 * time, 2 / _COARSE_STEP))).score)
                self.resume(saved | {"n_runs": np.array(self.n_runs)})
        except DegeneracyError:
            self.resume(saved | {"n_runs": np.array(self.n_runs)})
            return None
        finally:
            self._hurried = False
        return ends[0] - ends[1], scores[1] - scores[0]

    def reach(self, point: Floats, step: Floats) -> float:
        before, after = (np.hstack(self.structure.roots(each[self.width :])) for each in (point, point + step))
        return max(super().reach(point, step), (np.abs(after - before) / (0.3 + 0.3 * np.abs(before))).max())

    def shortfall(self, average: Batch, check: Batch) -> float:
        wanted = draws_for_covariance(self.width, np.median(self._effective_clusters(average.moments)))
        if self.posterior.imputes:
            squares, missing, prior = (average.moments[name].sum(axis=0) for name in ("squares", "missing", "priors"))
            both = self._information(squares, prior), self._information(missing, 0 * prior)
            wanted *= draws_for_difference(*both, self.free[: self.width])
        return wanted * average.time / (2 * average.size)

    def path_to(self, point: Floats) -> tuple[Floats, Floats]:
        """Hubs gain most from the first bit of variance."""
        origin, power = super().path_to(point)
        power[self.width :] = 4
        return origin, power

    def draws(self, point: Floats, spacing: int) -> list[Ints]:
        if spacing:
            gaussian = self._start(point)
            for _ in self.posterior.sweeps(gaussian, spacing, self._step(gaussian)):
                pass
            self.posterior.keep()
        return [self.posterior.network(chain) for chain in range(2)]

    def completed(self) -> list[list[Ints]]:
        first, *others = super().completed()
        return [self.posterior.ties_of(0, imputed=True)[0] if self.posterior.imputes else first, *others]

    def yardstick(self, point: Floats, slope: Slope, moments: NamedArrays) -> Floats:
        """The errors that will be reported, which on real networks are several times Fisher's."""
        covariance = self._widened(Errors.normal(slope.covariance, ""), point, moments).covariance.copy()
        covariance[self.width :, self.width :] *= _VARIANCES_LENIENCY**2
        at_0 = self.width + np.flatnonzero((point**2 < 0.01 * np.diag(slope.covariance))[self.width :])
        covariance[at_0, at_0] *= _VARIANCES_LENIENCY**2  # the bound takes up much of their noise
        return covariance

    def widened(self, errors: Errors, root: Root) -> Errors:
        return self._widened(errors, root.estimate, root.average.moments)

    def _widened(self, errors: Errors, point: Floats, moments: NamedArrays) -> Errors:
        parameters, span = self.local.parameters, self.spans[0]
        if self._scorer.n_clusters == len(self._scorer.homes) + (np.bincount(self.structure.blocks) < 2).sum() > 1:
            rows, columns, slopes = self._scorer.homes[:, None], parameters.columns, self.slopes(point)[: self.width]
            scores = (moments["gaps"] - moments["controls"] @ self._mixing) * slopes
            squares = moments["squares"] - moments.get("missing", 0)
            hessians = self._information(squares, moments["priors"]) * np.outer(slopes, slopes)
            by_statistic = scores[rows, columns], hessians[rows[:, None], columns[:, :, None], columns[:, None]]
            errors = Jackknife.of_statistics(parameters, *by_statistic, errors.variances[span] > 0).widen(errors)
        shares = np.bincount(self.structure.blocks, minlength=self.structure.n_blocks) / self.structure.n_rows
        places = np.arange(self.structure.n_of_nodes)
        hessians = shares[:, None, None] * moments["variance_information"][np.ix_(places, places)]
        by_block = Jackknife.of(moments["variance_scores"][:, places], hessians, self.width + places, len(point))
        return by_block.widen(errors)

    def state(self) -> NamedArrays:
        own = {"offsetting": self._offsetting, "left": self._left, "mixing": self._mixing, "secants": self._secants}
        return super().state() | own | prefixed("posterior", self.posterior.state())

    def resume(self, state: NamedArrays) -> None:
        super().resume(state)
        self._offsetting, self._left, self._mixing = state["offsetting"], state["left"], state["mixing"]
        self._secants = state["secants"]
        self.posterior.resume(unprefixed("posterior", state))

    def _start(self, point: Floats) -> Gaussian:
        values, seed = [point[span] for span in self.spans], derive_seed(self._seed, "effects", self.next_run())
        return self.posterior.start(values, point[self.width :], self.taper_share, seed)

    def _step(self, gaussian: Gaussian, haste: float = 0) -> float:
        """In standard errors the bias grows with the root of the number of effects that the data speak to."""
        n_effects = gaussian.curvature[..., 0].size - np.trace(gaussian.leftover, axis1=1, axis2=2).sum()
        fine = np.clip(_FINE_STEP * self._tolerance**0.5 / (n_effects + 1) ** (1 / 3), _LEAST_STEP, _MOST_FINE_STEP)
        mean_size = self.structure.n_rows / self.structure.n_blocks
        return np.clip(haste, fine, _COARSE_STEP) * np.clip(mean_size / _SMALL_BLOCK, 0.25, 1)

    def _block_scores(self, moments: NamedArrays, suffix: str = "") -> Floats:
        gaps, controls, of_variances = (moments[name + suffix] for name in BY_BLOCK)
        return np.hstack([gaps - controls @ self._mixing, of_variances])

    def _information(self, squares: Floats, prior: Floats) -> Floats:
        combination = np.vstack([np.eye(self.width), np.eye(self.width) - self._mixing])
        return combination.T @ squares @ combination + self._mixing.T @ prior @ self._mixing

    def _amplification(self, gaussian: Gaussian, moments: NamedArrays) -> Floats:
        loadings = self.structure.loadings
        return (moments["block_noise"] / (loadings * (gaussian.curvature.sum(axis=0) @ loadings)).sum(axis=0)).clip(0.2)

    def _effective_clusters(self, moments: NamedArrays) -> Floats:
        return effective_blocks(np.diagonal(moments["squares"], axis1=1, axis2=2)[:, self.spans[0]])


def _seen(local: LocalModel) -> LocalModel:
    """The model of the observed pairs, given the ties that stand in for the others."""
    blocks = [replace(block, space=block.space.seen(block.ties)) for block in local.blocks]
    return replace(local, blocks=blocks, model=replace(local.model, space=replace(local.model.space, unobserved=None)))
