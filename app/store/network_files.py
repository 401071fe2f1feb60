"""A network on disk: uncompressed arrays, so that loading parses nothing."""

import hashlib
import io
import json
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from blockfit.errors import BlockfitError
from blockfit.network.network import GAPS, Network

FORMAT_VERSION = 1
WIDER_FORMAT = 2  # which an earlier release must refuse, as it would overlook unobserved ties and modes


def write_network(network: Network, folder: Path) -> None:
    """Attributes are stored by position, as their names are the user's and one may be 'id'."""
    columns = [network.ids, *network.attributes.values()]
    nodes = pl.DataFrame({str(place): column for place, column in enumerate(columns)})
    about = {
        "format_version": WIDER_FORMAT if network.gaps or network.n_first else FORMAT_VERSION,
        "directed": network.directed,
        "n_first": network.n_first,
        "attributes": list(network.attributes),
    }
    (folder / "network.json").write_text(json.dumps(about))
    with (folder / "ties.int32").open("wb") as file:
        for ends in (network.sources, network.targets):
            file.write(np.ascontiguousarray(ends, "<i4").data)
    for name, table in {"nodes": nodes, "records": network.records, "pairs": network.pairs, **network.gaps}.items():
        if table is not None:
            # Through memory, so that a full disk is an OSError rather than one of Polars' own.
            table.write_ipc_stream(buffer := io.BytesIO())
            (folder / f"{name}.arrows").write_bytes(buffer.getbuffer())


def read_network(folder: Path) -> Network:
    about = json.loads((folder / "network.json").read_text())
    if about["format_version"] not in (FORMAT_VERSION, WIDER_FORMAT):
        raise BlockfitError(f"The network is stored in format {about['format_version']}. Upgrade Blockfit to read it.")

    def table(name: str) -> pl.DataFrame | None:
        return _read_table(file) if (file := folder / f"{name}.arrows").exists() else None

    ties = folder / "ties.int32"
    ends = np.asarray(np.memmap(ties, "<i4", mode="c")) if ties.stat().st_size else np.empty(0, np.int32)
    sources, targets = ends.reshape(2, len(ends) // 2)
    ids, *columns = _read_table(folder / "nodes.arrows").get_columns()
    attributes = {name: column.rename(name) for name, column in zip(about["attributes"], columns, strict=True)}
    tables: dict[str, Any] = {name: table(name) for name in ("records", "pairs", *GAPS)}
    return Network(
        ids.rename("id"), sources, targets, about["directed"], attributes, **tables, n_first=about.get("n_first", 0)
    )


def content_hash(network: Network) -> str:
    """A hash of the values alone, which does not depend on how they were read or are laid out in memory."""
    sizes = [network.n_nodes, network.n_edges, *filter(None, [network.n_first])]
    digest = hashlib.sha256(json.dumps([network.directed, *sizes]).encode())
    for ends in (network.sources, network.targets):
        digest.update(np.ascontiguousarray(ends, "<i4").data)
    columns = [("ids", "", network.ids), *(("nodes", *attribute) for attribute in network.attributes.items())]
    for part, table in (("records", network.records), ("pairs", network.pairs), *network.gaps.items()):
        columns += [(part, column.name, column) for column in (table.get_columns() if table is not None else [])]
    for part, name, column in columns:
        digest.update(json.dumps([part, name, str(column.dtype), len(column), column.null_count()]).encode())
        digest.update(column.is_null().arg_true().to_numpy().tobytes())
        values = column.drop_nulls()
        if values.dtype in (pl.String, pl.Enum):
            values = values.cast(pl.String)
            digest.update(values.str.len_bytes().to_numpy().tobytes())
            digest.update(values.str.join("").item().encode())
        else:
            digest.update(values.to_numpy().view(np.uint8).data)
    return f"sha256:{digest.hexdigest()}"


def _read_table(file: Path) -> pl.DataFrame:
    with file.open("rb") as source:
        return pl.read_ipc_stream(source).rechunk()
