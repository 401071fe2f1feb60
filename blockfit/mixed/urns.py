"""The kernels of `mmsb`'s sampler. Each end of a tie is in a community, and a node is an urn that holds its ends.

A node has a slot for each community that it holds, so nothing is nodes by communities. Its untied pairs add
exp(-pi . loads) to the likelihood, which is not conjugate. With `top` the greatest load, that is exp(-top) times a sum
over Poisson(pi_k (top - load_k)) further, unseen ends. Given those, pi is Dirichlet, and is summed out of a tie's draw.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from blockfit.arrays import Bits, Floats, Ints
from blockfit.bits import prefetch
from blockfit.compiled import inlined, lean_kernel
from blockfit.mixed.variates import degree_factor, exponential, gamma, poisson, tables, widened
from blockfit.rng import uniform

SLOT = np.dtype([("community", np.int32), ("ends", np.int32), ("unseen", np.int32), ("weight", np.float32)])
MEAN = np.dtype([("community", np.int32), ("weight", np.float32)])
SENT, RECEIVED, PLAIN = range(3)
LIKELIHOOD = 2  # among the moments, after those of the factors
_LEAST_STICK = 1e-3
_AHEAD = 8


class Urns(NamedTuple):
    """Node i uses the first `used[i]` of the `slots` from `starts[i]` on. A slot's `ends` include the `unseen`.

    `degrees` and `factors` have a column for SENT and, if the network is directed, one for RECEIVED.
    """

    starts: Ints
    used: Ints
    slots: NDArray[Any]
    degrees: Ints
    factors: Floats


class Matrix(NamedTuple):
    """B is `full`; or, if that is empty, `within` on the diagonal and `between` off it."""

    full: Floats
    within: Floats
    between: float


class Prior(NamedTuple):
    """The Dirichlet's `weights` w, with their running sums; B w and B' w in `reach`; and running sums of w * B w."""

    weights: Floats
    running: Floats
    reach: Floats
    running_both: Floats


class Model(NamedTuple):
    """`loads` are by role and community: the ties of a pure member whose factor is 1."""

    matrix: Matrix
    prior: Prior
    loads: Floats


class Sums(NamedTuple):
    """Over the nodes: pi, by SENT and RECEIVED factors and PLAIN; and pi pi', by both factors and plain.

    If B is not full, the last has one row, which is the diagonal, and `own_total` is the sum of the factors' products.
    """

    masses: Floats
    own: Floats
    own_total: Floats
    moments: Floats


@inlined
def _rate(matrix: Matrix, sending: Any, receiving: Any) -> float:
    if len(matrix.full):
        return matrix.full[sending, receiving]
    return matrix.within[sending] if sending == receiving else matrix.between


@inlined
def _search(running: Floats, state: Bits) -> int:
    """A place, drawn by the weights whose running sums are given."""
    value, low, high = uniform(state) * running[-1], 0, len(running) - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if running[middle] <= value else (low, middle)
    return low


@lean_kernel
def _slot_for(urns: Urns, node: int, community: int) -> int:
    """The community's slot, which is opened if need be; -1 if all are taken."""
    first, free = urns.starts[node], -1
    for place in range(urns.used[node]):
        slot = urns.slots[first + place]
        if slot.community == community:
            return place
        if free < 0 and slot.ends == 0 and slot.weight == 0:
            free = place
    if free < 0 and first + urns.used[node] < urns.starts[node + 1]:
        free = urns.used[node]
        urns.used[node] += 1
    if free >= 0:
        urns.slots[first + free].community = community
    return free


@lean_kernel
def _fresh_partner(matrix: Matrix, prior: Prior, other: int, role: int, state: Bits) -> int:
    """From the prior, the community at the far end of a tie that `other` has SENT or RECEIVED."""
    rest, width = uniform(state) * prior.reach[role, other], len(prior.weights)
    if len(matrix.full):
        for found in range(width):
            rest -= prior.weights[found] * (matrix.full[other, found] if role == SENT else matrix.full[found, other])
            if rest < 0:
                return found
        return width - 1
    found = other
    while found == other and rest > prior.weights[other] * matrix.within[other] * (1 + 1e-9):
        found = _search(prior.running, state)
    return found


