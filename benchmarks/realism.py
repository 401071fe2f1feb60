"""Draws against data on real networks: the default fit beside bigergm's model, as pseudolikelihood fits it."""

from functools import partial

import numpy as np

import blockfit
from benchmarks.running import SHARED, Row, brief, timed
from blockfit.ergms.resemblance import outline

FORMULA = "edges + gwesp(0.5, fixed=TRUE)"
NETWORKS = {"eu_core": False, "polblogs": False, "state_twitter": True, "cora_full": False, "facebook_pages": False}
N_DRAWS = 4


def outline_of(network):
    return outline(network, np.column_stack([network.sources, network.targets]), blockfit.Progress())


def drawn_over_observed(fit, network):
    try:
        drawn = blockfit.simulate(fit, n_simulations=N_DRAWS)
    except blockfit.BlockfitError:
        return "degenerate"
    means = np.mean([outline_of(drawn.drawn_network(k + 1)) for k in range(N_DRAWS)], axis=0)
    return ", ".join(f"{ratio:.2f}" for ratio in means / outline_of(network))


def lines(name, scratch):
    folder, directed = SHARED / "data" / name, NETWORKS[name]
    network = blockfit.read_network(folder / "edges.csv", folder / "nodes.csv", directed=directed)
    fitting = partial(blockfit.hergm, network, FORMULA + " + mutual" * directed, n_blocks="auto")
    quick, default = fitting(method="mple"), timed(fitting)
    ratios = (drawn_over_observed(fit, network) for fit in (quick, default.outcome))
    seconds = (brief(run.seconds) for run in (default, timed(partial(blockfit.gof, default.outcome))))
    yield name, *ratios, f"{default.outcome.triangles_across_blocks:.0%}", *seconds


HEADER = "network", "bigergm's model", "the default", "triangles across blocks", "its seconds", "and gof's"
ROWS = {f"real-{name}": Row(HEADER, partial(lines, name)) for name in NETWORKS}
