"""A hierarchical ERGM's parts, laid out for fitting or for simulating."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from blockfit.arrays import Flags
from blockfit.blocks.between import PREFIX, between_model
from blockfit.ergms.effects.corrections import are_tiny, are_tiny_but_many
from blockfit.ergms.effects.structure import Structure
from blockfit.ergms.factors import Factor, Match, Mismatch, Sum
from blockfit.ergms.local import LocalModel, localize
from blockfit.ergms.model import Model, Role
from blockfit.ergms.parameters import BlockTerms
from blockfit.ergms.statistics import Feature, Statistics, View, product, single
from blockfit.errors import InputError
from blockfit.formula import Call, Name, Operation
from blockfit.network.levels import Levels

Dependence = Literal["within", "everywhere"]

SIZE_SLOPE = "edges:log(size)"
TINY_BLOCKS = "the blocks are too small and too few to tell effects from dependence"
_LEAST_BLOCKS_FOR_SLOPE = 4
_LEAST_SIZE_SPREAD = 0.05  # the standard deviation of the log of the blocks' sizes


@dataclass(frozen=True)
class Hierarchy:
    """With `has_effects`, a block's effect also follows the log of its size, if the blocks can show how."""

    model: Model
    membership: Levels
    block_terms: BlockTerms = "none"
    dependence: Dependence = "within"
    has_effects: bool = False
    spread: float | None = None

    @cached_property
    def inside(self) -> LocalModel:
        """The part with the dependent terms: the blocks; or the whole network, with the coefficients of both parts."""
        within = self.model
        if self.typical_size:
            centred = Operation((Call("log", (Name("n"),)), float(np.log(self.typical_size))), ("-",))
            statistics, roles = within.statistics + single(SIZE_SLOPE), [*within.roles, Role(size_factor=centred)]
            within = replace(within, statistics=statistics, roles=roles)
        if not self.is_whole:
            return localize(within, self.membership, self.block_terms).tapered(self.spread)
        if self.dependence == "within":
            in_blocks = View(product(Match(self.membership.codes, "block")))
            counts = Statistics(counts=within.statistics.counts).seen_in(in_blocks).counts
            within = replace(within, statistics=replace(within.statistics, counts=counts))
        return localize(_everywhere(within, self._between, self.membership)).tapered(self.spread)

    @cached_property
    def between(self) -> LocalModel | None:
        return None if self.is_whole else localize(self._between)

    @property
    def is_whole(self) -> bool:
        """Whether the parts depend on each other, as they also do if a bound holds for the sum of their degrees."""
        return self.dependence == "everywhere" or self.model.space.bounds is not None

    @cached_property
    def _between(self) -> Model:
        return between_model(self.model, self.membership, self.block_terms)

    @property
    def has_tiny_blocks(self) -> bool:
        """Which do not make up for it by their number."""
        sizes = np.bincount(self.membership.codes)
        are_alike = self.dependence == "within" and self.block_terms == "none"
        return are_tiny(sizes) and not (are_alike and are_tiny_but_many(sizes))

    @cached_property
    def typical_size(self) -> float | None:
        """Of the block that a node is in, as a geometric mean; None if there is no slope."""
        sizes = np.bincount(self.membership.codes)
        logs = np.log(sizes[sizes > 1])
        is_modelled = self.model.sized.any() or self.block_terms != "none"
        if (
            not self.has_effects
            or is_modelled
            or len(logs) < _LEAST_BLOCKS_FOR_SLOPE
            or logs.std() < _LEAST_SIZE_SPREAD
        ):
            return None
        return float(np.exp(np.average(logs, weights=sizes[sizes > 1])))

    @cached_property
    def has_effects_between(self) -> bool:
        """Not beside an intercept for each pair of blocks, nor where there is no tie to explain."""
        codes, network = self.membership.codes, self.model.network
        return (
            self.has_effects and self.block_terms == "none" and (codes[network.sources] != codes[network.targets]).any()
        )

    @cached_property
    def structure(self) -> Structure:
        structure = Structure.of(self.model.network.directed, self.membership.codes, self.has_effects_between)
        if self.block_terms == "none":
            return structure
        return replace(structure, block_names=[], loadings=structure.loadings[:, :0])

    @property
    def joint_parts(self) -> list[LocalModel]:
        """Those that share effects, and so are fitted and drawn together. The second's names tell it from the first."""
        if not (self.between and self.has_effects_between):
            return [self.inside]
        names = [PREFIX + name for name in self.between.names]
        return [self.inside, replace(self.between, parameters=replace(self.between.parameters, names=names))]

    @property
    def is_between(self) -> Flags:
        """For the joint parts' coefficients."""
        count = sum(len(part.names) for part in self.joint_parts)
        is_joined = self.between is None or self.has_effects_between
        return np.arange(count) >= count - len(self._between.statistics) * is_joined


def check_dependence(model: Model, block_terms: BlockTerms, dependence: Dependence) -> None:
    if model.space.reference and (dependence == "everywhere" or block_terms != "none"):
        raise InputError("A model of counts takes neither `block_intercepts` nor `dependence: everywhere`.")
    if (dependence == "everywhere" or model.space.bounds) and (
        block_terms != "none" or (model.sized & model.statistics.dependent).any()
    ):
        raise InputError(
            "With `dependence: everywhere`, or constraints on degrees, the network is one whole. Dependent terms then "
            "cannot be inside N(); and blocks get random effects, not `block_intercepts`."
        )


def _everywhere(within: Model, between: Model, membership: Levels) -> Model:
    """One ERGM of the whole network, whose dyad-independent terms have coefficients of their own between blocks."""
    codes, features = membership.codes, list[Feature]()
    scales = within.scales(codes, np.arange(len(codes))) if within.sized.any() else None
    for feature in within.statistics.features:
        column, factors = feature.columns.max(), list[Factor]([Match(codes, "block")])
        if scales is not None and within.sized[column]:
            factors.append(Sum(scales[:, column].copy(), 0.5, 0.5))
        features.append(Feature((*factors, *feature.factors), feature.columns))
    apart = [Feature((Mismatch(codes), *each.factors), each.columns) for each in between.statistics.features]
    statistics = replace(within.statistics, features=features) + Statistics(between.statistics.names, apart).renamed(
        PREFIX.__add__
    )
    roles = [replace(role, size_factor=None) for role in within.roles] + between.roles
    return replace(within, statistics=statistics, roles=roles)
