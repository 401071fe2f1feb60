import io
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest

import blockfit
from app.cli.example import csv_files
from blockfit.plots.canvas import render

AWKWARD = ["<script>alert(1)</script>", "$x^2$", r"$\nosuch{"]


def texts(svg):
    return ["".join(element.itertext()) for element in ElementTree.parse(io.BytesIO(svg)).iterfind(".//{*}text")]


def test_plots_are_served_in_each_format_and_not_drawn_twice(user, pupils):
    job, result = user.run("hergm", network_id=pupils, formula="edges", n_blocks=12, method="mple")
    assert set(result["plots"]) == {"coefficients", "network", "adjacency", "block_rates", "block_sizes", "lower_bound"}
    path = f"/v1/jobs/{job}/plots/block_sizes"
    for format, start in {"svg": b"<?xml", "png": b"\x89PNG", "pdf": b"%PDF"}.items():
        answer = user.get(path, params={"format": format})
        assert answer.content.startswith(start)
        assert format in answer.headers["content-type"]
    assert (
        user.get(path, params={"format": "pdf"}, headers={"If-None-Match": answer.headers["etag"]}).status_code == 304
    )
    assert "Did you mean 'network'" in user.get(f"/v1/jobs/{job}/plots/netwrok").json()["detail"]


def test_a_shared_fit_shows_its_coefficients_but_not_its_private_network(user, other, pupils):
    job, _ = user.run("hergm", network_id=pupils, formula="edges", blocks="classroom", method="mple")
    assert other.get(f"/v1/jobs/{job}/plots/coefficients").status_code == 404
    user.patch(f"/v1/jobs/{job}", json={"shared": True})
    assert other.get(f"/v1/jobs/{job}/plots/coefficients").status_code == 200
    assert "private" in other.get(f"/v1/jobs/{job}/plots/adjacency").json()["detail"]


def test_names_stay_text(user):
    network = blockfit.example_network().keep_nodes(np.arange(240) < 30)
    ids = pl.Series([*AWKWARD[1:], *map(str, range(28))])
    attributes = {
        "$x^2$": pl.Series(np.repeat(["<script>", *AWKWARD[1:]], 10)),
        AWKWARD[0]: network.attributes["gender"],
    }
    uploaded = user.upload(csv_files(replace(network, ids=ids, attributes=attributes)))["id"]
    job, _ = user.run(
        "hergm", network_id=uploaded, formula=f'edges + nodematch("{AWKWARD[0]}")', blocks="$x^2$", method="mple"
    )
    shown = {
        name: texts(user.get(f"/v1/jobs/{job}/plots/{name}").content)
        for name in ("network", "block_rates", "coefficients")
    }
    assert shown["network"].count("$x^2$") == 2
    assert {"<script>", *AWKWARD[1:]} <= set(shown["block_rates"])
    assert f"nodematch.{AWKWARD[0]}" in shown["coefficients"]


def jobs_of(size):
    if size == "small":
        network = blockfit.example_network(directed=True)
        mle = blockfit.ergm(network, "edges + mutual + odegree(3)", log_likelihood=False, monte_carlo_tolerance=0.3)
        exact = blockfit.hergm(blockfit.example_network(), "edges + triangle", blocks="table", method="exact")
        return [mle, exact, blockfit.gof(mle, n_simulations=4), blockfit.simulate(mle)]
    nodes = np.arange(3000)
    hub = blockfit.Network.from_ties(
        3000, [*nodes, *0 * nodes], [*nodes // 20 * 20, *nodes], directed=False, team=nodes // 20
    )
    fit = blockfit.hergm(hub, "edges", blocks="team", method="mple")
    return [fit, blockfit.gof(fit, n_simulations=2, statistics=["degree", "geodesic"])]


@pytest.mark.parametrize("size", ["small", "large"])
def test_every_plot_has_labelled_axes_and_no_stray_mathematics(size):
    for job in jobs_of(size):
        for name in job.plots[:1] if job.spec.kind == "gof" else job.plots:
            figure = job.plot(name)
            assert all(axes.get_title("left") or axes.get_ylabel() for axes in figure.axes), name
            assert name == "network" or any(axes.get_xlabel() for axes in figure.axes), name
            assert not any("$" in text for text in texts(render(lambda figure=figure: figure, "svg"))), name
