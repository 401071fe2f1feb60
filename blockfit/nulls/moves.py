"""The moves between graphs with the same degrees.

The state is a list of stubs, two to a tie. Every list that makes a graph of the space is equally likely under stub
labels. Under vertex labels its weight is F = prod w! * 2^loops, over the multiplicities w of all pairs and loops
(without the 2s if directed), since a graph is made by a number of lists that is proportional to 1 / F. Each move alone
leaves these weights stationary, so the moves may come in any order that does not depend on the state.
"""

from typing import NamedTuple

from blockfit.arrays import Bits, Ints
from blockfit.bits import prefetch
from blockfit.compiled import inlined, lean_kernel
from blockfit.nulls.tally import Tally, add, count, expect, pair_key, remove
from blockfit.rng import below, uniform

_LAG = 12
N_PICKS = 64  # a power of two, with room for the two places of each swap in two lags
NEXT_TIE, SWAPS_TRIED, SWAPS_MADE, TRIANGLES_MADE = range(4)


class Rules(NamedTuple):
    """`tallied` is false where no move depends on what other ties there are."""

    directed: bool
    loops: bool
    multi_edges: bool
    vertex_labels: bool
    tallied: bool


class State(NamedTuple):
    """Tie t runs from `stubs[2t]` to `stubs[2t + 1]`.

    Each row of `circles` is a start and a length in `by_degree`: nodes among which triangle moves are tried.
    `counters` is indexed by the constants above, and `picks` is room for the places of the next swaps.
    """

    stubs: Ints
    tally: Tally
    rules: Rules
    by_degree: Ints
    circles: Ints
    counters: Ints
    picks: Ints
    random: Bits


@inlined
def key_of_tie(state: State, tie: int) -> int:
    return pair_key(state.stubs[2 * tie], state.stubs[2 * tie + 1], state.rules.directed)


@inlined
def put_tie(state: State, tie: int, source: int, target: int) -> None:
    """Fill the place of a tie that has left the tally; if undirected, either way round."""
    side = 0 if state.rules.directed else below(state.random, 2)
    state.stubs[2 * tie + side], state.stubs[2 * tie + 1 - side] = source, target
    add(state.tally, key_of_tie(state, tie))


@lean_kernel
def tally_ties(state: State, first: int, last: int) -> None:
    for tie in range(first, last):
        expect(state.tally, key_of_tie(state, min(tie + 2 * _LAG, last - 1)))
        add(state.tally, key_of_tie(state, tie))


@lean_kernel
def match_stubs(state: State, samples: Ints) -> None:
    """Fill each row with the stubs in random order; if directed, the sources stay where they are."""
    stubs, picks, stride = state.stubs, state.picks, 1 + state.rules.directed
    for sample in range(len(samples)):
        for top in range(len(stubs) - 1, 0, -stride * len(picks)):
            places = range(top, max(top - stride * len(picks), 0), -stride)
            for pick, place in enumerate(places):
                picks[pick] = place - stride * below(state.random, (place >> state.rules.directed) + 1)
                prefetch(stubs, picks[pick])
            for pick, place in enumerate(places):
                stubs[place], stubs[picks[pick]] = stubs[picks[pick]], stubs[place]
        record(state, samples, sample)


@inlined
def record(state: State, samples: Ints, sample: int) -> None:
    for place in range(samples.shape[1]):
        samples[sample, place] = state.stubs[place]


