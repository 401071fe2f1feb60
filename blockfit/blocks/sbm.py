"""The stochastic block model given the blocks, by maximum likelihood. With one block it is Erdos and Renyi's."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from scipy.special import betaincinv, gammaincinv, xlog1py, xlogy

from blockfit.arrays import Floats, Ints
from blockfit.blocks.recovery import BlockModel
from blockfit.blocks.recovery.layout import possible_ends
from blockfit.blocks.recovery.left_out import LeftOut, filled_in
from blockfit.chunks import chunks
from blockfit.errors import InputError
from blockfit.network.network import Network
from blockfit.progress import Progress
from blockfit.schema import Schema

MOST_BLOCKS = 10_000
MOST_LISTED_BLOCKS = 500
_MOST_ROUNDS = 200
_TAIL = 0.025


class Criteria(Schema):
    """Lower is better, for both criteria."""

    n_parameters: int
    log_likelihood: float
    """Given the blocks."""
    bic: float
    """-2 log-likelihood + parameters * log(pairs)."""
    icl: float
    """The integrated classification likelihood, on the scale of BIC. It also charges for the blocks themselves."""


@dataclass(frozen=True)
class Sbm:
    """A cell is a pair of blocks, numbered `first * n_blocks + second`. If undirected, first <= second.

    Unobserved pairs are left out of every count. With two modes, a cell goes from mode 1 to mode 2.
    """

    network: Network
    blocks: Ints
    n_blocks: int
    loops: bool
    degree_corrected: bool

    def __post_init__(self) -> None:
        if self.network.n_nodes < 2 - self.loops:
            raise InputError("The network has no pair of nodes, so there is nothing to estimate.")
        if self.left_out and self.left_out.pairs.count() == self.network.n_pairs:
            raise InputError("No pair of nodes was observed, so there is nothing to estimate.")
        if self.network.n_first and self.loops:
            raise InputError("A two-mode network has no loops. Leave out `loops`.")
        if self.left_out and self.loops:
            raise InputError("With unobserved pairs, it is not known whose loops were observed. Leave out `loops`.")
        if self.n_blocks > MOST_BLOCKS:
            raise InputError(f"There are {self.n_blocks:,} blocks, and the limit is {MOST_BLOCKS:,}. Use `cluster`.")

    @cached_property
    def looped(self) -> Ints:
        """The nodes whose loops count."""
        if not self.loops or self.network.records is None:
            return np.empty(0, np.int32)
        return self.network.records.filter(pl.col("source") == pl.col("target"))["source"].unique().to_numpy()

    @cached_property
    def sizes(self) -> Ints:
        return np.bincount(self.blocks, minlength=self.n_blocks)

    @cached_property
    def sizes_by_end(self) -> Ints:
        """Each block's nodes that can be sources, and those that can be targets."""
        return np.array([np.bincount(self.blocks, end, self.n_blocks) for end in possible_ends(self.network).T], int)

    @cached_property
    def left_out(self) -> LeftOut | None:
        return LeftOut.of(self.network)

    @cached_property
    def degrees(self) -> Floats:
        """Out of and into each node."""
        network = self.network
        ends = (np.append(end, self.looped) for end in (network.sources, network.targets))
        degrees = np.column_stack([np.bincount(end, minlength=network.n_nodes) for end in ends]).astype(float)
        return degrees if network.is_oriented else degrees + degrees[:, ::-1]

    @cached_property
    def activity(self) -> Floats:
        """What scales the rates out of and into each node: its degrees, had all its pairs been observed; or ones."""
        if not self.degree_corrected:
            return possible_ends(self.network)
        if not self.left_out:
            return self.degrees
        return filled_in(self._likeliest_activity(self.left_out), self.left_out, self.blocks)

    def _likeliest_activity(self, left_out: LeftOut) -> Floats:
        """Fit the rates and the activities by turns. A node's pair with itself counts, as it does without gaps."""
        activity, (cells, ties), blocks = left_out.activity(self.degrees, True), self.tied, self.blocks
        counts = np.bincount(cells, ties, self.n_blocks**2).reshape(self.n_blocks, -1)
        counts, seen = counts if self.network.is_oriented else counts + counts.T, ~left_out.pairs
        for _ in range(_MOST_ROUNDS):
            exposure = seen.block_sums(blocks, self.n_blocks, *activity.T) + np.diag(
                np.bincount(blocks, activity.prod(axis=1), self.n_blocks)
            )
            rates = counts / np.maximum(exposure, 1e-300)
            sides = (seen, rates, activity[:, 1]), (seen.reversed(), rates.T, activity[:, 0])
            expected = [
                pairs.partner_sums(other, blocks, by) + by.diagonal()[blocks] * other for pairs, by, other in sides
            ]
            before, activity = activity, np.sqrt(activity * self.degrees / np.column_stack(expected).clip(1e-300))
            if np.allclose(activity, before, rtol=1e-7):
                break
        return activity

    @cached_property
    def _unobserved(self) -> tuple[Floats, Floats]:
        """By cell: the pairs, and the products of their activities."""
        assert self.left_out
        halves = 1 - np.eye(self.n_blocks) * (not self.network.is_oriented) / 2
        pairs, ones = self.left_out.pairs, np.ones((self.network.n_nodes, 2))
        counts, products = (
            pairs.block_sums(self.blocks, self.n_blocks, *each.T) * halves for each in (ones, self.activity)
        )
        return counts.ravel(), products.ravel()

    @cached_property
    def tied(self) -> tuple[Ints, Ints]:
        """The cells that have ties, and how many."""
        first, second = (
            self.blocks[np.append(end, self.looped)] for end in (self.network.sources, self.network.targets)
        )
        if not self.network.is_oriented:
            first, second = np.minimum(first, second), np.maximum(first, second)
        cells, ties = np.unique_counts(first * self.n_blocks + second)
        return cells, ties

    def dyads(self, cells: Ints) -> Ints:
        first, second = np.divmod(cells, self.n_blocks)
        sizes = self.sizes[first]
        within = sizes * (sizes - 1) // (2 - self.network.is_oriented) + sizes * self.loops
        between = self.sizes_by_end[0, first] * self.sizes_by_end[1, second]
        pairs = np.where((first == second) & (not self.network.n_first), within, between)
        return (pairs - np.rint(self._unobserved[0][cells])).astype(np.int64) if self.left_out else pairs

    def exposure(self, cells: Ints) -> Floats:
        """The sum over a cell's pairs of their activities' product. An undirected loop counts half, as its ends two."""
        if not self.degree_corrected:
            return self.dyads(cells).astype(float)
        first, second = np.divmod(cells, self.n_blocks)
        masses = (*self.activity.T, self.activity.prod(axis=1) * (not self.loops))
        sent, received, own = (np.bincount(self.blocks, mass, self.n_blocks) for mass in masses)
        total = sent[first] * received[second]
        every = np.where(first == second, (total - own[first]) / (2 - self.network.is_oriented), total).astype(float)
        return (every - self._unobserved[1][cells]).clip(0) if self.left_out else every

    def criteria(self) -> Criteria:
        (cells, ties), n_nodes, directed = self.tied, self.network.n_nodes, self.network.is_oriented
        exposure, used = self.exposure(cells), int(np.count_nonzero(self.sizes))
        likelihood = xlogy(ties, ties / exposure).sum()
        n_parameters = used * (used - 1) // (2 - directed) + int((self.sizes > 1 - self.loops).sum())
        n_activities = (n_nodes - used) * (1 + directed)
        if self.network.n_first:
            of_modes = np.count_nonzero(self.sizes_by_end, axis=1)
            n_parameters, n_activities = int(of_modes.prod()), n_nodes - int(of_modes.sum())
        if self.degree_corrected:
            likelihood += xlogy(self.degrees, self.activity).sum() / (2 - directed) - ties.sum()
            likelihood -= len(self.looped) * math.log(2 - directed)
            n_parameters += n_activities
            n_parameters -= int(self.left_out.absent[:, : 1 + directed].sum()) if self.left_out else 0
        else:
            likelihood += xlog1py(exposure - ties, -ties / exposure).sum()
        pairs = self.network.n_pairs + n_nodes * self.loops
        pairs -= self.left_out.pairs.count() if self.left_out else 0
        bic = n_parameters * math.log(pairs) - 2 * likelihood
        icl = bic - 2 * xlogy(self.sizes, self.sizes / n_nodes).sum() + (used - 1) * math.log(n_nodes)
        return Criteria(n_parameters=n_parameters, log_likelihood=likelihood, bic=bic, icl=icl)

    def table(self, labels: pl.Series, progress: Progress) -> pl.DataFrame:
        """A row for each cell that has pairs; past `MOST_LISTED_BLOCKS` blocks, for each that has ties."""
        cells, ties = self.tied
        if self.n_blocks <= MOST_LISTED_BLOCKS:
            every, counts = np.arange(self.n_blocks**2), np.bincount(cells, ties, self.n_blocks**2)
            listed = self.network.is_oriented | (every // self.n_blocks <= every % self.n_blocks)
            cells = every[listed & (self.dyads(every) > 0)]
            ties = counts[cells].astype(np.int64)
        dyads = self.dyads(cells)
        low, high = binomial_interval(ties, dyads, progress)
        ends = {"from": labels.gather(cells // self.n_blocks), "to": labels.gather(cells % self.n_blocks)}
        table = pl.DataFrame(ends).with_columns(
            ties=ties, dyads=dyads, probability=ties / dyads, ci_low=low, ci_high=high
        )
        if not self.degree_corrected:
            return table
        exposure, (seen, places) = pl.Series(self.exposure(cells)), np.unique_inverse(ties)
        counts_of = {
            "rate": ties,
            "rate_low": np.nan_to_num(gammaincinv(seen, _TAIL))[places],
            "rate_high": gammaincinv(seen + 1, 1 - _TAIL)[places],
        }
        rates = {name: pl.Series(count) / exposure.replace(0, None) for name, count in counts_of.items()}
        return table.with_columns(exposure=exposure, **rates)

    def rates(self) -> Floats:
        """From each block to each: the probability of a tie, or the rate that the degrees scale."""
        (cells, ties), rates = self.tied, np.zeros((self.n_blocks, self.n_blocks))
        first, second = np.divmod(cells, self.n_blocks)
        rates[first, second] = estimates = ties / self.exposure(cells)
        if not self.network.is_oriented:
            rates[second, first] = estimates
        return rates

    def loop_chances(self) -> Floats | None:
        if not self.loops:
            return None
        halved = self.degree_corrected and not self.network.is_oriented
        return np.minimum(1, self.rates().diagonal()[self.blocks] * self.activity.prod(axis=1) / (1 + halved))


def binomial_interval(ties: Ints, dyads: Ints, progress: Progress) -> tuple[Floats, Floats]:
    """Clopper and Pearson's 95% interval."""
    distinct, places = np.unique_inverse(ties + 1j * dyads)
    low, high = np.empty((2, len(distinct)))
    for first, last in chunks(len(distinct), 100 * len(distinct), progress):
        tied, untied = distinct[first:last].real, distinct[first:last].imag - distinct[first:last].real
        low[first:last] = np.where(tied > 0, betaincinv(tied, untied + 1, _TAIL), 0)
        high[first:last] = np.where(untied > 0, betaincinv(tied + 1, untied, 1 - _TAIL), 1)
    return low[places], high[places]


def block_model_of(blocks: Ints, rates: Floats, activity: Floats, directed: bool) -> BlockModel:
    """A matrix of rates, in the form that can be drawn from."""
    unseen = np.empty((0, 1))
    return BlockModel(blocks, len(rates), directed, True, {}, activity, rates.reshape(-1, 1), unseen, unseen)
