"""From values on a linear scale, whose counts are not known, to normalised logs. NaN is a missing value."""

import numpy as np

from pygsa.stats.arrays import Bools, Floats
from pygsa.stats.model import Model
from pygsa.stats.per_gene.normalization import MANY_SAMPLES, are_shallow, depth_offsets, samples_needed, widespread

_LEAST_READS, _PRIOR_READS, _STRONG_READS = 10, 2, 50
_LEAST_GAPPY_SHARE = 0.03
_LEAST_STEADY_GENES = 20
_ROUNDS, _LEAST_SINGLE_SHARE = 4, 0.25
_GENES_PER_BIN, _LEAST_BINS, _MOST_BINS, _TRIM = 200, 4, 30, 0.05


def read_worth(x: Floats) -> float | None:
    """About what one read is worth in sequencing data, from the genes that fade to 0. ``None`` if few do."""
    seen = x > 0
    gappy = seen.any(axis=0) & (x == 0).any(axis=0)
    if (x < 0).any() or gappy.sum() < max(_LEAST_GAPPY_SHARE * seen.any(axis=0).sum(), 1):
        return None
    # Such a gene has about two reads where it has any, unless it is switched off in some samples and strong in others.
    return float(min(np.median(x[:, gappy][seen[:, gappy]]) / 2, np.quantile(x[seen], 0.1)))


def shallow_counts(x: Floats) -> Floats | None:
    """About the counts behind values scaled by sample and by gene, such as cells' TPM. ``None`` unless they show.

    Where reads are few, the lowest values of each sample and of each gene with zeros stand for one read.
    """
    if len(x) < MANY_SAMPLES or not 0 <= x.min() <= x.max() < np.inf:
        return None
    gappy = x.any(axis=0) & ~x.all(axis=0)
    if gappy.sum() < x.any(axis=0).sum() / 2 or not (reads := x[:, gappy]).any(axis=1).all():
        return None
    by_gene: Floats = np.ones(reads.shape[1])
    for _ in range(_ROUNDS):
        units = _weakest(reads / by_gene)[:, None]
        by_gene = _weakest((reads / units).T)
    worths = np.full(x.shape[1], np.median(by_gene))
    worths[gappy] = by_gene
    counts = x / units / worths
    # The lowest values are 1 by construction, so only genes with many values are evidence.
    common = counts[:, gappy & (np.count_nonzero(x, axis=0) >= _LEAST_READS)]
    singles = np.count_nonzero(np.abs(common - 1) < 0.03) > _LEAST_SINGLE_SHARE * np.count_nonzero(common)
    return counts if singles and are_shallow(counts) else None


def _weakest(rows: Floats) -> Floats:
    """The value of each row that a tenth of those above 0 lie under."""
    places = rows.shape[1] - np.ceil(0.9 * np.count_nonzero(rows, axis=1)).astype(int)
    return np.sort(rows)[np.arange(len(rows)), places]


def fade_to_zero(x: Floats) -> bool:
    """Whether these are whole libraries that were never filtered: many steady genes, and far weaker ones with zeros."""
    steady = x.all(axis=0)
    if steady.sum() < _LEAST_BINS * _GENES_PER_BIN or read_worth(x) is None:
        return False
    gappy = x[:, ~steady]
    return bool(4 * np.median(gappy[gappy > 0]) < np.median(x[:, steady]))


def logged(x: Floats, smallest_group: float) -> tuple[Floats, Bools, float]:
    """log2 of the genes that are expressed, with the samples on one scale; which genes those are; what was added."""
    x = x / 2 ** sample_offsets(np.log2(np.where(x > 0, x, np.nan)))[:, None]
    if (worth := read_worth(x)) is not None:
        kept = (x >= _LEAST_READS * worth).sum(axis=0) >= samples_needed(smallest_group)
        kept |= widespread(np.nan_to_num(x) / worth, smallest_group)
        prior = _PRIOR_READS * worth
    else:
        kept, negative = (x > 0).any(axis=0), x[x < 0]
        # Values below 0 show the size of the background noise, under which a ratio means nothing.
        prior = -np.median(negative) if negative.size else np.quantile(x[x > 0], 0.01) if (x == 0).any() else 0
    logs = np.log2(np.maximum(x.compress(kept, axis=1), 0) + prior)
    return logs, kept, float(prior)


