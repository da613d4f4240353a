"""One test for several kinds of signal."""

import numpy as np
import pandas as pd
from anndata import AnnData

from pygsa._docstrings import TESTS, documented
from pygsa.analysis.options import Mask, Normalize, Rng, SetsLike, as_seed
from pygsa.analysis.run import Call
from pygsa.analysis.score_rows import (
    for_lopsided,
    gene_shares,
    set_signs,
    spread_shares,
    tally_columns,
    variance_notes,
    with_permuted,
)
from pygsa.analysis.table import Rows, note_where, notes, rows
from pygsa.design import Design
from pygsa.methods import OMNIBUS
from pygsa.sets.matched import MatchedSets
from pygsa.stats.apart import resample_sets
from pygsa.stats.arrays import TINY, Floats, Ints
from pygsa.stats.fits import Fit
from pygsa.stats.quadratic.kernels import MOST_KEPT
from pygsa.stats.quadratic.lopsided import sets_of_lopsided_genes
from pygsa.stats.quadratic.omnibus import SIGNALS, combine, comparable_genes, signal_tests
from pygsa.stats.quadratic.omnibus_permutations import ROWS_PER_SET, signals_null
from pygsa.stats.quadratic.score_tests import LinearNull


@documented(TESTS)
def omnibus(
    adata: AnnData,
    sets: SetsLike,
    design: Design,
    *,
    layer: str | None = None,
    mask: Mask = None,
    gene_symbols: str | None = None,
    normalize: Normalize = "auto",
    min_size: int = 15,
    max_size: int | None = 500,
    rng: Rng = 0,
    n_jobs: int | None = None,
    key_added: str | None = None,
) -> pd.DataFrame:
    """Find the gene sets that are related to the outcome, when you do not know what kind of change to expect.

    It runs five tests on each set, each aimed at another kind of change, and combines them into one p-value. That
    p-value allows for having tried five tests, as the smallest of the five would not.

    ``shift``
        The genes move up or down together. This is the t or F test of their sum.
    ``mixed``
        Many genes move, some up and some down. This is the linear global test.
    ``sparse``
        A few genes move strongly. This combines the genes' own p-values.
    ``components``
        A change is hidden behind variation that the genes share. This tests the first 1, 2, 4, … 32 principal
        components.
    ``nonlinear``
        The spread changes, or the response is curved. This is the Gaussian kernel test without its linear part.

    The null hypothesis is self-contained: the set is not associated with the outcome, given the covariates and blocks.
    Samples are the replicates. Every gene is given the same variance first.

    Returns
    -------
    {result_table}

    ``statistic`` is −log₁₀ of the smallest of the five p-values, which are ``pval_shift``, ``pval_mixed``,
    ``pval_sparse``, ``pval_components`` and ``pval_nonlinear``. ``effect`` is the share of a gene's variance that the
    outcome explains, averaged over the set. ``signal`` is the kind of change that fits best: ``shift``, ``mixed``,
    ``sparse`` or ``nonlinear``. It means something only where ``pval`` is small, and ``genes`` and ``direction`` follow
    it. ``n_components`` is the number of components that did best.

    {permutation_columns}

    Notes
    -----
    P-values are combined by Cauchy's method, which allows them to be correlated. Survival is tested through its
    martingale residuals. For survival, a skewed outcome, or groups more uneven than 1 to 2, each gene's values are
    replaced by the normal scores of their ranks, so that outliers cannot make p too small. A set whose genes stay
    skewed, such as those that are nearly always 0, gets its five p-values from permutations, and a note.

    References
    ----------
    Liu and Xie (2020), Journal of the American Statistical Association 115, 393.

    Examples
    --------
    >>> adata = pygsa.datasets.golub()
    >>> design = pygsa.Design("subtype", reference="ALL")
    >>> table = pygsa.tl.omnibus(adata, "hallmark", design)
    >>> table[["gene_set", "signal", "padj"]].head(3)
                           gene_set signal          padj
    0       HALLMARK_UV_RESPONSE_UP  mixed  5.913231e-08
    1            HALLMARK_APOPTOSIS  mixed  5.913231e-08
    2  HALLMARK_IL2_STAT5_SIGNALING  mixed  6.835634e-08
    """
    call = Call(adata, sets, design, layer, mask, gene_symbols, normalize, min_size, max_size, n_jobs, key_added)
    return call.test(OMNIBUS, compute, rng=as_seed(rng), n_jobs=n_jobs)


