"""Networks of shapes that nothing was tuned on, at any size.

All have the attributes `truth` (the planted block), `x`, `y`, `a`, `b`, `c` (categories) and `age` (continuous).
"""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from benchmarks.running import SHARED, Data

GWESP = "gwesp(0.5, fixed=TRUE)"
MATCHES = 'nodematch("x") + nodematch("y")'
CATEGORIES = {"x": 20, "y": 50, "a": 2, "b": 4, "c": 9}


@dataclass(frozen=True)
class Shape:
    """`terms` are those that a model of it has besides edges and gwesp."""

    terms: str = MATCHES
    directed: bool = False
    degree: int = 12
    block_size: int = 200
    giant: float = 0  # the share of the nodes in one block
    isolates: float = 0
    tail: float | None = None  # the Pareto exponent of the nodes' activity

    def formula(self):
        return f"edges + {self.terms} + {GWESP}"

    def data(self, folder, n_nodes, n_waves=1):
        """Denser shapes get fewer nodes, so that all have about six ties for each of `n_nodes`."""
        random, n_nodes = np.random.default_rng(1), max(n_nodes * 12 // self.degree, 2 * self.degree)
        nodes = self._nodes(n_nodes, random)
        waves = [self._ties(nodes, random)]
        for _ in range(n_waves - 1):
            kept, fresh = waves[-1], self._ties(nodes, random)
            waves.append(np.vstack([kept[random.random(len(kept)) < 0.7], fresh[random.random(len(fresh)) < 0.3]]))
        ties = pl.concat(
            pl.DataFrame(wave + 1, ["source", "target"]).with_columns(wave=number)
            for number, wave in enumerate(waves, 1)
        ).unique(maintain_order=True)
        folder.mkdir(parents=True, exist_ok=True)
        (ties if n_waves > 1 else ties.drop("wave")).write_csv(folder / "edges.csv")
        nodes.drop("activity").write_csv(folder / "nodes.csv")
        return Data(folder, self.directed)

    def _nodes(self, n_nodes, random):
        shares = random.gamma(8, size=max(2, round(n_nodes * (1 - self.giant) / self.block_size)))
        shares *= (1 - self.giant) / shares.sum()
        shares = np.append(shares, self.giant) if self.giant else shares
        activity = np.minimum(1 + random.pareto(self.tail, n_nodes), n_nodes**0.5) if self.tail else np.ones(n_nodes)
        return pl.DataFrame(
            {
                "id": np.arange(n_nodes) + 1,
                "truth": random.choice(len(shares), n_nodes, p=shares) + 1,
                **{name: random.integers(count, size=n_nodes) + 1 for name, count in CATEGORIES.items()},
                "age": random.uniform(18, 80, n_nodes).round(4),
                "activity": activity * (random.random(n_nodes) >= self.isolates),
            }
        )

    def _ties(self, nodes, random):
        """A quarter fall anywhere. Of those in blocks, a quarter close a triangle. Like `x` attracts."""
        block, x, activity = (nodes[name].to_numpy() for name in ("truth", "x", "activity"))
        order = np.argsort(block, kind="stable")
        reach = np.append(0, np.cumsum(activity[order]))
        bounds = reach[np.searchsorted(block[order], np.arange(block.max() + 2))]

        def pick(low, high):
            return order[np.searchsorted(reach, random.uniform(low, high), "right") - 1]

        def draw(count, inside):
            anywhere = np.zeros(2 * count), reach[-1]
            sources = pick(*anywhere)
            targets = pick(bounds[block[sources]], bounds[block[sources] + 1]) if inside else pick(*anywhere)
            return np.c_[sources, targets][(x[sources] == x[targets]) | (random.random(2 * count) < 0.5)][:count]

        n_ties = len(nodes) * self.degree // 2
        inside = draw(n_ties * 9 // 16, inside=True)
        arcs = np.vstack([inside, inside[:, ::-1]])
        arcs = arcs[np.argsort(arcs[:, 0], kind="stable")]
        rows = np.searchsorted(arcs[:, 0], np.arange(len(nodes) + 1))
        ends, centres = inside[random.integers(len(inside), size=n_ties * 3 // 16)].T
        closing = np.c_[ends, arcs[random.integers(rows[centres], rows[centres + 1]), 1]]
        ties = np.vstack([inside, closing, draw(n_ties // 4, inside=False)])
        ties = ties[ties[:, 0] != ties[:, 1]]
        return np.vstack([ties, ties[random.random(len(ties)) < 0.3, ::-1]]) if self.directed else np.sort(ties)


PLAIN = Shape()
SHAPES = {
    "plain": PLAIN,
    "heavy tail": replace(PLAIN, tail=1.5),
    "dense": replace(PLAIN, degree=100, block_size=300),
    "giant block": replace(PLAIN, giant=0.5, block_size=10),
    "directed": replace(PLAIN, directed=True, terms=f"mutual + {MATCHES}"),
    "5 covariates": replace(PLAIN, terms=" + ".join(f'nodematch("{name}")' for name in CATEGORIES)),
    "continuous": replace(PLAIN, terms='nodematch("x") + absdiff("age")'),
    "isolates": replace(PLAIN, isolates=0.4),
}
REAL = {name: Data(SHARED / "data" / name) for name in ("cora_full", "facebook_pages")}
