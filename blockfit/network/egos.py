"""An egocentric survey as a network: each ego is tied to alters of its own, who are anonymous and may be tied too."""

import numpy as np
import polars as pl

from blockfit.arrays import Ints
from blockfit.errors import InputError
from blockfit.network.network import Network

EGO = "(ego)"  # the attribute that holds the id of each node's ego, or an ego's own


def egos_of(survey: Network) -> Ints:
    """The number of each node's ego. The egos come first."""
    if EGO not in survey.attributes:
        raise InputError("This network is no egocentric survey. Upload the egos and alters with `egocentric` true.")
    numbers = pl.int_range(survey.n_nodes, dtype=pl.Int32, eager=True)
    owners = survey.attribute(EGO).cast(pl.String).replace_strict(survey.ids, numbers, default=-1).to_numpy()
    n_egos = int(owners.max()) + 1
    is_sound = owners.min() >= 0 and (owners[:n_egos] == np.arange(n_egos)).all() and not survey.directed
    if not is_sound or (owners[survey.sources] != owners[survey.targets]).any():
        raise InputError(f"The attribute '{EGO}' was changed. Upload the egos and alters with `egocentric` true.")
    return owners


def refuse_egocentric(network: Network, what: str) -> None:
    if EGO in network.attributes:
        raise InputError(
            f"In this egocentric survey the alters are anonymous, and {what} needs whole networks. Use `ego_ergm`."
        )
