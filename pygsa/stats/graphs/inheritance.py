"""Family-wise error control on a binary tree of sets (Meinshausen 2008; Goeman and Finos 2012)."""

import numpy as np

from pygsa.stats.arrays import TINY, Floats, Ints


def inheritance(merges: Ints, pvals: Floats, weights: Floats) -> Floats:
    """Each node's adjusted p-value. Nodes are numbered as in SciPy: the weighted leaves, then a node for each merge.

    A node is tested once its parent is rejected, at its share of the weight that could still belong to true null
    hypotheses. That leaves out rejected leaves, and one leaf under each rejected node that has no rejected child, since
    one of its leaves must be false (Shaffer 1986).
    """
    leaves, total = len(weights), len(pvals)
    weight, lightest = np.resize(weights, total), np.resize(weights, total)
    parent, sibling = np.full(total, total - 1), np.arange(total)
    for node, pair in enumerate(merges, leaves):
        weight[node], lightest[node] = weight[pair].sum(), lightest[pair].min()
        parent[pair], sibling[pair] = node, pair[::-1]
    adjusted, level, left = np.ones(total), 0.0, weight[-1]
    # What each rejected node takes out of the weight, until a child of it is rejected.
    known_false = np.zeros(total)
    candidates = np.array([total - 1])
    while candidates.size:
        # If a candidate is true, its parent's false leaf lies under its sibling.
        own = known_false[parent[candidates]]
        shared = np.maximum(left + own - lightest[sibling[candidates]] * (own > 0), weight[candidates])
        needed = pvals[candidates] * (shared / np.maximum(weight[candidates], TINY * shared + TINY))
        needed[weight[candidates] == 0] = np.inf
        best = int(needed.argmin())
        if (level := max(level, needed[best])) >= 1:
            break
        node = candidates[best]
        left += own[best] - lightest[node]
        adjusted[node], known_false[parent[node]], known_false[node] = level, 0, lightest[node]
        candidates = np.concatenate([np.delete(candidates, best), merges[node - leaves] if node >= leaves else []])
        candidates = candidates.astype(np.intp)
    return adjusted
