"""Match patterns. Bit q of a pair's pattern says that it agrees on covariate q; a subset of covariates is the same."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from blockfit.arrays import Floats, Ints
from blockfit.progress import Progress


def pair_patterns(covariates: Sequence[Ints], sources: Ints, targets: Ints) -> Ints:
    patterns = np.zeros(len(sources), np.int16)
    for bit, codes in enumerate(covariates):
        at_source = codes.take(sources)
        patterns |= ((at_source == codes.take(targets)) & (at_source >= 0)).astype(np.int16) << bit
    return patterns


def match_groups(covariates: Sequence[Ints], n_nodes: int, progress: Progress) -> list[Ints]:
    """For each subset of the covariates, a number shared by the nodes that agree on all of it; -1 if none agrees."""
    groups = [np.zeros(n_nodes, np.int32)]
    for codes in covariates:
        for earlier in groups.copy():
            progress.check()
            groups.append(_intersect(earlier, codes))
    return groups


def _intersect(groups: Ints, codes: Ints) -> Ints:
    known = (groups >= 0) & (codes >= 0)
    keys = groups[known].astype(np.int64) * (int(codes.max(initial=0)) + 1) + codes[known]
    if keys.max(initial=0) > 4 * len(groups):
        keys = pl.Series(keys).rank("dense").to_numpy().astype(np.int64)
    shared = np.bincount(keys) > 1
    finer = np.full(len(groups), -1, np.int32)
    finer[known] = np.where(shared, np.cumsum(shared) - 1, -1)[keys]
    return finer


def exactly(at_least: Floats) -> Floats:
    """From sums over the pairs that match on at least each subset (the last axis) to sums over each exact pattern."""
    return _inclusion_exclusion(at_least, changed=0)


def increments(by_pattern: Floats) -> Floats:
    """Values for subsets (the last axis) that add up, over the subsets of a pattern, to that pattern's value."""
    return _inclusion_exclusion(by_pattern, changed=1)


def _inclusion_exclusion(values: Floats, changed: int) -> Floats:
    values = values.copy()
    for bit in range(values.shape[-1].bit_length() - 1):
        halves = values.reshape(-1, 2, 1 << bit)
        halves[:, changed] -= halves[:, 1 - changed]
    return values
