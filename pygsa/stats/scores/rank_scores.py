"""Scores from the ranks of genes within one row. Tied genes are always treated alike, whatever their order.

``by_gene`` is the ``indptr`` and ``indices`` of the genes × sets incidence. Rank 1 is the highest value.
"""

import numpy as np

from pygsa.stats.arrays import Floats, Ints
from pygsa.stats.jit import kernel
from pygsa.stats.scores.sparse_rows import Rows


def area_scores(rows: Rows, by_gene: tuple[Ints, Ints], sizes: Ints, max_rank: int, *, mean_rank: bool) -> Floats:
    """The area under each set's recovery curve up to ``max_rank``, as a share of the largest that it can have.

    A gene of rank r adds max_rank - r, or nothing. Tied genes add the mean of that over their ranks, which is
    AUCell's score averaged over every way to break the ties; or, as in UCell, what their ``mean_rank`` would add.
    """
    gene_count = len(by_gene[0]) - 1
    areas = np.append(0, np.cumsum(np.maximum(max_rank - np.arange(1.0, gene_count + 1), 0)))
    table = np.maximum(max_rank - _mean_ranks(gene_count), 0) if mean_rank else areas
    return _tied_sums(rows, by_gene, sizes, table[None], mean_rank)[0] / areas[sizes]


def ssgsea_scores(rows: Rows, by_gene: tuple[Ints, Ints], sizes: Ints, weight: float) -> Floats:
    """The sum of each set's running sum, with steps weighted by rank (Barbie 2009)."""
    gene_count = len(by_gene[0]) - 1
    # A gene's step counts at its own place and at every later one: as often as its rank from the bottom.
    rising = gene_count + 1 - _mean_ranks(gene_count)
    steps = (rising / gene_count) ** weight
    counted, total, ranks = _tied_sums(rows, by_gene, sizes, np.array([steps * rising, steps, rising]), True)
    return counted / total - (gene_count * (gene_count + 1) / 2 - ranks) / (gene_count - sizes)


def gsva_scores(levels: Floats, by_gene: tuple[Ints, Ints], sizes: Ints, weight: float) -> Floats:
    """The highest plus the lowest point of each set's running sum (Hänzelmann 2013). Tied genes are one step."""
    gene_count = levels.shape[1]
    distances = np.abs(gene_count + 1 - _mean_ranks(gene_count) - gene_count / 2)
    # The floor gives equal steps to a set whose genes all lie at the very middle.
    steps = np.maximum((distances / gene_count) ** weight, 1e-100)
    scores = np.empty((len(levels), len(sizes)))
    _walk(levels, np.argsort(-levels, axis=1).astype(np.uint32), steps, *by_gene, 1 / (gene_count - sizes), scores)
    return scores


def _mean_ranks(gene_count: int) -> Floats:
    """At ``start + stop``: the mean rank of the tied genes in the places ``start:stop``."""
    return (np.arange(2 * gene_count + 1) + 1) / 2


def _tied_sums(rows: Rows, by_gene: tuple[Ints, Ints], sizes: Ints, tables: Floats, mean_rank: bool) -> Floats:
    """Tables × rows × sets: the sum of the members' weights. A table is by mean rank, or else cumulative by rank."""
    sums = np.zeros((len(tables), rows.height, len(sizes)))
    at_zero = np.empty((len(tables), rows.height, 1))
    rising = np.concatenate([np.argsort(values) for values in np.split(rows.values, rows.indptr[1:-1])])
    _add_by_rank(*rows, rising, *by_gene, tables, mean_rank, sums, at_zero)
    sums += at_zero * sizes
    return sums


@kernel
def _add_by_rank(
    indptr: Ints,
    genes: Ints,
    values: Floats,
    rising: Ints,
    starts: Ints,
    holders: Ints,
    tables: Floats,
    mean_rank: bool,
    sums: Floats,
    at_zero: Floats,
) -> None:
    """Zeros tie with each other, so only what the other genes weigh beyond a zero needs adding."""
    gene_count = len(starts) - 1
    ranked, ranked_genes = np.empty(gene_count), np.empty(gene_count, np.uint32)
    for row in range(len(indptr) - 1):
        first, count = int(indptr[row]), len(values[indptr[row] : indptr[row + 1]])
        for place in range(count):
            at = first + rising[first + count - 1 - place]
            ranked[place], ranked_genes[place] = values[at], genes[at]
        zeros, positives = gene_count - count, count
        while positives and ranked[positives - 1] < 0:
            positives -= 1
        for which in range(len(tables)):
            table, total = tables[which], sums[which, row]
            zero = _tied_weight(table, mean_rank, positives, positives + zeros) if zeros else 0.0
            at_zero[which, row, 0] = zero
            start = 0
            while start < count:
                stop = start + 1
                while stop < count and ranked[stop] == ranked[start]:
                    stop += 1
                passed = zeros if start >= positives else 0
                extra = _tied_weight(table, mean_rank, start + passed, stop + passed) - zero
                if extra != 0:
                    for place in range(np.uint64(start), np.uint64(stop)):
                        gene = ranked_genes[place]
                        for entry in range(starts[gene], starts[gene + np.uint32(1)]):
                            total[holders[entry]] += extra
                start = stop


@kernel
def _tied_weight(table: Floats, mean_rank: bool, start: int, stop: int) -> float:
    return table[start + stop] if mean_rank else (table[stop] - table[start]) / (stop - start)


@kernel
def _walk(
    levels: Floats, orders: Ints, steps: Floats, starts: Ints, holders: Ints, falls: Floats, scores: Floats
) -> None:
    gene_count, set_count = levels.shape[1], len(falls)
    stops = np.empty(gene_count, np.int64)
    rises, height = np.empty(set_count), np.empty(set_count)
    highest, lowest = np.empty(set_count), np.empty(set_count)
    for row in range(len(levels)):
        level, order = levels[row], orders[row]
        for which in range(set_count):
            rises[which] = height[which] = highest[which] = lowest[which] = 0
        start = 0
        while start < gene_count:
            stop = start + 1
            while stop < gene_count and level[order[stop]] == level[order[start]]:
                stop += 1
            stops[start] = stop
            for gene in order[start:stop]:
                for entry in range(starts[gene], starts[gene + 1]):
                    rises[holders[entry]] += steps[start + stop]
            start = stop
        for which in range(set_count):
            rises[which] = 1 / rises[which]
        # The walk stands at height - place * fall: a member undoes the fall that every place is charged.
        start = 0
        while start < gene_count:
            stop = stops[start]
            step = steps[start + stop]
            for gene in order[start:stop]:
                for entry in range(starts[gene], starts[gene + 1]):
                    which = holders[entry]
                    # Later members of a tie only raise the height, so the first gives the low and the last the high.
                    lowest[which] = min(lowest[which], height[which] - start * falls[which])
                    height[which] += step * rises[which] + falls[which]
                    highest[which] = max(highest[which], height[which] - stop * falls[which])
            start = stop
        for which in range(set_count):
            scores[row, which] = highest[which] + lowest[which]
