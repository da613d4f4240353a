"""Names for the array types."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]
Ints = NDArray[np.integer]
Bools = NDArray[np.bool_]

TINY = float(np.finfo(np.float64).tiny)
