"""Over-representation along the graph of an ontology."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pygsa._docstrings import TESTS as SHARED_TEXT
from pygsa._docstrings import documented
from pygsa._messages import check_count, option
from pygsa.analysis.global_tests import GlobalTests
from pygsa.analysis.options import Mask, Normalize, Rng, resampling
from pygsa.analysis.run import Call
from pygsa.analysis.selection import Selection, hit_signs
from pygsa.analysis.table import Rows, rows
from pygsa.analysis.term_permutations import permutation_test
from pygsa.analysis.terms import GeneValues, Namespace, gene_values, namespaces
from pygsa.design import Design
from pygsa.methods import TOPGO
from pygsa.sets.matched import MatchedSets
from pygsa.sets.ontology import Ontology
from pygsa.stats.arrays import TINY
from pygsa.stats.fits import Fit
from pygsa.stats.graphs.decorrelation import Algorithm
from pygsa.stats.graphs.term_tests import TESTS, SetTest
from pygsa.stats.per_set.counts import log_odds_ratio
from pygsa.stats.resampling import Resampling

_OF_GLOBAL_TEST: dict[str, Any] = {"hypothesis": "self-contained", "unit": "samples"}


@documented(SHARED_TEXT)
def topgo(
    data: Any,
    ontology: Ontology,
    design: Design | None = None,
    *,
    algorithm: str = "weight01",
    also: str | Iterable[str] = (),
    test: str = "fisher",
    namespace: str = "BP",
    universe: Iterable[Any] | None = None,
    top: int | None = None,
    fraction: float | None = None,
    padj: float | None = None,
    lfc: float | None = None,
    direction: str = "auto",
    cutoff: float = 0.01,
    depth: int = 2,
    join: str = "union",
    statistic: str = "moderated_t",
    collapse: str | None = None,
    key: str = "rank_genes_groups",
    layer: str | None = None,
    mask: Mask = None,
    gene_symbols: str | None = None,
    normalize: Normalize = "auto",
    min_size: int = 5,
    max_size: int | None = None,
    permutations: int = 0,
    max_permutations: int | None = None,
    rng: Rng = 0,
    n_jobs: int | None = None,
    key_added: str | None = None,
) -> pd.DataFrame:
    """Find the Gene Ontology terms that best explain the changed genes, without the relatives that only repeat them.

    A term shares its genes with all the terms above it, so one finding can fill a page with near copies. These are
    topGO's algorithms, which give the credit to the most specific terms.

    The null hypothesis is competitive: a term's genes are no more often changed than other genes. Its unit is the gene,
    as in :func:`ora`, so correlated genes make p-values too small. With ``permutations``, the unit is the sample. The
    background is those of your genes that have an annotation in the namespace.

    Parameters
    ----------
    data, direction
        The genes, and which way they must change to be picked, as in :func:`ora`.
    ontology
        From :func:`pygsa.datasets.go` or :func:`pygsa.io.read_ontology`.
    algorithm
        ``"classic"`` tests each term on its own. ``"elim"`` removes the genes of significant terms from the terms above
        them. ``"weight"`` compares a term with its child, and weighs down the genes of whichever does worse.
        ``"weight01"``, topGO's default, removes the genes of a term's children. ``"lea"`` removes those of near
        descendants that do at least as well. ``"parentchild"`` tests a term against the genes of its parents.
    also
        Further algorithms to show beside it, as topGO's ``GenTable`` does. Each adds a column, such as ``pval_elim``.
    test
        ``"fisher"`` counts the picked genes. ``"ks"``, ``"t"`` and ``"sum"`` pick none, and compare the scores of a
        term's genes with those of the others. A gene's score is the size of its statistic, the statistic itself for
        ``direction="up"`` or ``"down"``, or the p-value in a table that has no statistic. ``"globaltest"`` is
        :func:`global_test`, which needs an AnnData, is self-contained, and takes samples as the replicates. The
        algorithms ``"weight"`` and ``"parentchild"`` work only with ``"fisher"``.
    namespace
        ``"BP"``, ``"MF"``, ``"CC"``, or ``"all"``, which tests each on its own and adjusts over all of them.
        An ontology with only one namespace needs no choice.
    cutoff
        For ``"elim"``: the unadjusted p-value at which a term's genes are removed.
    depth
        For ``"lea"``: how many edges down it looks.
    join
        For ``"parentchild"``: the ``"union"`` or the ``"intersection"`` of the parents' genes.
    min_size, max_size
        Limits on a term's measured genes. Smaller terms are removed from the graph. Larger ones stay in it, and are
        only left out of the table.
    permutations
        With an AnnData and a design, shuffle the samples this many times, and each time pick as many genes and run the
        whole algorithm again. ``pval`` then says how often a term did as well. By default, nothing is shuffled.

    Returns
    -------
    {result_table}

    ``hits`` is the number of picked genes in the term, ``expected`` the number that chance would give, and
    ``fold_enrichment`` their ratio. ``statistic`` is the hits, or the statistic of the chosen ``test``. ``effect`` is
    the log odds ratio or, where genes are scored, the term's mean in standard deviations of the background. All of
    these describe the whole term, before any gene is removed.

    ``namespace`` names the term's graph, and ``level`` is its depth along the longest path from the root, which has
    level 1. ``pval_classic`` tests the term on its own. ``pval_genes`` is the algorithm's own p-value, which is
    ``pval`` unless samples were permuted. ``at_floor`` marks a p-value that is the smallest the permutations allow.

    After any algorithm but ``"classic"``, a term's test depends on other terms, so ``padj`` does not guarantee the
    false discovery rate unless samples were permuted.

    References
    ----------
    Alexa, Rahnenführer and Lengauer (2006), Improved scoring of functional groups from gene expression data by
    decorrelating GO graph structure, Bioinformatics 22. Grossmann et al. (2007), Improved detection of
    overrepresentation of Gene-Ontology annotations with parent-child analysis, Bioinformatics 23.

    Examples
    --------
    >>> adata = pygsa.datasets.golub()
    >>> design = pygsa.Design("subtype", reference="ALL")
    >>> table = pygsa.tl.topgo(adata, pygsa.datasets.go("BP"), design, direction="up")
    >>> table[["gene_set", "description"]].head(3)
         gene_set                                        description
    0  GO:0030593                              neutrophil chemotaxis
    1  GO:0061844  antimicrobial humoral immune response mediated...
    2  GO:0006954                              inflammatory response
    """
    call = Call(data, ontology, design, layer, mask, gene_symbols, normalize, min_size, max_size, n_jobs, key_added)
    plan = resampling(permutations, max_permutations, rng, n_jobs)
    return call.or_ranking(key, collapse, universe).test(
        TOPGO,
        compute,
        method=Algorithm(algorithm, test, cutoff, depth, join),
        also=also.replace(",", " ").split() if isinstance(also, str) else list(also),
        namespace=namespace,
        statistic=statistic,
        selection=Selection(top, fraction, padj, lfc, direction),
        plan=plan,
    )


def compute(
    data: Fit | pd.DataFrame,
    sets: MatchedSets,
    *,
    method: Algorithm,
    also: list[str],
    namespace: str,
    statistic: str,
    selection: Selection,
    plan: Resampling,
) -> Rows:
    """A row for each of the sets that is in the namespace."""
    check_count("permutations", plan.permutations, minimum=0)
    if plan.permutations and not isinstance(data, Fit):
        raise ValueError(
            f"{option('permutations')} permutes samples, so it needs an AnnData and a design. Give them, or drop it."
        )
    others = [replace(method, algorithm=name) for name in dict.fromkeys(also) if name != "classic"]
    whole = _global_tests(data, selection, plan) if method.test == "globaltest" else None
    spaces = namespaces(sets, namespace)
    genes = gene_values(data, sets.genes, selection.suited_to(data), statistic, method.test)
    parts = [_rows(data, space, genes, method, others, whole) for space in spaces]
    table = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    if plan.permutations and isinstance(data, Fit):
        observed = table["pval"]
        tally = permutation_test(data, spaces, genes, method, observed, plan)
        table |= {"pval": tally.pval, "note": tally.notes.astype(object), "unit": np.full(len(observed), "samples")}
        table["at_floor"] = tally.at_floor
    return table


def _global_tests(data: Fit | pd.DataFrame, selection: Selection, plan: Resampling) -> GlobalTests:
    if not isinstance(data, Fit) or data.features:
        raise ValueError(
            f"{option('test', 'globaltest')} needs an AnnData and a design, without repeated measures, weights or "
            f"missing values. {option('test', 'ks')} takes any."
        )
    if plan.permutations or selection.direction in ("up", "down"):
        raise ValueError(
            f"{option('test', 'globaltest')} finds changes either way, and its unit is the sample already. Drop "
            f"{option('direction')} and {option('permutations')}."
        )
    fit = data.ordinary
    return GlobalTests(fit.model, fit.adjusted, rng=plan.rng, n_jobs=plan.n_jobs)


def _rows(
    data: Fit | pd.DataFrame,
    space: Namespace,
    genes: GeneValues,
    method: Algorithm,
    others: list[Algorithm],
    whole: GlobalTests | None,
) -> Rows:
    values, sets, shown = genes.values[space.universe], space.sets, space.shown
    nothing: np.ndarray = np.zeros(0)
    statistic = classic = pvals = effect = hits = expected = nothing
    beside = {f"pval_{other.algorithm}": nothing for other in others}
    if len(sets):
        if whole is None:
            test = TESTS[method.test](space.members, values[None])
        else:
            test = SetTest(space.members, replace(whole, x=whole.x[:, space.universe]))
        for name, other in zip(beside, others, strict=True):
            beside[name] = np.maximum(other.pvals(space.graph, test)[0, shown], TINY)
        statistic, classic, pvals = (column[shown] for column in (*test.classic, method.pvals(space.graph, test)[0]))
        if method.test == "fisher":
            hits, expected = statistic, sets.sizes * values.mean()
            effect = log_odds_ratio(hits.astype(int), sets.sizes, values.sum(), len(values))
        else:
            hits = expected = np.full(len(sets), np.nan)
            effect = (space.members @ (values - values.mean()))[shown] / sets.sizes / (values.std() or 1)
    return rows(
        sets,
        statistic=statistic,
        effect=effect,
        sign=hit_signs(data, genes.table, genes.drivers, sets.incidence),
        pval=pvals,
        genes=sets.strongest(genes.strength, among=genes.drivers),
        namespace=np.full(len(sets), space.name, dtype=object),
        level=space.graph.level[shown],
        hits=hits,
        expected=expected,
        fold_enrichment=hits / np.maximum(expected, TINY),
        pval_classic=np.maximum(classic, TINY),
        pval_genes=np.maximum(pvals, TINY),
        **beside,
        at_floor=False,
        **({} if whole is None else _OF_GLOBAL_TEST),
    )
