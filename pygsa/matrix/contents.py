"""What a matrix holds. This is decided here alone, from a few of its rows, for every function that reads one."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np
from anndata import AnnData

from pygsa._messages import check_choice, option
from pygsa.matrix.access import as_frame, dense_rows, get_matrix, holds_counts, looks_like_cells
from pygsa.matrix.pooling import column_sums
from pygsa.matrix.unlogging import Unlog
from pygsa.stats.arrays import Floats, Ints
from pygsa.stats.per_gene.linear_values import fade_to_zero
from pygsa.stats.per_gene.normalization import log_cpm

#: What the user can say that a matrix holds.
Stated = Literal["counts", "linear", "intensities", "log", "log1p"]
Normalize = bool | Literal["auto"] | Stated
#: The key in ``uns`` under which a reader or a tool says what ``X`` holds, as ``{"holds": kind}``.
MARK = "pygsa_matrix"

#: Each kind, in words.
KINDS = {
    "counts": "counts",
    "linear": "values on a linear scale",
    "intensities": "mass-spectrometry intensities",
    "log": "log values",
    "log1p": "log-transformed counts",
    "log_cpm": "log-CPM values",
    "scaled": "values that were scaled gene by gene",
    "scores": "scores of gene sets",
}

#: Why a matrix is of no known kind.
UNKNOWN = "its values are too large for logs and too alike for expression, and its samples differ in scale"

_RUN, _LEAST_DOUBLED = 20, 5
# Fewer columns than this may be any measurements, each in its own unit, and their shape says nothing.
_LEAST_GENES = 30
# No log of normalised counts is larger. Logs of intensities are, but they are not skewed.
_MOST_LOG = 25
_BASES = (np.e, 2.0, 10.0)


@dataclass(frozen=True, eq=False)
class Contents:
    """A matrix, and what is known of it."""

    matrix: Any
    #: A key of ``KINDS``, or ``"unknown"``.
    kind: str
    #: The way back to a linear scale, where it is known.
    unlog: Unlog | None = None
    #: Whether that way leads to whole counts, scaled by row.
    recoverable: bool = False
    #: Whether the user said what it holds.
    stated: bool = False

    @property
    def words(self) -> str:
        return KINDS[self.kind]


def check_normalize(normalize: object) -> None:
    """Refuse an unknown value of the option."""
    check_choice("normalize option", normalize, ("auto", True, False, *get_args(Stated)))


def recognize(adata: AnnData, layer: str | None, normalize: Normalize = "auto") -> Contents:
    """What ``X`` or the layer holds: as the user says, or else as its values and a mark that fits them show."""
    check_normalize(normalize)
    matrix = get_matrix(adata, layer)
    if normalize != "auto":
        kind = normalize if isinstance(normalize, str) else "counts" if normalize else "log"
        unlog = {"linear": Unlog(), "log1p": Unlog(np.e)}.get(kind)
        return Contents(matrix, kind, unlog, unlog is not None and _recovers(unlog, _probe(matrix)), stated=True)
    x = _probe(matrix)
    found = _from_values(matrix, x, adata)
    marked = mark_of(adata).get("holds") if layer is None else None
    return Contents(matrix, marked) if marked and _mark_fits(marked, found, x, adata) else found


def mark_of(adata: AnnData) -> Mapping[str, Any]:
    """The mark on ``X``, which may be stale."""
    mark = adata.uns.get(MARK)
    return mark if isinstance(mark, Mapping) else {}


def cannot_tell(reason: str, name: str = "normalize") -> ValueError:
    """The refusal that names the choices."""
    return ValueError(
        f"Cannot tell what the matrix holds: {reason}. Say which it is: {option(name, 'counts')} (whole or not), "
        f"{option(name, 'linear')} (TPM, FPKM, CPM, arrays), {option(name, 'intensities')} (mass spectrometry), "
        f"{option(name, 'log1p')} (scanpy's log-normalised cells) or {option(name, 'log')} (to use it as it is)."
    )


def are_sparse_cells(matrix: Any) -> bool:
    """Whether there are many rows, with zeros throughout."""
    return looks_like_cells(matrix) and bool(np.count_nonzero(x := _probe(matrix)) < 0.7 * x.size)


def origin_of(adata: AnnData, found: Contents) -> tuple[str, Contents] | None:
    """The name and contents of another matrix of the data, from which this one was made. ``.raw`` is not looked at.

    For scaled values that is any matrix that is not scaled, and otherwise one of counts. Counts come first.
    """
    x = _probe(found.matrix)
    origins = [
        (name, other)
        for name, other in _others(adata)
        if (other.kind == "counts" or (found.kind == "scaled" and other.kind in ("log1p", "linear", "log")))
        and (_alike_by_gene if found.kind == "scaled" else _alike_by_row)(x, _probe(other.matrix))
    ]
    return min(origins, key=lambda pair: (pair[1].kind != "counts", pair[1].kind == "log"), default=None)


def no_unscaled(adata: AnnData, harm: str) -> ValueError:
    """The refusal of scaled values, which says where unscaled ones may be."""
    where = (
        "The unscaled values may be in adata.raw: pass adata.raw.to_adata()."
        if adata.raw is not None
        else "Keep the counts in a layer before scaling, or start again from them."
    )
    return ValueError(
        f"The matrix holds {KINDS['scaled']}, as by scanpy's scale, so {harm}, and no layer holds them unscaled. "
        f"{where} {option('normalize', False)} takes the values as they are."
    )


def _others(adata: AnnData) -> Iterator[tuple[str, Contents]]:
    for name in sorted(name for name in adata.layers if name is not None):
        yield f"the layer {name!r}", recognize(adata, name)
    if adata.isbacked or adata.X is not None:
        yield "X", recognize(adata, None)


def _probe_rows(count: int) -> Ints:
    """Three runs of rows, which are quick to read from a file."""
    starts = np.array([0, (count - _RUN) // 2, count - _RUN])
    return np.arange(count) if count <= 3 * _RUN else (starts[:, None] + np.arange(_RUN)).ravel()


def _probe(matrix: Any) -> Floats:
    return dense_rows(matrix, _probe_rows(matrix.shape[0]))


def _from_values(matrix: Any, x: Floats, adata: AnnData) -> Contents:
    finite = np.isfinite(x)
    values = x.ravel() if finite.all() else x[finite]
    if not values.size:
        return Contents(matrix, "log")
    low, high = values.min(), values.max()
    if low >= 0 and high > 1000 and _are_intensities(x):
        return Contents(matrix, "intensities")
    if holds_counts(values):
        return Contents(matrix, "counts")
    if x.shape[1] < _LEAST_GENES:
        return Contents(matrix, "log")
    if low < 0 and _is_scaled(matrix, x, adata):
        return Contents(matrix, "scaled")
    floored = low > -_MOST_LOG and np.count_nonzero(values <= low + 1e-5 * bool(low)) >= max(len(x), 2)
    # Columns with gaps are no part of any normalisation that can be undone.
    complete = x if finite.all() else x[:, finite.all(axis=0)]
    if low == 0 or (low > 0 and high > _MOST_LOG):
        return _not_negative(matrix, complete, values, adata)
    if high > _MOST_LOG:
        # Old arrays subtract a background, which leaves weak genes below 0 but far less so than strong ones are above.
        bottom, top = np.quantile(values, [0.01, 0.99])
        linear = top / 5 > max(-bottom, _MOST_LOG) and _is_skewed(values[values > 0])
        return Contents(matrix, "linear" if linear else "log")
    unlog = Unlog(2.0, float(low))
    if floored and _recovers(unlog, complete):
        return Contents(matrix, "log1p", unlog, recoverable=True)
    # Something other than 1 may have been added to TPM or FPKM. vst has a floor too, but above 0.
    if floored and complete.size and (complete.min(axis=1) <= low + 1e-5).all():
        linear = unlog.linear(complete).toarray() * 2**low
        if _are_millions(linear.sum(axis=1)) or (low < 0 and fade_to_zero(linear)):
            return Contents(matrix, "log1p", unlog)
    return Contents(matrix, "log")


def _not_negative(matrix: Any, x: Floats, values: Floats, adata: AnnData) -> Contents:
    positive = values[values > 0]
    zeros, high = 1 - len(positive) / len(values), positive.max()
    whole_share = np.mean(positive == np.rint(positive))
    if whole_share > 0.9 or (whole_share > 0.5 and high > _MOST_LOG):
        return Contents(matrix, "counts")
    skewed = _is_skewed(positive)
    ways = [Unlog()] + [Unlog(base) for base in _BASES if zeros and high <= _MOST_LOG]
    for unlog in ways if zeros else ():
        if _recovers(unlog, x):
            return Contents(matrix, "log1p" if unlog.base else "linear", unlog, recoverable=True)
    for unlog in ways if zeros or skewed else ():
        if _has_even_totals(unlog, x) and (unlog.base or skewed or zeros > 0.3):
            return Contents(matrix, "log1p" if unlog.base else "linear", unlog)
    if zeros and _were_divided_by_deviations(x, adata):
        return Contents(matrix, "scaled")
    if 1 < high <= _MOST_LOG and zeros > 0.3 and (base := _base_of_rounded(x)):
        return Contents(matrix, "log1p", Unlog(base))
    cells = zeros > 0.3 and looks_like_cells(matrix)
    if skewed or (cells and high > _MOST_LOG):
        # Estimated counts keep the size of their libraries, and their weakest genes have about one read.
        deep = zeros > 0.02 and np.median(x.sum(axis=1)) > 2e6 and 0.3 < np.quantile(positive, 0.05) < 5
        counts = deep or (cells and np.median(positive) < 5)
        return Contents(matrix, "counts") if counts else Contents(matrix, "linear", Unlog())
    if high > 4 * _MOST_LOG and x.size and np.ptp(np.log1p(np.median(x, axis=1))) > np.log(1.25):
        return Contents(matrix, "unknown")
    # Scores and shares stay under 1.
    if not 1 < high <= _MOST_LOG or zeros < (0.3 if looks_like_cells(matrix) else 0.002):
        return Contents(matrix, "log")
    logged = adata.uns.get("log1p")
    return Contents(matrix, "log1p", Unlog(logged.get("base") or np.e) if isinstance(logged, Mapping) else None)


def _are_intensities(x: Floats) -> bool:
    """Counts fade to 0 through small numbers. An intensity is large or missing."""
    seen = x > 0
    weakest, middle = np.quantile(x[seen][:: 1 + seen.sum() // 50_000], [0.01, 0.5])
    # In a shallow library, such as a cell's, one read is many counts per million.
    if weakest < 50 or np.allclose(x.sum(axis=1), 1e6, rtol=1e-3) or ((x == 0).any() and _recovers(Unlog(), x)):
        return False
    whole, gappy = holds_counts(x[seen]), seen.any(axis=0) & ~seen.all(axis=0)
    if gappy.mean() >= 0.02:
        return bool(np.median(x[:, gappy][seen[:, gappy]]) >= (1000 if whole else 100))
    # No library is deep enough to give the typical gene so many reads.
    return bool(middle > 1e5 and (whole or np.quantile(x[seen], 0.99) > 5 * middle))


def _is_scaled(matrix: Any, x: Floats, adata: AnnData) -> bool:
    if len(x) < 3:
        return False
    # scanpy's Pearson residuals are centred and scaled by a model, so only roughly.
    if "pearson_residuals_normalization" in adata.uns and abs(np.nanmean(x)) < 0.3:
        return True
    x = x[:, :: 1 + x.shape[1] // 1000]
    if not (x := x[:, np.ptp(x, axis=0) > 0]).size:
        return False
    # Values that are standard normal by nature have means near 0, but not exactly.
    deviations = np.quantile(x.std(axis=0), [0.25, 0.75])
    alike = np.ptp(deviations) < (1e-3 if len(x) == adata.n_obs else 0.3) and 0.8 < deviations.mean() < 1.2
    if alike and np.median(np.abs(column_sums(matrix))) < 0.02 * np.sqrt(adata.n_obs):
        return True
    # In cells, scaling moves each gene's zeros to a negative value of its own. That shows in any subset of them.
    lowest = x.min(axis=0)
    tied = (lowest < 0) & (np.count_nonzero(x == lowest, axis=0) >= max(len(x) / 4, 3))
    if tied.mean() > 0.3 and len(np.unique(lowest[tied])) > tied.sum() / 4:
        return True
    return abs(x.mean()) < 0.3 and _were_divided_by_deviations(x, adata)


def _were_divided_by_deviations(x: Floats, adata: AnnData) -> bool:
    """Whether scanpy's scale has left its columns, and the genes still vary as it left them."""
    return {"mean", "std"} <= set(adata.var.columns) and 0.7 < np.sqrt(x.var(axis=0).mean()) < 1.4


