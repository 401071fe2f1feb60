"""Maximum likelihood, and the default fit, without the log-likelihood."""

import statistics
from functools import partial

import numpy as np

from benchmarks.peers import SCHOOLS, figures
from benchmarks.running import SHARED, Data, ergmx, serving
from blockfit.inference.mixing import effective_size

PLANTED = 'edges + nodematch("x") + nodematch("y") + gwesp(0.5, fixed=TRUE)'
ONE_BLOCK = 'edges + nodematch("truth") + nodematch("x") + nodematch("y") + gwesp(0.693, fixed=TRUE)'
CURVED = SCHOOLS["faux_mesa"].replace("(0.5, fixed=TRUE)", "(0.5)")
SEEDS = 1, 2, 3


def our_error(result):
    """The largest Monte Carlo error as a share of the standard error."""
    return max(
        (row["monte_carlo_error"] or 0) / row["std_error"] for row in result.get("within", result)["coefficients"]
    )


def their_error(sample):
    """The same, from statistics by chain and draw."""
    influence = sample @ np.linalg.inv(np.cov(np.vstack(sample).T))
    return float(effective_size(influence).min() ** -0.5)


def beside_ergmx(what, data, formula, seeds=SEEDS, **options):
    """Medians over the seeds, since the number of iterations varies with the seed."""
    with serving(data) as ours:
        spec = {"network_id": ours.network_id, "formula": formula, "log_likelihood": False, **options}
        runs = [ours.run("ergm", seed=seed, **spec) for seed in seeds]
    theirs = [ergmx("mle", data, formula, seed=seed, **options) for seed in seeds]
    times = [statistics.median(run.seconds for run in each) for each in (runs, theirs)]
    errors = [our_error(run.outcome[1]) for run in runs], [their_error(run.outcome) for run in theirs]
    texts = [
        f"{time:.3g} s, Monte Carlo error {statistics.median(each):.1%}"
        for time, each in zip(times, errors, strict=True)
    ]
    return what, *texts, f"{times[1] / times[0]:.1f}x"


def schools(scratch):
    for name, formula in SCHOOLS.items():
        yield beside_ergmx(f"MLE, {name}", Data(SHARED / "data" / name), formula)


def beside_stated(what, data, stated, kind, **spec):
    with serving(data) as ours:
        run = ours.watched(kind, network_id=ours.network_id, log_likelihood=False, **spec)
    mine = f"{figures(run)}, Monte Carlo error {our_error(run.outcome[1]):.1%}"
    yield what, mine, f"{stated} s (stated)", f"{stated / run.seconds:.1f}x"


def curved(scratch):
    yield from beside_stated("curved, faux_mesa", Data(SHARED / "data" / "faux_mesa"), 18, "ergm", formula=CURVED)


def planted(n_nodes, stated, kind, scratch, **spec):
    what = f"{kind} by {spec.get('method', 'default')}, planted {n_nodes:,}"
    yield from beside_stated(what, Data.planted(n_nodes, scratch), stated, kind, **{"formula": PLANTED} | spec)


ROWS = {
    "mle": schools,
    "curved": curved,
    "mle-5000": partial(planted, 5_000, 168, "hergm", blocks="truth", method="mle"),
    "one-block": partial(planted, 20_000, 490, "ergm", formula=ONE_BLOCK),
    "default-20000": partial(planted, 20_000, 66, "hergm", n_blocks=100),
    "default-1000000": partial(planted, 1_000_000, 66, "hergm", n_blocks=5_000),
}
