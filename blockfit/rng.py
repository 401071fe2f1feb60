"""A generator that kernels can inline (SplitMix64). Each unit of work owns a stream, named by its place in the job."""

import hashlib

import numpy as np

from blockfit.arrays import Bits
from blockfit.compiled import inlined

_WORDS = 16  # the state is the first; the rest keep two threads' states off one cache line


def derive_seed(seed: int, *place: int | str) -> int:
    """A 63-bit seed for one unit of work, such as `derive_seed(seed, "chain", 3)`."""
    name = "/".join(map(str, (seed, *place)))
    return int.from_bytes(hashlib.blake2b(name.encode(), digest_size=8).digest(), "little") >> 1


def stream(seed: int, *place: int | str) -> Bits:
    """The state of the generator for one unit of work."""
    return np.full(_WORDS, derive_seed(seed, *place), np.uint64)


@inlined
def scramble(bits: np.uint64) -> np.uint64:
    """A one-to-one mix of 64 bits, which also serves as a hash."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@inlined
def uniform(state: Bits) -> float:
    """A number in [0, 1)."""
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    return float(np.int64(scramble(state[0]) >> np.uint64(11))) * 2.0**-53


@inlined
def below(state: Bits, limit: int) -> int:
    """A whole number in [0, limit)."""
    return int(uniform(state) * limit)
