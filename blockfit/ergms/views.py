"""How a tie changes any histogram of any view of a graph. The view is never built: each tie is tested as it is met."""

import math
from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable

from blockfit.arrays import Ints
from blockfit.compiled import inlined, lean_kernel
from blockfit.ergms.features import Features, feature_of
from blockfit.ergms.histograms import (
    BOTH,
    DETAIL,
    DIGIT_BITS,
    ENTERING,
    EXPONENT,
    FIRST_SIDE,
    FIRST_STEP,
    IN_BULK,
    IS_FINE,
    KEEPS,
    MEMBERS,
    N_MEMBERS,
    N_STEPS,
    OVER,
    PROPORTIONAL,
    SECOND_SIDE,
    SYMMETRY,
    VALUES,
    Over,
)
from blockfit.network.graph import EITHER, IN, OUT, Graph, degree, holds, neighbour, row_of
from blockfit.network.triads import TYPE_OF

NO_HORIZON = 1 << 62
_TRIAD_TYPES = np.array([TYPE_OF[state] for state in np.ndindex(4, 4, 4)]).reshape(4, 4, 4)

# Copied into each of their many callers, these helpers would take minutes to compile.
_helper: Any = register_jitable(error_model="numpy", _nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True)


class Lens(NamedTuple):
    """The ties that a histogram sees: those that its view keeps, but for the `hidden` key and any past `horizon`."""

    graph: Graph
    marks: Features
    about: Ints
    hidden: int
    horizon: int


@inlined
def key_of(graph: Graph, source: int, target: int) -> int:
    return source << 32 | target if graph.in_offset or source < target else target << 32 | source


@_helper
def _mark(marks: Features, feature: int, source: int, target: int) -> float:
    """1 if there is no such feature, or for a ghost."""
    if feature < 0 or max(source, target) >= len(marks.node_values):
        return 1.0
    return feature_of(marks, feature, source, target)[1]


@inlined
def _is_seen(lens: Lens, source: int, target: int) -> bool:
    key, keeps = key_of(lens.graph, source, target), lens.about[KEEPS]
    return key != lens.hidden and key < lens.horizon and (keeps < 0 or _mark(lens.marks, keeps, source, target) != 0)


@_helper
def _has_arc(lens: Lens, source: int, target: int) -> bool:
    return holds(lens.graph, source, target) and _is_seen(lens, source, target)


@inlined
def _is_member(lens: Lens, node: int) -> bool:
    return _mark(lens.marks, lens.about[MEMBERS], node, node) != 0


@inlined
def _is_directed(lens: Lens) -> bool:
    return lens.graph.in_offset > 0 and not lens.about[SYMMETRY]


@inlined
def _side(lens: Lens, side: int) -> int:
    """The side of the graph that a side of the view is."""
    if not lens.graph.in_offset:
        return OUT
    return side if side == BOTH or not lens.about[SYMMETRY] else lens.about[SYMMETRY]


@inlined
def _opposite(side: int) -> int:
    return side if side >= EITHER else 1 - side


@_helper
def _is_linked(lens: Lens, side: int, node: int, other: int) -> bool:
    forth = side != IN and _has_arc(lens, node, other)
    if side == OUT or (side == EITHER and forth) or (side == BOTH and not forth):
        return forth
    return _has_arc(lens, other, node)


@inlined
def _span(lens: Lens, side: int, node: int) -> int:
    """How many places `_neighbour` has for a node."""
    outgoing = degree(lens.graph, node) * (side != IN)
    return outgoing + degree(lens.graph, row_of(lens.graph, IN, node)) * (side in (IN, EITHER))


@_helper
def _neighbour(lens: Lens, side: int, node: int, place: int) -> int:
    """Each neighbour on that side is at one place, and -1 at the others."""
    outgoing = degree(lens.graph, node) * (side != IN)
    if place < outgoing:
        other = neighbour(lens.graph, node, place)
        return other if _is_seen(lens, node, other) and (side != BOTH or _has_arc(lens, other, node)) else -1
    other = neighbour(lens.graph, row_of(lens.graph, IN, node), place - outgoing)
    return other if _is_seen(lens, other, node) and (side == IN or not _has_arc(lens, node, other)) else -1


