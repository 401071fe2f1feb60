"""Terms that only a two-mode network has. The other b1 and b2 terms are sides of those of one mode."""

import itertools
from dataclasses import replace
from functools import partial
from typing import Annotated

import numpy as np
from pydantic import Field

from blockfit.arrays import Flags, Floats
from blockfit.ergms.statistics import Count, Statistics, View, check_size, counted, joined, of_each_node
from blockfit.ergms.terms import weights
from blockfit.ergms.terms.choices import Choice, chosen_places
from blockfit.ergms.terms.closure import DEGREES, TWO_PATHS
from blockfit.ergms.terms.nodes import Attribute, Nodes, name_of, with_ends
from blockfit.ergms.terms.sides import Side, sided
from blockfit.ergms.terms.weights import Decay, Values
from blockfit.errors import InputError

Discount = Annotated[float, Field(ge=0, le=1)]


@sided("- - - b1dsp b2dsp")
def shared_partners(side: Side, nodes: Nodes, d: Values) -> Statistics:
    """Pairs of one mode with `d` shared partners."""
    return counted(TWO_PATHS, weights.exactly(side.term, d), side.view(nodes))


@sided("- - - gwb1dsp gwb2dsp", order="decay fixed cutoff")
def geometric_partners(side: Side, nodes: Nodes, decay: Decay = 0, fixed: bool = False) -> Statistics:
    """Geometrically weighted shared partners of the pairs of one mode. Without `fixed=TRUE`, the decay is estimated."""
    return counted(TWO_PATHS, weights.geometric(side.term, decay, fixed), side.view(nodes))


@sided("- - - b1nodematch b2nodematch", order="attr diff keep")
def homophily(
    side: Side,
    nodes: Nodes,
    attr: Attribute,
    diff: bool = False,
    *,
    alpha: Discount = 1,
    beta: Discount = 1,
    byb2attr: Attribute = None,
    byb1attr: Attribute = None,
    levels: Choice = True,
) -> Statistics:
    """Two-paths between nodes of one mode and level. `alpha` is a power on each pair's number of them, and `beta` on
    each tie's (Bomiriya et al.). `byb2attr` or `byb1attr` tells them apart by the node in the middle."""
    by, misplaced = (byb2attr, byb1attr) if side.mode == 1 else (byb1attr, byb2attr)
    if (alpha < 1 and beta < 1) or misplaced is not None:
        raise InputError(
            f"{side.term} takes `alpha` or `beta`, not both; and of the two `by`, `byb{3 - side.mode}attr`."
        )
    if alpha < 1:
        count = Count(TWO_PATHS, partial(_power, alpha), view=side.view(nodes))
    else:
        count = Count(DEGREES, lambda k: k * _power(beta, k - 1) / 2, view=nodes.view_of_mode(3 - side.mode))
    groups = _suffixed(side.holders(nodes).each_level(attr, levels, for_matching=True))
    middles = {"": side.partners(nodes).members} if by is None else _suffixed(side.partners(nodes).each_level(by))
    nodes.check_levels(len(groups) * len(middles), name_of(attr))
    parts: dict[str, list[Count]] = {}
    for (label, flags), (middle, its_flags) in itertools.product(groups.items(), middles.items()):
        view = replace(count.view, keeps=with_ends(flags | its_flags, 2))
        parts.setdefault(f"{side.term}.{name_of(attr)}{label * diff}{middle}", []).append(replace(count, view=view))
    return joined(Statistics([name], counts=counts) for name, counts in parts.items())


@sided("- - - b1starmix b2starmix", order="k attr base")
def star_mix(
    side: Side,
    nodes: Nodes,
    k: Annotated[int, Field(ge=1, le=20)],
    attr: Attribute,
    *,
    diff: bool = True,
    levels: Choice = True,
) -> Statistics:
    """Stars of `k` ties to nodes of one level, by the level of the centre and, with `diff`, by that of the others."""
    centres, others = (each(nodes).each_level(attr) for each in (side.holders, side.partners))
    check_size(len(centres) * len(others))
    ((_, weight),), parts = weights.stars("", [k]), dict[str, list[Count]]()
    cells = (
        itertools.product(others, centres) if side.mode == 1 else (c[::-1] for c in itertools.product(centres, others))
    )
    for other, centre in cells:
        name = f"{side.term}.{k}.{name_of(attr)}.{centre}{f'.{other}' * diff}"
        parts.setdefault(name, []).append(Count(DEGREES, weight, view=_spokes(centres[centre], others[other])))
    return _chosen(parts, levels)


@sided("- - - b1twostar b2twostar", order="b1attr b2attr base")
def two_stars(
    side: Side,
    nodes: Nodes,
    b1attr: Attribute,
    b2attr: Attribute = None,
    *,
    b1levels: Choice = True,
    b2levels: Choice = True,
    levels2: Choice = True,
) -> Statistics:
    """Two-stars, by the level of the centre and those of its two partners."""
    both = [(b1attr, b1levels), (b1attr if b2attr is None else b2attr, b2levels)]
    own, far = both if side.mode == 1 else both[::-1]
    centres, others = side.holders(nodes).each_level(*own), side.partners(nodes).each_level(*far)
    nodes.check_levels(len(centres) * len(others) * (len(others) + 1) // 2, side.term)
    labels, parts = list(others), dict[str, list[Count]]()
    for place, b in enumerate(labels):
        for a, centre in itertools.product(labels[: place + 1], centres):
            signed = [(1, others[a] | others[b]), *[(-1, others[a]), (-1, others[b])] * (a != b)]
            parts[f"{side.term}.{name_of(own[0])}.{centre}.{name_of(far[0])}.{a}.{b}"] = [
                Count(DEGREES, weights.pairs, sign=sign, view=_spokes(centres[centre], flags)) for sign, flags in signed
            ]
    return _chosen(parts, levels2)


def _spokes(centres: Flags, others: Flags) -> View:
    return View(with_ends(others, 1), of_each_node(centres))


def _chosen(parts: dict[str, list[Count]], choice: Choice) -> Statistics:
    names = list(parts)
    return joined(Statistics([names[place]], counts=parts[names[place]]) for place in chosen_places(names, choice))


def _suffixed(groups: dict[str, Flags]) -> dict[str, Flags]:
    return {f".{label}": flags for label, flags in groups.items()}


def _power(exponent: float, k: Floats) -> Floats:
    return np.where(k > 0, np.abs(k) ** exponent, 0)