def compute(fit: Fit, sets: MatchedSets, *, rng: int, n_jobs: int | None) -> Rows:
    null = LinearNull(fit.model)
    x, tied = comparable_genes(fit.x, fit.model, n_jobs)
    tests = signal_tests(x, sets.incidence, null, n_jobs)

    def permuted(chosen: Ints) -> Rows:
        # Each set's rows over the samples are kept while it is permuted, so a large study takes a few sets at a time.
        batches = np.cumsum((sets.sizes[chosen] + ROWS_PER_SET) * fit.model.n) // (MOST_KEPT // 2)
        parts = [permuted_batch(chosen[batches == batch]) for batch in np.unique(batches)]
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    def permuted_batch(chosen: Ints) -> Rows:
        some = sets.take(chosen)
        null_for = signals_null(x, some.incidence, null, n_jobs)
        observed = null_for(np.arange(len(SIGNALS) * len(some)))(fit.model.observed_order)[0]
        draws = fit.draws(rng)
        tally = resample_sets(observed, null_for, draws, for_lopsided(rng, n_jobs), tail="upper")
        pvals = dict(zip(SIGNALS, tally.pval.reshape(len(SIGNALS), -1), strict=True))
        at_floor = tally.at_floor.reshape(len(SIGNALS), -1).any(axis=0)
        own = {name: column[chosen] for name, column in tests.items()} | pvals
        found = _rows(
            fit, some, x, null, own, note_where(at_floor, "p is at its floor in at least one of the five tests")
        )
        return found | {name: column.reshape(len(SIGNALS), -1).max(axis=0) for name, column in tally.columns.items()}

    lopsided = sets_of_lopsided_genes(null.residuals, x, tied, sets.incidence)
    return with_permuted(_rows(fit, sets, x, null, tests, ""), lopsided, permuted)


def _rows(
    fit: Fit, sets: MatchedSets, x: Floats, null: LinearNull, tests: dict[str, Floats], note: np.ndarray | str
) -> Rows:
    pval, signal = combine(tests)
    pvals = {f"pval_{name}": np.maximum(tests[name], TINY) for name in SIGNALS}
    shares, gene_signs = gene_shares(x, fit, null)
    shift = np.sign(sets.incidence @ (np.sqrt(shares) * gene_signs))
    sign = np.select([signal == "shift", signal == "nonlinear"], [shift, 0], set_signs(sets, shares, gene_signs))
    return rows(
        sets,
        statistic=np.abs(np.log10(np.min(list(pvals.values()), axis=0))),
        effect=tests["explained"] * null.basis.shape[1],
        sign=sign,
        pval=pval,
        genes=_drivers(fit, sets, x, null, signal, shift),
        note=notes(variance_notes(sets, x), note),
        signal=signal,
        n_components=tests["count"].astype(np.int64),
        **pvals,
        **tally_columns(None),
    )


def _drivers(fit: Fit, sets: MatchedSets, x: Floats, null: LinearNull, signal: np.ndarray, shift: Floats) -> np.ndarray:
    """The genes that carry each set's kind of signal more than chance would have them."""
    (shares, signs), spread = gene_shares(x, fit, null), spread_shares(x, fit, null)
    chance, genes = 1 / fit.model.null_df, np.full(len(sets), "", dtype=object)
    strong = null.explained_pvals(shares * null.basis.shape[1], 1) <= 0.01
    kinds = (
        (signal != "", shares, shares > chance),
        ((signal == "shift") & (shift > 0), shares, (shares > chance) & (signs > 0)),
        ((signal == "shift") & (shift < 0), shares, (shares > chance) & (signs < 0)),
        ((signal == "sparse") & (sets.incidence @ strong), shares, strong),
        (signal == "nonlinear", spread, spread > chance),
    )
    for chosen, strength, among in kinds:
        genes[chosen] = sets.strongest(strength, rows=np.flatnonzero(chosen), among=among)
    return genes
