"""Writing a new network's files, in whichever process made it. Nothing here needs the database."""

from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

import polars as pl
from pydantic import Field

from app.store.network_files import content_hash, read_network, write_network
from blockfit.network.gaps import unobserved_pairs
from blockfit.network.network import Network
from blockfit.network.reading import ImportReport, ReadLimits, ReadOptions, TableOptions, add_files, read_files
from blockfit.network.reading.options import AttributeType, type_of
from blockfit.network.reading.questions import Excerpt
from blockfit.network.reading.table import Table, clipped, ends_of
from blockfit.network.times import WaveSize, ordered_waves, wave_sizes
from blockfit.network.writing import node_table
from blockfit.schema import Schema

DescriptionT = TypeVar("DescriptionT", bound=Schema)
MOST_LEVELS, MOST_WAVES = 12, 100


class Attribute(Schema):
    name: str
    type: AttributeType
    n_levels: int
    """How many distinct values it has."""
    n_missing: int
    range: tuple[int | float, int | float] | None = None
    """The least and the greatest, of numbers."""
    levels: list[str] | None = None
    """The first twelve, of other types."""


class Description(Schema):
    directed: bool
    n_nodes: int
    n_edges: int
    """Distinct tied pairs, without loops."""
    mode_sizes: tuple[int, int] | None = None
    """Of a two-mode network: its nodes of mode 1, which come first, and of mode 2."""
    n_unobserved: int = 0
    """Pairs whose state is unknown; with waves, those that no wave shows tied and some wave does not show."""
    attributes: list[Attribute]
    tie_columns: list[str]
    """Which of `weight`, `wave` and `time` the ties have."""
    n_waves: int = 0
    waves: list[WaveSize] = Field(default_factory=list)
    """From first to last, up to 100."""
    waves_are_ordered: bool = True
    """False if their labels do not say which came first. Then upload with `wave_order`, or give each job `waves`."""
    pair_covariates: list[str]
    nodes: Excerpt | None = None
    """The first and last nodes, with their attributes."""
    import_report: ImportReport | None
    """What reading the files found. It is null for a network that was not read from files."""
    earlier_versions: list[str] = Field(default_factory=list)
    """The networks that this one adds attributes or covariates to, oldest first. They may have been deleted."""


@dataclass(frozen=True)
class Staged(Generic[DescriptionT]):
    """A network or survey whose files are written, but which nobody has yet."""

    folder: Path
    content_hash: str
    description: DescriptionT


def stage(network: Network, report: ImportReport | None, scratch: Path) -> Staged[Description]:
    def further_columns(table: pl.DataFrame | None) -> list[str]:
        return [] if table is None else [name for name in table.columns if name not in ("source", "target")]

    folder = scratch / "staged"
    folder.mkdir()
    write_network(network, folder)
    waves = report.waves if report and report.waves else wave_sizes(network)
    description = Description(
        directed=network.directed,
        n_nodes=network.n_nodes,
        n_edges=network.n_edges,
        mode_sizes=(network.n_first, network.n_nodes - network.n_first) if network.n_first else None,
        n_unobserved=unobserved.count() if (unobserved := unobserved_pairs(network)) else 0,
        attributes=[_described(name, values) for name, values in network.attributes.items()],
        tie_columns=further_columns(network.records),
        n_waves=len(waves),
        waves=waves[:MOST_WAVES],
        waves_are_ordered=len(waves) < 2 or ordered_waves(network)[1],
        nodes=_first_and_last_nodes(network),
        pair_covariates=further_columns(network.pairs),
        import_report=report,
    )
    return Staged(folder, content_hash(network), description)


def _described(name: str, values: pl.Series) -> Attribute:
    distinct = values.drop_nulls().unique()
    attribute = Attribute(name=name, type=type_of(values), n_levels=len(distinct), n_missing=values.null_count())
    if not values.dtype.is_numeric():
        attribute.levels = [clipped(level) for level in distinct.cast(pl.String).bottom_k(MOST_LEVELS).sort()]
    elif len(distinct):
        attribute.range = distinct.bottom_k(1)[0], distinct.top_k(1)[0]
    return attribute


def _first_and_last_nodes(network: Network) -> Excerpt:
    table = Table.of("", node_table(network))
    return ends_of(table, table)


def stage_files(
    edges: list[Path],
    nodes: Path | None,
    pairs: Path | None,
    unobserved: Path | None,
    options: ReadOptions,
    limits: ReadLimits,
    scratch: Path,
) -> Staged[Description]:
    return stage(*read_files(edges, nodes, pairs, options, limits, unobserved), scratch)


def stage_version(
    folder: Path,
    before: Description,
    nodes: Path | None,
    pairs: Path | None,
    others: dict[str, Path],
    options: TableOptions,
    limits: ReadLimits,
    scratch: Path,
) -> Staged[Description]:
    """The network in `folder`, with more; `others` are networks' folders. Its report goes on from the earlier one."""
    covariates = {name: read_network(other) for name, other in others.items()} or pairs
    network, report = add_files(read_network(folder), nodes, covariates, options, limits)
    staged = stage(network, before.import_report.followed_by(report) if before.import_report else report, scratch)
    for wave, earlier in zip(staged.description.waves, before.waves, strict=False):
        wave.file = earlier.file
    staged.description.earlier_versions = [*before.earlier_versions, folder.name]
    return staged
