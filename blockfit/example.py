"""A small generated network to try things on."""

import numpy as np

from blockfit.network.network import Network

EXAMPLE_FORMULA = 'edges + nodematch("gender") + nodematch("hobby") + gwesp(0.5, fixed=TRUE)'


def example_network(*, directed: bool = False) -> Network:
    """240 pupils in 12 classrooms, 5 to a table. Friends tend to share classroom, gender, hobby and other friends."""
    random = np.random.default_rng(1)
    classroom = np.repeat(np.arange(1, 13), 20)
    n_nodes = len(classroom)
    gender, hobby = random.choice(["F", "M"], n_nodes), random.choice(["art", "chess", "music", "sport"], n_nodes)
    classmates = classroom[:, None] == classroom
    log_odds = np.where(classmates, -1.9, -6.0) + 0.7 * (gender[:, None] == gender) + 0.5 * (hobby[:, None] == hobby)

    def draw(chances: np.ndarray) -> np.ndarray:
        tied = random.random((n_nodes, n_nodes)) < chances
        return tied if directed else np.triu(tied) | np.triu(tied).T

    tied = draw(1 / (1 + np.exp(-log_odds)))
    tied |= draw(0.12 * (classmates & (tied @ tied)))
    age = random.integers(11, 17, n_nodes)
    return Network.from_ties(
        n_nodes,
        *np.nonzero(tied),
        directed=directed,
        classroom=classroom,
        gender=gender,
        hobby=hobby,
        age=age,
        table=np.arange(n_nodes) // 5 + 1,
    )
