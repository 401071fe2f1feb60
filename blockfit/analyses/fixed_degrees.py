"""What the kinds that hold the degrees fixed have in common."""

from typing import Any, Literal

import numpy as np
from pydantic import model_validator

from blockfit.analyses.base import Cost, Inputs, NetworkId, StaticSpec
from blockfit.errors import InputError, listing
from blockfit.network.network import Network
from blockfit.nulls.sampling import Sampled, Summarise, SwapOptions, chain_count, sample_space
from blockfit.nulls.spaces import SPACE_NEEDED, Multigraph, Space, Weights, graph_in_space
from blockfit.progress import Progress
from blockfit.schema import Common
from blockfit.threads import thread_count

SIMPLE = {"loops": False, "multi_edges": False, "labels": "vertex"}
_TRIAL_SWEEPS = 24


class SpaceSpec(SwapOptions, StaticSpec):
    space: Space
    """Which graphs count as possible. There is no default, since the answer can depend on it."""
    n_samples: int
    weights: Weights = "counts"
    """`counts` reads a weight, which must be whole, as a number of parallel ties; `ignore` counts its row once."""
    simplify: Common[bool] = False
    """Leave out the network's loops and repeated ties where the space has none. Otherwise they are refused."""

    @model_validator(mode="before")
    @classmethod
    def _states_its_space(cls, given: Any) -> Any:
        if isinstance(given, dict) and given.get("space") is None:
            raise ValueError(SPACE_NEEDED)
        return given

    def graph(self, network: Network, space: Space) -> tuple[Multigraph, list[str]]:
        return graph_in_space(network, space, self.weights, self.simplify)

    def sample(self, graph: Multigraph, space: Space, summarise: Summarise, progress: Progress) -> Sampled:
        return sample_space(graph, space, self, self.n_samples, summarise, self.seed, progress)

    def sampling_cost(self, n_nodes: int, n_ties: int, space: Space) -> Cost:
        sweeps = 10 if space.multi_edges and space.labels == "vertex" else 2
        swaps = (self.spacing or max(sweeps * n_ties, 128)) * (self.n_samples + _TRIAL_SWEEPS)
        swaps += chain_count(self.n_samples) * (self.burn_in or 0)
        a_chain = ((70 if space.multi_edges else 55) + 40 * self.keep_components) * n_ties + 40 * n_nodes
        memory = 60 * (n_ties + n_nodes) + min(thread_count(), chain_count(self.n_samples)) * a_chain
        return Cost(memory, swaps * (1e-6 if self.keep_components else 5e-8), self.n_samples)


class NetworkSpaceSpec(SpaceSpec):
    network_id: NetworkId
    missing: Literal["refuse", "drop"] = "refuse"
    """What to do with nodes that lack an attribute which the job names."""

    def complete_network(self, inputs: Inputs, attributes: list[str]) -> tuple[Network, list[str]]:
        """The network among nodes that have all these attributes, and a warning if any were dropped."""
        network = self.network(inputs)
        lacking = np.zeros(network.n_nodes, np.bool_)
        for name in attributes:
            lacking |= network.attribute(name).is_null().to_numpy()
            if lacking.any() and self.missing == "refuse":
                raise InputError(
                    f"The attribute '{name}' is missing for the nodes {listing(network.ids.filter(lacking))}. "
                    "Fill it in, or set `missing` to 'drop'."
                )
        if not lacking.any():
            return network, []
        kept = network.keep_nodes(~lacking)
        ties = network.n_edges - kept.n_edges
        return kept, [f"The {lacking.sum():,} nodes that lack an attribute are left out, and with them {ties:,} ties."]