@_helper
def _degree(lens: Lens, side: int, node: int) -> int:
    total = 0
    for place in range(_span(lens, side, node)):
        total += _neighbour(lens, side, node, place) >= 0
    return total


@_helper
def _count_common(lens: Lens, first_side: int, first: int, second_side: int, second: int) -> int:
    if _span(lens, first_side, first) > _span(lens, second_side, second):
        first_side, first, second_side, second = second_side, second, first_side, first
    total = 0
    for place in range(_span(lens, first_side, first)):
        other = _neighbour(lens, first_side, first, place)
        total += other >= 0 and _is_linked(lens, second_side, second, other)
    return total


@inlined
def _gains(lens: Lens, side: int, end: int, returned: bool) -> bool:
    """Whether a new tie gives its source (end 0) or its target a new neighbour on that side."""
    return not lens.graph.in_offset or (returned == (side == BOTH) if side >= EITHER else side == end)


@inlined
def _note(steps: Ints, bin_: int) -> None:
    steps[FIRST_STEP + steps[N_STEPS]] = bin_
    steps[N_STEPS] += 1


@inlined
def _digit(lens: Lens, value: float) -> int:
    units = math.ldexp(value, -lens.about[EXPONENT])
    return int(np.rint((units - np.rint(units)) * 2.0**DIGIT_BITS if lens.about[IS_FINE] else units))


@lean_kernel
def list_steps_in(lens: Lens, i: int, j: int, scratch: Ints, steps: Ints) -> None:
    """As `counts.list_steps`, for the tie i -> j, which must be the hidden one."""
    about, over = lens.about, lens.about[OVER]
    steps[N_STEPS], steps[ENTERING], steps[IN_BULK] = 0, -1, 0
    if _mark(lens.marks, about[KEEPS], i, j) == 0:
        return
    returned = lens.graph.in_offset > 0 and _has_arc(lens, j, i)
    first, second, forward = _side(lens, about[FIRST_SIDE]), _side(lens, about[SECOND_SIDE]), _side(lens, OUT)
    is_new = _gains(lens, forward, 0, returned)
    if over == Over.TIE_PARTNERS or over == Over.PAIR_PARTNERS:
        if is_new and over == Over.TIE_PARTNERS:
            steps[ENTERING] = _count_common(lens, first, i, second, j)
        for position in range(1 + _is_directed(lens)):
            own, far = (second, first) if position else (first, second)
            for end in range(2):
                if _gains(lens, own, end, returned):
                    _list_new_partner(lens, own, far, _side(lens, position), j if end else i, i if end else j, steps)
    elif not is_new:
        return
    elif over == Over.DEGREES or over == Over.RANGES:
        for end in range(2):
            node = j if end else i
            if _gains(lens, first, end, returned) and _is_member(lens, node):
                if over == Over.DEGREES:
                    _note(steps, _degree(lens, first, node))
                else:
                    steps[IN_BULK] += _widening(lens, first, node, i + j - node)
    elif over == Over.DYADS:
        _note(steps, returned + 0)
    elif over == Over.TIE_VALUES:
        source, target = (i, j) if _is_directed(lens) else (min(i, j), max(i, j))
        steps[IN_BULK] = _digit(lens, _mark(lens.marks, about[VALUES], source, target))
    elif over == Over.TRIADS:
        steps[IN_BULK] = _new_triads(lens, i, j, returned)
    elif over == Over.CYCLES:
        steps[IN_BULK] = _count_paths(lens, forward, j, i, scratch[0])
    elif over == Over.TRAILS:
        steps[IN_BULK] = _new_trails(lens, first, second, i, j, returned)
    elif over == Over.ISOLATED_TIES:
        steps[IN_BULK] = _new_isolated_ties(lens, forward, i, j)
    else:
        steps[IN_BULK] = _degree_products(lens, forward, i, j, scratch[0])


