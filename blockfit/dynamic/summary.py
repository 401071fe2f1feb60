"""How each wave differs from the one before."""

from blockfit.arrays import Ints
from blockfit.dynamic.forecast import changes
from blockfit.dynamic.panel import Panel
from blockfit.network.gaps import unobserved_pairs
from blockfit.network.times import Moment
from blockfit.schema import Schema


class Wave(Schema):
    """Changes are since the wave before, in the pairs that were observed in both; the first wave has none."""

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
            ends = panel.transition(number - 1)
            for unobserved in filter(None, map(unobserved_pairs, panel.waves[number - 1 : number + 1])):
                ends = ends[0][~unobserved.has(ends[0])], ends[1][~unobserved.has(ends[1])]
            wave.formed, wave.kept, wave.dissolved = changes(*ends)
            wave.jaccard = jaccard(*ends)
        waves.append(wave)
    return waves
