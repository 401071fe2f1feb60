"""The rows of `make bench`. Each yields what was run, our figures, the peer's, and the ratio."""

from functools import partial

import numpy as np

from benchmarks.running import SHARED, Data, ergmx, serving
from blockfit.blocks.recovery.agreement import agreement
from blockfit.inference.mixing import effective_size

TRIANGLES = 'edges + nodematch("x") + nodematch("y") + triangle'
PARTNERS = 'edges + nodematch("x") + nodematch("y") + gwesp(0.5, fixed=TRUE)'
TWITTER = 'edges + mutual + nodematch("party") + nodematch("gender") + gwesp(0.5, fixed=TRUE)'
SCHOOLS = {
    "faux_mesa": 'edges + nodefactor("Sex") + nodematch("Grade") + nodematch("Race") + gwesp(0.5, fixed=TRUE)',
    "faux_magnolia": 'edges + nodematch("Grade") + nodematch("Race") + nodematch("Sex") + gwesp(0.25, fixed=TRUE)',
}


def ari(blocks, truth):
    codes = [np.unique(labels, return_inverse=True)[1].astype(np.int32) for labels in (blocks, truth)]
    return agreement(codes[0], "truth", codes[1]).adjusted_rand


def figures(run, memory=None):
    memory = memory or run.memory
    return f"{run.seconds:.3g} s" + (f", {memory / 1e6:,.0f} MB" if memory else "")


def hergm(what, data, formula, truth, peer=True, **blocks):
    with serving(data) as ours:
        spec = {"network_id": ours.network_id, "formula": formula, "method": "mple", **blocks}
        watched = ours.watched("hergm", **spec)
        run = ours.run("hergm", repeats=5 if peer else 1, **spec)
        found = ours.table(run.outcome[0], "blocks")["block"].to_numpy()
    mine = f"{figures(run, watched.memory)}, ARI {ari(found, data.attribute(truth)):.3f}"
    if not peer:
        return what, mine, "not run", ""
    theirs = ergmx("hergm", data, formula, **blocks)
    quality = f"ARI {ari(theirs.outcome, data.attribute(truth)):.3f}"
    return what, mine, f"{figures(theirs)}, {quality}", f"{theirs.seconds / run.seconds:.0f}x"


def planted_hergm(n_nodes, n_blocks, scratch):
    data, blocks = Data.planted(n_nodes, scratch), {"n_blocks": n_blocks} if n_blocks else {"blocks": "truth"}
    what = f"HERGM, blocks {'unknown' if n_blocks else 'known'}, planted {n_nodes:,}"
    yield hergm(what, data, TRIANGLES, "truth", peer=n_nodes <= 20_000, **blocks)


def twitter_hergm(scratch):
    data = Data(SHARED / "data" / "state_twitter", directed=True)
    yield hergm("HERGM, blocks unknown, state_twitter", data, TWITTER, "state", n_blocks=50)


def gof(n_nodes, draws, scratch):
    data, what = Data.planted(n_nodes, scratch), f"goodness of fit, planted {n_nodes:,}, {draws} draws"
    with serving(data) as ours:
        fit_id, _ = ours.run(
            "hergm", network_id=ours.network_id, formula=PARTNERS, blocks="truth", method="mple"
        ).outcome
        run = (ours.run if n_nodes <= 5000 else ours.watched)("gof", fit_id=fit_id, n_simulations=draws)
    least = min(term["effective_sample_size"] for term in run.outcome[1]["mixing"]["statistics"])
    mine = f"{figures(run)}, {least:.0f} effective draws"
    if n_nodes > 5000:
        yield what, mine, "not run", ""
    else:
        theirs = ergmx("gof", data, PARTNERS, blocks="truth", draws=draws)
        yield what, mine, f"{theirs.seconds:.3g} s", f"{theirs.seconds / run.seconds:.1f}x"


def sampler(scratch):
    data, formula = Data(SHARED / "data" / "faux_mesa"), SCHOOLS["faux_mesa"]
    coefficients, draws, spacing = [-6.187, -0.127, 1.973, 0.265, 1.217], 12_000, 8192
    with serving(data, threads=1, max_draws=draws) as ours:
        spec = {"network_id": ours.network_id, "formula": formula, "coefficients": coefficients, "output": "statistics"}
        run = ours.run("simulate", n_simulations=draws, spacing=spacing, burn_in=16 * spacing, **spec)
        drawn = ours.table(run.outcome[0], "statistics").drop("simulation").to_numpy()
    theirs = ergmx("sample", data, formula, coef=coefficients, nsim=draws, interval=spacing, burnin=16 * spacing)
    rates = [
        effective_size(sample[None]).min() / each.seconds for sample, each in ((drawn, run), (theirs.outcome, theirs))
    ]
    yield (
        "sampler, faux_mesa, one core",
        *(f"{rate:.0f} effective draws/s" for rate in rates),
        f"{rates[0] / rates[1]:.1f}x",
    )


ROWS = {
    "planted-20000": partial(planted_hergm, 20_000, 100),
    "twitter": twitter_hergm,
    "planted-5000": partial(planted_hergm, 5_000, 50),
    "known-20000": partial(planted_hergm, 20_000, None),
    "planted-50000": partial(planted_hergm, 50_000, 250),
    "planted-1000000": partial(planted_hergm, 1_000_000, 5_000),
    "gof-5000": partial(gof, 5_000, 100),
    "sampler": sampler,
    "gof-1000000": partial(gof, 1_000_000, 20),
}
