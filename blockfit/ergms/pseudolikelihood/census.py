"""Count all pairs by their features, without visiting them.

Nodes fall into classes by the variables that are not just matched. For a subset S of the matched variables, grouping
the nodes by S counts the pairs of each two classes that match on at least S; inclusion-exclusion makes that exactly S.
"""

import numpy as np
from scipy import sparse

from blockfit.arrays import Floats, Ints
from blockfit.compiled import lean_kernel
from blockfit.ergms.features import Features, profiles, refine
from blockfit.ergms.pseudolikelihood.rows import Rows, RowTable, commit, draft_features, merge, new_table
from blockfit.ergms.space import SampleSpace
from blockfit.progress import Progress

MOST_CELLS = 1 << 25
MOST_ROWS = 1 << 23
_CELLS_A_CALL = 1 << 20


def count_all_pairs(
    features: Features, directed: bool, space: SampleSpace, most_work: float, progress: Progress
) -> Rows | None:
    """The rows of all pairs, as non-ties; None if they are too varied to count.

    They are those that the space's groups and kinds leave free. An undirected pair counts a half in each order.
    """
    values, matched, groups = features.node_values, features.only_matched, space.groups
    values = np.column_stack([values, space.free.kinds]) if space.free else values
    classes, members = profiles(np.delete(values, matched, axis=1))
    if (2.0 ** len(matched)) * (len(members) ** 2 + len(values)) > min(4 * MOST_CELLS, most_work):
        matched, (classes, members) = matched[:0], profiles(values)
    n_classes, n_patterns = len(members), 1 << len(matched)
    if n_patterns * n_classes**2 > min(MOST_CELLS, most_work):
        return None

    counts = np.zeros((n_patterns, n_classes, n_classes))
    codes = [values[:, variable].astype(np.int64) for variable in matched]
    _add_at_least(counts, 1, np.zeros(len(values), np.int64), classes, codes, progress)
    if len(groups):
        _add_at_least(counts, -1, groups.astype(np.int64), classes, codes, progress)
    for bit in range(len(matched)):
        halves = counts.reshape(-1, 2, (1 << bit) * n_classes**2)
        halves[:, 0] -= halves[:, 1]

    if space.free:
        counts *= space.free.among_kinds_of(members)

    stand_ins = features.stand_ins(members, matched)
    cells = counts.reshape(-1, n_classes) * (1.0 if directed else 0.5)
    parts: list[Rows] = []
    step = max(1, _CELLS_A_CALL // n_classes)
    for start in range(0, len(cells), step):
        progress.check()
        tally = new_table(cells[start : start + step].size, features.width)
        _tally_cells(stand_ins, cells[start : start + step], start, tally)
        parts.append(tally.finish())
        if sum(part.size for part in parts) > MOST_ROWS:
            return None
    return merge(parts)


def _add_at_least(
    counts: Floats, sign: int, groups: Ints, classes: Ints, codes: list[Ints], progress: Progress
) -> None:
    """Add to `counts[S]` the ordered pairs of each two classes that share a group and match on the codes in S."""
    if codes:
        *rest, last = codes
        without, with_last = np.split(counts, 2)
        _add_at_least(without, sign, groups, classes, rest, progress)
        can = last >= 0
        _add_at_least(with_last, sign, refine(groups[can], last[can]), classes[can], [c[can] for c in rest], progress)
    elif len(groups):
        progress.check()
        n_classes = counts.shape[1]
        if n_classes == 1:
            sizes = np.bincount(groups)
            counts += sign * (sizes @ (sizes - 1))
        else:
            sizes = sparse.csr_array((np.ones(len(groups)), (groups, classes)), (groups.max() + 1, n_classes))
            counts += sign * ((sizes.T @ sizes).toarray() - np.diag(np.bincount(classes, minlength=n_classes)))


@lean_kernel
def _tally_cells(stand_ins: Features, cells: Floats, start: int, tally: RowTable) -> None:
    first_target = len(stand_ins.node_values) - cells.shape[1]
    for source in range(cells.shape[0]):
        for target in range(cells.shape[1]):
            if cells[source, target]:
                draft_features(tally, stand_ins, start + source, first_target + target)
                commit(tally, cells[source, target], 0.0, 0.0)
