"""Over-representation analysis."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from pygsa._docstrings import TESTS, documented
from pygsa._messages import NotTestableError, check_choice, option
from pygsa.analysis.counted_genes import Bias, bias_by_gene, pick_chances, universe_of
from pygsa.analysis.options import Mask, Normalize, SetsLike
from pygsa.analysis.run import Call
from pygsa.analysis.selection import Selection, gene_strength, hit_signs, select
from pygsa.analysis.stored import storable_weights
from pygsa.analysis.table import Rows, note_where, rows
from pygsa.design import Design
from pygsa.methods import ORA
from pygsa.sets.matched import MatchedSets
from pygsa.stats.fits import Fit
from pygsa.stats.per_set import counts
from pygsa.stats.per_set.selection_bias import wallenius


@documented(TESTS)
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
    depletion: bool = False,
    bias: Bias = None,
    annotated_only: bool = False,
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
    """Find the gene sets that hold more of your differentially expressed genes than chance would give them.

    This is over-representation analysis. It needs only a list of genes and the background that they were picked from.
    Given expression or a table of results, it picks the genes itself.

    The null hypothesis is competitive: the picked genes are a random draw from the background. The test is one-sided.
    Its unit is the gene, so it takes genes to be independent, and correlated genes make its p-values too small. If you
    have the samples, :func:`moderated_test` allows for that.

    Parameters
    ----------
    data
        A list of genes, with ``universe``; a table of differential expression results, or a ranking; an AnnData with a
        design; or an AnnData that holds scanpy's ``rank_genes_groups``. A dict of several lists or tables tests each.
    direction
        Pick among the genes that go ``"up"``, ``"down"`` or ``"both"`` ways. The default is both, except for scanpy's
        and Seurat's markers of one cluster against the rest, where only the genes that are up describe the cluster.
    test
        ``"fisher"`` and ``"hypergeometric"`` are the same exact test. ``"binomial"`` draws genes with replacement,
        ``"z"`` is its normal approximation, and ``"chi_square"`` is Pearson's test.
    depletion
        Ask instead whether each set holds fewer picked genes than chance would give it.
    bias
        Allow for long or strongly expressed genes being easier to pick, as goseq does. Give ``"expression"``, the name
        of a column of ``var`` or of the gene table, or a Series by gene, such as the genes' lengths. A gene's chance of
        being picked is fitted as a curve in that value, and p comes from Wallenius's distribution.
    annotated_only
        Keep in the background only the genes that are in some set of the collection, as clusterProfiler and goseq do.

    Returns
    -------
    {result_table}

    ``statistic`` is the number of picked genes in the set, ``expected`` the number that chance would give, and
    ``fold_enrichment`` their ratio. ``effect`` is the natural log of the odds ratio, with a half added to each count.
    With ``bias``, ``effect`` and ``expected`` allow for it. ``direction`` is ``mixed`` unless all of the set's picked
    genes moved the same way.

    References
    ----------
    Drăghici et al. (2003), Global functional profiling of gene expression, Genomics 81. Young et al. (2010), Gene
    ontology analysis for RNA-seq: accounting for selection bias, Genome Biology 11, R14.

    Examples
    --------
    From a list of genes and its background:

    >>> adata = pygsa.datasets.golub()
    >>> design = pygsa.Design("subtype", reference="ALL")
    >>> genes = pygsa.tl.gene_stats(adata, design)
    >>> picked = genes.query("padj < 0.01 and effect > 0").index
    >>> table = pygsa.tl.ora(picked, "hallmark", universe=genes.index)
    >>> table[["gene_set", "statistic", "expected", "padj"]].head(3)
                               gene_set  statistic  expected          padj
    0  HALLMARK_TNFA_SIGNALING_VIA_NFKB       28.0  5.264844  4.618551e-13
    1           HALLMARK_UV_RESPONSE_UP       17.0  4.136664  5.051299e-06
    2          HALLMARK_HEME_METABOLISM       14.0  3.572573  7.915470e-05

    Or straight from the expression:

    >>> table = pygsa.tl.ora(adata, "hallmark", design, padj=0.01, direction="up")
    """
    call = Call(data, sets, design, layer, mask, gene_symbols, normalize, min_size, max_size, n_jobs, key_added)
    call, selection = call.or_ranking(key, collapse, universe), Selection(top, fraction, padj, lfc, direction)
    return call.test(
        ORA,
        compute,
        bias_by_gene(call.begin(ORA), bias),
        test=test,
        depletion=depletion,
        bias=storable_weights(bias),
        annotated_only=annotated_only,
        statistic=statistic,
        selection=selection,
    )


def compute(
    data: Fit | pd.DataFrame,
    sets: MatchedSets,
    by_gene: pd.Series | None,
    *,
    test: str,
    depletion: bool,
    bias: Bias,
    annotated_only: bool,
    statistic: str,
    selection: Selection,
) -> Rows:
    check_choice("test", test, counts.TESTS)
    check_choice("depletion option", depletion, (True, False))
    check_choice("annotated_only option", annotated_only, (True, False))
    if bias is not None and counts.TESTS[test] is not counts.hypergeometric:
        raise ValueError(f"{option('bias')} corrects the exact test. Drop {option('test', test)}.")
    table, picked = select(data, sets.genes, selection.suited_to(data), statistic)
    counted = universe_of(sets, picked, annotated_only)
    hits, total, universe = sets.incidence @ picked.astype(np.int32), int(picked[counted].sum()), int(counted.sum())
    if not total:
        raise NotTestableError(f"No picked gene is in any set. Drop {option('annotated_only')}, or use other sets.")
    # A set has too few of the picked genes when the genes outside it have too many.
    cells = (total - hits, universe - sets.sizes, total, universe) if depletion else (hits, sets.sizes, total, universe)
    if bias is None:
        pval, odds, expected = counts.TESTS[test](*cells), np.ones(len(sets)), sets.sizes * (total / universe)
    else:
        chances = pick_chances(data, sets.genes, by_gene, picked) * counted
        expected, others = sets.incidence @ chances * (total / chances.sum()), universe - sets.sizes
        odds = np.divide(expected * others, (total - expected) * sets.sizes, out=np.ones(len(sets)), where=others > 0)
        pval = wallenius(*cells, 1 / odds if depletion else odds)
    rough = (test in ("chi_square", "z")) & ((expected < 5) | (sets.sizes < 5))
    return rows(
        sets,
        statistic=hits,
        effect=counts.log_odds_ratio(hits, sets.sizes, total, universe) - np.log(odds),
        sign=hit_signs(data, table, picked, sets.incidence),
        pval=pval,
        genes=sets.strongest(gene_strength(table), among=picked),
        note=note_where(rough, "under 5 hits are expected, so this approximation overstates significance"),
        expected=expected,
        fold_enrichment=hits / expected,
    )
