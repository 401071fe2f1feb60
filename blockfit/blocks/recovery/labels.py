"""Arrays that give each node a group."""

import numpy as np

from blockfit.arrays import Floats, Ints


def group_sums(labels: Ints, values: Floats, least_groups: int = 0) -> Floats:
    return np.asarray(np.bincount(labels, values, least_groups), np.float64)


def renumber(labels: Ints) -> tuple[Ints, int]:
    """The labels counted from 0 without gaps, and how many there are."""
    used = np.bincount(labels) > 0
    return (np.cumsum(used, dtype=np.int32) - 1)[labels], int(used.sum())


def split_by(labels: Ints, others: Ints) -> Ints:
    """Split each group where the others differ. Parts under an eighth of their group's largest stay with that."""
    keys, parts, sizes = np.unique(labels.astype(np.int64) << 32 | others, return_inverse=True, return_counts=True)
    owners = keys >> 32
    by_size = np.lexsort((-sizes, owners))
    largest = by_size[np.searchsorted(owners, owners)]
    return np.where(8 * sizes >= sizes[largest], np.arange(len(keys)), largest)[parts]
