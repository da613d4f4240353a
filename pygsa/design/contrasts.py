"""Several comparisons, as contrasts of one model."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from pygsa._messages import NotTestableError
from pygsa.design.columns import as_text
from pygsa.design.design import Design
from pygsa.design.encode import check_residuals, formula_frame, frame_of
from pygsa.stats.arrays import Floats
from pygsa.stats.model import Contrast, Model, sum_squares

#: For each comparison, a function that gives it or says why these samples cannot test it.
Contrasts = dict[str, Callable[[], Contrast]]


def encode_contrasts(design: Design, obs: pd.DataFrame) -> tuple[Model, Contrasts]:
    """The whole model for these samples, and the design's comparisons within it."""
    whole, contrasts = (_of_groups if design.test is None else _of_formula)(design, obs)
    check_residuals(whole, whole.tested_basis.shape[1])
    return whole, contrasts


def _of_groups(design: Design, obs: pd.DataFrame) -> tuple[Model, Contrasts]:
    codes, names = pd.factorize(as_text(obs[design.outcome]), sort=True)
    columns, sizes = (codes[:, None] == np.arange(len(names))).astype(float), np.bincount(codes)
    whole = Model("classes", codes.astype(float), columns, levels=tuple(names), **frame_of(design, obs)[0])
    estimator = _estimators(whole)

    def contrast(group: str) -> Contrast:
        own = names == group
        others = ~own if design.reference is None else names == design.reference
        reference = "rest" if design.reference is None else design.reference
        if not (own.any() and others.any()):
            raise NotTestableError(f"Too few samples: none of {reference if own.any() else group!r} can be used.")
        # The other groups count by their sizes, as they do when they are pooled.
        weights = own - others * sizes / sizes[others].sum()
        sides = np.where(own, 1.0, np.where(others, 0, 2))[codes]
        levels = (reference, group, "other groups")[: int(sides.max()) + 1]
        return Contrast(whole, estimator(group, weights[None]), sides, levels)

    return whole, {group: partial(contrast, group) for group in design.group}


def _of_formula(design: Design, obs: pd.DataFrame) -> tuple[Model, Contrasts]:
    from pygsa.design.formula import formula_contrasts

    matrix, weights_of = formula_contrasts(design.outcome, formula_frame(design, obs))
    whole = Model("term", matrix[:, -1], matrix, **frame_of(design, obs)[0])
    estimator = _estimators(whole)

    def contrast(test: str) -> Contrast:
        return Contrast(whole, estimator(test, weights_of(test)))

    return whole, {test: partial(contrast, test) for test in design.tests}


def _estimators(whole: Model) -> Callable[[str, Floats], Floats]:
    """A function from weights on the whole model's coefficients to the weights on samples that estimate them."""
    adjusted = whole.residualize(whole.tested)
    lengths = np.sqrt(sum_squares(adjusted))
    lengths[lengths == 0] = 1
    coordinates = whole.tested_basis.T @ adjusted / lengths
    inverse = np.linalg.pinv(coordinates)

    def estimator(name: str, weights: Floats) -> Floats:
        wanted = weights / lengths
        found = wanted @ inverse
        if np.abs(found @ coordinates - wanted).max() > 1e-7 * np.abs(wanted).max():
            raise NotTestableError(
                f"{name!r} is confounded with a covariate or the blocks: their effects cannot be told apart. Drop one, "
                "or add samples in which they differ."
            )
        return whole.tested_basis @ found.T

    return estimator
