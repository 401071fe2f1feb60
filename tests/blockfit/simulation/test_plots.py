"""Plots against the numbers that they show."""

import numpy as np
from matplotlib.collections import FillBetweenPolyCollection

import blockfit
from blockfit.plots.goodness import comparisons
from blockfit.simulation.goodness import Comparison


def family(values):
    quantiles = {"low": 1, "lower_quartile": 2, "median": 3, "upper_quartile": 4, "high": 5}
    rest = {"observed": 1, "mean": 3, "sd": 1, "p_value": 1, "effective_sample_size": 9}
    return [Comparison(value=value, **quantiles, **rest) for value in values]


def test_the_legend_holds_for_boxes_and_for_bands():
    figure = comparisons({"esp": family(range(5)), "degree": family(range(60))})
    (legend,) = figure.legends
    keys = {text.get_text(): key for text, key in zip(legend.texts, legend.legend_handles, strict=True)}
    colours = {5: np.ravel(keys["Middle 95% of draws"].get_color()), 4: keys["Middle 50%"].get_facecolor()}
    bands = [each for each in figure.axes[1].collections if isinstance(each, FillBetweenPolyCollection)][:2]
    for band in bands:
        assert np.allclose(band.get_facecolor(), colours[band.get_paths()[0].vertices[:, 1].max()])
    assert np.allclose(figure.axes[0].patches[0].get_facecolor(), colours[4])


def test_the_observed_line_drops_to_0_where_no_node_has_the_degree():
    (line,) = (
        each for each in comparisons({"degree": family([0, 1, 70])}).axes[0].lines if each.get_label() == "Observed"
    )
    assert line.get_xydata().tolist() == [[0, 1], [1, 1], [2, 0], [69, 0], [70, 1]]


def test_a_description_plots_its_table():
    found = blockfit.analyse("describe", network_id=blockfit.example_network())
    degrees = found.tables["distributions"].filter(statistic="degree").select("value", "count").cast(float)
    assert np.array_equal(found.plot("distributions").axes[0].lines[0].get_xydata(), degrees.to_numpy())
