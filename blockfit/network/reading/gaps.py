"""Pairs whose state the files leave unknown, or fix by design."""

from dataclasses import replace

import numpy as np
import polars as pl

from blockfit.arrays import Flags, Ints
from blockfit.errors import InputError, listing
from blockfit.network.gaps import COLUMNS, compact_rows, pairs_in, silent_rows, with_gaps
from blockfit.network.network import Network, simple_ties
from blockfit.network.pairs import among
from blockfit.network.reading.edge_lists import in_group
from blockfit.network.reading.ends import names_ends, usual_ends
from blockfit.network.reading.headers import is_unnamed, with_header
from blockfit.network.reading.measures import measure_columns, measures_of
from blockfit.network.reading.numbering import places_of
from blockfit.network.reading.options import Reading, counted
from blockfit.network.reading.table import ENDS, GAP, GraphFile, Table, shown
from blockfit.network.reading.values import MISSING, aligned_ids, as_ids, yes_or_no
from blockfit.network.times import attributes_at, check_wave, ordered_waves, snapshot, wave_text

EVERYONE = "all"


def without_gap_rows(graph: GraphFile, sources: Ints, targets: Ints) -> tuple[GraphFile, Ints, Ints]:
    """The graph and its ends' numbers, without the rows that mark a pair and are no tie."""
    if GAP not in graph.ties.cells:
        return graph, sources, targets
    ties = graph.ties
    kept = ties[GAP].is_null() | (ties["weight"] > 0).fill_null(False)
    ties = ties.holding(ties.cells.drop(GAP)).filter(kept)
    return replace(graph, ties=ties), sources[kept.to_numpy()], targets[kept.to_numpy()]


def with_own_gaps(
    network: Network, graphs: list[GraphFile], ends: list[tuple[Ints, Ints]], reading: Reading
) -> Network:
    """What the files of ties say themselves. `ends` are the numbers of all their rows."""
    for number, (graph, (sources, targets)) in enumerate(zip(graphs, ends, strict=True), 1):
        wave = str(number) if len(graphs) > 1 else None
        if GAP in graph.ties.cells:
            marked = _labelled(graph.ties.cells.with_columns(source=sources, target=targets).drop_nulls(GAP), wave)
            for (name, label), rows in marked.group_by(GAP, "wave", maintain_order=True):
                pairs = _marked_pairs(rows.select(ENDS).to_numpy(), graph.directed, network.directed)
                compact = compact_rows(
                    pairs, network.n_nodes, network.directed, label, as_silence=not reading.options.respondents
                )
                network = with_gaps(network, name, [compact])
        if graph.egos is not None and not reading.options.respondents:
            network = _with_silent_alters(network, _labelled(graph.egos, wave), graph.ties.origin, reading)
        for name, table in graph.gaps.items():
            network = with_gaps(network, name, [_numbered(table, network, _labelled(table.cells, wave))])
    return network


def _labelled(rows: pl.DataFrame, wave: str | None) -> pl.DataFrame:
    """With the wave as jobs call it."""
    if "wave" not in rows or not rows["wave"].count():
        return rows.with_columns(wave=pl.lit(wave, pl.String))
    distinct = rows["wave"].drop_nulls().unique().to_list()
    return rows.with_columns(
        rows["wave"].replace_strict(distinct, list(map(wave_text, distinct)), return_dtype=pl.String)
    )


def _marked_pairs(pairs: Ints, given_directed: bool | None, directed: bool) -> Ints:
    """A directed file that is read as undirected shows a pair if it shows either of its directions."""
    if given_directed and not directed:
        pairs = pairs[among(pairs[:, ::-1], pairs)]
    elif given_directed is False:
        pairs = np.concatenate([pairs, pairs[:, ::-1]])
    return np.column_stack(simple_ties(pairs[:, 0], pairs[:, 1], directed))


def _with_silent_alters(network: Network, egos: pl.DataFrame, origin: str, reading: Reading) -> Network:
    for (wave,), rows in egos.group_by("wave", maintain_order=True):
        answered = network.ids.is_in(rows["id"].cast(pl.String).implode())
        if len(silent := network.ids.filter(~answered)):
            reading.note(
                origin,
                f"those without a row{_in(wave)} ({len(silent):,}) did not answer, so whom they would name is "
                f"unobserved: {listing(silent[:5])}. If they named nobody, set `respondents` to {EVERYONE}.",
            )
            network = with_gaps(network, "unobserved", [silent_rows(answered.to_numpy(), wave)])
    return network


