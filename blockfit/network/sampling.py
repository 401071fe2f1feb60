"""What a survey of a network would see, under several designs."""

from dataclasses import replace

import numpy as np
import polars as pl
from scipy import sparse

from blockfit.arrays import Flags, Ints
from blockfit.network.egos import EGO
from blockfit.network.gaps import gap_rows, silent_rows, with_gaps
from blockfit.network.network import Network

UNSAMPLED = -1


def snowball(
    network: Network, seeds: Ints, n_waves: int, most_followed: int | None, random: np.random.Generator
) -> Ints:
    """The wave in which each node is interviewed, from 0 for the seeds; or UNSAMPLED."""
    waves, partners = np.full(network.n_nodes, UNSAMPLED), network.adjacency()
    waves[seeds] = 0
    for wave in range(n_waves):
        named = partners[np.flatnonzero(waves == wave)]
        followed = named.indices
        if most_followed is not None:
            senders = np.repeat(np.arange(named.shape[0]), np.diff(named.indptr))
            shuffled = followed[np.lexsort((random.random(len(senders)), senders))]
            followed = shuffled[np.arange(len(senders)) - named.indptr[senders] < most_followed]
        waves[followed[waves[followed] == UNSAMPLED]] = wave + 1
    return waves


def as_reported(network: Network, responded: Flags, among_respondents: bool) -> Network:
    """Respondents report all their ties, or only those among themselves. Every other pair is unobserved."""
    at_source, at_target = responded[network.ties].T
    if among_respondents:
        seen, rows = at_source & at_target, [silent_rows(responded), gap_rows(None, np.flatnonzero(~responded))]
    else:
        seen, rows = at_source | (at_target & (not network.directed)), [silent_rows(responded)]
    return with_gaps(network.with_ties(network.ties[seen]), "unobserved", rows)


def as_egocentric(network: Network, egos: Ints) -> Network:
    """Each ego describes its alters and the ties among them, but does not name them."""
    partners = network.adjacency()
    owners, alters = partners[egos].nonzero()
    places = sparse.csr_array((np.arange(len(alters)) + len(egos), (owners, alters)), (len(egos), network.n_nodes))
    shared = sparse.coo_array(partners[alters].multiply(places[owners]))
    own = np.arange(len(alters)) + len(egos)
    sources, targets = np.append(owners, own[shared.row]), np.append(own, shared.data).astype(np.int64)
    survey = Network.from_ties(len(egos) + len(alters), sources, targets, directed=False)
    of_egos = network.ids.gather(egos)
    numbers = pl.Series(np.arange(len(alters)) - places.indptr[owners] + 1).cast(pl.String)
    attributes = {name: values.gather(np.append(egos, alters)) for name, values in network.attributes.items()}
    return replace(
        survey,
        ids=pl.concat([of_egos, of_egos.gather(owners) + "/" + numbers]),
        attributes=attributes | {EGO: pl.concat([of_egos, of_egos.gather(owners)]).alias(EGO)},
    )