def _base_of_rounded(x: Floats) -> float | None:
    """The base in which a row's two lowest values stand for one read and two. That survives rounding."""
    pairs = np.array([pair for row in x if len(pair := np.unique(row[row > 0])[:2]) == 2]).reshape(-1, 2)
    for base in _BASES if len(pairs) >= _RUN and np.ptp(pairs[:, 0]) else ():
        ones, twos = np.expm1(pairs * np.log(base)).T
        if np.median(np.abs(twos / ones - 2)) < 0.01:
            return base
    return None


def _recovers(unlog: Unlog, x: Floats) -> bool:
    if not x.size or (unlog.base and x.max() > 4 * _MOST_LOG):
        return False
    # The first row alone settles nearly every matrix that is not made from counts.
    for rows in (x[:1], x):
        counts, units = unlog.counts_and_units(rows)
        if np.isnan(units).any():
            return False
    # Numbers that were merely rounded are multiples too, of a unit that all rows share.
    unit = np.median(units) * (unlog.base or 1) ** unlog.floor
    power = np.rint(np.log10(unit))
    # Only the logs of counts that were never scaled have a unit of 1.
    rounded = np.isclose(unit, 10**power, rtol=1e-4 if unlog.base else 1e-6) and (unlog.base is None or power < 0)
    # Any large number is close to some multiple, so only the small ones are evidence.
    distinct = np.unique(counts[[np.diff(counts.indptr).argmax()]].data)
    # In a few weak genes no cell has three values, but many have one and its double, each at a scale of its own.
    doubled = ((counts == 1).sum(axis=1) > 0) & ((counts == 2).sum(axis=1) > 0)
    many = len(np.unique(units[doubled])) >= _LEAST_DOUBLED
    return not rounded and bool(many or np.count_nonzero(distinct < 2000) >= max(3, len(distinct) / 10))


