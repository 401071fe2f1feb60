"""From graphs as files give them to one Network, with every row accounted for."""

import numpy as np
import polars as pl

from blockfit.arrays import Ints
from blockfit.errors import listing
from blockfit.network.network import Network, simple_ties
from blockfit.network.reading.matrices import TWO_MODE
from blockfit.network.reading.nodes import (
    attributes_of,
    check_type_choices,
    node_table,
    one_row_a_node,
    point_out_near_levels,
)
from blockfit.network.reading.numbering import distinct_ids, node_numbers, number_ids, places_of
from blockfit.network.reading.options import Reading, counted
from blockfit.network.reading.table import ENDS, GraphFile, Table, lower_end_first
from blockfit.network.reading.values import MISSING, SPREADSHEET_ERRORS

SOURCE, TARGET = pl.col("source"), pl.col("target")
SWAPPED = {"source": TARGET, "target": SOURCE}


def assemble(graphs: list[GraphFile], tables: list[Table], reading: Reading) -> Network:
    """Several graphs are the waves of one network. Of several node tables, the last lists the nodes."""
    origin = graphs[0].ties.origin
    directed = _direction(graphs, reading)
    reading.report.rows_read = sum(len(graph.ties) for graph in graphs)
    reading.check_size(origin, ties=reading.report.rows_read)
    ids, attributes, ends = _nodes_and_ends(graphs, tables, reading)
    if not len(ids):
        raise graphs[0].ties.error("there are no ties and no nodes. Export the file again, or add a node table.")
    reading.check_size(origin, nodes=len(ids))
    if ids.cast(pl.Int32, strict=False).has_nulls():
        _refuse_damaged_ids(graphs, ids)
        _point_out_odd_ids(origin, ids, reading)
    check_type_choices(tables[-1] if tables else graphs[0].ties, attributes, reading)

    waves = [_records(graph, *numbers, directed, reading) for graph, numbers in zip(graphs, ends, strict=True)]
    records = waves[0] if len(waves) == 1 else _stacked(graphs, waves, reading)
    if "weight" in records and (records["weight"] == 1).all():
        records = records.drop("weight")
    sources, targets = simple_ties(records["source"].to_numpy(), records["target"].to_numpy(), directed)

    _refuse_two_modes(graphs[0].ties, attributes, sources, targets)

    loops = int((records["source"] == records["target"]).sum())
    repeats = len(records) - loops - len(sources)
    reading.report.self_loops = loops
    reading.report.duplicate_edges = repeats + reading.report.mirrored_edges
    for count, what in ((loops, "tie a node to itself"), (repeats, "repeat a pair of nodes")):
        if count:
            reading.note(origin, f"rows that {what}: {count:,}. They are stored, and not counted in `n_edges`.")
    if not len(records):
        reading.note(origin, "there are no ties.")
    if not loops and not repeats and records.width == 2:
        return Network(ids, sources, targets, directed, attributes)
    return Network(ids, sources, targets, directed, attributes, records if directed else lower_end_first(records))


def _direction(graphs: list[GraphFile], reading: Reading) -> bool:
    asked = reading.options.directed
    for graph in graphs:
        if asked is None and graph.directed is None:
            raise graph.ties.error("the file does not say whether ties are directed. Set `directed` to true or false.")
        if asked is False and graph.directed:
            reading.note(graph.ties.origin, "the file is directed. As asked, a tie either way is an undirected tie.")
    return any(graph.directed for graph in graphs) if asked is None else asked


def _nodes_and_ends(
    graphs: list[GraphFile], tables: list[Table], reading: Reading
) -> tuple[pl.Series, dict[str, pl.Series], list[tuple[Ints, Ints]]]:
    """The ids, the attributes, and each graph's sources and targets as nodes' numbers."""
    if not tables and all(graph.nodes is None for graph in graphs):
        ids, ends = number_ids([graph.ties[end] for graph in graphs for end in ENDS])
        return ids, {}, list(zip(ends[::2], ends[1::2], strict=True))
    ids, attributes, listed_in = _listed_nodes(graphs, tables, reading)
    return ids, attributes, [node_numbers(graph.ties, ids, listed_in) for graph in graphs]


def _listed_nodes(
    graphs: list[GraphFile], tables: list[Table], reading: Reading
) -> tuple[pl.Series, dict[str, pl.Series], str]:
    """The ids, the attributes, and the name of the list that every tie's ends must be in."""
    own = [one_row_a_node(graph.nodes, reading) for graph in graphs if graph.nodes is not None]
    own_ids = [listed.cells.to_series().alias("id") for listed in own]
    ends = [graph.ties[end] for graph in graphs if graph.nodes is None for end in ENDS]
    if tables:
        sample = pl.concat([ids.head(50_000).cast(pl.String).alias("id") for ids in own_ids + ends])
        *earlier, table = (one_row_a_node(node_table(table, sample, reading), reading) for table in tables)
        own += earlier
        ids, attributes = table.cells.to_series().alias("id"), attributes_of(table, reading)
    else:
        ids = pl.concat([*own_ids, distinct_ids(ends)] if ends else own_ids)
        ids, attributes = ids.unique(maintain_order=True) if len(graphs) > 1 else ids, {}

    listed_in = tables[-1].origin if tables else "the file's list of nodes"
    for wave, listed in enumerate(own, 1):
        own_attributes = attributes_of(listed, reading)
        if not (listed_ids := listed.cells.to_series()).equals(ids):
            lacking = places_of(listed_ids, ids).is_null()
            listed.refuse(lacking, listed_ids, f"the node {{}} is not in {listed_in}. Add it there, or correct the id.")
            rows = places_of(ids, listed_ids)
            own_attributes = {name: values.gather(rows) for name, values in own_attributes.items()}
        for name, values in own_attributes.items():
            if name in attributes and not attributes[name].equals(values):
                reading.note(listed.origin, f"its '{name}' differs from the one before, and is named '{name}_{wave}'.")
                name = f"{name}_{wave}"
            attributes.setdefault(name, values.alias(name))
    return ids, attributes, listed_in