@inlined
def _release(urns: Urns, node: int) -> None:
    """Forget the node's weights, and with them the slots that hold no end."""
    first = urns.starts[node]
    for place in range(first, first + urns.used[node]):
        urns.slots[place].weight = 0
    while urns.used[node] > 1 and urns.slots[first + urns.used[node] - 1].ends == 0:
        urns.used[node] -= 1


@lean_kernel
def release_slots(urns: Urns, first: int, last: int) -> None:
    for node in range(first, last):
        _release(urns, node)


@inlined
def _held(urns: Urns, node: int) -> tuple[np.uint64, np.uint64]:
    """The range of the node's slots. Unsigned indices need no test for a negative one."""
    first = np.uint64(urns.starts[np.uint32(node)])
    return first, first + np.uint64(urns.used[np.uint32(node)])


@inlined
def _running_masses(urns: Urns, source: int, target: int, matrix: Matrix, prior: Prior, running: Floats) -> float:
    """(ends + w)' B (ends + w). `running` has the sums up to each of the source's slots; the rest is its prior's."""
    slots, total, mine, theirs = urns.slots, 0.0, _held(urns, source), _held(urns, target)
    for near in range(mine[0], mine[1]):
        sending = np.uint32(slots[near].community)
        reach = prior.reach[SENT, sending]
        if len(matrix.full):
            for far in range(theirs[0], theirs[1]):
                reach += slots[far].ends * matrix.full[sending, np.uint32(slots[far].community)]
        else:
            alike = every = 0
            for far in range(theirs[0], theirs[1]):
                every += slots[far].ends
                alike += slots[far].ends * (slots[far].community == slots[near].community)
            reach += alike * matrix.within[sending] + (every - alike) * matrix.between
        total += slots[near].ends * reach
        running[near - mine[0]] = total
    for far in range(theirs[0], theirs[1]):
        total += slots[far].ends * prior.reach[RECEIVED, np.uint32(slots[far].community)]
    return total + prior.running_both[-1]


@inlined
def _choose(
    urns: Urns, source: int, target: int, matrix: Matrix, prior: Prior, running: Floats, rest: float, state: Bits
) -> tuple[int, int]:
    """The slots at `rest` along `_running_masses`."""
    slots, theirs, n_mine, near, far = urns.slots, _held(urns, target), urns.used[np.uint32(source)], 0, 0
    for place in range(np.uint32(n_mine)):
        near += running[place] <= rest
    if near < n_mine:
        own = slots[_held(urns, source)[0] + np.uint64(near)]
        rest, sending = running[np.uint32(near)] - rest, widened(own.community)
        for other in range(theirs[0], theirs[1]):
            rest -= own.ends * (
                slots[other].ends * _rate(matrix, np.uint32(sending), np.uint32(slots[other].community))
            )
            far += rest > 0
    else:
        rest -= running[n_mine - 1]
        for other in range(theirs[0], theirs[1]):
            rest -= slots[other].ends * prior.reach[RECEIVED, slots[other].community]
            far += rest >= 0
        if far < urns.used[target]:
            receiving = widened(slots[theirs[0] + np.uint64(far)].community)
            sending = _fresh_partner(matrix, prior, receiving, RECEIVED, state)
        else:
            sending = _search(prior.running_both, state)
        near = _slot_for(urns, source, sending)
    if far == urns.used[np.uint32(target)]:
        far = _slot_for(urns, target, _fresh_partner(matrix, prior, sending, SENT, state))
    return near, far


