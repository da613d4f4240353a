"""Small random changes to permutations, and to lists of genes."""

import numpy as np

from pygsa.stats.arrays import Floats, Ints
from pygsa.stats.jit import kernel

# Knuth's linear congruential generator, of which only the upper half is used.
_TIMES, _PLUS, _HALF = np.uint64(6364136223846793005), np.uint64(1442695040888963407), np.uint64(32)


def seeds_for(draws: Ints, generator: np.random.Generator) -> Ints:
    """One for each chain, which all sets share."""
    return np.asarray(generator.bit_generator.random_raw(draws.shape[1]))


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


@kernel
def replace_some(lists: Ints, tries: Ints, seeds: Ints, genes: int) -> None:
    """Put random genes at random places, in sets × chains × members. A gene that is listed already changes places."""
    place_of = np.zeros(genes, np.int64)
    for row in range(lists.shape[0]):
        for chain in range(lists.shape[1]):
            listed, state = lists[row, chain], seeds[chain]
            for place in range(len(listed)):
                place_of[listed[place]] = place
            for _ in range(tries[row]):
                first = state * _TIMES + _PLUS
                state = first * _TIMES + _PLUS
                at = (first >> _HALF) * np.uint64(len(listed)) >> _HALF
                gene = (state >> _HALF) * np.uint64(genes) >> _HALF
                # A place may be left over from another list.
                other, leaving = place_of[gene], listed[at]
                if listed[other] == gene:
                    listed[other], place_of[leaving] = leaving, other
                listed[at], place_of[gene] = gene, at