@inlined
def _list_new_partner(lens: Lens, own: int, far: int, tie_side: int, node: int, partner: int, steps: Ints) -> None:
    """The node gains a partner on its `own` side, and so shares one more with each that has it on its `far` side."""
    of_ties = lens.about[OVER] == Over.TIE_PARTNERS
    for place in range(_span(lens, _opposite(far), partner) if of_ties or _is_member(lens, node) else 0):
        other = _neighbour(lens, _opposite(far), partner, place)
        if other < 0 or other == node:
            continue
        if _is_linked(lens, tie_side, node, other) if of_ties else _is_member(lens, other):
            if lens.about[PROPORTIONAL]:
                steps[IN_BULK] += 1
            else:
                _note(steps, _count_common(lens, own, node, far, other))


@inlined
def _widening(lens: Lens, side: int, node: int, newcomer: int) -> int:
    low, high = math.inf, -math.inf
    for place in range(_span(lens, side, node)):
        other = _neighbour(lens, side, node, place)
        if other >= 0:
            value = _mark(lens.marks, lens.about[VALUES], other, other)
            low, high = min(low, value), max(high, value)
    if low > high:
        return 0
    value = _mark(lens.marks, lens.about[VALUES], newcomer, newcomer)
    return _digit(lens, max(high, value) - min(low, value)) - _digit(lens, high - low)


@inlined
def _state(lens: Lens, node: int, other: int) -> int:
    forth = _is_linked(lens, _side(lens, OUT), node, other)
    return forth + 2 * (_has_arc(lens, other, node) if _is_directed(lens) else forth)


@inlined
def _new_triads(lens: Lens, i: int, j: int, returned: bool) -> int:
    before, after = (2 * returned, 2 * returned + 1) if _is_directed(lens) else (0, 3)
    counted, side = lens.about[DETAIL], _side(lens, EITHER)
    total, strangers = 0, lens.about[N_MEMBERS] - 2
    for node in (i, j):
        for place in range(_span(lens, side, node)):
            third = _neighbour(lens, side, node, place)
            if third >= 0 and third != i + j - node:
                at_i, at_j = _state(lens, i, third), _state(lens, j, third)
                if node == i or not at_i:
                    total += counted >> _TRIAD_TYPES[after, at_i, at_j] & 1
                    total -= counted >> _TRIAD_TYPES[before, at_i, at_j] & 1
                    strangers -= 1
    return total + strangers * (
        (counted >> _TRIAD_TYPES[after, 0, 0] & 1) - (counted >> _TRIAD_TYPES[before, 0, 0] & 1)
    )


@inlined
def _count_paths(lens: Lens, side: int, start: int, goal: int, stack: Ints) -> int:
    """Those that one more tie makes a cycle, by a depth-first search."""
    last = lens.about[DETAIL] - 2
    path, places = stack[: last + 1], stack[last + 1 :]
    path[0], places[0], depth, total = start, 0, 0, 0
    while depth >= 0:
        node = path[depth] + 0
        if depth == last or places[depth] == _span(lens, side, node):
            total += depth == last and _is_linked(lens, side, node, goal)
            depth -= 1
            continue
        other = _neighbour(lens, side, node, places[depth] + 0)
        places[depth] += 1
        is_fresh = other >= 0 and other != goal
        for earlier in range(depth):
            is_fresh &= path[earlier] != other
        if is_fresh:
            depth += 1
            path[depth], places[depth] = other, 0
    return total


@inlined
def _new_trails(lens: Lens, first: int, second: int, i: int, j: int, returned: bool) -> int:
    """The tie as a trail's middle; and as its arm at the source (end 0) or the target of another."""
    directed = _is_directed(lens)
    total = _degree(lens, first, i) * _degree(lens, second, j) - (directed and returned and first == IN != second)
    for end in range(2):
        own, far, along = (second, first, _side(lens, IN)) if end else (first, second, _side(lens, OUT))
        node = j if (own if directed else end) else i
        for place in range(_span(lens, along, node)):
            other = _neighbour(lens, along, node, place)
            if other >= 0:
                total += _degree(lens, far, other) - (far == _opposite(along) or not directed)
    return total


