"""Plots of block models: the block matrix, the tie probabilities, a sweep over K, and degrees against chance."""

import numpy as np

from blockfit.arrays import Floats
from blockfit.blocks.sbm import Criteria, Sbm
from blockfit.network.network import Network
from blockfit.plots.blocks import MOST_NAMED, Partition, name_ticks
from blockfit.plots.canvas import ACCENT, FILL, GREY, INK, Figure, heat_map, panel, whole_numbers

_MOST_NODES = 400
_MOST_BARS = 60


def block_matrix(matrix: Floats, labels: list[str], title: str, noun: str, meaning: str, directed: bool) -> Figure:
    side = max(5.2, 0.13 * len(labels) + 1)
    ends = (f"Receiving {noun}", f"Sending {noun}") if directed else (noun.capitalize(),) * 2
    whole, axes = panel(title, *ends, side + 1.3, side)
    heat_map(axes, matrix, meaning)
    for axis in "xy":
        name_ticks(axes, labels, axis)
    return whole


def sbm_matrix(model: Sbm, labels: list[str]) -> Figure:
    partition = Partition(model.network, model.blocks, labels)
    shown = partition.largest(MOST_NAMED)
    meaning = "Ties for a unit of the degrees' product" if model.degree_corrected else "Tie probability"
    title, names = f"The block matrix of {partition.which(shown)}", [labels[block] for block in shown]
    return block_matrix(model.rates()[np.ix_(shown, shown)], names, title, "block", meaning, model.network.is_oriented)


def tie_probabilities(model: Sbm) -> Figure:
    """Of a large network, evenly spaced nodes are shown."""
    n_nodes = model.network.n_nodes
    step = -(-n_nodes // _MOST_NODES)
    nodes = np.lexsort((-model.activity.sum(axis=1), model.blocks))[step // 2 :: step]
    rates = model.rates()[np.ix_(model.blocks[nodes], model.blocks[nodes])]
    chances = np.minimum(1, rates * np.outer(*model.activity[nodes].T))
    if step == 1:
        loops = model.loop_chances()
        np.fill_diagonal(chances, 0 if loops is None else loops[nodes])
    order = "by block and degree" if model.degree_corrected else "by block"
    ends = ("Receiving nodes", "Sending nodes") if model.network.directed else ("Nodes", "Nodes")
    title = "Tie probabilities" + (f" (one node in {step:,})" if step > 1 else "")
    whole, axes = panel(title, f"{ends[0]}, ordered {order}", f"{ends[1]}, ordered {order}", 6.5, 5.4)
    heat_map(axes, chances, "Tie probability", extent=(0, n_nodes, n_nodes, 0))
    whole_numbers(axes.xaxis)
    whole_numbers(axes.yaxis)
    return whole


def sweep(tried: dict[int, Criteria]) -> Figure:
    whole, axes = panel("Criteria by number of blocks", "Blocks", "Criterion (lower is better)")
    counts, best = list(tried), min(tried, key=lambda count: tried[count].icl)
    axes.plot(counts, [each.icl for each in tried.values()], "o-", color=ACCENT, markersize=4, label="ICL")
    axes.plot(
        counts, [each.bic for each in tried.values()], "s--", color=GREY, markersize=4, label="BIC, given the blocks"
    )
    axes.axvline(best, color=INK, linestyle=":", linewidth=1, label=f"Lowest ICL: {best}")
    axes.legend()
    whole_numbers(axes.xaxis)
    return whole


def degrees_against_binomial(network: Network, probability: float) -> Figure:
    from scipy.stats import binom

    n_nodes = network.n_nodes
    degrees = np.bincount(np.append(network.sources, network.targets), minlength=n_nodes)
    sizes = np.bincount(network.modes)
    chance = binom(sizes[::-1, None] if network.n_first else [[(n_nodes - 1) * (1 + network.directed)]], probability)
    top = int(max(np.quantile(degrees, 0.995), chance.ppf(0.999).max())) + 1
    bounds = np.arange(0, top + 1 + (width := -(-top // _MOST_BARS)), width) - 0.5
    beyond = int((degrees > bounds[-1]).sum())
    what = "Degree, in and out together" if network.directed else "Degree"
    whole, axes = panel(
        "Degrees against the model", what + (f" ({beyond:,} nodes lie beyond)" if beyond else ""), "Nodes"
    )
    axes.stairs(np.histogram(degrees, bounds)[0], bounds, fill=True, facecolor=FILL, edgecolor=ACCENT, label="Observed")
    axes.plot((bounds[1:] + bounds[:-1]) / 2, sizes @ np.diff(chance.cdf(bounds)), ".-", color=INK, label="Expected")
    axes.legend()
    whole_numbers(axes.xaxis)
    return whole
