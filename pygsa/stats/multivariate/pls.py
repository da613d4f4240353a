"""Partial least squares, its tuning and its cross-validation."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pygsa.stats.arrays import Bools, Floats, Ints
from pygsa.stats.model import sum_squares
from pygsa.stats.multivariate.latent import (
    residuals,
    row_coordinates,
    signs,
    splits,
    standardize,
    tuning_splits,
    unit_length,
)
from pygsa.stats.multivariate.sparse_pairs import FULL, ROUGH, Effort, pair_finder
from pygsa.stats.threads import map_blocks

#: How many variables of each block a component may use; ``None`` is all.
Keep = tuple[int | None, int | None]


class Latent(NamedTuple):
    """A column per component. Components that the data has no room for are zero."""

    x_weights: Floats
    y_weights: Floats
    x_scores: Floats
    y_scores: Floats
    #: Gives ``x_scores`` from the undeflated block.
    rotation: Floats
    #: The regression of the responses on ``x_scores``.
    slopes: Floats
    converged: bool


def fit(
    x: Floats,
    y: Floats,
    count: int,
    keep: Keep = (None, None),
    *,
    simpls: bool = False,
    canonical: bool = False,
    ridge: float = np.inf,
    effort: Effort = FULL,
) -> Latent:
    """Components of two centred blocks.

    NIPALS deflates x by its scores, and y by those or (``canonical``) by its own. The deflated x is never formed: its
    product with y equals that of x with a y from which the scores were removed. SIMPLS (de Jong 1993) instead keeps the
    weights orthogonal to earlier loadings.
    """
    (n, p), q = x.shape, y.shape[1]
    x_weights, rotation, axes = np.zeros((3, count, p))
    x_scores, y_scores, basis, y_basis = np.zeros((4, count, n))
    y_weights, lengths = np.zeros((count, q)), np.ones(count)
    y_left, converged, first = y, True, 0.0
    for h in range(count):
        if simpls:
            cross = residuals(x.T @ row_coordinates(y), axes)
            a = unit_length(cross @ np.linalg.eigh(cross.T @ cross).eigenvectors[:, -1])
            b, settled = unit_length((x @ a) @ y), True
        elif ridge < np.inf:
            # An elastic net needs the deflated blocks themselves, and not only their product.
            a, b, settled = pair_finder(residuals(x, basis), y_left)(*keep, ridge, effort)
        else:
            a, b, settled = pair_finder(x, residuals(y_left, basis))(*keep, ridge, effort)
        raw = x @ a
        t, u = residuals(raw, basis), y_left @ b
        first = first or float(np.linalg.norm(t) * np.linalg.norm(u))
        if abs(t @ u) <= 1e-12 * first:
            break
        converged &= settled
        # Rotations and scores go through the same Gram–Schmidt step, so that x @ rotation stays the scores.
        rotation[h] = a - (basis @ raw / lengths) @ rotation
        x_weights[h], y_weights[h], x_scores[h], y_scores[h] = a, b, t, u
        lengths[h] = np.linalg.norm(t)
        basis[h], y_basis[h] = t / lengths[h], unit_length(u)
        if simpls:
            axes[h] = unit_length(residuals(t @ x, axes))
        y_left = residuals(y_left, y_basis if canonical else basis)
    flip = signs(y_weights.T)
    slopes = basis @ y / lengths[:, None]
    return Latent._make(
        [*(rows.T * flip for rows in (x_weights, y_weights, x_scores, y_scores, rotation, slopes)), converged]
    )


def vip(latent: Latent) -> Floats:
    """Variable importance in projection, with 1, 2, … components. Each column's squares average 1."""
    explained = sum_squares(latent.slopes) * sum_squares(latent.x_scores)
    return np.sqrt(len(latent.x_weights) * np.cumsum(latent.x_weights**2 * explained, axis=1) / np.cumsum(explained))


@dataclass(frozen=True, eq=False)
class Problem:
    """Unscaled blocks, and the models to choose among."""

    x: Floats
    y: Floats
    #: Class codes, when ``y`` holds their indicators.
    classes: Ints | None
    blocks: Ints
    candidates: Sequence[Keep]
    count: int
    #: Whether fewer than ``count`` components may be chosen.
    choose_count: bool
    scale: bool
    simpls: bool
    canonical: bool
    seed: int

    @property
    def tuned(self) -> bool:
        return self.choose_count or len(self.candidates) > 1

    def fit(self, x: Floats, y: Floats, keep: Keep, effort: Effort = FULL) -> Latent:
        return fit(x, y, self.count, keep, simpls=self.simpls, canonical=self.canonical, effort=effort)


