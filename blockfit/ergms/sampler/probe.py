"""A short run from the data, which shows if a fitted model runs away from them."""

from blockfit.arrays import Floats
from blockfit.ergms.local import Block, LocalModel
from blockfit.ergms.sampler.chain import Chains, Sampler
from blockfit.ergms.sampler.degeneracy import RESEMBLANCE, metastability
from blockfit.progress import Progress
from blockfit.rng import derive_seed
from blockfit.threads import parallel_map

_LEGS, _MOVES_A_TIE = 4, 6
_LEAST_SHARE = 0.005  # of the ties, in a block that is worth watching


def probe(local: LocalModel, coefficients: Floats, seed: int, progress: Progress) -> list[str]:
    """Raise DegeneracyError if the number of ties soon doubles or halves; else return any warning."""
    sampler = Sampler(local, coefficients, progress)

    def start(block: Block) -> Chains:
        return Chains(sampler, [block]).start(
            [block.space.held_first(block.ties)], derive_seed(seed, "probe", block.index)
        )

    def change_in_ties(chain: Chains) -> int:
        chain.sample(1, _MOVES_A_TIE * len(chain.blocks[0].ties))
        return len(chain.ties[0]) - len(chain.blocks[0].ties)

    chains = parallel_map(start, [block for block in local.blocks if len(block.ties) > _LEAST_SHARE * local.n_ties])
    for _ in range(_LEGS if chains else 0):
        changes = parallel_map(change_in_ties, chains)
        worst = max(range(len(chains)), key=lambda place: abs(changes[place]))
        sampler.guard(chains[worst].blocks[0]).check_drift(chains[worst].ties[0], sum(changes), RESEMBLANCE)
    return metastability(local, coefficients, [block.ties for block in local.blocks], progress)
