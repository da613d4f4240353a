"""A self-contained screen, then a competitive test."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from pygsa._docstrings import TESTS, documented
from pygsa._messages import examples, option
from pygsa.analysis.options import Mask, Normalize, Rng, SetsLike, Shared, resampling
from pygsa.analysis.run import begin
from pygsa.analysis.study import Study
from pygsa.analysis.table import COLUMNS, notes
from pygsa.design import Design
from pygsa.methods import METHODS, TWO_STAGE
from pygsa.sets.matched import MatchedSets
from pygsa.stats.multiple_testing import benjamini_hochberg
from pygsa.tl.lineup import lineup


@documented(TESTS)
def two_stage(
    adata: AnnData,
    sets: SetsLike,
    design: Design,
    *,
    screen: str | Mapping[str, Any] | None = None,
    test: str | Mapping[str, Any] | None = None,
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
    """Find the gene sets that change at all, and that also change more than other genes.

    It runs a self-contained test for the first claim and a competitive test for the second. A set gets the larger of
    its two p-values, and ``padj`` is over all sets, so the false discovery rate covers both claims. Adjusting only over
    the sets that pass the first test would give too many discoveries, since both tests read the same data.

    Parameters
    ----------
    screen
        The self-contained test: its name, or a dict of its options with the name under ``"method"``. By default
        ``global_test``, or ``fry`` for signed sets and for designs that ``global_test`` does not take.
    test
        The competitive test, given in the same way. By default ``moderated_test``, or ``gsa`` if the outcome has no
        direction.

    Returns
    -------
    {result_table}

    ``statistic``, ``effect``, ``direction``, ``genes`` and ``unit`` are those of the competitive test. ``pval_screen``,
    ``padj_screen`` and ``pval_competitive`` are the results of each stage on its own.

    References
    ----------
    Goeman and Bühlmann (2007), Bioinformatics 23, 980.

    Examples
    --------
    >>> adata = pygsa.datasets.golub()
    >>> design = pygsa.Design("subtype", reference="ALL")
    >>> table = pygsa.tl.two_stage(adata, "hallmark", design)
    >>> table[["gene_set", "pval_screen", "pval_competitive"]].head(3)
                      gene_set   pval_screen  pval_competitive
    0      HALLMARK_COMPLEMENT  6.780242e-09      4.581208e-07
    1  HALLMARK_UV_RESPONSE_UP  1.093818e-11      1.669004e-05
    2  HALLMARK_MYC_TARGETS_V1  2.602812e-06      2.919453e-05
    """
    shared = Shared(layer, mask, gene_symbols, normalize, min_size, max_size, n_jobs, key_added)
    plan = vars(resampling(permutations, max_permutations, rng, n_jobs))
    run = begin(adata, sets, design, shared)
    screen = screen or ("fry" if run.needs_any_fit or (run.sets is not None and run.sets.signed) else "global_test")

    def both(study: Study, matched: MatchedSets) -> pd.DataFrame:
        def stage(name: str, choice: str | Mapping[str, Any], hypothesis: str) -> pd.DataFrame:
            entry = lineup({name: choice}, study.model.kind, plan)[name]
            found = entry.run(run.of_one(study, matched), sets, design)
            if (found["hypothesis"] != hypothesis).any():
                fits = [method.name for method in METHODS.values() if method.hypothesis == hypothesis]
                raise ValueError(
                    f"{option(name)} must be a {hypothesis} test, such as {examples(fits)}, not {choice!r}."
                )
            return found

        first = stage("screen", screen, "self-contained")
        second = stage("test", test or ("moderated_test" if study.model.signed else "gsa"), "competitive")
        # A stage may leave out a set that has only constant genes, and topgo tests terms of its own.
        second = second[second["gene_set"].isin(first["gene_set"])]
        first = first.set_index("gene_set").loc[second["gene_set"]].set_axis(second.index)
        return second[[column for column in COLUMNS if column != "method"]].assign(
            pval=np.maximum(first["pval"], second["pval"]),
            note=notes(np.where(first["pval"] > second["pval"], first["note"], second["note"])),
            pval_screen=first["pval"],
            padj_screen=benjamini_hochberg(first["pval"].to_numpy()),
            pval_competitive=second["pval"],
        )

    return run.conclude(TWO_STAGE, run.each_with_sets(both), shared, **plan, screen=screen, test=test)
