"""Responses that one cell type has more than the others."""

from dataclasses import replace

import numpy as np
import pandas as pd
from anndata import AnnData

from pygsa._docstrings import TESTS, documented
from pygsa._messages import design_field, option
from pygsa.analysis.cell_types import less_the_others, pooled_counts
from pygsa.analysis.options import Mask, Normalize, SetsLike, Shared
from pygsa.analysis.run import Run, begin
from pygsa.analysis.study import Study
from pygsa.analysis.table import COLUMNS
from pygsa.design import Design
from pygsa.methods import SPECIFICITY
from pygsa.record import Record
from pygsa.sets.matched import MatchedSets
from pygsa.tl._moderated_test import moderated_test


@documented(TESTS)
def specificity(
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
    n_jobs: int | None = None,
    key_added: str | None = None,
) -> pd.DataFrame:
    """Find the gene sets that respond in one cell type, and respond more there than in the other types.

    A set that is significant in one type and not in another need not differ between them. This tests the difference
    itself. In every pseudobulk sample, the other types' log expression is subtracted from this type's, and
    :func:`moderated_test` is run on what is left. A set must also change in the type itself, in the same direction, and
    gets the larger of the two p-values. Genes that the other types hardly express cannot be compared, and are left out.

    The null hypothesis is competitive, and samples are the replicates.

    Parameters
    ----------
    adata
        Single cells, or their pseudobulk samples.
    design
        One comparison, with the donors as ``sample`` and the cell types as ``by``.

    Returns
    -------
    {result_table}

    ``effect`` is the set's log2 fold change in this type less that in the others, which count by their reads.
    Its confidence interval runs from ``low`` to ``high``. ``effect_within`` is the change in the type itself.
    ``pval_within`` and ``pval_difference`` are the p-values of the two tests.

    Examples
    --------
    Made-up cells from six donors, in which the first set responds to a drug in T cells alone:

    >>> import anndata, numpy as np
    >>> rng = np.random.default_rng(0)
    >>> cells = anndata.AnnData(rng.poisson(5, (600, 200)))
    >>> cells.var_names = [f"g{i}" for i in range(200)]
    >>> sets = {"first": cells.var_names[:20], "second": cells.var_names[20:40]}
    >>> cells.obs["donor"], cells.obs["type"] = np.repeat(list("abcdef"), 100), ["B", "T"] * 300
    >>> cells.obs["treatment"] = np.repeat(["control", "drug"], 300)
    >>> cells.X[301::2, :20] *= 2
    >>> design = pygsa.Design("treatment", reference="control", sample="donor", by="type")
    >>> pygsa.tl.specificity(cells, sets, design)[["type", "gene_set", "effect", "padj"]].head(1)
      type gene_set   effect          padj
    0    T    first  1.02828  4.283005e-07
    """
    if not isinstance(design, Design) or design.by is None or design.sample is None:
        raise ValueError(
            f"This compares cell types within donors. Name them with {design_field('by', 'cell_type')} and "
            f"{option('sample', 'donor')}."
        )
    shared = Shared(layer, mask, gene_symbols, normalize, min_size, max_size, n_jobs, key_added)
    run = begin(adata, sets, design, shared)
    if run.by != design.by:
        raise ValueError(f"This takes one comparison at a time. Pick it with {option('group')}.")
    # The differences are samples already, and on the scale that they are to be tested on.
    paired = replace(design, by=None, min_cells=1, weights=None)

    counts = pooled_counts(run)

    def test(study: Study, matched: MatchedSets) -> pd.DataFrame:
        within = moderated_test(run.of_one(study, matched), sets, design).set_index("gene_set")
        gaps = less_the_others(study, list(run.inputs.values()), counts)
        assert run.sets is not None
        own = run.sets.subset(within.index)
        sides = paired
        if design.reference is None and design.test is None and study.model.kind == "two_groups":
            # Such as the thirds of a pseudotime, which are levels by now.
            sides = replace(paired, reference=study.model.levels[0], group=study.model.levels[1])
        options = Shared(normalize=False, min_size=min_size, max_size=None)
        found = moderated_test(begin(Run(gaps, Record(quiet=True)), own, sides, options), own, sides)
        within = within.loc[found["gene_set"]].set_axis(found.index)
        agree = found["effect"] * within["effect"] > 0
        return found[[*(column for column in COLUMNS if column != "method"), "low", "high"]].assign(
            size=within["size"],
            pval=np.where(agree, np.maximum(found["pval"], within["pval"]), 1),
            effect_within=within["effect"],
            pval_within=within["pval"],
            pval_difference=found["pval"],
        )

    return run.conclude(SPECIFICITY, run.each_with_sets(test), shared)
