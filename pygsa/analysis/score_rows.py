"""What the global, kernel and omnibus tests share: weighted genes going in, and each gene's part coming out."""

from collections.abc import Callable, Mapping
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from scipy import sparse

from pygsa._messages import check_choice, check_count, examples, keyword, option
from pygsa.analysis.table import Rows, note_where, notes, rows
from pygsa.record import warn
from pygsa.sets.identifiers import as_identifiers
from pygsa.sets.matched import MatchedSets
from pygsa.stats.apart import Apart
from pygsa.stats.arrays import TINY, Bools, Floats, Ints
from pygsa.stats.fits import Fit
from pygsa.stats.model import sum_squares
from pygsa.stats.quadratic.grams import map_genes
from pygsa.stats.quadratic.score_tests import Null
from pygsa.stats.resampling import Resampling
from pygsa.stats.set_sums import set_sums
from pygsa.stats.tally import Tally

Weights: TypeAlias = Mapping[Any, float] | pd.Series | None

# A set is up or down when genes of that direction hold this share of its influence.
_ONE_DIRECTION = 0.8
#: The count of permutations where they are needed and not asked for.
NEEDED_PERMUTATIONS = 1000
#: The most for a lopsided set, which cost about as much as splitting does.
LOPSIDED_LIMIT = 20_000


def adjusted_genes(fit: Fit, genes: pd.Index, scale: bool = False, weights: Weights = None) -> Floats:
    """Samples × genes, scaled, without the blocks and covariates."""
    adjusted = map_genes(fit.model.residualize, fit.x, 1)
    adjusted *= gene_scales(fit, genes, scale, weights)
    return adjusted


def gene_scales(fit: Fit, genes: pd.Index, scale: bool, weights: Weights) -> Floats:
    """What each gene is multiplied by. As in globaltest, standardising uses the deviation before adjustment."""
    check_choice("scale option", scale, (True, False))
    scales = np.ones(len(genes)) if weights is None else np.sqrt(_weight_array(weights, genes))
    return scales / np.where(np.ptp(fit.x, axis=0) > 0, fit.x.std(axis=0, ddof=1), 1) if scale else scales


def check_permutations(plan: Resampling) -> None:
    """Refuse a limit on permutations that are not asked for."""
    check_count("permutations", plan.permutations, minimum=0)
    if plan.max_permutations and not plan.permutations:
        raise ValueError(
            f"{keyword('max_permutations')} has no effect on the asymptotic test. "
            f"Set {option('permutations')} too, or drop it."
        )


def for_lopsided(rng: int, n_jobs: int | None) -> Resampling:
    """How lopsided sets are permuted."""
    return Apart(NEEDED_PERMUTATIONS, LOPSIDED_LIMIT, rng, n_jobs)


def tally_columns(tally: Tally | None) -> dict[str, Any]:
    """For a test that may be asymptotic: how many permutations each set had, and whether they limit its p-value."""
    return tally.columns if tally else {"log2err": 0.0, "permutations": 0, "at_floor": False}


def with_permuted(asymptotic: Rows, lopsided: Bools, permuted_rows: Callable[[Ints], Rows]) -> Rows:
    """The asymptotic rows, with those of lopsided sets replaced by permuted ones that say so."""
    chosen = np.flatnonzero(lopsided)
    if not chosen.size:
        return asymptotic
    warn(
        "lopsided",
        f"Outlying samples would make the usual p-value too small for {len(chosen):,} of {len(lopsided):,} sets, so "
        "those were tested by permuting the samples. The note column marks them.",
    )
    permuted = permuted_rows(chosen)
    # Sets at the floor tie, and only their asymptotic p-values can tell them apart.
    unchecked = [
        f"the asymptotic p, which may be far too small, is {distrusted:.1e}" if floored and distrusted < pval else ""
        for floored, pval, distrusted in zip(
            permuted["at_floor"], permuted["pval"], asymptotic["pval"][chosen], strict=True
        )
    ]
    permuted["note"] = notes("p is from permutations: the outcome is lopsided", permuted["note"], unchecked)
    merged = {name: column.copy() for name, column in asymptotic.items()}
    for name, column in merged.items():
        column[chosen] = permuted[name]
    return merged


