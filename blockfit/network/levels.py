"""An attribute as categories, ordered and named as R would."""

from typing import NamedTuple

import numpy as np
import polars as pl

from blockfit.arrays import Ints


class Levels(NamedTuple):
    """`codes[node]` (int32) is the place of the node's value in `labels`, or -1 if it is missing."""

    codes: Ints
    labels: list[str]


def levels_of(values: pl.Series) -> Levels:
    present = values.drop_nulls().unique().sort().to_list()
    if values.dtype == pl.String:
        present.sort(key=lambda text: (text.casefold(), text.swapcase()))
    if not present:
        return Levels(np.full(len(values), -1, np.int32), [])
    codes = values.replace_strict(present, range(len(present)), default=-1, return_dtype=pl.Int32)
    return Levels(codes.to_numpy(writable=True), [r_text(value) for value in present])


def r_text(value: object) -> str:
    """A value as R prints it in a coefficient's name."""
    if isinstance(value, bool):
        return str(value).upper()
    return f"{value:.15g}" if isinstance(value, float) else str(value)