def _refuse_damaged_ids(graphs: list[GraphFile], ids: pl.Series) -> None:
    """A spreadsheet's failed look-ups would merge many nodes, and a letter garbled in some rows would split one."""

    def refuse(damaged: list[str], message: str) -> None:
        for ties in (graph.ties for graph in graphs if damaged and not graph.ties.typed):
            for end in (ties["source"], ties["target"]):
                ties.refuse(end.cast(pl.String).is_in(damaged), end, message)

    suspects = ids.filter(ids.str.contains("^#|[ÂÃ]"))
    refuse(list(SPREADSHEET_ERRORS & set(suspects)), "{} is a spreadsheet's error, not an id. Export the ids again.")
    garbled = {one.encode("cp1252", "replace").decode(errors="replace"): one for one in suspects if not one.isascii()}
    refuse(
        [garbled[one] for one in (ids.filter(ids.is_in(list(garbled))) if garbled else [])],
        "{} is another id in a second encoding. Save the whole file as UTF-8.",
    )


def _point_out_odd_ids(origin: str, ids: pl.Series, reading: Reading) -> None:
    point_out_near_levels(origin, "ids", ids, reading)
    if len(odd := ids.filter(ids.is_in(list(MISSING)))):
        reading.note(origin, f"read {listing(odd)} as ids of nodes, not as missing values.")


def _refuse_two_modes(ties: Table, attributes: dict[str, pl.Series], sources: Ints, targets: Ints) -> None:
    """NetworkX marks the modes by the attribute `bipartite`, and igraph by a true or false `type`."""
    for name, modes in attributes.items():
        marks = name == "bipartite" or (name == "type" and modes.dtype == pl.Boolean)
        if marks and len(sources) and modes.n_unique() == 2 and (modes[sources] != modes[targets]).all():
            raise ties.error(f"by the attribute '{name}', this is {TWO_MODE}; or rename the attribute.")


def _records(graph: GraphFile, sources: Ints, targets: Ints, directed: bool, reading: Reading) -> pl.DataFrame:
    ties, report = graph.ties, reading.report
    records = ties.cells.with_columns(source=sources, target=targets)
    if "weight" in records:
        weights = records["weight"]
        ties.refuse(
            ~weights.is_finite(), weights, "the weight {} is missing or infinite. No model handles missing ties."
        )
        ties.refuse(
            weights < 0,
            weights,
            "the weight {} is negative. No model handles negative ties or missing-tie codes: remove or recode them.",
        )
        if zeros := int((weights == 0).sum()):
            records = records.filter(weights != 0)
            report.zero_weights += zeros
            reading.note(ties.origin, f"left out {counted(zeros, 'row')} with a weight of 0.")

    both_ways = records["undirected"] if "undirected" in records else pl.lit(graph.directed is False)
    records = records.drop("undirected", strict=False)
    if not directed:
        return _unmirrored(records, ties.origin, reading)
    if not len(undirected := records.filter(both_ways)):
        return records
    undirected = _unmirrored(undirected, ties.origin, reading)
    reverse = undirected.filter(SOURCE != TARGET).with_columns(**SWAPPED)
    report.reverse_edges_added += len(reverse)
    reading.note(ties.origin, f"read {counted(len(reverse), 'undirected tie')} as going both ways.")
    return pl.concat([records.filter(~both_ways), undirected, reverse])


def _unmirrored(records: pl.DataFrame, origin: str, reading: Reading) -> pl.DataFrame:
    """Undirected ties once each, if every one is given in both directions alike."""
    sources, targets = records["source"].to_numpy(), records["target"].to_numpy()
    n_upward = int(np.count_nonzero(sources < targets))
    if not n_upward or n_upward != np.count_nonzero(sources > targets):
        return records
    upward, downward = records.filter(SOURCE < TARGET), records.filter(SOURCE > TARGET).with_columns(**SWAPPED)
    if not upward.hash_rows().sort().equals(downward.hash_rows().sort()):
        return records
    reading.report.mirrored_edges += n_upward
    reading.note(origin, f"every tie is given in both directions, so the two rows of each ({n_upward:,}) were merged.")
    return records.filter(SOURCE <= TARGET)


def _stacked(graphs: list[GraphFile], waves: list[pl.DataFrame], reading: Reading) -> pl.DataFrame:
    if any("weight" in records for records in waves):
        waves = [records if "weight" in records else records.with_columns(weight=1.0) for records in waves]
    for number, (graph, records) in enumerate(zip(graphs, waves, strict=True), 1):
        if dict(records.schema) != dict(waves[0].schema):
            raise graph.ties.error("its waves or times are not like the first file's. Give all files the same columns.")
        if not len(records):
            raise graph.ties.error("this wave has no ties. Export it again, or leave it out.")
        if "wave" not in records:
            reading.note(graph.ties.origin, f"this is wave {number}.")
    if "wave" not in waves[0]:
        waves = [records.with_columns(wave=pl.lit(number, pl.Int64)) for number, records in enumerate(waves, 1)]
    return pl.concat(waves, how="diagonal").select(
        name for name in ("source", "target", "weight", "wave", "time") if name in waves[0]
    )
