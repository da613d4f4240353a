"""Expression laid out for a heatmap, in a plot or in the report."""

import numpy as np
import pandas as pd

from pygsa.analysis.study import Study
from pygsa.stats.arrays import Floats, Ints


def sample_order(study: Study) -> tuple[Ints, list[tuple[str, int]]]:
    """The samples in order of their outcome, and the name and length of each stretch of them."""
    model = study.model
    order = np.lexsort((model.blocks, model.outcome))
    if model.levels:
        return order, list(zip(model.levels, np.bincount(model.outcome.astype(int)).tolist(), strict=True))
    rising = {"survival": "follow-up time", "continuous": "outcome"}.get(model.kind, "tested term")
    return order, [(f"samples by rising {rising}", model.n)]


def standardized(study: Study, genes: pd.Index) -> Floats:
    """Genes × samples, as z scores once the blocks' and covariates' part of the whole model's fit is taken out.

    Fitted alone, a covariate that is unbalanced between the groups would take their difference with it.
    """
    model, values = study.model, study.x[:, study.genes.get_indexer(genes)]
    effects = np.linalg.lstsq(model.residualize(model.tested), model.residualize(values), rcond=None)[0]
    tested = (model.tested - model.tested.mean(axis=0)) @ effects
    values = model.residualize(values - tested) + tested
    spread = values.std(axis=0, ddof=1)
    return (values / np.where(spread > 0, spread, 1)).T
