"""Getting counts back from rows that were scaled: every value of such a row is a multiple of what one read is worth."""

import numpy as np

from pygsa.stats.arrays import Floats, Ints
from pygsa.stats.jit import kernel

# The most reads that a row's smallest value may stand for.
_MOST_READS = 200
# The error allowed in a count, and that for each of its reads, which covers logs that were kept in single precision.
_SLACK, _SLACK_PER_READ = 0.01, 2e-5


@kernel
def to_counts(indptr: Ints, values: Floats) -> Floats:
    """Overwrite each CSR row with its counts, and return what one read was worth in it: NaN if no counts fit."""
    units = np.ones(len(indptr) - 1)
    for row in range(len(units)):
        own = values[indptr[row] : indptr[row + 1]]
        least = np.inf
        for value in own:
            if value > 0:
                least = min(least, value)
        if least == np.inf:
            continue
        units[row] = np.nan
        for reads in range(1, _MOST_READS + 1):
            if _are_multiples(own, reads / least):
                units[row] = least / reads
                for at in range(len(own)):
                    own[at] = np.rint(own[at] / units[row])
                break
    return units


@kernel
def _are_multiples(values: Floats, per_unit: float) -> bool:
    for value in values:
        count = value * per_unit
        if not abs(count - np.rint(count)) <= _SLACK + _SLACK_PER_READ * count:
            return False
    return True


@kernel
def to_rough_counts(indptr: Ints, values: Floats) -> None:
    """Divide each CSR row by what one read is worth. Most genes that a cell shows have a single read."""
    for row in range(len(indptr) - 1):
        own = values[indptr[row] : indptr[row + 1]]
        positive = own[own > 0]
        if len(positive):
            # The lower quartile is among the single reads, but where among them depends on depth.
            quartile = np.partition(positive, len(positive) // 4)[len(positive) // 4]
            own /= positive[(positive > quartile / 1.5) & (positive < quartile * 1.5)].mean()
