"""Choose the number of communities by held-out likelihood."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from blockfit.arrays import Floats
from blockfit.progress import Progress
from blockfit.schema import Schema

HELD_SHARE = 0.1
LIKELY_COUNT, LIKELY_TRIES = 20, 10  # for forecasts of cost
_NOISE = 2.0  # of a short chain's score, in nats
_GROWTH = 1.5
_PATIENCE = 3


class TriedCount(Schema):
    n_communities: int
    loss: float
    """By how much its held-out log-likelihood is below the best."""
    std_error: float
    """Of that difference."""


class Choice(NamedTuple):
    width: int
    tried: list[TriedCount]


def shortfall(terms: Floats, best: Floats) -> tuple[float, float]:
    """Of one fit's held-out log-likelihood from another's, with its standard error. Both are of the same pairs."""
    gaps = best - terms
    return float(gaps.sum()), float(np.sqrt(len(gaps)) * gaps.std())


def choose_count(score: Callable[[int], Floats], least: int, most: int, progress: Progress) -> Choice:
    """The fewest communities within their error of the best. `score` gives a term for each thing held out.

    Counts grow by half until a few in a row bring nothing. The gaps beside the choice are then halved.
    """
    scores: dict[int, Floats] = {}

    def attempt(count: int) -> Choice:
        progress.report("number of communities", 0, trying=count)
        scores[count] = score(count)
        best = max(scores.values(), key=np.sum)
        gaps = {each: shortfall(scores[each], best) for each in sorted(scores)}
        tried = [TriedCount(n_communities=each, loss=loss, std_error=error) for each, (loss, error) in gaps.items()]
        return Choice(next(each.n_communities for each in tried if each.loss <= each.std_error + _NOISE), tried)

    choice = attempt(count := least)
    while count < most and sum(each > choice.width for each in scores) < _PATIENCE:
        choice = attempt(count := min(max(int(count * _GROWTH), count + 1), most))
    while True:
        below = max((each for each in scores if each < choice.width), default=choice.width)
        above = min((each for each in scores if each > choice.width), default=choice.width)
        far = max(above, below, key=lambda each: abs(each - choice.width))
        if abs(far - choice.width) < 2:
            return choice
        choice = attempt((far + choice.width) // 2)
