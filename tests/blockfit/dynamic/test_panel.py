import numpy as np
import polars as pl
import pytest
from scipy.stats import mannwhitneyu

import blockfit
from blockfit import InputError
from blockfit.dynamic.holdout import scores
from blockfit.network.writing import edge_table

WAVES = "source,target,wave\na,b,t2\nb,c,t2\na,b,t10\nc,d,t10\nd,e,t10\na,b,t1\n"
EVENTS = "source,target,time\na,b,2024-01-01\na,b,2024-01-03\nb,c,2024-01-08\na,b,2024-01-09\nc,d,2024-01-20\n"
NODES = """id,first,last,since,mood_t1,mood_t2,mood_t10
a,,,,1,2,2
b,,,,1,1,2
c,,,,1,1,1
d,t2,,2024-01-15,1,1,1
e,t10,,,1,1,1
"""


@pytest.fixture
def read(tmp_path):
    def read(edges):
        (tmp_path / "edges.csv").write_text(edges)
        (tmp_path / "nodes.csv").write_text(NODES)
        return blockfit.read_network(tmp_path / "edges.csv", tmp_path / "nodes.csv", directed=True)

    return read


def summary(network, *fields, **options):
    waves = blockfit.analyse("waves", network_id=network, **options).waves
    return [tuple(getattr(wave, field) for field in fields) for wave in waves]


def test_waves_are_ordered_by_their_numbers_and_compared(read):
    rows = summary(read(WAVES), "wave", "n_edges", "formed", "kept", "dissolved", "jaccard")
    assert rows == [("t1", 1, None, None, None, None), ("t2", 2, 1, 1, 0, 0.5), ("t10", 3, 2, 1, 1, 0.25)]


def test_a_node_counts_only_once_it_is_in_both_waves(read):
    assert summary(read(WAVES), "n_nodes", "formed", joins="first", leaves="last") == [(3, None), (4, 1), (5, 1)]


@pytest.mark.parametrize(
    ("windows", "ties"),
    [
        ({"length": 7}, [1, 2, 1]),
        ({"count": 2}, [2, 1]),
        ({"cuts": ["2024-01-01", "2024-01-08", "2024-01-09"]}, [1, 1]),
        ({"cuts": ["2024-01-05", "2024-01-10", "2024-02-01"], "cumulative": True}, [1, 2, 3]),
    ],
)
def test_events_are_cut_into_windows(read, windows, ties):
    assert summary(read(EVENTS), "n_edges", windows=windows) == [(count,) for count in ties]


def test_ties_outside_the_windows_are_reported_and_nodes_join_at_dates(read):
    found = blockfit.analyse(
        "waves", network_id=read(EVENTS), windows={"cuts": ["2024-01-02", "2024-01-08", "2024-01-21"]}, joins="since"
    )
    assert "1 ties lie outside" in found.warnings[0]
    assert [wave.n_nodes for wave in found.waves] == [4, 5]


def test_a_static_model_takes_a_wave_a_window_or_the_union_but_pools_nothing_unasked(read):
    waves, events = read(WAVES), read(EVENTS)
    assert blockfit.statistics(waves, 'edges + nodematch("mood")', wave="t2") == {"edges": 2, "nodematch.mood": 1}
    assert blockfit.statistics(waves, "edges", wave="union") == {"edges": 4}
    assert blockfit.statistics(events, "edges", window=["2024-01-03", "2024-01-09"]) == {"edges": 2}
    assert blockfit.gof(blockfit.ergm(waves, "edges", wave="t10"), n_simulations=2).statistics["model"][0].observed == 3
    for network in (waves, events):
        with pytest.raises(InputError, match="'union'"):
            blockfit.statistics(network, "edges")


@pytest.mark.parametrize(
    ("edges", "options", "cause"),
    [
        (EVENTS, {}, "cut them with `windows`"),
        (WAVES, {"windows": {"count": 2}}, "no time"),
        (WAVES, {"waves": ["t1", "t3"]}, "no wave 't3'"),
        (WAVES.replace("t10", "spring"), {}, "order of the waves"),
        (WAVES + "e,a,t1\n", {"joins": "first"}, "'e' have ties in wave t1"),
        (EVENTS, {"windows": {"count": 2, "length": 1}}, "exactly one"),
        (EVENTS, {"windows": {"length": 1e-9}}, "from 2 to 500"),
    ],
)
def test_a_bad_panel_names_its_fault(read, edges, options, cause):
    with pytest.raises(InputError, match=cause):
        summary(read(edges), **options)


def test_scores_equal_their_definitions_and_weights_count_as_copies():
    random = np.random.default_rng(1)
    chances, weights = random.integers(1, 9, 200) / 10, random.integers(1, 4, 200)
    tied = random.random(200) < chances
    found = scores(chances, chances, tied, weights * 1.0)
    chances, tied = np.repeat(chances, weights), np.repeat(tied, weights)
    assert found.auc == pytest.approx(
        mannwhitneyu(chances[tied], chances[~tied]).statistic / tied.sum() / (~tied).sum()
    )
    assert found.average_precision == pytest.approx(
        np.mean([tied[chances >= chance].mean() for chance in chances[tied]])
    )
    assert found.log_score == pytest.approx(np.log(np.where(tied, chances, 1 - chances)).mean())


def dated_network(tmp_path, column, dates):
    rows = [
        f"{pair},{day}" for day, pairs in zip(dates, (["a,b"], ["a,b", "b,c"], ["c,a"]), strict=True) for pair in pairs
    ]
    (tmp_path / "ties.csv").write_text("\n".join([f"source,target,{column}", *rows]))
    return blockfit.read_network(tmp_path / "ties.csv", directed=True)


@pytest.mark.parametrize(
    "dates",
    ["2024-01-31,2024-02-29,2024-03-31", "31/01/2024,29/02/2024,31/03/2024", "31 Jan 2024,29 Feb 2024,31 Mar 2024"],
)
def test_dates_work_as_typed_and_come_back_as_dates(tmp_path, dates):
    dates, plain = dates.split(","), ["2024-01-31", "2024-02-29", "2024-03-31"]
    waves, events = dated_network(tmp_path, "wave", dates), dated_network(tmp_path, "date", dates)
    assert [wave.wave for wave in blockfit.analyse("waves", network_id=waves, waves=dates).waves] == plain
    for network, choice in [
        (waves, {"wave": dates[1]}),
        (waves, {"wave": "2024-02-29 00:00:00"}),
        (events, {"window": dates[1:]}),
    ]:
        assert blockfit.analyse("statistics", network_id=network, formula="edges", **choice).statistics == {"edges": 2}
    assert edge_table(waves)["wave"].cast(pl.String).unique().sort().to_list() == plain


def test_a_date_that_is_ambiguous_or_a_window_without_ties_is_refused(tmp_path):
    dates = ["2024-01-02", "2024-02-01", "2024-03-04"]
    waves, events = dated_network(tmp_path, "wave", dates), dated_network(tmp_path, "date", dates)
    for network, choice, cause in [
        (waves, {"wave": "01/02/2024"}, "Write 2024-01-02 or 2024-02-01"),
        (events, {"window": ["01/02/2024", "2025-01-01"]}, "Write 2024-01-02 or 2024-02-01"),
        (events, {"window": [2024, 2025]}, "times run from 2024-01-02 to 2024-03-04"),
    ]:
        with pytest.raises(InputError, match=cause):
            blockfit.analyse("statistics", network_id=network, formula="edges", **choice)
    assert blockfit.analyse("statistics", network_id=waves, formula="edges", wave="04/03/2024").statistics == {
        "edges": 1
    }
