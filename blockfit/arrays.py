"""Names for array types."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Ints = NDArray[np.signedinteger[Any]]
Bits = NDArray[np.uint64]
Flags = NDArray[np.bool_]
NamedArrays = dict[str, NDArray[Any]]
