"""How each wave differs from the one before."""

from blockfit.arrays import Ints
from blockfit.dynamic.forecast import changes
from blockfit.dynamic.panel import Panel
from blockfit.network.times import Moment
from blockfit.schema import Schema


class Wave(Schema):
    """Changes are since the wave before, among the nodes that are in both; the first wave has none."""

    wave: str
    start: Moment | None = None
    """Of a window, unless it is cumulative."""
    end: Moment | None = None
    n_nodes: int
    n_edges: int
    formed: int | None = None
    kept: int | None = None
    dissolved: int | None = None
    jaccard: float | None = None
    """Kept, over formed, kept and dissolved together; null if those are none. Below 0.2, change is not gradual."""


def jaccard(before: Ints, after: Ints) -> float | None:
    counts = changes(before, after)
    return counts[1] / sum(counts) if any(counts) else None


def summarise(panel: Panel) -> list[Wave]:
    waves = []
    for number, label in enumerate(panel.labels):
        wave = Wave(wave=label, n_nodes=int(panel.present[number].sum()), n_edges=panel.waves[number].n_edges)
        if panel.spans:
            wave.start, wave.end = panel.spans[number]
        if number:
            wave.formed, wave.kept, wave.dissolved = changes(*(ends := panel.transition(number - 1)))
            wave.jaccard = jaccard(*ends)
        waves.append(wave)
    return waves