@inlined
def _new_isolated_ties(lens: Lens, side: int, i: int, j: int) -> int:
    total, is_alone = 0, True
    for node in (i, j):
        n_ties = _degree(lens, side, node)
        is_alone &= n_ties == 0
        for place in range(_span(lens, side, node) if n_ties == 1 else 0):
            other = _neighbour(lens, side, node, place)
            total -= other >= 0 and _degree(lens, side, other) == 1
    return total + is_alone


@_helper
def _degree_products(lens: Lens, side: int, i: int, j: int, degrees: Ints) -> int:
    """What the tie adds, which depends on all the others; or, if i is -1, the total."""
    n_nodes = lens.graph.n_nodes
    ends = squares = cubes = products = around = 0.0
    for node in range(n_nodes):
        degrees[node] = _degree(lens, side, node)
    for node in range(n_nodes):
        own = float(degrees[node])
        ends, squares, cubes = ends + own, squares + own**2, cubes + own**3
        for place in range(_span(lens, side, node)):
            other = _neighbour(lens, side, node, place)
            if other >= 0:
                products += own * degrees[other]
                around += degrees[other] * (node in (i, j))
    without = _mixing(lens, ends, squares, cubes, products)
    if i < 0:
        return without
    products += 2 * around + 2.0 * (degrees[i] + 1) * (degrees[j] + 1)
    for node in (i, j):
        own = float(degrees[node])
        ends, squares, cubes = ends + 1, squares + 2 * own + 1, cubes + 3 * own * (own + 1) + 1
    return _mixing(lens, ends, squares, cubes, products) - without


@inlined
def _mixing(lens: Lens, ends: float, squares: float, cubes: float, products: float) -> int:
    """From sums over the ends of ties. Where it is undefined it is 0."""
    top, bottom = products, ends
    if lens.about[DETAIL]:
        top, bottom = products * ends - squares**2, cubes * ends - squares**2
    return _digit(lens, top / bottom if bottom > 0 else 0.0)


@inlined
def take_steps(histogram: Ints, steps: Ints, sign: int) -> None:
    """Add the tie to a running histogram; or, with the sign -1, remove it."""
    histogram[1] += sign * steps[IN_BULK]
    if steps[ENTERING] >= 0:
        histogram[np.uint64(steps[ENTERING])] += sign
    for place in range(FIRST_STEP, FIRST_STEP + steps[N_STEPS]):
        k = steps[np.uint64(place)]
        histogram[np.uint64(k)] -= sign
        histogram[np.uint64(k + 1)] += sign


@lean_kernel
def add_histogram_in(whole: Lens, start: int, stop: int, histogram: Ints, scratch: Ints) -> None:
    """Node 0 brings the empty graph's histogram, and each tie its steps in the graph of the ties before it."""
    graph, marks, about, _, _ = whole
    over, n_members = about[OVER], about[N_MEMBERS]
    if start == 0 < stop:
        pairs = n_members * (n_members - 1) // 2
        histogram[0] += n_members * (over == Over.DEGREES)
        histogram[0] += pairs * ((over == Over.DYADS) + (1 + _is_directed(whole)) * (over == Over.PAIR_PARTNERS))
        histogram[1] += pairs * (n_members - 2) // 3 * (over == Over.TRIADS and about[DETAIL] & 1)
        if over == Over.DEGREE_PRODUCTS:
            histogram[1] += _degree_products(whole, _side(whole, OUT), start - 1, start - 1, scratch[0])
    for i in range(start, start if over == Over.DEGREE_PRODUCTS else stop):
        for place in range(degree(graph, i)):
            j = neighbour(graph, i, place)
            if i < j or graph.in_offset:
                key = key_of(graph, i, j)
                list_steps_in(Lens(graph, marks, about, key, key), i, j, scratch, scratch[3])
                take_steps(histogram, scratch[3], 1)
