"""Exposure → gene set → outcome."""

from dataclasses import replace

import numpy as np
import pandas as pd
from anndata import AnnData

from pygsa._docstrings import TESTS, documented
from pygsa._messages import NotTestableError, check_choice, check_share, examples, option
from pygsa.analysis.options import Mask, Normalize, SetsLike, Shared
from pygsa.analysis.run import begin, input_of
from pygsa.analysis.study import Study
from pygsa.analysis.table import Rows, note_where, rows
from pygsa.design import Design
from pygsa.design.encode import encode, resolve_levels
from pygsa.methods import MEDIATION
from pygsa.sets.matched import MatchedSets
from pygsa.stats.arrays import TINY, Floats
from pygsa.stats.fits import Fit
from pygsa.stats.model import sum_squares
from pygsa.stats.multiple_testing import benjamini_hochberg
from pygsa.stats.multivariate.latent import standardize
from pygsa.stats.per_set.mediation import Paths, first_components, product_interval
from pygsa.stats.quadratic.grams import map_sets


@documented(TESTS)
def mediate(
    adata: AnnData,
    sets: SetsLike,
    design: Design,
    *,
    outcome: str,
    outcome_reference: str | None = None,
    summary: str = "mean",
    confidence: float = 0.95,
    layer: str | None = None,
    mask: Mask = None,
    gene_symbols: str | None = None,
    normalize: Normalize = "auto",
    min_size: int = 15,
    max_size: int | None = 500,
    n_jobs: int | None = None,
    key_added: str | None = None,
) -> pd.DataFrame:
    """Find the gene sets through which an exposure, such as a diet, may act on an outcome, such as weight.

    Such a set both responds to the exposure and tracks the outcome among samples with the same exposure. Each set
    becomes one score for each sample, with a standard deviation of 1. The score is regressed on the exposure (path a),
    and the outcome on the score and the exposure (path b), both with the design's covariates and blocks.

    The null hypothesis is that at least one path is absent, so a set gets the larger of the two p-values. A finding
    shows a cause only if nothing unmeasured drives both the set and the outcome.

    Parameters
    ----------
    design
        Names the exposure, such as ``Design("diet", reference="chow", covariates=["sex"])``.
    outcome
        A column of ``obs`` that is numeric or has two levels. Effects on the latter are differences in probability.
    outcome_reference
        For an outcome with two named levels, the one that counts as 0.
    summary
        How to score a set: the ``"mean"`` of its standardised genes, or their first principal ``"component"``, which
        also catches genes that move against each other. The component's sign follows the mean.
    confidence
        The level of the confidence interval.

    Returns
    -------
    {result_table}

    ``statistic`` is the indirect effect, a × b, in the outcome's units, with its confidence interval from ``low`` to
    ``high``. ``effect`` is the same in standard deviations of the outcome. ``exposure_effect`` and ``outcome_effect``
    are the two paths, with ``pval_exposure`` and ``pval_outcome``, and ``direct`` is what remains of the exposure's
    effect. ``role`` says what passes a false discovery rate of 5%: ``mediates`` (both paths together), ``responds``,
    ``tracks outcome`` or ``neither``.

    References
    ----------
    MacKinnon et al. (2002), A comparison of methods to test mediation, Psychological Methods 7, 83.

    Examples
    --------
    Is the level of interleukin 8 higher in myeloid leukaemia by way of some pathway? The gene itself is masked out.

    >>> adata = pygsa.datasets.golub()
    >>> design = pygsa.Design("subtype", reference="ALL")
    >>> adata.obs["IL8"] = adata.to_df()["CXCL8"]
    >>> table = pygsa.tl.mediate(adata, "hallmark", design, outcome="IL8", mask=adata.var_names != "CXCL8")
    >>> table[["gene_set", "role", "padj"]].head(3)
                               gene_set      role      padj
    0           HALLMARK_UV_RESPONSE_UP  mediates  0.001002
    1  HALLMARK_TNFA_SIGNALING_VIA_NFKB  mediates  0.003070
    2          HALLMARK_MITOTIC_SPINDLE  mediates  0.003070
    """
    shared = Shared(layer, mask, gene_symbols, normalize, min_size, max_size, n_jobs, key_added)
    check_choice("summary", summary, ("mean", "component"))
    check_share("confidence", confidence, 0.95)
    if isinstance(design, Design) and (outcome == design.outcome or outcome in design.covariates):
        raise ValueError(
            f"{outcome!r} is in the design already. The design names the exposure, and {option('outcome')} its result."
        )
    # As a covariate, the outcome is checked and carried through pooling, and rows that lack it are left out.
    wider = replace(design, covariates=(*design.covariates, outcome)) if isinstance(design, Design) else design
    run = begin(adata, sets, wider, shared)
    run.design = design
    exposure = resolve_levels(design, run.data.obs)
    response = resolve_levels(Design(outcome, reference=outcome_reference), run.data.obs)

    run.inputs = run.each(lambda study: study.with_model(encode(exposure, study.obs)))

    def test(study: Study, matched: MatchedSets) -> Rows:
        fit, matched = input_of(MEDIATION, study, matched, {})
        result = encode(response, study.obs)
        if result.kind == "classes":
            raise ValueError(
                f"The outcome must be numeric, or have two levels with {option('outcome_reference')} naming the one "
                f"that counts as 0. {outcome!r} has {examples(result.levels, 10)}."
            )
        if study.model.residual_df < 2:
            raise NotTestableError("Too few samples are left to estimate both paths. Drop covariates, or add samples.")
        own = study.model.residualize(result.outcome[:, None])
        if sum_squares(study.model.tested_basis.T @ own) >= (1 - 1e-12) * sum_squares(own):
            raise NotTestableError(
                f"The design explains all of {outcome!r}, which leaves nothing for a set to track. Keep the outcome, "
                "and columns that determine it, out of the design."
            )
        return _rows(fit, matched, result.outcome, summary, confidence, n_jobs)

    own = {"outcome": outcome, "outcome_reference": outcome_reference, "summary": summary, "confidence": confidence}
    return run.conclude(MEDIATION, run.each_with_sets(test), shared, **own)


def _rows(fit: Fit, sets: MatchedSets, y: Floats, summary: str, confidence: float, n_jobs: int | None) -> Rows:
    genes = standardize(fit.adjusted, True)[0]
    sums = sets.incidence @ genes.T if summary == "mean" else map_sets(first_components, genes, sets.incidence, n_jobs)
    scores = standardize(sums.T, True)[0]
    paths = Paths.fit(scores, y, fit.model)
    joint, indirect = np.maximum(paths.pval_a, paths.pval_b), paths.a * paths.b
    low, high = product_interval(paths, confidence)
    passes = [benjamini_hochberg(pvals) <= 0.05 for pvals in (joint, paths.pval_a, paths.pval_b)]
    per_gene = Paths.fit(genes, y, fit.model)
    return rows(
        sets,
        statistic=indirect,
        effect=indirect / y.std(ddof=1),
        pval=joint,
        scores=per_gene.a * per_gene.b,
        note=note_where(~scores.any(axis=0), "the set's score has no variance"),
        role=np.select(passes, ["mediates", "responds", "tracks outcome"], "neither"),
        low=low,
        high=high,
        exposure_effect=paths.a,
        pval_exposure=np.maximum(paths.pval_a, TINY),
        outcome_effect=paths.b,
        pval_outcome=np.maximum(paths.pval_b, TINY),
        direct=paths.total - indirect,
    )
