from itertools import combinations

import numpy as np

from pygsa.stats.apart import Apart, resample_sets
from pygsa.stats.draws import sample_permutations
from pygsa.stats.model import Model


def test_a_rugged_tail_in_a_group_of_three_is_not_taken_for_the_floor():
    n, count, rank = 90, 40, 12
    case = 1.0 * (np.arange(n) < 3)
    draws = sample_permutations(Model("two_groups", case, case[:, None], np.empty((n, 0)), np.zeros(n, int)), 0)
    # Each pair of cases adds a number of its own, so the statistic has many peaks.
    pairs = np.random.default_rng(0).standard_t(6, size=(n, n, count))

    def statistics(cases, sets):
        return sum(pairs[one[:, None], other[:, None], sets] for one, other in combinations(cases.T, 2))

    def null_for(sets):
        return lambda orders: statistics(np.nonzero(orders < 3)[1].reshape(-1, 3), sets)

    every = statistics(np.array(list(combinations(range(n), 3))), np.arange(count))
    observed = np.partition(every, -rank, axis=0)[-rank]
    tally = resample_sets(observed, null_for, draws, Apart(1000, 2000, 0, 1), tail="upper")
    ratios = tally.pval / (rank / len(every))
    assert tally.estimated.all() and not tally.at_floor.any()
    assert 0.8 < np.median(ratios) < 1.5
