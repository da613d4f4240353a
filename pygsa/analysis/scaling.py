"""From samples as they were read to the values that a model is fitted to."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import special

from pygsa._messages import NotTestableError, option
from pygsa.analysis.samples import Samples
from pygsa.matrix.contents import Contents
from pygsa.matrix.depth_response import Response, common_level
from pygsa.matrix.logs import Logs, as_counts_if_possible, on_log_scale, unlogged
from pygsa.matrix.unlogging import Unlog, voom_counts
from pygsa.record import mention, warn
from pygsa.stats.arrays import TINY, Bools, Floats, Ints
from pygsa.stats.model import Model
from pygsa.stats.per_gene.linear_values import depth_ratio, fade_to_zero, shallow_counts, straightened
from pygsa.stats.per_gene.normalization import depth_offsets, even_depths, expressed, log_cpm, thinned, tolerable_ratio

# Without counts to thin, a smaller gap in depth is acted on.
_MOST_RATIO = 1.5
_EVEN_TOTALS = 0.03
_MOST_RATIO_IN_SCORES = 1.03
_COMMON_CHANGE_P = 0.01
_FILLING_ROUNDS = 10


def scaled(samples: Samples, members: Ints, model: Model) -> Logs:
    """These rows of the samples, which are those of the model, normalised as what they hold calls for."""
    # Every gene takes part, so that a mask does not change the values of the genes it keeps.
    values = _normalized(samples, members, model)
    if not (wanted := samples.wanted[values.kept]).any():
        raise NotTestableError(
            f"No gene in {option('mask')} or {option('universe')} is expressed. Widen it, or pass "
            f"{option('normalize', False)}."
        )
    return values.only(wanted)


def _normalized(samples: Samples, members: Ints, model: Model) -> Logs:
    x = samples.x if len(members) == len(samples.x) else samples.x[members]
    held, names = samples.held, samples.obs.index[members]
    if held.kind == "log1p":
        x, held = _unlogged_if_biased(x, held, names, samples.genes, model)
    elif held.kind == "log" and not held.stated:
        x, held = _counts_if_biased(x, held, model)
    if samples.unguarded:
        _check_common_level(x, model)
    if samples.response is not None:
        x = _scores_at_even_depth(x, samples.response, members, model)
    x, held = as_counts_if_possible(x, held)
    if held.kind == "linear" and (counts := shallow_counts(x)) is not None:
        text = "The matrix holds normalised values in which single reads show, so the counts were estimated from them."
        mention("recovered", text, held="linear")
        x, held = counts, Contents(counts, "counts")
    if held.kind == "counts" and samples.normalize is not True:
        if (even := _at_even_depth(x, names, samples.genes, model)) is x and samples.libraries is not None:
            libraries = samples.libraries[members]
            return Logs(log_cpm(x, libraries), np.ones(x.shape[1], dtype=bool), True, x, libraries)
        x = even
    logs = on_log_scale(x, held, names, model.smallest_group)
    if held.kind == "linear" and (ratio := depth_ratio(x, model)) > _MOST_RATIO:
        warn(
            "straightened",
            "Depth seems to differ with the outcome, which would look like a change in every weakly expressed gene, so "
            "each sample's drift among those genes was removed. Counts would allow a more exact correction.",
            ratio=ratio,
        )
        return replace(logs, x=straightened(logs.x, logs.prior))
    return logs


def _unlogged_if_biased(
    x: Floats, held: Contents, samples: pd.Index, genes: pd.Index, model: Model
) -> tuple[Floats, Contents]:
    """Logs of normalised counts stay as they are, unless depth, strong genes or silent ones would mislead."""
    if not np.isfinite(x).all():
        return x, held
    unlog = held.unlog or Unlog(2.0)
    linear = unlog.linear(x).toarray()
    if held.unlog and np.ptp(totals := linear.sum(axis=1)) < _EVEN_TOTALS * totals.mean():
        return unlogged(x, held, "scaled by totals that a few strong genes can sway")
    if held.recoverable and np.isclose(np.where(linear > 0, linear, np.inf).min(axis=1), 1, atol=1e-4).all():
        return unlogged(x, held, "in libraries that were never scaled")
    if fade_to_zero(linear):
        return unlogged(x, held, "with genes that are too weak to test")
    if held.recoverable and not np.isnan((found := unlog.counts_and_units(x))[1]).any():
        # What a read is worth tells a row's depth even where most genes were dropped after it was scaled.
        counts, units = found[0].toarray(), found[1]
        (offsets, ratio), most = _known_depth_offsets(1 / units, counts.any(axis=1), model), _MOST_RATIO
        if ratio > tolerable_ratio(counts, np.inf):
            # The genes that are left may have changed together, so each row keeps the scale that all genes gave it.
            shares = np.exp(offsets.min() - offsets)
            even = _thinned_by_name(counts, counts.sum(axis=1) * shares, ratio, samples, genes, whole=False)
            return unlog.floor + np.log1p(even * (units / shares)[:, None]) / np.log(unlog.base or np.e), held
    elif (counts := shallow_counts(linear)) is not None:
        ratio, most = depth_offsets(counts.sum(axis=1), model)[1], tolerable_ratio(counts, _MOST_RATIO)
    else:
        ratio, most = depth_ratio(linear, model), _MOST_RATIO
    return unlogged(x, held, "whose depth differs with the outcome") if ratio > most else (x, held)


def _known_depth_offsets(depths: Floats, known: Bools, model: Model) -> tuple[Floats, float]:
    """A row with no read in these genes does not show its depth, so it gets that of the rows with a like outcome."""
    logs = np.log(depths)
    for _ in range(_FILLING_ROUNDS if known.any() and not known.all() else 0):
        offsets = depth_offsets(np.exp(logs), model)[0]
        logs = np.where(known, logs, offsets + (logs - offsets)[known].mean())
    return depth_offsets(np.exp(logs), model)


def _counts_if_biased(x: Floats, held: Contents, model: Model) -> tuple[Floats, Contents]:
    """voom's values stay as they are, unless depth could pass for a change."""
    if (counts := voom_counts(x)) is None or depth_offsets(counts.sum(axis=1), model)[1] <= _MOST_RATIO:
        return x, held
    text = "The matrix holds voom's log-CPM, whose depth differs with the outcome, so the counts were worked out."
    warn("unlogged", text, held=held.kind)
    return counts, Contents(counts, "counts")