def logged_like(x: Floats, mean_logs: Floats, prior: float) -> Floats:
    """New samples on the scale of others, each on its own, given the others' mean logs and what was added to them."""
    typical = 2**mean_logs - prior
    ratios = np.where((x > 0) & (typical > 2 * prior), x, np.nan) / np.maximum(typical, 1e-300)
    return np.log2(np.maximum(x, 0) / np.nanmedian(ratios, axis=1, keepdims=True) + prior)


def logged_intensities(x: Floats) -> tuple[Floats, Bools]:
    """log2 of the proteins that were seen, with 0 as missing and the samples on one scale, and which they are."""
    kept = np.count_nonzero(x > 0, axis=0) > 0
    x = x.compress(kept, axis=1)
    logs = np.log2(np.where(x > 0, x, np.nan))
    return logs - sample_offsets(logs)[:, None], kept


def sample_offsets(logs: Floats) -> Floats:
    """Each sample's median log ratio to the mean sample (Anders and Huber 2010), over the genes with the fewest gaps.

    A plain median would be too high in a sample that lacks its weak genes.
    """
    seen = np.isfinite(logs)
    found = seen.sum(axis=0)
    if not found.any():
        return np.zeros(len(logs))
    wanted = max(_LEAST_STEADY_GENES, int(np.count_nonzero(found)) // 10)
    least = max(np.sort(found)[-wanted:][0], 1)
    steady = np.ma.masked_invalid(logs[:, found >= least])
    ratios = steady - steady.mean(axis=0)
    offsets = np.ma.median(ratios, axis=1) if ratios.mask.any() else np.median(ratios.data, axis=1)
    return np.ma.filled(offsets - offsets.mean(), 0)


def depth_ratio(x: Floats, model: Model) -> float:
    """About how many times deeper one side of the outcome was sequenced, or 1 where the values cannot show that.

    A shallow library has more zeros, and either a smaller total or, once it is scaled, larger weakest values.
    """
    if x.shape[1] < _LEAST_BINS * _GENES_PER_BIN or not (x == 0).any() or not (x > 0).any(axis=1).all():
        return 1.0
    totals = np.nansum(np.maximum(x, 0), axis=1)
    weakest = np.array([np.quantile(row[row > 0], 0.02) for row in x])
    zeros = (x[:, (x > 0).any(axis=0)] == 0).sum(axis=1) + 0.002 * x.shape[1]
    return max(depth_offsets(sign, model)[1] for sign in (totals, totals / weakest, zeros))


def straightened(logs: Floats, prior: float) -> Floats:
    """Without each sample's drift from the others among the weaker genes, as in cyclic loess (Ballman 2004).

    A shallow library is too low in all of its weak genes. With too few genes to see such a curve, nothing changes.
    ``prior`` is what :func:`logged` added.
    """
    complete = np.flatnonzero(np.isfinite(logs).all(axis=0) & (np.ptp(logs, axis=0) > 0))
    if (bins := min(len(complete) // _GENES_PER_BIN, _MOST_BINS)) < _LEAST_BINS:
        return logs
    means = np.ma.masked_invalid(logs).mean(axis=0).filled(0)
    groups = np.array_split(complete[np.argsort(means[complete], kind="stable")], bins)
    drifts = []
    for genes in groups:
        cut = int(_TRIM * len(genes))
        drifts.append(np.sort(logs[:, genes] - means[genes], axis=1)[:, cut : len(genes) - cut].mean(axis=1))
    centers, curves = [means[genes].mean() for genes in groups], np.transpose(drifts)
    # Strong genes are not biased, and a drift among them, such as that of the ribosome's, is biology.
    below = np.searchsorted(centers, np.log2(max(prior, 1e-300) / _PRIOR_READS * _STRONG_READS))
    weak = int(np.clip(below, bins // 4, 3 * bins // 4))
    curves[:, weak:] = np.median(curves[:, weak:], axis=1, keepdims=True)
    shifts = np.array([np.interp(means, centers, curve) for curve in curves - curves.mean(axis=0)])
    return logs - shifts * (np.fmax.reduce(logs) > np.fmin.reduce(logs))
