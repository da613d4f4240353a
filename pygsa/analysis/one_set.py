"""The path of a tool that looks inside gene sets: prepare, match, make a table for each analysis, and stack them."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from pygsa._messages import check_choice
from pygsa.analysis.options import SetsLike, Shared, as_gene_sets
from pygsa.analysis.run import Run, begin
from pygsa.analysis.set_weights import usable_weights
from pygsa.analysis.study import Study
from pygsa.analysis.table import plain, stack
from pygsa.design import Design
from pygsa.sets.matched import MatchedSets


def begin_inside(data: Any, sets: SetsLike | list[str], design: Design, gene_set: str | None, shared: Shared) -> Run:
    """The run of the named set, or of all. A plain list of genes stands for one set."""
    collection = as_gene_sets({"genes": sets} if isinstance(sets, list | tuple | set | pd.Index | np.ndarray) else sets)
    if gene_set is not None:
        check_choice("gene set", gene_set, collection.names)
    run = begin(data, collection, design, shared)
    if gene_set is not None:
        run.sets = run.subset([gene_set])
    return run


def inside_sets(run: Run, user: str, look: Callable[[Study, MatchedSets], pd.DataFrame]) -> pd.DataFrame:
    """The tables that ``look`` makes, of plain samples and unsigned sets, as one."""

    def looked(study: Study, matched: MatchedSets) -> pd.DataFrame:
        ordinary = Study(study.ordinary_fit(user), study.genes, study.obs)
        return look(ordinary, usable_weights(user, "none", matched))

    # Genes and samples repeat among sets, so an FDR over the rows would mean nothing.
    return plain(stack(run.each_with_sets(looked), run.by, fdr=False).reset_index(drop=True))