def _scores_at_even_depth(x: Floats, response: Response, members: Ints, model: Model) -> Floats:
    offsets, ratio = depth_offsets(response.depths[members], model)
    if ratio <= _MOST_RATIO_IN_SCORES:
        return x
    warn(
        "thinned",
        f"Cells' depth differs {ratio:.2f}-fold with the outcome, which moves nearly every score, so the deeper "
        f"samples' scores were brought to the depth of the others. {option('normalize', False)} keeps them.",
        ratio=ratio,
    )
    return x + response.changes(members, offsets.min() - offsets)


def _check_common_level(x: Floats, model: Model) -> None:
    """Refuse a change that nearly all columns share, since depth could have made it."""
    level, tested = model.residualize(common_level(x)[:, None])[:, 0], model.tested_basis.shape[1]
    explained = np.square(model.tested_basis.T @ level).sum() / max(level @ level, TINY)
    if special.betainc(model.residual_df / 2, tested / 2, max(1 - explained, 0)) < _COMMON_CHANGE_P:
        raise ValueError(
            "Nearly all columns rise and fall together from cell to cell, as scores do with sequencing depth, and "
            "their common level differs with the outcome, so depth could pass for biology. To compare scores at one "
            "depth, store them with pygsa.tl.score(..., key_added=) and test pygsa.tl.get_scores. "
            f"{option('normalize', False)} tests the values as they are."
        )


def _at_even_depth(counts: Floats, samples: pd.Index, genes: pd.Index, model: Model) -> Floats:
    # Counts that are negative or missing are refused later.
    if not 0 <= counts.min() <= counts.max() < np.inf or (found := even_depths(counts, model)) is None:
        return counts
    even = _thinned_by_name(counts, *found, samples, genes)
    # A cell with a few reads can lose all of them, or all that are in expressed genes. It then stays whole.
    even = np.where(even.any(axis=1, keepdims=True), even, counts)
    if even.any(axis=1).all() and (kept := expressed(even, model.smallest_group)).any():
        return np.where(even.any(axis=1, where=kept, keepdims=True), even, counts)
    return even


def _thinned_by_name(
    counts: Floats, depths: Floats, ratio: float, samples: pd.Index, genes: pd.Index, whole: bool = True
) -> Floats:
    warn(
        "thinned",
        f"Library size differs {ratio:.1f}-fold with the outcome, which would look like a change in every weakly "
        f"expressed gene, so deeper libraries are thinned to about {np.median(depths):,.0f} counts. "
        f"{option('normalize', whole)} keeps them whole.",
    )
    # In order of name, so that the reads kept do not depend on the order of rows or columns.
    by_name = np.ix_(*(np.argsort(names.to_numpy().astype(str), kind="stable") for names in (samples, genes)))
    even = np.empty_like(counts)
    even[by_name] = thinned(counts[by_name], depths[by_name[0][:, 0]])
    return even