@lean_kernel
def try_swaps(state: State, n_swaps: int, first_tie: int) -> None:
    """Each swap exchanges a stub of one tie with a random stub. One that is refused still counts as a step.

    The ties take turns from `first_tie` on, which leaves none out; if that is negative they are drawn at random.
    Each is drawn two lags before its turn, so that its stubs and then its pairs are on their way to the cache.
    """
    stubs, picks, directed, lag = state.stubs, state.picks, state.rules.directed, min(_LAG, n_swaps)
    made, ring = 0, N_PICKS - 1
    for swap in range(n_swaps + 2 * lag):
        if swap < n_swaps:
            tie = first_tie + swap if first_tie >= 0 else below(state.random, len(stubs) // 2)
            drawn, pick = below(state.random, 2 * len(stubs)), 2 * swap & ring
            picks[pick], picks[pick + 1] = 2 * tie | drawn & 1 | directed, drawn >> 1 | directed
            prefetch(stubs, drawn >> 1)
        if state.rules.tallied and lag <= swap < n_swaps + lag:
            pick = 2 * (swap - lag) & ring
            a, b, c, d = corners(stubs, picks[pick], picks[pick + 1])
            expect(state.tally, pair_key(a, d, directed))
            expect(state.tally, pair_key(c, b, directed))
            expect(state.tally, pair_key(a, b, directed))
            expect(state.tally, pair_key(c, d, directed))
        if swap >= 2 * lag:
            pick = 2 * (swap - 2 * lag) & ring
            made += try_swap(state, picks[pick], picks[pick + 1])
    state.counters[SWAPS_TRIED] += n_swaps
    state.counters[SWAPS_MADE] += made


@inlined
def corners(stubs: Ints, one: int, other: int) -> tuple[int, int, int, int]:
    last = 0x7FFFFFFF  # tells the compiler that no index is negative
    return stubs[(one ^ 1) & last], stubs[one & last], stubs[(other ^ 1) & last], stubs[other & last]


@inlined
def try_swap(state: State, one: int, other: int) -> bool:
    """Turn ab and cd into ad and cb, if the graph would change and stay in the space."""
    rules, tally = state.rules, state.tally
    a, b, c, d = corners(state.stubs, one, other)
    if a == c or b == d or one ^ 1 == other or (not rules.loops and (a == d or c == b)):
        return False
    if rules.tallied:
        ab, cd = pair_key(a, b, rules.directed), pair_key(c, d, rules.directed)
        ad, cb = pair_key(a, d, rules.directed), pair_key(c, b, rules.directed)
        gained = (count(tally, ad) + 1) * (count(tally, cb) + 1 + (ad == cb))
        if gained > 1 and not rules.multi_edges:
            return False
        if rules.vertex_labels:
            lost = count(tally, ab) * (count(tally, cd) - (ab == cd)) if rules.multi_edges else 1
            if not rules.directed:
                gained, lost = gained << (a == d) + (c == b), lost << (a == b) + (c == d)
            if gained < lost and uniform(state.random) * lost >= gained:
                return False
        add(tally, ad)
        add(tally, cb)
        remove(tally, ab)
        remove(tally, cd)
    state.stubs[one], state.stubs[other] = d, b
    return True


@lean_kernel
def try_triangle(state: State, circle: int) -> None:
    """Among three nodes of a circle, reverse a directed triangle, or exchange a triangle with three loops.

    Each of the three has a tie to the node `old` places further round, which then goes to the one `new` places round.
    The way back is proposed as often, so the ratio is that of the two graphs' chances: 1, or F(old) / F(new).
    """
    rules, tally, random = state.rules, state.tally, state.random
    start, size = state.circles[circle, 0], state.circles[circle, 1]
    first, second, third = below(random, size), below(random, size - 1), below(random, size - 2)
    second += second >= first
    third += third >= min(first, second)
    third += third >= max(first, second)
    nodes = state.by_degree[start + first], state.by_degree[start + second], state.by_degree[start + third]
    old = 1 if rules.directed else below(random, 2)
    new = 2 if rules.directed else 1 - old
    ratio = 1.0
    for corner in range(3):
        lost = count(tally, pair_key(nodes[corner], nodes[(corner + old) % 3], rules.directed))
        gained = count(tally, pair_key(nodes[corner], nodes[(corner + new) % 3], rules.directed)) + 1
        if lost == 0 or (gained > 1 and not rules.multi_edges):
            return
        ratio *= lost * (1 + (old == 0)) / (gained * (1 + (new == 0)))
    if not rules.vertex_labels and uniform(random) >= ratio:
        return
    for corner in range(3):
        key, tie = pair_key(nodes[corner], nodes[(corner + old) % 3], rules.directed), 0
        while key_of_tie(state, tie) != key:
            tie += 1
        remove(tally, key)
        put_tie(state, tie, nodes[corner], nodes[(corner + new) % 3])
    state.counters[TRIANGLES_MADE] += 1