def with_unobserved_table(network: Network, table: Table, reading: Reading) -> Network:
    """Two columns of ids, and maybe a wave. A row without a target is a node that did not answer."""
    table = with_header(table, names_ends, None, "header", 2, reading)
    measures = measure_columns(table, [], reading) if table.named else {}
    names = [name for name in table.cells.columns if not is_unnamed(name) and name not in measures.values()]
    if len(names) < 2:
        raise table.error("unobserved pairs need two columns of ids. For whole nodes, use `respondents`.")
    ends = aligned_ids(table, list(usual_ends(names) or names[:2]), reading)
    ends = [
        ids.set(
            ids.is_in(list(MISSING - set(network.ids.filter(network.ids.is_in(list(MISSING)))))).fill_null(False), None
        )
        for ids in ends
    ]
    if "group" in measures:
        ends = [in_group(as_ids(table, table[measures["group"]]), ids) for ids in ends]
    waves = measures_of(table, {"wave": measures["wave"]} if "wave" in measures else {}, reading)
    rows = _labelled(pl.DataFrame({"source": ends[0], "target": ends[1], **waves}), None)
    reading.note(table.origin, f"read {counted(len(rows), 'row')} of unobserved pairs.")
    return with_gaps(network, "unobserved", [_numbered(table, network, rows)])


def _numbered(table: Table, network: Network, rows: pl.DataFrame) -> pl.DataFrame:
    for end in ENDS:
        ids = rows[end].cast(pl.String)
        numbers = places_of(ids, network.ids).zip_with(ids.is_not_null(), pl.Series([None], dtype=pl.Int32))
        table.refuse(
            numbers.is_null() & ids.is_not_null(),
            ids,
            "the node {} is not in the network. Add it to a table of nodes, or correct the id.",
        )
        rows = rows.with_columns(numbers.alias(end))
    return rows.select(*COLUMNS).cast(COLUMNS).filter(pl.col("source").ne_missing(pl.col("target")))


def with_respondents(network: Network, reading: Reading) -> Network:
    """In a network with waves, `answered_2` holds for the wave 2 in place of `answered`."""
    name = reading.options.respondents
    if not name or (name == EVERYONE and name not in network.attributes):
        return network
    by_wave = any(f"{name}_{label}" in network.attributes for label in _waves_of(network))
    for wave in _waves_of(network) if by_wave else [None]:
        attributes = attributes_at(network, wave) if wave else network.attributes
        answered = _answered(network, replace(network, attributes=attributes).attribute(name))
        network = with_gaps(network, "unobserved", [silent_rows(answered, wave)])
        rule = "the pairs that they would send" if network.directed else "the pairs among them"
        reading.note(
            f"{name}_{wave}" if wave else name,
            f"{counted(int((~answered).sum()), 'node')} did not answer, so {rule} are unobserved.",
        )
    return network


def _answered(network: Network, values: pl.Series) -> Flags:
    answers = yes_or_no(values)
    if len(unclear := network.ids.filter(answers.is_null())):
        raise InputError(
            f"`respondents` must be true or false for every node, and {shown(values.name)} is neither for "
            f"{listing(unclear)}. Correct it."
        )
    return answers.to_numpy() > 0


def _in(wave: str | None) -> str:
    return f" in wave {wave}" if wave else ""


def _waves_of(network: Network) -> list[str]:
    return ordered_waves(network)[0] if network.records is not None and "wave" in network.records else []


def check_gaps(network: Network) -> None:
    """To know of some ties among unobserved pairs, but of no absent ones, would bias every fit."""
    for table in network.gaps.values():
        for label in table["wave"].drop_nulls().unique().sort():
            check_wave(label, _waves_of(network))
    for wave in [] if network.unobserved is None else _waves_of(network) or [""]:
        one = snapshot(network, wave, None, keep_absent=True) if wave else network
        ties = np.column_stack([one.sources, one.targets])
        if (pairs := pairs_in(one.unobserved, one)) and len(clashing := ties[pairs.has(ties)]):
            source, target = network.ids.gather(clashing[0])
            raise InputError(
                f"{counted(len(clashing), 'tie')}{_in(wave)} would be unobserved, such as that "
                f"from {shown(source)} to {shown(target)}. Remove them, or correct `respondents` or `unobserved`."
            )
