"""Generated networks to try things on."""

from collections.abc import Callable
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from blockfit.network.network import Network

ExampleName = Literal["pupils", "nominations", "waves", "university", "clubs"]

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


def example_waves() -> Network:
    """24 pupils in 2 classrooms name their friends in 3 waves. Friendships tend to last, and to be returned."""
    random, n_nodes = np.random.default_rng(1), 24
    classroom, gender = np.repeat([1, 2], n_nodes // 2), random.choice(["F", "M"], n_nodes)
    liking = np.where(classroom[:, None] == classroom, -2.9, -4.5) + 0.7 * (gender[:, None] == gender)
    tied, waves = np.zeros((n_nodes, n_nodes), bool), []
    for wave in range(-3, 4):
        log_odds = liking + 3 * tied + 1.2 * tied.T
        tied = (random.random(tied.shape) < 1 / (1 + np.exp(-log_odds))) & ~np.eye(n_nodes, dtype=bool)
        waves.append(pl.DataFrame(np.argwhere(tied).astype(np.int32), ["source", "target"]).with_columns(wave=wave))
    records = pl.concat(waves).filter(pl.col("wave") > 0).cast({"wave": pl.Int64})
    ends = records["source"], records["target"]
    return replace(
        Network.from_ties(n_nodes, *ends, directed=True, classroom=classroom, gender=gender), records=records
    )


def university_network() -> Network:
    """10,000 students in 50 halls. Friends tend to share hall, subject and other friends; a few ties go anywhere."""
    random = np.random.default_rng(1)
    n_halls, size = 50, 200
    n_nodes = n_halls * size
    subject = random.choice(["arts", "law", "medicine", "science"], (n_halls, size))
    chances = np.where(subject[..., None] == subject[:, None], 0.07, 0.03)
    tied = np.triu(random.random(chances.shape) < chances, 1)
    both_ways = (tied | tied.mT).astype(np.float32)
    tied |= (random.random(tied.shape) < 0.01) & (both_ways @ both_ways > 0)
    hall, first, second = np.nonzero(np.triu(tied, 1))
    anywhere = random.integers(0, n_nodes, (2, n_nodes))
    return Network.from_ties(
        n_nodes,
        *np.hstack([hall * size + np.array([first, second]), anywhere]),
        directed=False,
        hall=np.repeat(np.arange(1, n_halls + 1), size),
        subject=subject.ravel(),
        year=random.integers(1, 5, n_nodes),
    )


def example_clubs() -> Network:
    """120 people and 24 clubs in 4 towns. People mostly join clubs of their own town."""
    random = np.random.default_rng(1)
    town = np.r_[np.repeat(np.arange(1, 5), 30), np.repeat(np.arange(1, 5), 6)]
    people, clubs = np.nonzero(random.random((120, 24)) < np.where(town[:120, None] == town[120:], 0.55, 0.03))
    network = Network.from_ties(144, people, clubs + 120, directed=False, town=town, mode=1 + (np.arange(144) >= 120))
    gender = pl.Series("gender", random.choice(["F", "M"], 120)).extend_constant(None, 24)
    return replace(network, attributes=network.attributes | {"gender": gender}, n_first=120)


class Example(NamedTuple):
    title: str
    description: str
    generate: Callable[[], Network]


EXAMPLES: dict[ExampleName, Example] = {
    "pupils": Example("School friendships", "240 pupils in 12 classrooms, with undirected ties.", example_network),
    "nominations": Example(
        "School nominations",
        "The same pupils name their friends, so ties are directed.",
        lambda: example_network(directed=True),
    ),
    "waves": Example("Friendships over time", "24 pupils name their friends in three waves.", example_waves),
    "university": Example("University halls", "10,000 students in 50 halls, with undirected ties.", university_network),
    "clubs": Example("Club memberships", "Two modes: 120 people and their 24 clubs, in 4 towns.", example_clubs),
}