def gene_shares(x: Floats, fit: Fit, null: Null) -> tuple[Floats, Floats]:
    """Each gene's sum of squares along the outcome, and its sign, which is 0 where the design has no direction."""
    products = null.residuals.T @ x
    return sum_squares(products), np.sign(products[0]) * fit.model.signed


def spread_shares(x: Floats, fit: Fit, null: Null) -> Floats:
    """The share of each gene's squared values that the outcome explains: a change in spread, or a U shape."""

    def shares(genes: Floats) -> Floats:
        squares = fit.model.residualize(np.square(genes))
        return sum_squares(null.residuals.T @ squares) / np.maximum(sum_squares(squares), TINY)

    return map_genes(shares, x, 1)


def set_signs(sets: MatchedSets, influence: Floats, signs: Floats) -> Floats:
    """The direction of each set: that of most of its influence, or 0."""
    balance = (sets.incidence @ (influence * signs)) / np.maximum(sets.incidence @ influence, TINY)
    return np.sign(balance) * (np.abs(balance) >= 2 * _ONE_DIRECTION - 1)


def variance_notes(sets: MatchedSets, x: Floats) -> np.ndarray:
    """A note for each set with nothing to test."""
    return note_where(sets.incidence @ sum_squares(x) == 0, "no variance")


def score_rows(
    fit: Fit,
    sets: MatchedSets,
    x: Floats,
    null: Null,
    results: Floats,
    tally: Tally | None,
    genes: list[str] | None = None,
) -> Rows:
    """The table's rows from each set's statistic, expectation, standard deviation and p-value."""
    influence, signs = gene_shares(x, fit, null)
    if genes is None:
        genes = sets.strongest(influence, among=influence * fit.model.null_df > sum_squares(x))
    return rows(
        sets,
        statistic=results[:, 0],
        effect=np.divide(results[:, 0], results[:, 1], out=np.zeros(len(sets)), where=results[:, 1] > 0),
        sign=set_signs(sets, influence, signs),
        pval=results[:, 3],
        genes=genes,
        note=notes(variance_notes(sets, x), tally.notes if tally else ""),
        expected=results[:, 1],
        std_dev=results[:, 2],
        model=np.full(len(sets), null.name, dtype=object),
        **tally_columns(tally),
    )


def _weight_array(weights: Weights, genes: pd.Index) -> Floats:
    if not isinstance(weights, Mapping | pd.Series):
        raise ValueError(
            f"{keyword('weights')} must be a dict or Series from gene to weight, not a {type(weights).__name__}."
        )
    given = pd.to_numeric(pd.Series(weights), errors="coerce").astype(float)
    given.index = pd.Index(as_identifiers(given.index))
    if (wrong := ~(np.isfinite(given) & (given >= 0)) | given.index.duplicated()).any():
        raise ValueError(
            f"{keyword('weights')} needs one finite number from 0 up for each gene. "
            f"Correct {examples(given.index[wrong])}."
        )
    if not genes.isin(given.index).any():
        raise ValueError(
            f"{keyword('weights')} names {examples(given.index)}, but the data has {examples(genes)}. "
            "Use the data's names."
        )
    return given.reindex(genes, fill_value=1).to_numpy()


def with_set_sums(x: Floats, incidence: sparse.csr_array, weight: float) -> tuple[Floats, sparse.csr_array]:
    """The genes and sets, with each set's sum as a further gene of this weight."""
    if not isinstance(weight, Real | np.bool_) or not 0 <= weight < np.inf:
        raise ValueError(f"{keyword('directional')} must be True, False or a weight from 0 up, not {weight!r}.")
    if not weight:
        return x, incidence
    own_sum = sparse.eye_array(incidence.shape[0], dtype=bool, format="csr")
    return np.hstack([x, float(weight) ** 0.5 * set_sums(incidence, x)]), sparse.hstack([incidence, own_sum], "csr")
