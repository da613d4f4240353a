"""From Student's t to the standard normal score with the same tail, without evaluating either distribution."""

import numpy as np

from pygsa.stats.arrays import Floats


def hill(t: Floats, df: float | Floats) -> Floats:
    """Hill's (1970) series, good to several digits from two degrees of freedom up."""
    half_less = df - 0.5
    scale = 48 * half_less**2
    y = half_less * np.log1p(t * t / df)
    series = ((((-0.4 * y - 3.3) * y - 24) * y - 85.5) / (0.8 * y * y + 100 + scale) + y + 3) / scale + 1
    return np.copysign(series * np.sqrt(y), t)


def bailey(t: Floats, df: float) -> Floats:
    """Bailey's (1980) formula: rougher and quicker, for statistics that are compared with their own resamples."""
    z = np.square(t)
    z *= 1 / (df + 1 / 12)
    z += 1  # In single precision, log is three times as quick as log1p; they differ only where z is nearly 0.
    np.sqrt(np.log(z, out=z), out=z)
    z *= (df + 1 / 8) / (df + 9 / 8) * (df + 19 / 12) ** 0.5
    return np.copysign(z, t, out=z)
