from collections import Counter

import numba
import numpy as np
import pytest

from blockfit.nulls.tally import add, count, empty_tally, pair_key, remove


@numba.njit
def change(tally, source, target, by):
    key = pair_key(source, target, True)
    if by > 0:
        add(tally, key)
    if by < 0:
        remove(tally, key)
    return count(tally, key)


@pytest.mark.parametrize("multi_edges", [False, True])
def test_a_crowded_tally_counts_as_a_dictionary_does(multi_edges):
    tally, truth, random = empty_tally(0, multi_edges), Counter(), np.random.default_rng(1)
    pairs = [tuple(pair) for pair in random.integers(2**31 - 1, size=(300 if multi_edges else 600, 2)).tolist()]
    for pair in map(pairs.__getitem__, random.integers(len(pairs), size=10_000)):
        by = -1 if truth[pair] > multi_edges * random.integers(3) else 1
        truth[pair] += by
        assert change(tally, *pair, by) == truth[pair]
    assert tally.entries[15::16].sum() > 5
    assert [change(tally, *pair, 0) for pair in pairs] == [truth[pair] for pair in pairs]