def _has_even_totals(unlog: Unlog, x: Floats) -> bool:
    totals = unlog.linear(x).sum(axis=1)
    totals = totals[totals > 0]
    if len(totals) < 3:
        return False
    return bool(np.ptp(totals) < 2e-3 * totals.mean()) or _are_millions(totals)


def _are_millions(totals: Floats) -> bool:
    # Dropping the weak genes takes little from a million.
    return bool(0.97e6 < totals.min() <= totals.max() < 1.001e6)


def _mark_fits(marked: str, found: Contents, x: Floats, adata: AnnData) -> bool:
    """Whether the values could be what the mark says. It outlives them when the user replaces ``X``."""
    match marked:
        case "log_cpm":
            return _is_log_cpm(x, adata)
        case "intensities":
            positive = x[x > 0]
            return bool(not (x < 0).any() and positive.size and np.quantile(positive, 0.25) > 2 * _MOST_LOG)
        case "scores":
            return found.kind != "counts" or not x.any() or x.max() <= 1
        case "log":
            return found.kind == "log1p" and found.unlog is None
        case "counts" | "linear":
            # Values that lead back to counts, or that are logged, speak for themselves.
            plain = found.kind != "log1p" or found.unlog is None
            return plain and not found.recoverable and not holds_counts(x) and x.min() >= 0 and _is_skewed(x[x > 0])
    return False


