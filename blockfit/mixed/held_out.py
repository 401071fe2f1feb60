"""Ties kept from a fit, with as many absent ties, to judge it by."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from blockfit.arrays import Floats, Ints
from blockfit.network.gaps import unobserved_pairs
from blockfit.network.network import Network
from blockfit.schema import Schema

MOST_TIES = 100_000
_CHANCES = 1e-12, 0.99  # no one pair may decide the score


class HeldOutScore(Schema):
    n_ties: int
    n_non_ties: int
    log_likelihood: float
    """The Bernoulli log-likelihood of a pair, with ties and non-ties weighted as in the whole network."""
    baseline_log_likelihood: float
    """The same, under one probability for all pairs."""
    auc: float
    """The chance that a held-out tie is likelier than a non-tie."""


@dataclass(frozen=True)
class HeldOut:
    """`sources` and `targets` list the `n_ties` ties first. `training` has the other ties."""

    training: Network
    sources: Ints
    targets: Ints
    n_ties: int
    share: float
    density: float

    @classmethod
    def of(cls, network: Network, share: float, random: np.random.Generator) -> Self | None:
        """None if that share is less than one tie, or if hardly any pair is untied."""
        n_nodes, n_ties = network.n_nodes, min(int(share * network.n_edges), MOST_TIES)
        unobserved = unobserved_pairs(network)
        seen = network.n_pairs - (unobserved.count() if unobserved else 0)
        density, chance = network.n_edges / seen, (seen - network.n_edges) / network.n_pairs
        wanted = max(n_ties, min(network.n_edges, 1000))
        sources, targets = random.integers(n_nodes, size=(2, int(2 * wanted / max(chance, 0.1))), dtype=np.int32)
        is_seen = ~unobserved.has(np.column_stack([sources, targets])) if unobserved else True
        absent = np.flatnonzero((sources != targets) & is_seen & ~network.holds(sources, targets))[:wanted]
        if not n_ties or not len(absent):
            return None
        held = np.zeros(network.n_edges, bool)
        held[random.choice(network.n_edges, n_ties, replace=False)] = True
        training = replace(network, sources=network.sources[~held], targets=network.targets[~held], records=None)
        ends = np.append(network.sources[held], sources[absent]), np.append(network.targets[held], targets[absent])
        return cls(training, *ends, n_ties, n_ties / network.n_edges, density)

    def terms(self, chances: Floats) -> Floats:
        """Each pair's log-likelihood. An untied pair stands for as many as go with the ties held out."""
        chances = np.clip(chances / (1 - self.share), *_CHANCES)
        of_ties, of_others = np.log(chances[: self.n_ties]), np.log1p(-chances[self.n_ties :])
        return np.append(of_ties, of_others * (1 / self.density - 1) * self.n_ties / len(of_others))

    def score(self, chances: Floats) -> HeldOutScore:
        """From the probabilities that a fit to `training` gives, which are too low by the share held out."""
        terms, chances = self.terms(chances), np.clip(chances / (1 - self.share), *_CHANCES)
        of_ties, of_others, density = chances[: self.n_ties], np.sort(chances[self.n_ties :]), self.density
        beaten = sum(np.searchsorted(of_others, of_ties, side).mean() for side in ("left", "right")) / 2
        return HeldOutScore(
            n_ties=self.n_ties,
            n_non_ties=len(of_others),
            log_likelihood=terms.sum() * density / self.n_ties,
            baseline_log_likelihood=density * np.log(density) + (1 - density) * np.log1p(-density),
            auc=beaten / len(of_others),
        )
