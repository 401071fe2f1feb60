"""What each sweep adds to the scores and to their moments."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np
from scipy import sparse

from blockfit.arrays import Floats, Ints, NamedArrays
from blockfit.ergms.effects.gaussian import inner_sums, outer_sums
from blockfit.ergms.effects.offsets import Offsets
from blockfit.ergms.effects.posterior import Posterior, Sweep
from blockfit.ergms.sampler.walk import PENALTY, TIE_COUNT

BY_BLOCK, HALVES = ("gaps", "controls", "variance_scores"), ".halves"  # their first half less their second


class Scorer:
    """The first part's blocks fall into clusters that share no effect: one for each block of the structure, or just
    one. `clusters` are by row, of nodes and then of blocks; `homes` are those of the first part's blocks."""

    def __init__(self, posterior: Posterior, spans: list[slice]) -> None:
        self._posterior, self._spans, self._width = posterior, spans, spans[-1].stop
        structure, (first, *others) = posterior.structure, posterior.parts
        self._inside = 1.0 * ~structure.is_between if others else np.ones(structure.width)
        self.spans_blocks = not others and bool(structure.is_between.any())
        of_blocks = np.arange(structure.n_blocks) * (not self.spans_blocks)
        self.clusters, self.n_clusters = np.append(of_blocks[structure.blocks], of_blocks), int(of_blocks.max()) + 1
        self.homes = self.clusters[structure.holders[[block.nodes[0] for block in first.blocks]]]
        homes = [self.homes, *(np.zeros(len(part.blocks), int) for part in others)]
        self._gathers = [self._gather(part, its_homes) for part, its_homes in enumerate(homes)]

    def measure(
        self, sweeps: Iterable[Sweep], size: int, observed: list[Floats], offsets: Offsets
    ) -> tuple[NamedArrays, NamedArrays]:
        """Series over so many sweeps; and the means of what is too large to keep."""
        series, sums = defaultdict[str, list[Floats]](list), dict[str, Floats]()
        for number, sweep in enumerate(sweeps):
            kept, added = self._of_sweep(sweep, observed, offsets)
            for name, value in kept.items():
                series[name].append(value)
            added |= {name + HALVES: np.sign((size - 1) / 2 - number) * added[name] for name in BY_BLOCK}
            sums = {name: sums.get(name, 0) + value for name, value in added.items()}
        return {name: np.array(each) for name, each in series.items()}, {name: sums[name] / size for name in sums}

    def _of_sweep(self, sweep: Sweep, observed: list[Floats], offsets: Offsets) -> tuple[NamedArrays, NamedArrays]:
        """What is kept of each sweep, and what is only added up."""
        structure, gaussian = self._posterior.structure, self._posterior.steering
        clusters = self.clusters, self.n_clusters
        imputed, penalties = sweep.imputed[0], sweep.records[0][..., PENALTY].sum() / 2

        def gathered(gather: sparse.csr_array, statistics: Floats) -> Floats:
            return (gather @ statistics.reshape(2, -1).T).T.reshape(2, -1, self._width)

        def differences(statistics: Floats, of_degrees: Floats) -> Floats:
            first, second = gathered(self._gathers[0], statistics[..., :TIE_COUNT])
            offset = inner_sums(offsets.effects, of_degrees * self._inside, *clusters)
            return np.hstack([(second - first) / 2**0.5 - offset, offset])

        def squares(of_degrees: Floats) -> Floats:
            total = gaussian.by_block(of_degrees)
            by_node = outer_sums(of_degrees, of_degrees, structure.blocks, structure.n_blocks)
            return structure.along_directions(by_node, total[:, :, None] * total[:, None])

        def block_noise(of_degrees: Floats) -> Floats:
            return ((gaussian.by_block(of_degrees) @ structure.loadings) ** 2).sum(axis=0)

        if imputed is not None:
            observed, penalties = [imputed[..., :TIE_COUNT], *observed[1:]], penalties - imputed[..., PENALTY].sum() / 2
        gaps = [
            gathered(gather, own - records[..., :TIE_COUNT])
            for gather, own, records in zip(self._gathers, observed, sweep.records, strict=True)
        ]
        controls = inner_sums(offsets.effects, sweep.residuals, *clusters)
        controls -= inner_sums(offsets.whitened, sweep.whitened, *clusters)

        # In a Gaussian model this no longer depends on the effects that were drawn.
        unexplained = gaussian.unexplained(sweep.residuals + gaussian.degrees_of(sweep.lagged))
        variance_scores = squares(unexplained) - 1.5 * squares(gaussian.unexplained(sweep.differences))
        if imputed is not None:  # half of it is noise in the residuals, and all of it is curvature that the data lack
            variance_scores += 0.5 * squares(gaussian.unexplained(sweep.imputed_differences))
        kept = {
            "records": sweep.records[0],
            "totals": -sum(part.sum(axis=1) for part in gaps),
            "controls": controls.sum(axis=0),
            "differences": differences(sweep.records[0], sweep.differences),
            "penalties": penalties,
            "variance_scores": variance_scores.sum(axis=0),
        }
        added = {
            "gaps": gaps[0].mean(axis=0),
            "controls": controls,
            "variance_scores": variance_scores,
            "unexplained": unexplained,
            "block_noise": block_noise(sweep.differences),
        }
        if imputed is not None:
            kept["missing"] = differences(imputed, sweep.imputed_differences)
            added["block_noise"] -= block_noise(sweep.imputed_differences)
        return kept, added

    def _gather(self, part: int, homes: Ints) -> sparse.csr_array:
        """From a part's statistics by block, to the coefficients' statistics by cluster."""
        parameters = self._posterior.parts[part].parameters
        rows = (homes[:, None] * self._width + self._spans[part].start + parameters.columns).ravel()
        shape = (self.n_clusters if part == 0 else 1) * self._width, len(rows)
        return sparse.csr_array((parameters.scales.ravel(), (rows, np.arange(len(rows)))), shape)
