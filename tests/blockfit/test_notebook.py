"""What a notebook's user sees, and keeps."""

import inspect
import sys

import numpy as np
import polars as pl
import pytest

import blockfit
from blockfit import bar


def test_functions_show_their_options():
    parameters = inspect.signature(blockfit.hergm).parameters
    assert list(parameters)[:2] == ["network", "formula"]
    assert (parameters["method"].default, parameters["seed"].annotation) == ("auto", int)
    assert parameters["clustering_id"].annotation == blockfit.Analysed | None
    assert "n_blocks\n    How many blocks to recover" in blockfit.hergm.__doc__
    assert not {"options", "kind", "network_id"} & parameters.keys()


def test_networks_and_results_display_briefly_and_names_stay_text():
    network = blockfit.Network.from_ties(4, [0, 1, 0], [1, 2, 3], directed=False, **{"<b>": list("aabb")})
    assert repr(network) == "Network of 4 nodes and 3 undirected ties, with the attributes '<b>'"
    fit = blockfit.ergm(network, 'edges + nodematch("<b>")')
    assert repr(fit).startswith(fit.finding)
    for html in (network._repr_html_(), fit._repr_html_()):
        assert "&lt;b&gt;" in html
        assert "<b>" not in html


def test_a_saved_result_goes_on_as_before(tmp_path):
    network = blockfit.example_network()
    blocks = blockfit.cluster(network, 12)
    fit = blockfit.hergm(network, 'edges + nodematch("gender")', clustering_id=blocks, method="mple")
    fit.save(file := tmp_path / "fit.zip")
    loaded = blockfit.load(file)
    assert (loaded.spec, loaded.result, list(tmp_path.iterdir())) == (fit.spec, fit.result, [file])
    assert blockfit.simulate(loaded).tables["edges"].equals(blockfit.simulate(fit).tables["edges"])
    file.write_text("source,target")
    with pytest.raises(blockfit.InputError, match="not a saved analysis"):
        blockfit.load(file)


def test_so_does_one_of_a_survey(tmp_path):
    counts = pl.DataFrame(np.random.default_rng(0).poisson(2, (40, 3)), ["a", "b", "c"])
    fit = blockfit.ard_mmsb(blockfit.read_survey(counts, pl.DataFrame({"group": list("abc"), "size": 50})), 1)
    fit.save(tmp_path / "fit.zip")
    assert (
        blockfit.gof(blockfit.load(tmp_path / "fit.zip"), n_simulations=3).result
        == blockfit.gof(fit, n_simulations=3).result
    )


@pytest.mark.parametrize("is_watched", [False, True])
def test_a_long_call_shows_a_bar_to_whoever_watches(is_watched, capsys, monkeypatch):
    monkeypatch.setattr(bar, "_QUIET_SECONDS", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_watched)
    blockfit.analyse("describe", network_id=blockfit.example_network())
    shown = capsys.readouterr().err
    assert ("counting" in shown, shown.endswith(" \r")) == (is_watched, is_watched)