def _is_skewed(positive: Floats) -> bool:
    """Whether the values spread over orders of magnitude, as expression does until it is logged."""
    if positive.max(initial=0) <= _MOST_LOG:
        return False
    lower, middle, upper, top = np.quantile(positive, [0.1, 0.5, 0.9, 0.99])
    return bool(top / 4 > middle and upper / 4 > lower)


def _is_log_cpm(x: Floats, adata: AnnData) -> bool:
    mean_library, obs = mark_of(adata).get("mean_library"), as_frame(adata.obs)
    if not (mean_library and "counts" in adata.layers and {"library_size", "tmm_factor"} <= set(obs)):
        return False
    libraries = (obs["library_size"] * obs["tmm_factor"]).to_numpy(dtype=float)[_probe_rows(adata.n_obs)]
    counts = _probe(get_matrix(adata, "counts"))
    return counts.min() >= 0 and np.allclose(x, log_cpm(counts, libraries, mean_library), rtol=0, atol=1e-4)


def _alike_by_row(x: Floats, counts: Floats) -> bool:
    """Whether each row has the zeros of the counts, and its other values in their order."""
    if not np.array_equal(x > x.min() + 1e-5 * bool(x.min()), counts > 0):
        return False
    for row, own in zip(x, counts, strict=True):
        if (np.diff(row[own > 0][np.argsort(own[own > 0])]) < -1e-3).any():
            return False
    return True


def _alike_by_gene(x: Floats, other: Floats) -> bool:
    """Whether the typical gene is high and low in the same rows."""
    x, other = x - x.mean(axis=0), other - other.mean(axis=0)
    lengths = np.linalg.norm(x, axis=0) * np.linalg.norm(other, axis=0)
    varies = lengths > 1e-9
    return bool(varies.any() and np.median((x * other).sum(axis=0)[varies] / lengths[varies]) > 0.3)
