"""The inputs of limma's set tests."""

from typing import Any

import numpy as np

from pygsa._messages import examples, option
from pygsa.r._referee import design_matrix, no_counterpart, set_indices
from pygsa.sets.matched import MatchedSets
from pygsa.stats.arrays import Floats
from pygsa.stats.fits import Fit, Generalized

CONSTANT_GENES = "Constant genes are left out of the variance prior. In limma they pull it down for every other gene."
VALUE_WEIGHTS = (
    "With a weight for each value, as from voom, limma expresses each gene's residuals in a basis of its own, and "
    "pygsa in one basis for all genes. What is estimated from a set's residuals then differs slightly, and is not "
    "compared."
)


def limma_inputs(fit: Fit, sets: MatchedSets, *, takes_weights: bool = False) -> dict[str, Any]:
    """``x``, ``sets``, ``design`` and ``trend``, and precision ``weights`` for a function that takes them."""
    if (constant := np.ptp(fit.x, axis=0) == 0).any():
        raise ValueError(
            f"The genes {examples(sets.genes[constant])} are constant, so limma's results differ on purpose. "
            f"{CONSTANT_GENES} To compare the two, leave those genes out with {option('mask')}."
        )
    design = design_matrix(fit.model)
    # An intercept in place of the first block, as model.matrix has it: fry's results depend on the coding.
    design[:, 0] = 1
    x, weights = fit.x, {}
    if isinstance(fit, Generalized) and takes_weights and fit.features == ("weights",):
        weights = {"weights": np.broadcast_to(np.asarray(fit.regression.weights), x.shape).T}
    elif isinstance(fit, Generalized) and fit.features:
        x, design = _whitened(fit, design)
    return {"x": x.T, "sets": set_indices(sets), "design": design, "trend": fit.trend, **weights}


def weighs_values(fit: object) -> bool:
    """Whether each value has a weight of its own, and the fit is otherwise plain."""
    return isinstance(fit, Generalized) and fit.features == ("weights",) and fit.regression.by_gene


def _whitened(fit: Generalized, design: Floats) -> tuple[Floats, Floats]:
    """Independent samples of equal weight that stand for the fit's. ``gene_stats``' check covers this step."""
    regression = fit.regression
    if regression.by_gene or (fit.model.subjects is not None and not fit.pooled):
        raise no_counterpart(fit)
    x, design = regression.whiten_only(fit.x), regression.whiten_only(design)
    # Adding a multiple of the intercept changes no test, and gives back the means that the variance trend follows.
    return x + np.outer(design[:, 0] / design[:, 0].mean(), regression.means - x.mean(axis=0)), design


def member_weights(sets: MatchedSets) -> list[Floats]:
    """Each set's weights, in the order of ``set_indices``."""
    weights = sets.weighted.sorted_indices()
    return np.split(weights.data.astype(float), weights.indptr[1:-1])