@lean_kernel
def draw_ends(
    urns: Urns,
    sources: Ints,
    targets: Ints,
    places: Ints,
    matrix: Matrix,
    prior: Prior,
    ties: Floats,
    running: Floats,
    state: Bits,
) -> None:
    """Draw both ends of each tie together. `places` are their slots, and `ties` counts them as `Sums.own` does."""
    slots, last = urns.slots, len(sources) - 1
    for tie in range(len(sources)):
        soon, later = np.uint32(targets[min(tie + _AHEAD, last)]), targets[min(tie + 2 * _AHEAD, last)]
        prefetch(urns.starts, later)
        prefetch(urns.used, later)
        prefetch(slots, urns.starts[soon])
        source, target = widened(sources[tie]), widened(targets[tie])
        mine, theirs = _held(urns, source)[0], _held(urns, target)[0]
        own, other = slots[mine + np.uint64(places[tie, 0])], slots[theirs + np.uint64(places[tie, 1])]
        own.ends -= 1
        other.ends -= 1
        rest = uniform(state) * _running_masses(urns, source, target, matrix, prior, running)
        # Among nearly pure nodes most ties stay in both first slots, and the processor can run ahead of this test.
        stays = own.ends * (other.ends * _rate(matrix, np.uint32(own.community), np.uint32(other.community)))
        if places[tie, 0] | places[tie, 1] or not 0 < running[0] - rest <= stays:
            near, far = _choose(urns, source, target, matrix, prior, running, rest, state)
            if min(near, far) >= 0:
                places[tie, 0], places[tie, 1] = near, far
                own, other = slots[mine + np.uint64(near)], slots[theirs + np.uint64(far)]
        own.ends += 1
        other.ends += 1
        if len(matrix.full):
            ties[np.uint32(own.community), np.uint32(other.community)] += 1
        else:
            ties[0, np.uint32(own.community)] += own.community == other.community


@inlined
def _add_weight(urns: Urns, node: int, community: int, weight: float) -> None:
    place = _slot_for(urns, node, community) if weight > 1e-12 else -1
    if place >= 0:
        urns.slots[urns.starts[node] + place].weight += weight


@inlined
def _draw_weights(urns: Urns, node: int, prior: Prior, state: Bits) -> None:
    """Among many communities, the prior's part is broken off a stick until next to nothing is left of it."""
    first, concentration = urns.starts[node], prior.running[-1]
    _release(urns, node)
    every = len(prior.weights) < 6 * concentration
    stick = 0.0 if every else gamma(state, concentration)
    if not every and urns.used[node] == 1 and urns.slots[first].ends > 0 and stick < 1e-5:
        urns.slots[first].weight = 1
        return
    total = stick
    for place in range(first, first + urns.used[node]):
        urns.slots[place].weight = gamma(state, float(urns.slots[place].ends)) if urns.slots[place].ends else 0
        total += urns.slots[place].weight
    for community in range(len(prior.weights) if every else 0):
        _add_weight(urns, node, community, gamma(state, prior.weights[community]))
    while stick > 0:
        left = stick * math.exp(-exponential(state) / concentration) if stick > _LEAST_STICK * total else 0.0
        _add_weight(urns, node, _search(prior.running, state), stick - left)
        stick = left
    total = 0.0
    for place in range(first, first + urns.used[node]):
        total += urns.slots[place].weight
    if total == 0:
        urns.slots[first].community, urns.slots[first].weight, total = _search(prior.running, state), 1, 1.0
    for place in range(first, first + urns.used[node]):
        urns.slots[place].weight /= total


@inlined
def _load(urns: Urns, node: int, place: int, role: int, matrix: Matrix, loads: Floats) -> float:
    """The ties that the node would have in this role, were it all in the slot's community and its factor 1."""
    slot = urns.slots[place]
    if len(matrix.full):
        own = 0.0
        for other in urns.slots[urns.starts[node] : urns.starts[node] + urns.used[node]]:
            ends = (slot.community, other.community) if role == SENT else (other.community, slot.community)
            own += other.weight * matrix.full[ends]
    else:
        own = matrix.between + slot.weight * (matrix.within[slot.community] - matrix.between)
    return max(loads[role, slot.community] - own * urns.factors[node, -1 - role], 0.0)


