"""From counts to log expression: a filter (Chen, Lun and Smyth 2016), TMM (Robinson and Oshlack 2010) and log-CPM."""

import numpy as np

from pygsa.stats.arrays import Bools, Floats
from pygsa.stats.model import Model

_LEAST_COUNT, _LEAST_TOTAL = 10, 15
_ALWAYS_ENOUGH_SAMPLES = 100
_RATIO_TRIM, _ABUNDANCE_TRIM = 0.3, 0.05
_PRIOR_COUNT = 2
_MOST_DEPTH_RATIO, _MOST_SHALLOW_RATIO = 3, 1.1
_LEAST_READS_PER_GENE, _ENOUGH_SHALLOW_SAMPLES = 5, 20
_UNBIASED_READS_PER_GENE, _MOST_LIBRARIES = 50, 200
MANY_SAMPLES, _LEAST_STEADY_GENES = 30, 200


def are_shallow(counts: Floats) -> bool:
    """Whether the evidence lies in many samples with a few reads each, as with cells, and not in any one of them."""
    if len(counts) < MANY_SAMPLES:
        return False
    # Hundreds of rows are likely to be cells, in which a panel's genes or deep sequencing give more reads per gene.
    least = _LEAST_READS_PER_GENE if len(counts) <= _MOST_LIBRARIES else _UNBIASED_READS_PER_GENE
    return bool(np.median(counts.sum(axis=1)) < least * np.count_nonzero(counts.any(axis=0)))


def expressed(counts: Floats, smallest_group: float) -> Bools:
    """Genes with about ten reads in as many samples as the smallest group has. Which samples those are is ignored."""
    libraries = counts.sum(axis=1)
    enough = counts / libraries[:, None] * 1e6 >= _LEAST_COUNT / np.median(libraries) * 1e6
    kept = (enough.sum(axis=0) >= samples_needed(smallest_group)) & (counts.sum(axis=0) >= _LEAST_TOTAL)
    return kept | widespread(counts, smallest_group)


def widespread(counts: Floats, smallest_group: float) -> Bools | bool:
    """Shallow samples seldom have ten reads. There one will do, so that the markers of a rare group are kept."""
    needed = np.clip(samples_needed(smallest_group), _LEAST_COUNT, _ENOUGH_SHALLOW_SAMPLES)
    return are_shallow(counts) and np.count_nonzero(counts > 0, axis=0) >= needed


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


def tolerable_ratio(counts: Floats, otherwise: float) -> float:
    """How far depth may differ with the outcome. Many samples show even a slight bias, if a tenth have few reads."""
    least = _UNBIASED_READS_PER_GENE * np.count_nonzero(counts.any(axis=0))
    sensitive = len(counts) >= MANY_SAMPLES and np.quantile(counts.sum(axis=1), 0.1) < least
    # A bias stands out from the noise as the root of the sample count.
    return min(_MOST_SHALLOW_RATIO, float(np.exp(len(counts) ** -0.5))) if sensitive else otherwise


def even_depths(counts: Floats, model: Model) -> tuple[Floats, float] | None:
    """The depth to thin each sample to, and the ratio that calls for it, if library size follows the outcome closely.

    The log of a small count is biased low. Scaling cannot undo that, and over a set's genes it adds up to a finding.
    """
    libraries = np.maximum(counts.sum(axis=1), 1)
    fitted, ratio = depth_offsets(libraries, model)
    if ratio > tolerable_ratio(counts, np.inf):
        # The depths of cells and small pools vary so widely that each loses only a share.
        depths = libraries * np.exp(fitted.min() - fitted)
    elif ratio > _MOST_DEPTH_RATIO:
        depths = np.full(len(counts), np.exp(np.log(libraries).mean() + fitted.min()))
    else:
        return None
    return np.maximum(depths, libraries.min()), ratio


def thinned(counts: Floats, depths: Floats) -> Floats:
    """The counts as if no library had been sequenced deeper than these. The same input gives the same reads."""
    chances = np.minimum(depths / np.maximum(counts.sum(axis=1), 1), 1)[:, None]
    generator, whole = np.random.default_rng(0), np.floor(counts)
    reads = generator.binomial(whole.astype(np.int64), chances).astype(float)
    # A fraction of a read is kept or lost whole.
    if (fractions := counts - whole).any():
        reads += fractions * (generator.random(counts.shape) < chances)
    return reads


def tmm_factors(counts: Floats) -> Floats:
    """Each sample's factor against a typical one, for samples × genes, scaled so that their product is 1."""
    typical = tmm_reference(counts)
    factors = np.array([tmm_factor(sample, typical) for sample in counts])
    return factors / np.exp(np.log(factors).mean())


def tmm_reference(counts: Floats) -> Floats:
    """The counts that every sample is compared with: those of the sample whose upper quartile is most typical."""
    if are_shallow(counts):
        # TMM skips zeros, and would so undo the scaling by depth. It gets only genes that have few, or else none.
        steady = np.count_nonzero(counts, axis=0) >= 0.95 * len(counts)
        return counts.sum(axis=0) * steady * (steady.sum() >= _LEAST_STEADY_GENES)
    seen = counts.any(axis=0)
    # Sorting is several times quicker than np.quantile.
    ranks = np.arange(seen.sum(), dtype=float)
    quartiles = np.array([np.interp(0.75 * ranks[-1], ranks, np.sort(row[seen])) / row.sum() for row in counts])
    if np.median(quartiles) > 0:
        return counts[np.argmin(np.abs(quartiles - quartiles.mean()))]
    # Too sparse for quartiles: take the sample with the broadest coverage.
    return counts[np.argmax(np.sqrt(counts).sum(axis=1))]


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
