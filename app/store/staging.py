"""Writing a new network's files, in whichever process made it. Nothing here needs the database."""

from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

import polars as pl
from pydantic import Field

from app.store.network_files import content_hash, read_network, write_network
from blockfit.network.network import Network
from blockfit.network.reading import ImportReport, ReadLimits, ReadOptions, TableOptions, add_files, read_files
from blockfit.network.reading.options import AttributeType, type_of
from blockfit.schema import Schema

DescriptionT = TypeVar("DescriptionT", bound=Schema)


class Attribute(Schema):
    name: str
    type: AttributeType
    n_levels: int
    """How many distinct values it has."""
    n_missing: int


class Description(Schema):
    directed: bool
    n_nodes: int
    n_edges: int
    """Distinct tied pairs, without loops."""
    attributes: list[Attribute]
    tie_columns: list[str]
    """Which of `weight`, `wave` and `time` the ties have."""
    pair_covariates: list[str]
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
    attributes = [
        Attribute(
            name=name,
            type=type_of(values),
            n_levels=values.drop_nulls().n_unique(),
            n_missing=values.null_count(),
        )
        for name, values in network.attributes.items()
    ]
    description = Description(
        directed=network.directed,
        n_nodes=network.n_nodes,
        n_edges=network.n_edges,
        attributes=attributes,
        tie_columns=further_columns(network.records),
        pair_covariates=further_columns(network.pairs),
        import_report=report,
    )
    return Staged(folder, content_hash(network), description)


def stage_files(
    edges: list[Path], nodes: Path | None, pairs: Path | None, options: ReadOptions, limits: ReadLimits, scratch: Path
) -> Staged[Description]:
    return stage(*read_files(edges, nodes, pairs, options, limits), scratch)


def stage_version(
    folder: Path,
    before: Description,
    nodes: Path | None,
    pairs: Path | None,
    options: TableOptions,
    limits: ReadLimits,
    scratch: Path,
) -> Staged[Description]:
    """The network in `folder`, with more. Its report goes on from the earlier one."""
    network, report = add_files(read_network(folder), nodes, pairs, options, limits)
    staged = stage(network, before.import_report.followed_by(report) if before.import_report else report, scratch)
    staged.description.earlier_versions = [*before.earlier_versions, folder.name]
    return staged
