"""The exact likelihood of counts that are independent: a sum over each distinct row's possible counts."""

import itertools
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from blockfit.arrays import Flags, Floats, Ints
from blockfit.ergms.local import LocalModel
from blockfit.ergms.pseudolikelihood.regression import Solution, drop_collinear, reach, separation_note
from blockfit.ergms.pseudolikelihood.rows import PAIRS, SAMPLING, Rows
from blockfit.ergms.valued.forms import SUM
from blockfit.ergms.valued.reference import Reference
from blockfit.ergms.valued.tally import Forms
from blockfit.errors import DegeneracyError
from blockfit.inference.algebra import inverse
from blockfit.inference.newton import Expansion, maximise
from blockfit.progress import Progress

_CELLS_A_CALL = 1 << 18
_MOST_LENGTHENINGS = 5
_NEGLIGIBLE = 1e-9  # pairs expected at the end of the table


@dataclass(frozen=True)
class IndependentCounts:
    """`rows` hold the pairs' features and `observed` the statistics, both by coefficient. Sums stop at `top`."""

    local: LocalModel
    reference: Reference
    rows: Rows
    observed: Floats
    top: int
    progress: Progress

    @cached_property
    def counts(self) -> Ints:
        return np.concatenate([[self.reference.low], *(block.ties[:, 2] for block in self.local.blocks)])[1:]

    @cached_property
    def _forms(self) -> Forms:
        forms = Forms.of(self.local.model.statistics, self.top)
        return forms._replace(table_of=forms.table_of[self.local.parameters.statistic_of])

    @cached_property
    def _designs(self) -> list[sparse.csr_array]:
        """For each table of values, the rows' entries that use it."""
        columns, values, _ = self.rows
        places = columns.ravel(), np.arange(self.rows.size + 1) * columns.shape[1]
        own = (values * (self._forms.table_of[columns] == table) for table in range(len(self._forms.tables)))
        return [sparse.csr_array((each.ravel(), *places), (self.rows.size, len(self.observed))) for each in own]

    @cached_property
    def scales(self) -> Floats:
        """For each coefficient, the most that one more count adds to a pair's value."""
        steps = np.abs(np.diff(self._forms.tables[:, : self.counts.max(initial=0) + 2]))
        return steps.max(axis=1)[self._forms.table_of]

    @cached_property
    def scaled_rows(self) -> Rows:
        """A step moves the log-odds of two neighbouring counts by at most these rows times it."""
        return self.rows._replace(values=self.rows.values * self.scales[self.rows.columns])

    def fit(self, fixed: Floats, free: Flags) -> tuple[Solution, Floats]:
        """The maximum, and its information."""
        evenly = np.where(
            np.arange(self.top + 1) <= max(self.counts.max(initial=0), len(self._forms.tables)), 0, -np.inf
        )
        evenly[: self.reference.low] = -np.inf
        estimate = drop_collinear(self._expand(0 * fixed, evenly)[0].information, self.local.names, fixed, free)
        estimate.values += self._first_guess() * estimate.free
        for lengthening in range(_MOST_LENGTHENINGS):
            model = replace(self, top=int(min(self.top << 2 * lengthening, self.reference.high)))
            if (information := model._climb(estimate)) is not None:
                return estimate, information
        raise DegeneracyError(
            "The fitted counts have no bound, so the model is no distribution. Remove the term that grows fastest, "
            "such as sum(pow=2), or use a reference with an upper bound."
        )

    def _first_guess(self) -> Floats:
        """So that the observed counts are not too unlikely to tell which way to go."""
        statistics, mean, logs = self.local.model.statistics, self.counts.mean() if len(self.counts) else 1, self._logs
        intercepts = [int(each.columns) for each in statistics.features if not each.factors]
        sums = [column for column in intercepts if statistics.forms.get(column) == SUM][:1]
        slope = logs[int(mean) - 1] - logs[int(mean)] if mean >= self.reference.low + 1 else 0
        return np.isin(self.local.parameters.statistic_of, sums) * slope

    @cached_property
    def _logs(self) -> Floats:
        return self.reference.log_weights(self.top)

    def _climb(self, estimate: Solution) -> Floats | None:
        """None if counts beyond the `top` matter."""

        def expand(values: Floats) -> Expansion:
            return self._expand(values, self._logs)[0]

        summit = maximise(
            expand, estimate.values, estimate.free, lambda step: reach(self.scaled_rows, step), self.progress
        )
        (value, _, information), sampling, at_top = self._expand(summit.point, self._logs)
        estimate.values = summit.point
        if self.top < self.reference.high and at_top > _NEGLIGIBLE:
            return None
        bread, n_pairs = inverse(information, estimate.free), self.local.n_free[0]
        untied = (n_pairs - len(self.counts)) * self._logs[0] if n_pairs > len(self.counts) else 0
        estimate.covariance = bread + bread @ sampling @ bread
        estimate.log_likelihood = value + self._logs[self.counts].sum() + untied
        if summit.ridge is not None:
            lost = np.abs(summit.ridge * self.scales) > 1e-3 * np.abs(summit.ridge * self.scales).max()
            estimate.notes |= {int(c): separation_note(summit.ridge[c], 0) for c in np.flatnonzero(lost)}
            estimate.free &= ~lost
        return information

    def _expand(self, coefficients: Floats, logs: Floats) -> tuple[Expansion, Floats, float]:
        """The log-likelihood but for the reference's part; what sampling adds to the variance of its gradient; and
        the pairs that are expected at the top."""
        tables, designs, (pairs, sampling) = self._forms.tables, self._designs, self.rows.tallies.T[[PAIRS, SAMPLING]]
        weights, width = np.column_stack([design @ coefficients for design in designs]), len(tables)
        powers = np.vstack(
            [tables, (tables[:, None] * tables).reshape(-1, self.top + 1), np.arange(self.top + 1) == self.top]
        )
        log_sums, moments = np.empty(len(pairs)), np.empty((len(pairs), len(powers)))
        for start in range(0, len(pairs), step := _CELLS_A_CALL // self.top + 1):
            self.progress.check()
            energies, part = weights[start : start + step] @ tables + logs, slice(start, start + step)
            chances = np.exp(energies - (peaks := energies.max(axis=1, keepdims=True)))
            totals = chances.sum(axis=1, keepdims=True)
            log_sums[part], moments[part] = (peaks + np.log(totals))[:, 0], chances @ powers.T / totals
        means, (information, added) = moments.T[:width], np.zeros((2, len(coefficients), len(coefficients)))
        for a, b in itertools.product(range(width), repeat=2):
            covariances = moments[:, width + a * width + b] - means[a] * means[b]
            information += (designs[a].T @ designs[b].multiply((pairs * covariances)[:, None])).toarray()
            if sampling.any():
                added += (designs[a].T @ designs[b].multiply((sampling * means[a] * means[b])[:, None])).toarray()
        gradient = self.observed - sum((pairs * mean) @ design for mean, design in zip(means, designs, strict=True))
        value = float(coefficients @ self.observed - pairs @ log_sums)
        return Expansion(value, gradient, information), added, float(pairs @ moments[:, -1])
