"""Maximum likelihood for two modes and for counts, without the log-likelihood."""

from functools import partial

import numpy as np
import polars as pl

from benchmarks.likelihood import beside_ergmx
from benchmarks.running import SHARED, Data

CLUBS = 'edges + b1factor("sex") + b2cov("size") + gwb1degree(0.5, fixed=TRUE) + b1nodematch("sex", beta=0.5)'
COUNTS = {
    "zach": (False, "Poisson", 'sum + nonzero + nodefactor("role", levels=-2) + absdiff("faction")'),
    "sampson_counts": (True, "Binomial(3)", 'sum + nonzero + mutual("min") + transitiveweights("min", "max", "min")'),
}


def generated_clubs(folder, n_people=20_000, n_clubs=2_000):
    """Each person joins three clubs on average, and larger ones more often."""
    random = np.random.default_rng(1)
    sex, size = random.choice(["F", "M"], n_people + n_clubs), random.integers(0, 5, n_people + n_clubs)
    people = np.repeat(np.arange(n_people), random.poisson(np.where(sex == "M", 3.3, 2.7)[:n_people]))
    weights = np.exp(0.3 * size[n_people:])
    clubs = n_people + random.choice(n_clubs, len(people), p=weights / weights.sum())
    folder.mkdir(exist_ok=True)
    pl.DataFrame({"source": people + 1, "target": clubs + 1}).unique(maintain_order=True).write_csv(
        folder / "edges.csv"
    )
    ids = np.arange(len(sex)) + 1
    pl.DataFrame({"id": ids, "mode": 1 + (ids > n_people), "sex": sex, "size": size}).write_csv(folder / "nodes.csv")
    return Data(folder, two_mode=True)


def two_modes(scratch):
    yield beside_ergmx("MLE, two modes, 20,000 by 2,000", generated_clubs(scratch / "clubs"), CLUBS, seeds=(1,))


def counts(name, scratch):
    directed, reference, formula = COUNTS[name]
    data = Data(SHARED / "data" / name, directed)
    yield beside_ergmx(f"MLE of counts, {name}", data, formula, response="weight", reference=reference)


ROWS = {"two-modes": two_modes} | {name.replace("_", "-"): partial(counts, name) for name in COUNTS}
