"""From graphs as files give them to one Network, with every row accounted for."""

from dataclasses import replace

import numpy as np
import polars as pl

from blockfit.arrays import Ints
from blockfit.network.network import Network, simple_ties
from blockfit.network.reading.gaps import with_own_gaps, without_gap_rows
from blockfit.network.reading.modes import first_mode, in_order_of_modes, with_ids_apart
from blockfit.network.reading.nodes import check_type_choices, point_out_near_levels
from blockfit.network.reading.numbering import node_numbers, number_ids
from blockfit.network.reading.options import Reading, counted, names_in
from blockfit.network.reading.questions import DIRECTIONS
from blockfit.network.reading.rosters import listed_nodes
from blockfit.network.reading.table import ENDS, GraphFile, Table, ends_of, lower_end_first
from blockfit.network.reading.values import SPREADSHEET_ERRORS
from blockfit.network.reading.waves import stacked, with_wave_order
from blockfit.network.times import wave_sizes

SOURCE, TARGET = pl.col("source"), pl.col("target")
SWAPPED = {"source": TARGET, "target": SOURCE}


def assemble(named: dict[str, GraphFile], table: Table | None, reading: Reading) -> Network:
    """Several graphs are the waves of one network. `table` lists the nodes."""
    graphs, reading = with_ids_apart(list(named.values()), table, reading)
    first, report = graphs[0].ties, reading.report
    reading.check_size(first.origin, ties=sum(len(graph.ties) for graph in graphs))
    attributes: dict[str, pl.Series] = {}
    if table is None and all(graph.nodes is None and graph.node_table is None for graph in graphs):
        ids, numbers = number_ids([graph.ties[end] for graph in graphs for end in ENDS])
        ends = list(zip(numbers[::2], numbers[1::2], strict=True))
    else:
        ids, attributes, listed_in = listed_nodes(graphs, table, reading)
        ends = [node_numbers(graph.ties, ids, listed_in) for graph in graphs]
    if not len(ids):
        raise first.error("there are no ties and no nodes. Export the file again, or add a node table.")
    reading.check_size(first.origin, nodes=len(ids))
    if ids.cast(pl.Int32, strict=False).has_nulls():
        _refuse_damaged_ids(graphs, ids)
        point_out_near_levels(first.origin, "ids", ids, reading)
    check_type_choices(table or first, attributes, reading)
    directed, n_first = False, 0
    if (of_first_mode := first_mode(graphs, ids, attributes, ends, reading)) is None:
        directed = _direction(graphs, reading)
    else:
        (ids, attributes, ends), n_first = in_order_of_modes(of_first_mode, ids, attributes, ends), of_first_mode.sum()

    tied = [without_gap_rows(graph, *numbers) for graph, numbers in zip(graphs, ends, strict=True)]
    report.rows_read, first, last = sum(len(graph.ties) for graph, *_ in tied), tied[0][0].ties, tied[-1][0].ties
    waves = [_records(*each, directed, reading) for each in tied]
    records = waves[0] if len(waves) == 1 else stacked(graphs, waves)
    if "weight" in records and (records["weight"] == 1).all():
        records = records.drop("weight")
    sources, targets = simple_ties(records["source"].to_numpy(), records["target"].to_numpy(), directed)
    network = Network(ids, sources, targets, directed, attributes, n_first=int(n_first))
    if len(records) > len(sources) or records.width > 2:
        network = replace(network, records=records if directed else lower_end_first(records))
    if has_own_waves := "wave" in first.cells:
        network = with_wave_order(network, names_in(reading.options.wave_order or "") or graphs[0].wave_order)
    report.waves = wave_sizes(network)
    for wave, name in zip(report.waves, [] if has_own_waves else named, strict=False):
        wave.file = name
    _count_repeats(network, records, graphs, waves, reading)
    report.ties = ends_of(first, last)
    return with_own_gaps(network, graphs, ends, reading)


def _count_repeats(
    network: Network, records: pl.DataFrame, graphs: list[GraphFile], waves: list[pl.DataFrame], reading: Reading
) -> None:
    """A file is named only for what it repeats itself."""
    report = reading.report
    loops = [int((wave["source"] == wave["target"]).sum()) for wave in waves]
    n_pairs = [wave.n_edges for wave in report.waves] or [network.n_edges]
    report.self_loops, report.recurring_edges = sum(loops), sum(n_pairs) - network.n_edges
    report.duplicate_edges = len(records) - sum(loops) - network.n_edges + report.mirrored_edges
    parts = zip((graph.ties.origin for graph in graphs), map(len, waves), loops, n_pairs, strict=False)
    whole = [(", ".join(graph.ties.origin for graph in graphs), len(records), sum(loops), sum(n_pairs))]
    repeat = "repeat a pair of nodes" + " within a wave" * bool(report.waves)
    for origin, n_rows, n_loops, n_tied in whole if "wave" in waves[0] else parts:
        for count, what in ((n_loops, "tie a node to itself"), (n_rows - n_loops - n_tied, repeat)):
            if count:
                reading.note(origin, f"rows that {what}: {count:,}. They are stored, and not counted in `n_edges`.")
        if not n_rows:
            reading.note(origin, "there are no ties.")


def _direction(graphs: list[GraphFile], reading: Reading) -> bool:
    asked = reading.options.directed
    for graph in graphs:
        if asked is None and graph.directed is None:
            raise graph.ties.error("the file does not say whether ties are directed.", choices=DIRECTIONS)
        if asked is False and graph.directed:
            reading.note(graph.ties.origin, "the file is directed. As asked, a tie either way is an undirected tie.")
    return any(graph.directed for graph in graphs) if asked is None else asked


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


def _records(graph: GraphFile, sources: Ints, targets: Ints, directed: bool, reading: Reading) -> pl.DataFrame:
    ties, report = graph.ties, reading.report
    records = ties.cells.with_columns(source=sources, target=targets)
    if "weight" in records:
        weights = records["weight"]
        ties.refuse(
            ~weights.is_finite(), weights, "the weight {} is missing or infinite. List unknown ties in `unobserved`."
        )
        ties.refuse(
            weights < 0,
            weights,
            "the weight {} is negative. No model handles negative ties: remove them, or list them in `unobserved`.",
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
