"""From counts to log expression: a filter (Chen, Lun and Smyth 2016), TMM (Robinson and Oshlack 2010) and log-CPM."""

import numpy as np

from pygsa.stats.arrays import Bools, Floats
from pygsa.stats.model import Model

_LEAST_COUNT, _LEAST_TOTAL = 10, 15
_ALWAYS_ENOUGH_SAMPLES = 100
_RATIO_TRIM, _ABUNDANCE_TRIM = 0.3, 0.05
_PRIOR_COUNT = 2
_MOST_DEPTH_RATIO = 3


def expressed(counts: Floats, smallest_group: float) -> Bools:
    """Genes with about ten reads in as many samples as the smallest group has. Which samples those are is ignored."""
    libraries = counts.sum(axis=1)
    enough = counts / libraries[:, None] * 1e6 >= _LEAST_COUNT / np.median(libraries) * 1e6
    return (enough.sum(axis=0) >= samples_needed(smallest_group)) & (counts.sum(axis=0) >= _LEAST_TOTAL)


def detected(x: Floats, smallest_group: float) -> Bools:
    """The like of :func:`expressed` for values that are not counts: genes that are not 0 in that many samples.

    A quarter of that many will do for a gene whose values there are not weak, since it may be on in part of one group.
    """
    needed = min(samples_needed(smallest_group), _ALWAYS_ENOUGH_SAMPLES)
    samples = np.count_nonzero(x, axis=0)
    common = samples >= needed
    if common.all() or not common.any():
        return common
    levels = np.abs(x).sum(axis=0) / np.maximum(samples, 1)
    return common | ((samples >= max(needed / 4, 2)) & (levels >= np.quantile(levels[common], 0.25)))


def samples_needed(smallest_group: float) -> float:
    """In how many samples a gene must be expressed."""
    # In a large group, a gene is of interest even when a part of the group lacks it.
    return min(smallest_group, 10 + 0.7 * (smallest_group - 10)) - 1e-9


def depth_offsets(depths: Floats, model: Model) -> tuple[Floats, float]:
    """The part of each sample's log depth that follows the outcome, and the ratio of deep to shallow that it makes."""
    fitted = model.tested_basis @ (model.tested_basis.T @ np.log(depths))
    gap = np.ptp(fitted) if model.kind == "two_groups" and not model.covariate_basis.size else 2 * fitted.std()
    return fitted, float(np.exp(gap))


def common_depth(libraries: Floats, model: Model) -> float | None:
    """The depth of the shallow side, if library size follows the outcome too closely for log-CPM; otherwise ``None``.

    The log of a small count is biased low. Scaling cannot undo that, and over a set's genes it adds up to a finding.
    """
    libraries = np.maximum(libraries, 1)
    fitted, ratio = depth_offsets(libraries, model)
    shallow = np.exp(np.log(libraries).mean() + fitted.min())
    return float(max(shallow, libraries.min())) if ratio > _MOST_DEPTH_RATIO else None


def thinned(counts: Floats, depth: float) -> Floats:
    """The counts as if no library had been sequenced deeper than this. The same input gives the same reads."""
    chances = np.minimum(depth / np.maximum(counts.sum(axis=1, keepdims=True), 1), 1)
    generator, whole = np.random.default_rng(0), np.floor(counts)
    reads = generator.binomial(whole.astype(np.int64), chances).astype(float)
    # A fraction of a read is kept or lost whole.
    if (fractions := counts - whole).any():
        reads += fractions * (generator.random(counts.shape) < chances)
    return reads


def tmm_factors(counts: Floats) -> Floats:
    """Each sample's factor against a typical one, for samples × genes, scaled so that their product is 1."""
    typical = counts[tmm_reference(counts)]
    factors = np.array([tmm_factor(sample, typical) for sample in counts])
    return factors / np.exp(np.log(factors).mean())


def tmm_reference(counts: Floats) -> int:
    """The sample whose upper quartile is most typical."""
    quartiles = np.quantile(counts[:, counts.any(axis=0)], 0.75, axis=1) / counts.sum(axis=1)
    if np.median(quartiles) > 0:
        return int(np.argmin(np.abs(quartiles - quartiles.mean())))
    # Too sparse for quartiles: take the sample with the broadest coverage.
    return int(np.argmax(np.sqrt(counts).sum(axis=1)))


def log_cpm(counts: Floats, libraries: Floats, mean_library: float | None = None) -> Floats:
    """log2 counts per million. The prior count scales with the library, so that a zero is the same in every sample."""
    prior = _PRIOR_COUNT * libraries / (mean_library or libraries.mean())
    return np.log2((counts + prior[:, None]) * (1e6 / (libraries + 2 * prior))[:, None])


def tmm_factor(sample: Floats, typical: Floats) -> float:
    """The trimmed, precision-weighted mean ratio of two samples' shares."""
    total, typical_total = sample.sum(), typical.sum()
    both = (sample > 0) & (typical > 0)
    sample, typical = sample[both], typical[both]
    share, typical_share = sample / total, typical / typical_total
    ratios = np.log2(share / typical_share)
    kept = _central(ratios, _RATIO_TRIM) & _central(np.log2(share) + np.log2(typical_share), _ABUNDANCE_TRIM)
    variances = ((1 - share) / sample + (1 - typical_share) / typical)[kept]
    return float(2 ** np.average(ratios[kept], weights=1 / variances)) if kept.any() and variances.all() else 1.0


def _central(values: Floats, trim: float) -> Bools:
    """Values whose rank, averaged over ties, is outside both trimmed ends."""
    ordered, cut = np.sort(values), int(len(values) * trim)
    inner = ordered[cut : len(values) - cut]
    # Only the ties of the two outermost values that are left need a rank.
    ends = np.append(inner[:1], inner[-1:])
    ranks = (ordered.searchsorted(ends) + ordered.searchsorted(ends, "right") + 1) / 2
    kept = (values > ends.min(initial=np.inf)) & (values < ends.max(initial=-np.inf))
    for end in ends[(ranks >= cut + 1) & (ranks <= len(values) - cut)]:
        kept |= values == end
    return kept
