"""Signalling pathway impact analysis."""

from collections import deque
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse, special

from pygsa._docstrings import TESTS, documented
from pygsa._messages import check_choice, option
from pygsa.analysis.graphs import components, graphs_of
from pygsa.analysis.options import Mask, Normalize, Rng, resampling
from pygsa.analysis.run import Call
from pygsa.analysis.selection import Selection, fold_changes, select
from pygsa.analysis.table import Rows, note_where, notes, rows
from pygsa.design import Design
from pygsa.methods import SPIA
from pygsa.sets.matched import MatchedSets
from pygsa.sets.pathways import Graph, Pathways
from pygsa.sets.weights import with_values
from pygsa.stats.arrays import TINY, Bools, Floats, Ints
from pygsa.stats.fits import Fit
from pygsa.stats.graphs.placements import placed_totals, placements
from pygsa.stats.graphs.topology import accumulation_weights
from pygsa.stats.per_gene.gene_scores import gene_scorer
from pygsa.stats.per_set.counts import hypergeometric
from pygsa.stats.per_set.permutations import permute_samples
from pygsa.stats.resampling import Resampling, resample
from pygsa.stats.splitting import Splitting

# The null's median and spread come from this many blocks, so that memory stays flat.
_KEPT_BLOCKS = 32


@documented(TESTS)
def spia(
    adata: Any,
    pathways: Pathways,
    design: Design | None = None,
    *,
    permute: str = "genes",
    universe: Iterable[Any] | None = None,
    top: int | None = None,
    fraction: float | None = None,
    padj: float | None = None,
    lfc: float | None = None,
    statistic: str = "moderated_t",
    collapse: str | None = None,
    key: str = "rank_genes_groups",
    layer: str | None = None,
    mask: Mask = None,
    gene_symbols: str | None = None,
    normalize: Normalize = "auto",
    min_size: int = 15,
    max_size: int | None = 500,
    permutations: int = 1000,
    max_permutations: int | None = None,
    rng: Rng = 0,
    n_jobs: int | None = None,
    key_added: str | None = None,
) -> pd.DataFrame:
    """Find the signalling pathways that are activated or inhibited, from which genes change and where they act.

    This is signalling pathway impact analysis (SPIA). A change in a receptor counts for more than one in a final
    target, because it spreads. Genes are picked as in :func:`ora`, and their log fold changes are passed along the
    pathway's activating and inhibiting edges. The total is compared with what the same number of changes would give in
    random places, and that p-value is combined with the one for over-representation.

    The null hypothesis is competitive: the pathway is affected no more than by random genes. By default its unit is the
    gene, so correlated genes make p-values too small.

    Parameters
    ----------
    adata
        An AnnData with a design, or a table of differential expression results with fold changes. A plain ranking is
        taken to be log fold changes.
    permute
        ``"genes"`` is the paper's test. ``"samples"`` picks as many genes again under each permutation of the samples
        and takes ``pval`` from there, which holds when genes are correlated.
    permutations
        How many random placements, or shuffles of the samples, every pathway gets.

    Returns
    -------
    {result_table}

    ``up`` means activated and ``down`` inhibited. ``accumulation`` is the total change that was passed along the edges,
    ``statistic`` is that less its median by chance, and ``effect`` is the statistic in standard deviations of chance.
    ``hits`` counts the picked genes. ``pval_ora`` and ``pval_perturbation`` are the two p-values, which the paper calls
    pNDE and pPERT. ``component`` is the connected part of the pathway that holds the most change.
    ``at_floor`` marks a p-value that is the smallest the permutations allow.

    References
    ----------
    Tarca et al. (2009), A novel signaling pathway impact analysis, Bioinformatics 25, 75.

    Examples
    --------
    In this sketch of a pathway the targets are up, but so is the inhibitor above them, and SPIA follows the inhibitor:

    >>> adata = pygsa.datasets.golub()
    >>> design = pygsa.Design("subtype", reference="ALL")
    >>> targets = ["CXCL8", "CXCL2", "IL6", "ICAM1", "SOD2", "TNFAIP3", "NFKBIA"]
    >>> edges = [("NFKBIA", "RELA", -1), *[("RELA", gene, 1) for gene in targets]]
    >>> pathways = pygsa.Pathways({"NF-kB": edges})
    >>> table = pygsa.tl.spia(adata, pathways, design, min_size=5)
    >>> table[["gene_set", "hits", "direction", "pval"]]
      gene_set  hits direction      pval
    0    NF-kB     6      down  0.004835
    """
    call = Call(adata, pathways, design, layer, mask, gene_symbols, normalize, min_size, max_size, n_jobs, key_added)
    selection = Selection(top, fraction, padj, lfc)
    plan = resampling(permutations, max_permutations, rng, n_jobs)
    return call.or_ranking(key, collapse, universe).test(
        SPIA, compute, permute=permute, statistic=statistic, selection=selection, plan=plan
    )


