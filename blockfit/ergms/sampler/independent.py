"""Draw independent ties exactly, in time that follows their number.

A pair with log-odds e is tied if a Poisson process of rate log(1 + exp(e)) has an event. Events are drawn at the
higher rate of an `Envelope`, and thinned. Pairs with values of their own in a table are drawn one by one instead.
"""

from collections.abc import Iterator

import numpy as np
from scipy.special import expit

from blockfit.arrays import Floats, Ints
from blockfit.ergms.factors import Factor, SourceLevel
from blockfit.ergms.features import log_odds, pack_features
from blockfit.ergms.sampler.degeneracy import MOST_TIES
from blockfit.ergms.sampler.envelope import EVENTS_A_CALL, Envelope
from blockfit.ergms.space import SampleSpace
from blockfit.ergms.statistics import Feature
from blockfit.errors import InputError
from blockfit.network.network import Network, simple_ties
from blockfit.network.pairs import among
from blockfit.progress import Progress

_MOST_TRIALS = 5e9


class IndependentTies:
    """Draws the free ties of a sample space that lies between blocks."""

    def __init__(self, network: Network, features: list[Feature], coefficients: Floats, space: SampleSpace) -> None:
        blocks = space.groups
        self._network, self._coefficients, self._blocks, self._space = network, coefficients, blocks, space
        self._features = pack_features(features, network)
        listed = self._features.listed_pairs(network.directed)
        self._ends = (np.ones(len(blocks), bool),) * 2
        if free := space.free:
            listed, self._ends = np.concatenate([free.additions, listed[~among(listed, free.additions)]]), free.ends()
        self._singly = listed
        self._unlisted = [feature for feature in features if not feature.is_listed]
        # Where pairs of blocks have coefficients of their own, each sending block gets an envelope of its own.
        self._by_block = any(
            self._is_block(factor) and len(feature.factors) > 1
            for feature in self._unlisted
            for factor in feature.factors
        )
        self._envelopes: list[Envelope] = []
        if not self._ends[0].any() or not blocks.any():
            self._by_block = False
        elif not self._by_block:
            self._envelopes = [Envelope(self._unlisted, coefficients, network.directed, *self._ends)]

    def draw(self, seed: int, progress: Progress) -> Ints:
        random = np.random.default_rng(seed)
        kept, total = [], 0
        for pairs, chances in self._trials(random):
            progress.check()
            chances *= self._space.is_free(pairs)
            kept.append(pairs.compress(random.random(len(pairs)) < chances, axis=0))
            if (total := total + len(kept[-1])) > MOST_TIES:
                raise InputError(f"A draw passed {MOST_TIES:,} ties, which is the limit. Use lower coefficients.")
        sources, targets = np.concatenate(kept).T
        return np.column_stack(simple_ties(sources, targets, self._network.directed))

    def _trials(self, random: np.random.Generator) -> Iterator[tuple[Ints, Floats]]:
        """Pairs, each with its chance of becoming a tie."""
        yield self._singly, expit(log_odds(self._features, self._coefficients, self._singly))
        directed, share = self._network.directed, 1.0 if self._network.directed else 0.5
        for envelope in self._block_envelopes() if self._by_block else self._envelopes:
            all_pairs = len(envelope.senders) * self._network.n_nodes
            try_all = not envelope.expected < all_pairs / 2
            if (all_pairs if try_all else envelope.expected) > _MOST_TRIALS:
                raise InputError("These coefficients allow too many ties between blocks to draw. Use milder ones.")
            for pairs in self._all_pairs(envelope.senders) if try_all else envelope.events(random):
                if len(self._singly):
                    pairs = pairs[~among(pairs if directed else np.sort(pairs), self._singly)]
                # An undirected pair comes up in both orders, each time with half of its rate.
                rates = np.logaddexp(0, log_odds(self._features, self._coefficients, pairs))
                yield pairs, -np.expm1(-share * rates) if try_all else rates * np.exp(-envelope.log_rate(*pairs.T))

    def _block_envelopes(self) -> Iterator[Envelope]:
        for block in np.unique(self._blocks).tolist():
            features = [self._sent_from(feature, block) for feature in self._unlisted]
            senders = self._blocks == block
            yield Envelope(features, self._coefficients, self._network.directed, senders, ~senders)

    def _sent_from(self, feature: Feature, block: int) -> Feature:
        chosen = tuple(block if self._is_block(factor) else slice(None) for factor in feature.levels)
        factors = tuple(factor for factor in feature.factors if not self._is_block(factor))
        return Feature(factors, np.asarray(feature.columns[chosen]))

    def _is_block(self, factor: Factor) -> bool:
        return isinstance(factor, SourceLevel) and np.array_equal(factor.values, self._blocks)

    def _all_pairs(self, senders: Ints) -> Iterator[Ints]:
        nodes = np.arange(self._network.n_nodes, dtype=np.int32)
        for some in np.array_split(senders, len(senders) * len(nodes) // EVENTS_A_CALL + 1):
            yield np.column_stack([np.repeat(some, len(nodes)), np.tile(nodes, len(some))])
