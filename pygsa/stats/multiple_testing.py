"""Adjustments for testing many hypotheses."""

import numpy as np

from pygsa.stats.arrays import Floats


def benjamini_hochberg(pvals: Floats) -> Floats:
    """False discovery rate, among the p-values that are not missing."""
    order = np.argsort(pvals)[: np.count_nonzero(~np.isnan(pvals))][::-1]
    scaled = pvals[order] * len(order) / np.arange(len(order), 0, -1)
    return _in_input_order(np.minimum.accumulate(scaled), order, len(pvals))


def benjamini_yekutieli(pvals: Floats) -> Floats:
    """False discovery rate under any dependence."""
    return np.minimum(1, benjamini_hochberg(pvals) * np.sum(1 / np.arange(1, len(pvals) + 1)))


def bonferroni(pvals: Floats) -> Floats:
    """Family-wise error rate, in one step."""
    return np.minimum(1, pvals * len(pvals))


def holm(pvals: Floats) -> Floats:
    """Family-wise error rate, stepping down."""
    order = np.argsort(pvals)
    return _in_input_order(np.maximum.accumulate(pvals[order] * np.arange(len(pvals), 0, -1)), order, len(pvals))


def _in_input_order(adjusted: Floats, order: np.ndarray, count: int) -> Floats:
    result = np.full(count, np.nan)
    result[order] = np.minimum(1, adjusted)
    return result


ADJUSTMENTS = {"bh": benjamini_hochberg, "by": benjamini_yekutieli, "bonferroni": bonferroni, "holm": holm}
