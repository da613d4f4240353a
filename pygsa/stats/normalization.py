"""From counts to log expression: a filter (Chen, Lun and Smyth 2016), TMM (Robinson and Oshlack 2010) and log-CPM."""

import numpy as np

from pygsa.stats.arrays import Bools, Floats

_LEAST_COUNT, _LEAST_TOTAL = 10, 15
_RATIO_TRIM, _ABUNDANCE_TRIM = 0.3, 0.05


def expressed(counts: Floats, smallest_group: float) -> Bools:
    """Genes with about ten reads in as many samples as the smallest group has. Which samples those are is ignored."""
    libraries = counts.sum(axis=1)
    # In a large group, a gene is of interest even when a part of the group lacks it.
    needed = min(smallest_group, 10 + 0.7 * (smallest_group - 10))
    enough = counts / libraries[:, None] * 1e6 >= _LEAST_COUNT / np.median(libraries) * 1e6
    return (enough.sum(axis=0) >= needed - 1e-9) & (counts.sum(axis=0) >= _LEAST_TOTAL)


def tmm_factors(counts: Floats) -> Floats:
    """Trimmed means of log ratios to a typical sample, for samples × genes. Their product is 1."""
    counts = counts[:, counts.any(axis=0)]
    libraries = counts.sum(axis=1)
    quartiles = np.quantile(counts, 0.75, axis=1) / libraries
    if np.median(quartiles) > 0:
        typical = np.argmin(np.abs(quartiles - quartiles.mean()))
    else:  # too sparse for quartiles: take the sample with the broadest coverage
        typical = np.argmax(np.sqrt(counts).sum(axis=1))
    log_factors = np.array([_trimmed_log_ratio(sample, counts[typical]) for sample in counts])
    return 2 ** (log_factors - log_factors.mean())


def log_cpm(counts: Floats, libraries: Floats, prior_count: float = 2) -> Floats:
    """log2 counts per million. The prior count scales with the library, so that a zero is the same in every sample."""
    prior = prior_count * libraries / libraries.mean()
    return np.log2((counts + prior[:, None]) * (1e6 / (libraries + 2 * prior))[:, None])


def _trimmed_log_ratio(sample: Floats, typical: Floats) -> float:
    total, typical_total = sample.sum(), typical.sum()
    both = (sample > 0) & (typical > 0)
    sample, typical = sample[both], typical[both]
    share, typical_share = sample / total, typical / typical_total
    ratios = np.log2(share / typical_share)
    kept = _central(ratios, _RATIO_TRIM) & _central(np.log2(share) + np.log2(typical_share), _ABUNDANCE_TRIM)
    variances = ((1 - share) / sample + (1 - typical_share) / typical)[kept]
    return float(np.average(ratios[kept], weights=1 / variances)) if kept.any() and variances.all() else 0.0


def _central(values: Floats, trim: float) -> Bools:
    """Values whose rank, averaged over ties, is outside both trimmed ends."""
    _, tie, sizes = np.unique(values, return_inverse=True, return_counts=True)
    ranks = (np.cumsum(sizes) - (sizes - 1) / 2)[tie]
    cut = np.floor(len(values) * trim)
    return (ranks >= cut + 1) & (ranks <= len(values) - cut)
