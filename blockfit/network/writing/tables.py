"""A network as tables, under its nodes' own ids."""

import polars as pl

from blockfit.network.network import Network


def numbered_ties(network: Network) -> pl.DataFrame:
    """Every tie as it was given, between nodes' numbers. Waves that are days have no time of day."""
    if network.records is not None:
        waves = network.records.select(pl.selectors.datetime().exclude("time"))
        days = [column.dt.date() for column in waves if (column == column.dt.truncate("1d")).all()]
        return network.records.with_columns(pl.selectors.enum().cast(pl.String), *days)
    return pl.DataFrame({"source": network.sources, "target": network.targets})


def given_wave_order(network: Network) -> list[str] | None:
    """The order of the waves, where their labels do not give it."""
    dtype = None if network.records is None else network.records.schema.get("wave")
    return dtype.categories.to_list() if isinstance(dtype, pl.Enum) else None


def edge_table(network: Network) -> pl.DataFrame:
    """`source`, `target`, and any of `weight`, `wave` and `time`, with loops and repeats."""
    return with_ids(numbered_ties(network), network.ids)


def node_table(network: Network) -> pl.DataFrame:
    """The ids, and then the attributes."""
    ids = network.ids.alias(free_name("id", network))
    return pl.DataFrame([ids, *(values.alias(name) for name, values in network.attributes.items())])


def pair_tables(network: Network) -> dict[str, pl.DataFrame]:
    """Any covariates of pairs, and any unobserved and structural ones."""
    tables = network.gaps if network.pairs is None else {"pairs": network.pairs} | network.gaps
    return {name: with_ids(table, network.ids) for name, table in tables.items()}


def with_ids(pairs: pl.DataFrame, ids: pl.Series) -> pl.DataFrame:
    return pairs.with_columns(source=ids.gather(pairs["source"]), target=ids.gather(pairs["target"]))


def free_name(name: str, network: Network) -> str:
    """The name, with a number if an attribute has it."""
    numbered = (f"{name}_{number}" for number in range(2, len(network.attributes) + 3))
    return next(choice for choice in (name, *numbered) if choice not in network.attributes)
