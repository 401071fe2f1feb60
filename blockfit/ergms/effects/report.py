"""The effects as they are reported, and read back from a stored fit."""

import itertools
from collections.abc import Mapping

import numpy as np
import polars as pl

from blockfit.arrays import Floats, NamedArrays
from blockfit.ergms.effects.structure import Structure
from blockfit.ergms.fit import Effects, Variance

_NO_VARIANCE = 1e-6


def summary_of(structure: Structure, variances: Floats, covariance: Floats) -> Effects:
    """`covariance` is that of the variances. Correlations get their errors by the delta method."""
    place = {
        cell: number for number, cell in enumerate(itertools.combinations_with_replacement(range(structure.width), 2))
    }

    def variance(name: str, number: int) -> Variance:
        value = variances[number] * (variances[number] > _NO_VARIANCE)
        return Variance(name=name, estimate=value, std_error=covariance[number, number] ** 0.5)

    def correlation(a: int, b: int) -> Variance:
        places = [place[a, b], place[a, a], place[b, b]]
        joint, first, second = variances[places]
        value = joint / (first * second) ** 0.5
        gradient = np.array([(first * second) ** -0.5, -value / first / 2, -value / second / 2])
        error = (gradient @ covariance[np.ix_(places, places)] @ gradient) ** 0.5
        return Variance(
            name=f"{structure.names[a]}, {structure.names[b]}", estimate=np.clip(value, -1, 1), std_error=error
        )

    varying = [a for a in range(structure.width) if variances[place[a, a]] > _NO_VARIANCE]
    return Effects(
        node_variances=[variance(name, place[a, a]) for a, name in enumerate(structure.names) if structure.of_nodes],
        node_correlations=list(itertools.starmap(correlation, itertools.combinations(varying, 2))),
        block_variances=[variance(name, structure.n_of_nodes + e) for e, name in enumerate(structure.block_names)],
    )


def tables_of(
    structure: Structure, variances: Floats, moments: NamedArrays, ids: pl.Series, labels: list[str]
) -> dict[str, pl.DataFrame]:
    """Posterior means and standard deviations; and the covariance matrix of the nodes' effects, to simulate from."""
    both = np.stack([moments["effects"], np.sqrt(moments["effect_variances"].clip(0))], axis=2)
    of_nodes, of_blocks = both[: structure.n_rows], np.linalg.pinv(structure.loadings) @ both[structure.n_rows :]

    def table(key: pl.Series, names: list[str], values: Floats) -> pl.DataFrame:
        columns = [name + suffix for name in names for suffix in ("", ".sd")]
        return pl.DataFrame(values.reshape(len(values), -1), columns, orient="row").insert_column(0, key)

    names = ["effect" if name == "node" else name for name in structure.names]
    tables = {"node_effects": table(ids.alias("node"), names, of_nodes)}
    if structure.block_names:
        tables["block_effects"] = table(
            pl.Series("block", labels[: structure.n_blocks]), structure.block_names, of_blocks
        )
    cells = [
        ("node", structure.names[a], structure.names[b]) for a, b in zip(*np.triu_indices(structure.width), strict=True)
    ]
    cells += [("block", name, name) for name in structure.block_names]
    described = pl.DataFrame(cells, ["level", "effect", "other_effect"], orient="row")
    return tables | {"effect_covariance": described.with_columns(covariance=variances)}


def stored_effects(structure: Structure, tables: Mapping[str, pl.DataFrame], suffix: str = "") -> tuple[Floats, Floats]:
    """The variances; and each row's mean effects, with its block's."""
    effects = tables[f"node_effects{suffix}"][:, 1::2].to_numpy(writable=True)
    if structure.block_names:
        effects += (tables[f"block_effects{suffix}"][:, 1::2].to_numpy() @ structure.loadings.T)[structure.blocks]
    return tables[f"effect_covariance{suffix}"]["covariance"].to_numpy(writable=True), np.ascontiguousarray(effects)