class Errors(NamedTuple):
    """Held-out errors, with the shape of the models compared."""

    #: Mean squared error, with each response in units of its own spread if the blocks are scaled.
    squared: Floats
    #: Without classes, these are 0.
    rate: Floats
    balanced_rate: Floats

    def best(self, choose_count: bool) -> tuple[int, int]:
        """The candidate and the index of the last component. Squared error settles ties in the error rate."""
        skip = 0 if choose_count else self.squared.shape[1] - 1
        squared, rate = self.squared[:, skip:], self.balanced_rate[:, skip:].round(12)
        candidate, last = np.unravel_index(np.lexsort((squared.ravel(), rate.ravel()))[0], squared.shape)
        return int(candidate), int(last) + skip


class HeldOut(NamedTuple):
    #: Samples × responses, by the model that each fold chose.
    predicted: Floats
    #: Of the training mean, of 1, 2, … components, and last of the model that each fold chose.
    errors: Errors
    #: Variables × components: the share of folds that used the variable.
    x_stability: Floats
    y_stability: Floats


def _errors(problem: Problem, rows: Ints, predicted: Floats, among: Ints, unit: Floats) -> Errors:
    """For models × rows × responses: these rows' share of the mean error over ``among``, so that folds add up."""
    squared = (
        np.array([np.mean(((model - problem.y[rows]) / unit) ** 2) for model in predicted]) * len(rows) / len(among)
    )
    if problem.classes is None:
        return Errors(squared, np.zeros_like(squared), np.zeros_like(squared))
    truth, sizes = problem.classes[rows], np.bincount(problem.classes[among])
    wrong = predicted.argmax(axis=-1) != truth
    return Errors(squared, wrong.sum(axis=-1) / len(among), wrong @ (1 / sizes[truth]) / np.count_nonzero(sizes))


def tune(problem: Problem, rows: Ints, n_jobs: int | None) -> Errors:
    """Candidates × components: errors from cross-validation within these rows alone."""
    parts = tuning_splits(rows, problem.blocks, problem.classes, problem.seed)

    unit = standardize(problem.y, problem.scale, rows)[1].unit

    def one_fold(part: tuple[Ints, Ints]) -> Floats:
        train, test = part
        fits = _predictions(problem, train, test, problem.candidates, ROUGH)
        return np.stack([_errors(problem, test, path[1:], rows, unit) for _, path in fits], axis=1)

    return Errors(*np.sum(list(map_blocks(one_fold, parts, n_jobs, "Tuning")), axis=0))


def cross_validate(problem: Problem, folds: Ints, n_jobs: int | None) -> HeldOut:
    """Predict each fold from the others, which alone decide the scaling, the tuning and the selection."""

    everyone, unit = np.arange(len(folds)), standardize(problem.y, problem.scale)[1].unit

    def one_fold(part: tuple[Ints, Ints]) -> tuple[Floats, Floats, Bools, Bools]:
        train, test = part
        choice, last = tune(problem, train, 1).best(problem.choose_count) if problem.tuned else (0, problem.count - 1)
        ((latent, path),) = _predictions(problem, train, test, [problem.candidates[choice]], FULL)
        errors = np.array(_errors(problem, test, path, everyone, unit))
        errors = np.column_stack([errors, errors[:, last + 1]])
        return path[last + 1].copy(), errors, latent.x_weights != 0, latent.y_weights != 0

    parts = splits(folds)
    by_fold, errors, x_used, y_used = zip(*map_blocks(one_fold, parts, n_jobs, "Cross-validating"), strict=True)
    predicted = np.empty(problem.y.shape)
    predicted[np.concatenate([test for _, test in parts])] = np.concatenate(by_fold)
    return HeldOut(predicted, Errors(*np.sum(errors, axis=0)), np.mean(x_used, axis=0), np.mean(y_used, axis=0))


def _predictions(
    problem: Problem, train: Ints, test: Ints, candidates: Sequence[Keep], effort: Effort
) -> Iterator[tuple[Latent, Floats]]:
    """For each candidate, its fit and its predictions with 0, 1, … components."""
    (x, x_scaling), (y, y_scaling) = (standardize(block, problem.scale, train) for block in (problem.x, problem.y))
    new = x_scaling.apply(problem.x[test])
    for keep in candidates:
        latent = problem.fit(x, y, keep, effort)
        steps = np.einsum("ih,jh->hij", new @ latent.rotation, latent.slopes)
        yield latent, np.cumsum([np.zeros_like(steps[0]), *steps], axis=0) * y_scaling.unit + y_scaling.mean