def compute(
    data: Fit | pd.DataFrame, sets: MatchedSets, *, permute: str, statistic: str, selection: Selection, plan: Resampling
) -> Rows:
    check_choice("permute option", permute, ("genes", "samples"))
    if permute == "samples" and not isinstance(data, Fit):
        raise ValueError(
            f"{option('permute', 'samples')} needs an AnnData and a design. A gene table allows only "
            f"{option('permute', 'genes')}."
        )
    graphs = graphs_of(sets, "spia")
    table, picked = select(data, sets.genes, selection, statistic)
    changes = fold_changes(table, picked)
    weights, singular = _weights(graphs, len(picked))
    hits, totals = sets.incidence @ picked.astype(int), weights @ changes

    def placed(active: Ints) -> Callable[[Floats], Floats]:
        own = weights[active]
        return partial(placed_totals, own.indptr, own.data, hits[active])

    kept: deque[Floats] = deque(maxlen=_KEPT_BLOCKS)
    draws = placements(np.array(sorted(np.sort(changes[picked]), key=abs)), hits.max(initial=1), plan.rng)
    tally = resample(totals, placed, draws, plan, tail="doubled", watch=kept.append, split=Splitting())
    null = np.vstack(list(kept) or [totals])
    centered = np.round(totals - np.median(null, axis=0), 12)
    pval_ora, pval_perturbation = hypergeometric(hits, sets.sizes, picked.sum(), len(picked)), tally.pval
    # With no weight anywhere, topology has nothing to add, and combining with its p of 1 would only lose power.
    flat = np.abs(weights) @ np.ones(len(picked)) == 0
    product = np.maximum(pval_ora * pval_perturbation, TINY)
    pval = np.where(flat, pval_ora, product * (1 - np.log(product)))
    if isinstance(data, Fit) and permute == "samples":
        changes_under = _permuted_changes(data, sets.genes, Selection(top=int(picked.sum())), statistic)
        tally = permute_samples(data, changes_under, _impact, weights, plan, "upper")[1]
        pval = tally.pval
    return rows(
        sets,
        statistic=centered,
        effect=centered / np.where(null.std(axis=0) > 1e-12, null.std(axis=0), np.inf),
        pval=pval,
        genes=sets.strongest(np.abs(changes), among=picked),
        note=notes(
            note_where(singular, "a feedback loop has no steady state, so only over-representation is tested"),
            note_where(flat & ~singular, "no measured gene sends a net signal, so only over-representation is tested"),
            tally.notes,
        ),
        unit=permute,
        hits=hits.astype(np.int64),
        accumulation=totals,
        pval_ora=np.maximum(pval_ora, TINY),
        pval_perturbation=pval_perturbation,
        at_floor=tally.at_floor,
        component=components(graphs, [np.abs(changes[at]) * (at >= 0) for _, at in graphs]),
    )


def _weights(graphs: list[tuple[Graph, Ints]], genes: int) -> tuple[sparse.csr_array, Bools]:
    """Pathways × genes, with an entry for every measured member even if it is 0; and which systems are singular."""
    solved = [accumulation_weights(graph.signs) for graph, _ in graphs]
    data: list[Floats] = [np.empty(0)]
    indices: list[Ints] = [np.empty(0, dtype=int)]
    for own, (_, at) in zip(solved, graphs, strict=True):
        values = (np.zeros(len(at)) if own is None else own)[at >= 0]
        # Sorted, so that random placements do not depend on the order in which a file lists the genes.
        order = np.argsort(values)
        data.append(values[order])
        indices.append(at[at >= 0][order])
    parts = (np.concatenate(data), np.concatenate(indices), np.cumsum([len(part) for part in data]))
    return sparse.csr_array(parts, (len(graphs), genes)), np.array([own is None for own in solved], dtype=bool)


def _permuted_changes(
    fit: Fit, genes: pd.Index, selection: Selection, statistic: str
) -> Callable[[Ints], tuple[Bools, Floats]]:
    """A function from permutations to each one's picked genes and effects, both draws × genes."""
    scorer = gene_scorer(fit, statistic)
    effects = scorer if fit.model.kind == "survival" else gene_scorer(fit, "log_fold_change")

    def changes(orders: Ints) -> tuple[Bools, Floats]:
        picked = np.stack([selection.pick({"statistic": row}, genes) for row in scorer.permuted(orders)])
        return picked, effects.permuted(orders)

    return changes


def _impact(weights: sparse.csr_array, drawn: tuple[Bools, Floats]) -> Floats:
    """Both kinds of evidence as one -log p, for each permutation. The approximate pPERT only has to order them."""
    (picked, effects), sizes = drawn, np.diff(weights.indptr)[:, None]
    mean_weight, mean_square = (with_values(weights, weights.data**n).sum(axis=1)[:, None] / sizes for n in (1, 2))
    changes, counts = sparse.csr_array(effects * picked), np.maximum(picked.sum(axis=1), 1)
    hits = (with_values(weights, np.ones(weights.nnz)) @ sparse.csr_array(picked).T).toarray()
    each = mean_weight * changes.sum(axis=1) / counts
    variance = hits * np.maximum(mean_square * changes.power(2).sum(axis=1) / counts - each**2, 0)
    z = ((weights @ changes.T).toarray() - hits * each) / np.sqrt(np.where(variance > 1e-20, variance, np.inf))
    over = hypergeometric(hits, sizes, counts, picked.shape[1])
    return -(np.log(np.maximum(over, TINY)) + special.log_ndtr(-np.abs(z)) + np.log(2)).T
