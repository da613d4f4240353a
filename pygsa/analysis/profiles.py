"""Expression laid out for a heatmap or a map of the samples, in a plot or in the report."""

import numpy as np
import pandas as pd

from pygsa.analysis.study import Study
from pygsa.design import Design
from pygsa.stats.arrays import Floats, Ints
from pygsa.stats.model import Contrast, Model

_MAPPED_GENES = 500


def with_all_groups(model: Model) -> Model:
    """For one of several comparisons of groups, the model of them all."""
    return model.whole if isinstance(model, Contrast) and model.levels else model


def group_sizes(model: Model) -> dict[str, int]:
    """The samples in each group that the model compares, if it has groups."""
    names = model.levels[:2] if isinstance(model, Contrast) else model.levels
    return dict(zip(names, np.bincount(model.outcome.astype(int)).tolist(), strict=False)) if names else {}


def sample_order(model: Model) -> tuple[Ints, list[tuple[str, int]]]:
    """The compared samples in order of their outcome, and the name and length of each stretch of them."""
    order = np.lexsort((model.blocks, model.outcome))
    if sizes := group_sizes(model):
        return order[: sum(sizes.values())], list(sizes.items())
    rising = {"survival": "follow-up time", "continuous": "outcome"}.get(model.kind, "tested term")
    return order, [(f"samples by rising {rising}", model.n)]


def standardized(study: Study, genes: pd.Index) -> Floats:
    """Genes × the samples of :func:`sample_order`, as z scores without the blocks and covariates. Gaps stay NaN."""
    model, values = with_all_groups(study.model), study.x[:, study.genes.get_indexer(genes)]
    values = (_without_nuisance(values, model) if model.adjusted else values)[sample_order(study.model)[0]]
    present = np.isfinite(values).sum(axis=0)
    values = values - np.nansum(values, axis=0) / np.maximum(present, 1)
    spread = np.sqrt(np.nansum(values**2, axis=0) / np.maximum(present - 1, 1))
    return (values / np.where(spread > 1e-10, spread, 1)).T


def _without_nuisance(values: Floats, model: Model) -> Floats:
    """Fitted alone, a covariate that is unbalanced between the groups would take their difference with it."""
    effects = np.linalg.lstsq(model.residualize(model.tested), model.residualize(np.nan_to_num(values)), rcond=None)[0]
    tested = model.tested @ effects
    adjusted = model.residualize(np.nan_to_num(values) - tested) + tested
    for gene in np.flatnonzero(np.isnan(values).any(axis=0)):
        present, columns = ~np.isnan(values[:, gene]), np.hstack([model.tested, model.nuisance])
        fitted = np.linalg.lstsq(columns[present], values[present, gene] - values[present, gene].mean(), rcond=None)[0]
        adjusted[:, gene] = values[:, gene] - model.nuisance @ fitted[model.tested.shape[1] :]
    return adjusted


def removed_effects(study: Study, design: Design | None) -> str:
    """What :func:`standardized` takes out, in words; "" if nothing."""
    model = with_all_groups(study.model)
    if design is None or not model.adjusted:
        return ""
    blocks = [design.block or " and ".join(design.sample_columns)] * (model.block_count > 1)
    others = ["the formula's other terms"] if design.test is not None and model.covariates.size else design.covariates
    return " and ".join([*blocks, *others])


def sample_map(study: Study) -> tuple[Floats, Floats]:
    """The samples' first two principal components (2 × samples) and the share of the variance in each.

    It reads the most variable genes and nothing of the design, so that it cannot flatter the labels.
    """
    x = np.nan_to_num(study.x - study.fit.means, copy=False)
    x = x[:, np.argsort(-np.einsum("ij,ij->j", x, x), kind="stable")[:_MAPPED_GENES]]
    vectors, values, _ = np.linalg.svd(x, full_matrices=False)
    components, shares = np.zeros((2, len(x))), np.zeros(2)
    components[: len(values)] = (vectors * values).T[:2]
    shares[: len(values)] = values[:2] ** 2 / (values @ values or 1)
    return components, shares
