"""Over-representation analysis."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from pygsa._messages import check_choice
from pygsa.analysis.options import Mask, Normalize, SetsLike, Shared
from pygsa.analysis.run import run_test
from pygsa.analysis.selection import Selection, gene_strength, hit_signs, select
from pygsa.analysis.table import Rows, note_where, rows
from pygsa.design import Design
from pygsa.methods import METHODS
from pygsa.sets.matched import MatchedSets
from pygsa.stats.fits import Fit
from pygsa.stats.per_set import counts


def ora(
    data: Any,
    sets: SetsLike,
    design: Design | None = None,
    *,
    universe: Iterable[Any] | None = None,
    top: int | None = None,
    fraction: float | None = None,
    padj: float | None = None,
    lfc: float | None = None,
    direction: str = "auto",
    test: str = "fisher",
    statistic: str = "moderated_t",
    collapse: str | None = None,
    key: str = "rank_genes_groups",
    layer: str | None = None,
    mask: Mask = None,
    gene_symbols: str | None = None,
    normalize: Normalize = "auto",
    min_size: int = 15,
    max_size: int | None = 500,
    n_jobs: int | None = None,
    key_added: str | None = None,
) -> pd.DataFrame:
    """Ask whether each set holds more of the picked genes than chance would give it.

    The null hypothesis is competitive, and its unit is the gene: the picked genes are a random draw from the
    universe. Correlated genes break that assumption and make p-values too small; :func:`camera` and :func:`gsea`
    allow for them. The test is one-sided.

    Parameters
    ----------
    data
        An AnnData with a design; a gene table or ranking; an AnnData that holds scanpy's ``rank_genes_groups``;
        or a list of genes, with ``universe``.
    universe
        The genes that could have been picked, whether or not they are in any set. By default, all that were tested,
        less those that are constant or seldom detected, which could hardly have been picked.
    top, fraction
        Pick this many genes, or this share of the universe, with the largest statistics.
    padj, lfc
        Pick genes with at most this FDR, or at least this absolute effect. They combine with each other and with
        ``top`` or ``fraction``. With no rule at all, ``padj`` is 0.05.
    direction
        Pick among ``"up"``, ``"down"`` or ``"both"``. The default is both, except for scanpy's and Seurat's markers
        of one cluster against the rest: only the genes that are up describe that cluster.
    test
        ``"fisher"`` and ``"hypergeometric"`` are the same exact test. ``"binomial"`` draws genes with replacement,
        ``"z"`` is its normal approximation, and ``"chi_square"`` is Pearson's test.
    statistic
        The gene statistic, as in :func:`gene_stats`, for an AnnData with a design.

    Returns
    -------
    The result table. ``statistic`` is the count of picked genes in the set, ``effect`` the natural log odds ratio
    with a half added to each cell, and ``expected`` the count that chance would give. ``direction`` is ``mixed``
    unless all of the set's picked genes moved the same way.

    References
    ----------
    Drăghici et al. (2003), Global functional profiling of gene expression, Genomics 81.
    """
    shared = Shared(
        layer,
        mask,
        gene_symbols,
        normalize,
        min_size,
        max_size,
        n_jobs,
        key_added,
        universe=universe,
        collapse=collapse,
        key=key,
    )
    selection = Selection(top, fraction, padj, lfc, direction)
    return run_test(
        METHODS["ora"], _compute, data, sets, design, shared, test=test, statistic=statistic, selection=selection
    )


def _compute(data: Fit | pd.DataFrame, sets: MatchedSets, *, test: str, statistic: str, selection: Selection) -> Rows:
    check_choice("test", test, counts.TESTS)
    table, picked = select(data, sets.genes, selection.suited_to(data), statistic)
    hits = sets.incidence @ picked.astype(np.int32)
    cells = (hits, sets.sizes, int(picked.sum()), len(picked))
    expected = sets.sizes * picked.mean()
    rough = (test in ("chi_square", "z")) & ((expected < 5) | (sets.sizes < 5))
    return rows(
        sets,
        statistic=hits,
        effect=counts.log_odds_ratio(*cells),
        sign=hit_signs(data, table, picked, sets.incidence),
        pval=counts.TESTS[test](*cells),
        genes=sets.strongest(gene_strength(table), among=picked),
        note=note_where(rough, "under 5 hits are expected, so this approximation overstates significance"),
        expected=expected,
    )
