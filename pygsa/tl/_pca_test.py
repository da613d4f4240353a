"""Tests of each set's principal components."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import pairwise
from numbers import Integral, Real

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from pygsa._docstrings import TESTS, documented
from pygsa._messages import check_choice, keyword, option
from pygsa.analysis.options import Mask, Normalize, Rng, SetsLike, Shared, resampling
from pygsa.analysis.run import Call, begin
from pygsa.analysis.score_rows import (
    NEEDED_PERMUTATIONS,
    check_permutations,
    for_lopsided,
    tally_columns,
    with_permuted,
)
from pygsa.analysis.table import Rows, note_where, plain, rows
from pygsa.design import Design
from pygsa.methods import PCA_TEST
from pygsa.sets.matched import MatchedSets
from pygsa.stats.apart import resample_sets
from pygsa.stats.arrays import TINY, Floats, Ints
from pygsa.stats.fits import Fit
from pygsa.stats.quadratic.component_tests import Question, hotelling
from pygsa.stats.quadratic.components import Rule, check_rule
from pygsa.stats.quadratic.lopsided import linear_parts, lopsided_sets
from pygsa.stats.resampling import Resampling
from pygsa.stats.splitting import Splitting

# A set is up or down when this share of its squared change is on one side.
_ONE_SIDED = 0.75
# A supervised draw needs a decomposition, which costs about as much as a pass over this many genes.
_SUPERVISED = Splitting(other_genes=300)


@documented(TESTS)
def pca_test(
    adata: AnnData,
    sets: SetsLike,
    design: Design,
    *,
    n_components: Rule = 1,
    test: str = "auto",
    supervised: float | None = None,
    scale: bool = False,
    layer: str | None = None,
    mask: Mask = None,
    gene_symbols: str | None = None,
    normalize: Normalize = "auto",
    min_size: int = 15,
    max_size: int | None = 500,
    permutations: int = 0,
    max_permutations: int | None = None,
    rng: Rng = 0,
    n_jobs: int | None = None,
    key_added: str | None = None,
) -> pd.DataFrame:
    """Find the gene sets whose main pattern of expression is related to the outcome.

    Each set is summed up by its first principal component, or its first few, and those are tested. They are found after
    adjusting for covariates and blocks, without looking at the outcome. :func:`pca_loadings` shows which genes make
    them up.

    The null hypothesis is self-contained: the components are not associated with the outcome. Samples are the
    replicates. Survival is tested through its martingale residuals.

    Parameters
    ----------
    n_components
        How many components to test. 1 is Tomfohr's t test, and anything else is Kong's T² test. Give a count, a share
        of the variance such as 0.7, or a rule: ``"kaiser"`` keeps the components with more than the average variance,
        ``"jolliffe"`` those with over 0.7 of it, and ``"threshold:1.5"`` those with a variance above 1.5. ``"elbow"``
        looks for the bend in the scree plot, and ``"bartlett"`` stops once the remaining variances do not differ
        significantly. ``"larger:3,0.7"`` is the larger of a count and a share. A set never gets so many that they would
        fit any outcome.
    test
        ``"f"``, or ``"wilcoxon"`` for one component and two groups without covariates or blocks. ``"auto"`` is the F
        test, but permutes a set if a few samples stand out both in the outcome and in its components.
    supervised
        Keep only the genes most correlated with the outcome: a count, or a share of each set. Selection is redone in
        every permutation (1,000 unless ``permutations`` is set), which is slow for large collections.
    scale
        Give every gene the same variance first.
    permutations
        How many permutations every set gets. By default none: p comes from the F or Wilcoxon distribution.

    Returns
    -------
    {result_table}

    ``statistic`` is t (z for Wilcoxon) if there is one component and the outcome has a direction, and otherwise T².
    ``effect`` is the share of the outcome's variance that the components explain, and ``n_components`` the number that
    were kept. ``genes`` are those that change along the components more than the set's typical gene (its root mean
    square).

    {permutation_columns}

    References
    ----------
    Tomfohr et al. (2005), BMC Bioinformatics 6, 225; Kong et al. (2006), Bioinformatics 22, 2373; Bair et al. (2006),
    JASA 101, 119.

    Examples
    --------
    >>> adata = pygsa.datasets.golub()
    >>> design = pygsa.Design("subtype", reference="ALL")
    >>> table = pygsa.tl.pca_test(adata, "hallmark", design)
    >>> table[["gene_set", "direction", "padj"]].head(3)
                         gene_set direction          padj
    0  HALLMARK_KRAS_SIGNALING_UP     mixed  3.297811e-10
    1   HALLMARK_MTORC1_SIGNALING     mixed  4.607165e-10
    2         HALLMARK_MYOGENESIS     mixed  4.607165e-10
    """
    call = Call(adata, sets, design, layer, mask, gene_symbols, normalize, min_size, max_size, n_jobs, key_added)
    plan = resampling(permutations, max_permutations, rng, n_jobs)
    return call.test(
        PCA_TEST, compute, n_components=n_components, test=test, supervised=supervised, scale=scale, plan=plan
    )


def compute(
    fit: Fit,
    sets: MatchedSets,
    *,
    n_components: Rule,
    test: str,
    supervised: float | None,
    scale: bool,
    plan: Resampling,
) -> Rows:
    model = fit.model
    _check_options(fit, n_components, test, supervised)
    if supervised is not None:
        plan = replace(plan, permutations=plan.permutations or NEEDED_PERMUTATIONS)
    check_permutations(plan)
    sampled, n_jobs = bool(plan.permutations), plan.n_jobs
    question = Question.of(fit.x, model, n_components, scale)
    used = sets.incidence if supervised is None else _selection(question, sets, supervised)
    keep = test == "wilcoxon" or (sampled and supervised is None)
    counts, products, changes, components = question.fits(used, n_jobs, keep=keep)
    genes, lean = _drivers(used, changes, sets.genes)
    if test == "wilcoxon":
        ranks, pval = _rank_test(np.reshape(components, (-1, model.n)), model.outcome == 1)
        components = list(ranks[:, None])
        share = np.square(ranks @ question.outcome[:, 0])
        statistic = share * (model.n - 1)
    else:
        share = np.einsum("sii->s", products) / question.outcome.shape[1]
        statistic, pval = hotelling(products, counts, model.null_df)
    if n_components == 1 and model.signed:
        statistic = np.sqrt(statistic) * np.where(lean < 0, -1, 1)
    note = note_where(counts == 0, "no gene of the set varies")

    def null_for(active: Ints) -> Callable[[Ints], Floats]:
        if supervised is not None:
            return question.supervised_null(sets.incidence[active], supervised, n_jobs)
        return question.null([components[row] for row in active])

    sign = lean * (np.abs(lean) >= 2 * _ONE_SIDED - 1) * model.signed
    with_pvals = partial(rows, sets, statistic, effect=share, sign=sign, genes=genes, note=note, n_components=counts)
    if sampled:
        # A supervised block is long, so its sets share the threads.
        own, split = (plan, Splitting()) if supervised is None else (replace(plan, n_jobs=1), _SUPERVISED)
        return with_pvals(resample_sets(share, null_for, fit.draws(plan.rng), own, tail="magnitude", split=split))
    found = with_pvals(pval, **tally_columns(None))
    if test != "auto":
        return found

    def permuted(chosen: Ints) -> Rows:
        some, own = sets.take(chosen), for_lopsided(plan.rng, n_jobs)
        return compute(fit, some, n_components=n_components, test="f", supervised=None, scale=scale, plan=own)

    residuals = question.outcome / np.sqrt(question.outcome.shape[1])
    lopsided = lopsided_sets(model, residuals, lambda s: linear_parts(question.components(s)), question.x, used, n_jobs)
    return with_permuted(found, lopsided, permuted)


@documented(TESTS)
def pca_loadings(
    adata: AnnData,
    sets: SetsLike,
    design: Design,
    gene_set: str,
    *,
    n_components: Rule = 1,
    supervised: float | None = None,
    scale: bool = False,
    layer: str | None = None,
    mask: Mask = None,
    gene_symbols: str | None = None,
    normalize: Normalize = "auto",
) -> pd.DataFrame:
    """Show which genes make up the components that :func:`pca_test` tested for one set.

    Parameters
    ----------
    gene_set
        The name of the set.
    n_components, supervised, scale
        The options that :func:`pca_test` was given.

    Returns
    -------
    A table with a row for each gene, those that weigh most in ``PC1`` first, and a column for each component. Each
    component is turned so that it rises with the outcome, so a gene with a positive loading is up. The squares of a
    column add up to 1.

    Examples
    --------
    >>> adata = pygsa.datasets.golub()
    >>> design = pygsa.Design("subtype", reference="ALL")
    >>> pygsa.tl.pca_loadings(adata, "hallmark", design, "HALLMARK_COMPLEMENT").head(3).round(2)
             PC1
    gene
    S100A9  0.38
    LGALS3  0.36
    FCER1G  0.30
    """
    run = begin(adata, sets, design, Shared(layer, mask, gene_symbols, normalize))
    prepared = run.only_study()
    fit, measured = prepared.ordinary_fit("pca_test"), prepared.genes
    _check_options(fit, n_components, "f", supervised)
    matched = run.subset([gene_set]).match(measured, var=adata.var)
    question = Question.of(fit.x, fit.model, n_components, scale)
    used = matched.incidence if supervised is None else _selection(question, matched, supervised)
    found = question.fits(used, 1, keep=True).components[0]
    loadings = question.x[:, used.indices].T @ found.T * np.where(found @ question.outcome[:, 0] < 0, -1, 1)
    loadings /= np.linalg.norm(loadings, axis=0) + TINY
    genes = pd.Index(measured.to_numpy()[used.indices], name="gene")
    table = pd.DataFrame(loadings, genes, [f"PC{i + 1}" for i in range(len(found))]).sort_index()
    return plain(table.sort_values("PC1", key=np.abs, ascending=False, kind="stable"))


def _check_options(fit: Fit, n_components: Rule, test: str, supervised: float | None) -> None:
    check_rule(n_components)
    check_choice("test", test, ("auto", "f", "wilcoxon"))
    plain_groups = fit.model.kind == "two_groups" and not fit.model.adjusted
    if test == "wilcoxon" and not (plain_groups and n_components == 1 and supervised is None):
        raise ValueError(
            f"{option('test', 'wilcoxon')} needs one unsupervised component, and two groups without covariates or "
            "blocks. Use 'f'."
        )
    is_count = isinstance(supervised, Integral) and not isinstance(supervised, bool) and supervised >= 1
    if not (supervised is None or is_count or (isinstance(supervised, Real) and 0 < supervised < 1)):
        raise ValueError(
            f"{keyword('supervised')} must be a count of genes, or a share such as 0.25, not {supervised!r}."
        )


def _selection(question: Question, sets: MatchedSets, keep: float) -> sparse.csr_array:
    """The incidence of the genes that the observed outcome selects."""
    genes_of = question.selected(sets.incidence, keep, question.permuted(question.model.observed_order))
    kept = [np.empty(0, dtype=np.int32), *(genes_of(row)[0] for row in range(len(sets)))]
    ends = np.cumsum([len(genes) for genes in kept])
    return sparse.csr_array((np.ones(ends[-1], dtype=bool), np.concatenate(kept), ends), sets.incidence.shape)


def _drivers(used: sparse.csr_array, changes: Floats, genes: pd.Index) -> tuple[list[str], Floats]:
    """Each set's driving genes, and how its squared change leans, from -1 (all down) to 1 (all up)."""
    sizes, names = np.diff(used.indptr), genes.to_numpy()
    sets, squares = np.repeat(np.arange(len(sizes)), sizes), np.square(changes).sum(axis=1)
    totals = np.bincount(sets, squares, len(sizes)) + TINY
    lean = np.bincount(sets, changes[:, 0] * np.abs(changes[:, 0]), len(sizes)) / totals
    strong = squares >= (1 - 1e-9) * totals[sets] / sizes[sets]
    sets, members = sets[strong], used.indices[strong]
    # The order of names settles ties.
    by_name = np.argsort(np.argsort(names.astype(str)))
    listed = names[members[np.lexsort((by_name[members], -squares[strong], sets))]].tolist()
    ends = np.searchsorted(sets, np.arange(len(sizes) + 1)).tolist()
    return [";".join(listed[start:stop]) for start, stop in pairwise(ends)], lean


def _rank_test(scores: Floats, in_group: np.ndarray) -> tuple[Floats, Floats]:
    """Each component's centred ranks, of length 1, and Wilcoxon's p: exact for small groups without ties."""
    from scipy.stats import mannwhitneyu, rankdata

    ranks = rankdata(np.round(scores, 10), axis=1) - (scores.shape[1] + 1) / 2
    pvals, tied = np.ones(len(ranks)), (np.diff(np.sort(ranks), axis=1) == 0).any(axis=1)
    for part, method in (
        (tied & ranks.any(axis=1), "asymptotic"),
        (~tied, "exact" if len(in_group) < 50 else "asymptotic"),
    ):
        if part.any():
            pvals[part] = mannwhitneyu(
                ranks[part][:, in_group], ranks[part][:, ~in_group], axis=1, method=method
            ).pvalue
    return ranks / (np.linalg.norm(ranks, axis=1, keepdims=True) + TINY), pvals