@lean_kernel
def draw_nodes(
    urns: Urns,
    first: int,
    last: int,
    model: Model,
    shape: float,
    sums: Sums,
    state: Bits,
) -> None:
    """Draw each node's weights, and its factors if they have a `shape`."""
    matrix, prior, loads = model
    for node in range(first, last):
        _draw_weights(urns, node, prior, state)
        places = range(urns.starts[node], urns.starts[node] + urns.used[node])
        for role in range(urns.factors.shape[1] if shape else 0):
            load, degree = 0.0, float(urns.degrees[node, role])
            for place in places:
                load += urns.slots[place].weight * _load(urns, node, place, role, matrix, loads)
            urns.factors[node, role] = factor = degree_factor(state, shape, degree, load, 1.0, sums.moments)
            sums.moments[LIKELIHOOD] += degree * math.log(factor + 1e-300)
        sent, received = urns.factors[node, SENT], urns.factors[node, -1]
        sums.own_total[0] += sent * received
        for place in places:
            slot = urns.slots[place]
            if slot.ends > slot.unseen and 0 < slot.weight < 1:
                sums.moments[LIKELIHOOD] += (slot.ends - slot.unseen) * math.log(slot.weight)
            sums.masses[SENT, slot.community] += sent * slot.weight
            sums.masses[RECEIVED, slot.community] += received * slot.weight
            sums.masses[PLAIN, slot.community] += slot.weight
            for other in places if len(matrix.full) else range(place, place + 1):
                row, both = urns.slots[other].community * (len(matrix.full) > 0), slot.weight * urns.slots[other].weight
                sums.own[0, row, slot.community] += sent * received * both
                sums.own[1, row, slot.community] += both


@lean_kernel
def draw_unseen(
    urns: Urns,
    first: int,
    last: int,
    model: Model,
    tops: Floats,
    opened: Floats,
    totals: Ints,
    state: Bits,
) -> None:
    """Draw each node's unseen ends. `opened` counts each community's `tables`, and `totals` each node's ends."""
    matrix, prior, loads = model
    for node in range(first, last):
        totals[node] = 0
        for place in range(urns.starts[node], urns.starts[node] + urns.used[node]):
            slot, short = urns.slots[place], 0.0
            for role in range(urns.factors.shape[1]):
                short += urns.factors[node, role] * (tops[role] - _load(urns, node, place, role, matrix, loads))
            unseen = poisson(state, slot.weight * short)
            slot.ends, slot.unseen = slot.ends - slot.unseen + unseen, unseen
            opened[slot.community] += tables(state, widened(slot.ends), prior.weights[slot.community])
            totals[node] += slot.ends


@lean_kernel
def keep_weights(urns: Urns, first: int, last: int, means: NDArray[Any], weight: float) -> None:
    """Add the weights, times `weight`, to `means`, which are laid out as the slots. The least gives way to a larger."""
    for node in range(first, last):
        start, stop = urns.starts[node], urns.starts[node + 1]
        for slot in urns.slots[start : start + urns.used[node]]:
            found, added = start, weight * slot.weight
            for place in range(start, stop):
                if means[place].community == slot.community or means[place].weight == 0:
                    found = place
                    break
                found = place if means[place].weight < means[found].weight else found
            if means[found].community == slot.community:
                means[found].weight += added
            elif added > means[found].weight:
                means[found].community, means[found].weight = slot.community, added


@lean_kernel
def write_chances(
    urns: Urns, sources: Ints, targets: Ints, matrix: Matrix, prior: Prior, totals: Ints, running: Floats, out: Floats
) -> None:
    """Each pair's rate, given the ends and the factors."""
    for pair in range(len(sources)):
        source, target = sources[pair], targets[pair]
        mass = _running_masses(urns, source, target, matrix, prior, running)
        scale = (totals[source] + prior.running[-1]) * (totals[target] + prior.running[-1])
        out[pair] = mass / scale * urns.factors[source, SENT] * urns.factors[target, -1]
