"""One cell type's counts against another's, in the same samples."""

import numpy as np

from pygsa.stats.arrays import Floats

# With this many counts expected on the weaker side, the log of a ratio has next to no bias.
_ENOUGH = 3


def log_ratios(own: Floats, other: Floats) -> tuple[Floats, Floats]:
    """Samples × genes: how far the log2 ratio of two types' counts is from the gene's usual one. And each gene's worth.

    Logs of small counts shrink a change, so a response that both types share would look larger in the deeper type. For
    such genes this is the ratio's first-order term, whose mean is 0 however small the counts are, so long as the two
    types keep their shares. The worth is the inverse of a ratio's sampling variance, in the gene's weaker samples.
    """
    both, depths = own + other, [np.maximum(side.sum(axis=1, keepdims=True), 1) for side in (own, other)]
    offsets = depths[0] / depths[1]
    # Mantel and Haenszel's common odds ratio.
    odds = offsets * ((own / (1 + offsets)).sum(axis=0) + 1e-9) / ((other * offsets / (1 + offsets)).sum(axis=0) + 1e-9)
    shares = odds / (1 + odds)
    worth = both * shares / (1 + odds)
    linear = np.divide(own - both * shares, worth, out=np.zeros_like(worth), where=worth > 0)
    logs = np.log((own + 0.5) / (other + 0.5) / odds)
    ratios = np.where(worth.min(axis=0) >= _ENOUGH, logs, linear) / np.log(2)
    return ratios, np.quantile(worth, 0.25, axis=0)
