"""Small random changes to permutations."""

import numpy as np

from pygsa.stats.arrays import Floats, Ints
from pygsa.stats.jit import kernel

# Knuth's linear congruential generator, of which only the upper half is used.
_TIMES, _PLUS, _HALF = np.uint64(6364136223846793005), np.uint64(1442695040888963407), np.uint64(32)


@kernel
def swap_some(orders: Ints, tries: Ints, seeds: Ints, gaps: Floats, blocks: Ints) -> None:
    """Swap samples within blocks, in place, in sets × chains × samples. Each set tries as often as it is told.

    So that no draw is wasted on swapping equals, a try succeeds with a chance that is the difference in ``gaps``, and
    tries go on until one has. That chance is the same in every arrangement, so the change back is as likely.
    ``blocks`` has a row for each sample, block after block: the sample, its block's first row, and that block's size.
    """
    for row in range(orders.shape[0]):
        for chain in range(orders.shape[1]):
            order, state, left, swapped = orders[row, chain], seeds[chain], tries[row], False
            while left > 0 or not swapped:
                first = state * _TIMES + _PLUS
                second = first * _TIMES + _PLUS
                state, left = second * _TIMES + _PLUS, left - 1
                at = (first >> _HALF) * np.uint64(len(order)) >> _HALF
                one, other = blocks[at, 0], blocks[blocks[at, 1] + ((second >> _HALF) * blocks[at, 2] >> _HALF), 0]
                a, b = order[one], order[other]
                swaps = (state >> _HALF) < abs(gaps[np.uint64(a)] - gaps[np.uint64(b)]) * 2.0**32
                order[one], order[other] = (b, a) if swaps else (a, b)
                swapped |= swaps
