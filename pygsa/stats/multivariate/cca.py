"""Canonical correlation: classical, ridge and sparse, with tuning and cross-validation."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pygsa.stats.arrays import Floats, Ints
from pygsa.stats.model import sum_squares
from pygsa.stats.multivariate import pls
from pygsa.stats.multivariate.latent import principal_axes, row_coordinates, signs, splits, standardize, tuning_splits
from pygsa.stats.multivariate.sparse_pairs import ROUGH, pair_finder
from pygsa.stats.threads import map_blocks


class Penalty(NamedTuple):
    """What is added to the diagonal of each block's covariance, and how many of its variables are kept."""

    ridge: float = 0
    other_ridge: float = 0
    keep: int | None = None
    other_keep: int | None = None


class Variates(NamedTuple):
    """A column per pair. The rotations give scores of unit variance from the standardised blocks."""

    x_weights: Floats
    y_weights: Floats
    x_rotation: Floats
    y_rotation: Floats
    converged: bool = True


@dataclass(frozen=True, eq=False)
class Problem:
    """Unscaled blocks, and the penalties to choose among."""

    x: Floats
    y: Floats
    blocks: Ints
    candidates: Sequence[Penalty]
    sparse: bool
    count: int
    scale: bool
    seed: int


def fit(x: Floats, y: Floats, count: int, penalty: Penalty, sparse: bool) -> Variates:
    """The first pairs of two centred blocks. Pairs that the data has no room for are zero."""
    variates = _sparse(x, y, count, penalty) if sparse else _ridge_path(x, y, count)(penalty)
    flip = signs(variates.y_weights)
    x_factor, y_factor = (flip * _to_unit_variance(scores) for scores in (x @ variates[2], y @ variates[3]))
    factors = (x_factor, y_factor) * 2
    return Variates._make([*(a * b for a, b in zip(variates[:4], factors, strict=True)), variates.converged])


def tune(problem: Problem, rows: Ints, n_jobs: int | None) -> Floats:
    """Each candidate's held-out correlation of the first pair, from cross-validation within these rows alone."""

    def one_fold(part: tuple[Ints, Ints]) -> Floats:
        x, y, new_x, new_y = _standardized(problem, *part)
        if problem.sparse:
            find = pair_finder(x, y)
            pairs = [find(each.keep, each.other_keep, each.ridge, ROUGH)[:2] for each in problem.candidates]
        else:
            # Rotated into the span of their rows, the blocks give the same scores from few columns.
            (x, new_x), (y, new_y) = (
                np.split(row_coordinates(np.vstack(b)), [len(x)]) for b in ((x, new_x), (y, new_y))
            )
            path = _ridge_path(x, y, 1)
            pairs = [(found.x_rotation[:, 0], found.y_rotation[:, 0]) for found in map(path, problem.candidates)]
        a, b = (np.column_stack(side) for side in zip(*pairs, strict=True))
        return _moments(new_x @ a * _to_unit_variance(x @ a), new_y @ b * _to_unit_variance(y @ b))

    parts = tuning_splits(rows, problem.blocks, None, problem.seed)
    return _pooled_correlation(map_blocks(one_fold, parts, n_jobs, "Tuning"))


def cross_validate(problem: Problem, folds: Ints, n_jobs: int | None) -> Floats:
    """Each pair's correlation in held-out samples, which had no say in the scaling, the penalty or the weights."""

    def one_fold(part: tuple[Ints, Ints]) -> Floats:
        choice = int(np.argmax(tune(problem, part[0], 1))) if len(problem.candidates) > 1 else 0
        x, y, new_x, new_y = _standardized(problem, *part)
        variates = fit(x, y, problem.count, problem.candidates[choice], problem.sparse)
        return _moments(new_x @ variates.x_rotation, new_y @ variates.y_rotation)

    return _pooled_correlation(map_blocks(one_fold, splits(folds), n_jobs, "Cross-validating"))


def _ridge_path(x: Floats, y: Floats, count: int) -> Callable[[Penalty], Variates]:
    """Solutions for any ridge, from one decomposition of each block and no matrix of variables × variables."""
    (x_left, x_values, x_right), (y_left, y_values, y_right) = principal_axes(x), principal_axes(y)
    cross = (x_left * x_values).T @ (y_left * y_values)

    def solve(penalty: Penalty) -> Variates:
        x_factor = whitening(x_values, len(x), penalty.ridge)[:, None]
        y_factor = whitening(y_values, len(y), penalty.other_ridge)[:, None]
        left, _, right = np.linalg.svd(x_factor * cross * y_factor.T, full_matrices=False)
        missing = ((0, 0), (0, max(count - len(right), 0)))
        a = np.pad(x_right @ (x_factor * left[:, :count]), missing)
        b = np.pad(y_right @ (y_factor * right[:count].T), missing)
        return Variates(a, b, a, b)

    return solve


def _sparse(x: Floats, y: Floats, count: int, penalty: Penalty) -> Variates:
    """Alternating elastic nets, with each block deflated by its own variate."""
    keep = penalty.keep, penalty.other_keep
    latent = pls.fit(x, y, count, keep, canonical=True, ridge=penalty.ridge)
    # Scores are the raw variates made orthogonal, so the same triangular map turns weights into a rotation.
    y_rotation = latent.y_weights @ np.linalg.lstsq(y @ latent.y_weights, latent.y_scores)[0]
    return Variates(latent.x_weights, latent.y_weights, latent.rotation, y_rotation, latent.converged)


def whitening(singular_values: Floats, n: int, ridge: float) -> Floats:
    """What to multiply each principal axis by, so that variance plus ridge is the same along all."""
    return 1 / np.sqrt(singular_values**2 + (n - 1) * ridge)


def _standardized(problem: Problem, train: Ints, test: Ints) -> tuple[Floats, Floats, Floats, Floats]:
    (x, x_scaling), (y, y_scaling) = (standardize(block, problem.scale, train) for block in (problem.x, problem.y))
    return x, y, x_scaling.apply(problem.x[test]), y_scaling.apply(problem.y[test])


def _to_unit_variance(scores: Floats) -> Floats:
    squares = sum_squares(scores)
    return np.sqrt(np.divide(len(scores) - 1, squares, out=np.zeros_like(squares), where=squares > 0))


def _moments(t: Floats, u: Floats) -> Floats:
    return np.array([np.einsum("ij,ij->j", t, u), sum_squares(t), sum_squares(u)])


def _pooled_correlation(moments: Iterator[Floats]) -> Floats:
    """Scores are taken about the training means, so a fold's arbitrary sign cancels and a fold may be one sample."""
    product, x_squares, y_squares = np.sum(list(moments), axis=0)
    return np.divide(product, np.sqrt(x_squares * y_squares), out=np.zeros_like(product), where=product != 0)
