"""Canonical correlation analysis."""

from dataclasses import replace
from itertools import product
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from pygsa._docstrings import BLOCKS, documented
from pygsa._messages import check_choice, check_count, option
from pygsa.analysis.multivariate.blocks import Block, Data
from pygsa.analysis.multivariate.fits import PairedComponents, paired_tables, params_of
from pygsa.analysis.multivariate.stored import check_free_key, store_components
from pygsa.analysis.multivariate.tuning import check_tunable, found_count, keep_candidates
from pygsa.analysis.multivariate.two_blocks import Blocks, Other, Pairing, read_blocks
from pygsa.analysis.options import Mask, Normalize, Rng, Shared, as_seed
from pygsa.stats.multivariate import cca as numerics
from pygsa.stats.multivariate.cca import Penalty
from pygsa.stats.multivariate.cca_tests import permutation_test
from pygsa.stats.multivariate.latent import standardize
from pygsa.stats.threads import serial_blas, thread_count

_OWN_OPTIONS = {"classical": (), "ridge": ("ridge", "other_ridge"), "sparse": ("ridge", "keep", "other_keep")}


@documented(BLOCKS)
def cca(
    adata: Data,
    other: Other,
    *,
    method: str = "classical",
    n_components: int | None = None,
    ridge: Any = "auto",
    other_ridge: Any = "auto",
    keep: Any = "auto",
    other_keep: Any = "auto",
    scale: bool = True,
    folds: int | str | None = 5,
    block: str | None = None,
    independent: bool = False,
    modality: str | None = None,
    other_layer: str | None = None,
    other_normalize: Normalize | None = None,
    layer: str | None = None,
    mask: Mask = None,
    gene_symbols: str | None = None,
    normalize: Normalize = "auto",
    permutations: int = 1000,
    rng: Rng = 0,
    n_jobs: int | None = None,
    key_added: str | None = None,
) -> PairedComponents:
    """Find what two kinds of measurement on the same samples have in common, by canonical correlation analysis.

    The two blocks might be genes and lipids. Each component is a pair of weighted sums, one from each block, that
    correlate as strongly as possible. Its sign is chosen so that the largest weight in the second block is positive.

    The null hypothesis for the k-th pair is that the blocks are linked in fewer than k ways. The unit is the sample.

    Parameters
    ----------
    method
        ``"classical"`` needs more samples than variables. ``"ridge"`` shrinks each block's covariance. ``"sparse"``
        selects variables by alternating elastic nets (Waaijenborg and Zwinderman 2009).
    n_components
        The number of pairs: by default, all of a classical fit and 2 of the others.
    ridge, other_ridge
        How much to shrink each block, as the amount added to the diagonal of its covariance: a number, a list to choose
        from by cross-validation, or ``"auto"``. In a sparse fit, ``ridge`` serves both blocks, and ``"auto"`` means
        infinity, which is soft thresholding.
    keep, other_keep
        For a sparse fit, how many variables of each block a pair may use: a number, a list to choose from by
        cross-validation, ``"auto"``, or ``None`` for all.
    permutations
        The number of permutations; 0 skips the test. With 1,000, the smallest p-value is 0.001, which means "this or
        less". Rows are shuffled within ``block``, or, where one side is constant in each block, the blocks' means are
        shuffled. So that tuning cannot bias it, the test always uses the middle of the candidate penalties. After a
        p-value above 0.5, the later pairs get 1.

    Returns
    -------
    The :class:`PairedComponents`. ``summary`` has each pair's ``correlation`` in the samples that it was fitted to,
    which is near 1 whenever variables outnumber samples. So judge a pair by its ``cv_correlation``, in held-out
    samples, and its ``pval``. ``variance_ratio`` and ``other_variance_ratio`` are the shares of each block's variance
    that it carries. ``tuning`` has the held-out correlation of the first pair under each candidate penalty.

    Examples
    --------
    Do the genes of NF-κB and its inhibitor vary together with three of its targets?

    >>> adata = pygsa.datasets.golub()
    >>> factors, targets = adata[:, ["RELA", "NFKB1", "NFKBIA"]], adata[:, ["CXCL8", "CXCL2", "IL6"]]
    >>> fit = pygsa.tl.cca(factors, targets, n_components=1)
    >>> fit.summary[["correlation", "cv_correlation", "pval"]].round(3)
           correlation  cv_correlation   pval
    comp1        0.857           0.746  0.001
    """
    shared = Shared(layer, mask, gene_symbols, normalize)
    pairing = Pairing(folds, block, independent, modality, other_layer, other_normalize, as_seed(rng))
    asked = Penalty(ridge, other_ridge, keep, other_keep)
    check_free_key(adata, modality, key_added)
    _check_penalties(method, asked)
    check_count("permutations", permutations, minimum=0)
    if n_components is not None:
        check_count("n_components", n_components)
    blocks = read_blocks(adata, other, shared, pairing, resampled=folds is not None or permutations > 0)
    sparse, grid = method == "sparse", _penalty_grid(blocks, method, asked, scale)
    threads = blocks.threads(n_jobs, sparse=sparse)
    candidates = [Penalty(*values) for values in product(*grid)]
    if len(candidates) > 1:
        check_tunable(blocks)
    count = n_components or (min(len(blocks.x.names), len(blocks.y.names)) if method == "classical" else 2)
    x, y = (standardize(side.values, scale)[0] for side in (blocks.x, blocks.y))
    penalty, tuning = candidates[0], None
    problem = numerics.Problem(
        blocks.x.values, blocks.y.values, blocks.units, candidates, sparse, min(count, len(x)), scale, pairing.rng
    )
    with serial_blas():
        if len(candidates) > 1:
            held_out = numerics.tune(problem, np.arange(len(x)), threads)
            penalty = candidates[np.argmax(held_out)]
            sizes = [(*each[:2], each.keep or x.shape[1], each.other_keep or y.shape[1]) for each in candidates]
            tuning = pd.DataFrame(sizes, columns=Penalty._fields)[list(_OWN_OPTIONS[method])]
            tuning = tuning.assign(cv_correlation=held_out, chosen=tuning.index == np.argmax(held_out))
        variates = numerics.fit(x, y, problem.count, penalty, sparse)
        count = found_count(variates.x_weights, n_components, variates.converged)
        a, b, x_rotation, y_rotation = (columns[:, :count] for columns in variates[:4])
        tables = paired_tables((blocks.x, blocks.y), (x, y), (a, b), (x @ x_rotation, y @ y_rotation))
        problem = replace(problem, count=count)
        if permutations:
            untuned = Penalty(*(values[len(values) // 2] for values in grid))
            # A block of permutations is enough work for a thread, however small the data.
            pvals = permutation_test(problem, untuned, permutations, blocks.threads(thread_count(n_jobs)))
            tables["summary"].insert(1, "pval", pvals)
        if blocks.folds is not None:
            tables["summary"].insert(1, "cv_correlation", numerics.cross_validate(problem, blocks.folds, threads))
    own = asked._asdict() | {"keep": keep if sparse else None, "n_components": n_components, "scale": scale}
    own |= {"permutations": permutations, "variant": method, "chosen": penalty._asdict()}
    params = params_of("cca", shared, **vars(pairing), **own)
    fit = PairedComponents(params=params, tuning=tuning, **tables)
    store_components(blocks.adata, key_added, fit, blocks.x)
    return fit


def _check_penalties(method: str, asked: Penalty) -> None:
    check_choice("method", method, _OWN_OPTIONS)
    for name, value in asked._asdict().items():
        if name not in _OWN_OPTIONS[method] and not _is_auto(value):
            fits = " or ".join(option("method", other) for other, names in _OWN_OPTIONS.items() if name in names)
            raise ValueError(f"{option(name)} has no meaning for {option('method', method)}. It goes with {fits}.")


def _penalty_grid(blocks: Blocks, method: str, asked: Penalty, scale: bool) -> list[list[Any]]:
    """The candidates for each field of a ``Penalty``, rising."""
    n, p, q = len(blocks.units), len(blocks.x.names), len(blocks.y.names)
    if method == "sparse":
        ridges = [np.inf] if _is_auto(asked.ridge) else _ridges("ridge", asked.ridge, blocks.x, scale)
        if 0 in ridges:
            raise ValueError(
                f"The elastic net needs a ridge above 0. Leave {option('ridge')} out for soft thresholding."
            )
        return [ridges, [0], keep_candidates("keep", asked.keep, p), keep_candidates("other_keep", asked.other_keep, q)]
    grid = [[0.0], [0.0]]
    if method == "ridge":
        grid = [
            _ridges("ridge", asked.ridge, blocks.x, scale),
            _ridges("other_ridge", asked.other_ridge, blocks.y, scale),
        ]
        if np.inf in grid[0] + grid[1]:
            raise ValueError(f"Ridge CCA needs a finite ridge. Its limit is tl.pls with {option('mode', 'canonical')}.")
    if (free := p * (0 in grid[0]) + (q - (blocks.classes is not None)) * (0 in grid[1])) >= n:
        raise ValueError(
            f"With {free:,} unpenalised variables on {n} samples, classical CCA finds correlations of 1 in any data. "
            f"Use a penalised form, {option('method', 'ridge')} (with a ridge above 0) or "
            f"{option('method', 'sparse')}, or fewer variables."
        )
    return [*grid, [None], [None]]


def _ridges(name: str, given: Any, side: Block, scale: bool) -> list[float]:
    n, count = side.values.shape
    if _is_auto(given):
        # In units of the mean non-zero eigenvalue, these run from nearly classical to nearly PLS.
        total = count if scale else side.values.var(axis=0, ddof=1).sum()
        return [float(total / min(count, n - 1) * 10.0**power) for power in range(-2, 3)]
    values = list(given) if np.ndim(given) else [given]
    if not values or not all(isinstance(value, Real) and float(value) >= 0 for value in values):
        raise ValueError(f"{name} must be a number of at least 0, a list of them or 'auto', not {given!r}.")
    return sorted({float(value) for value in values})


def _is_auto(value: Any) -> bool:
    return isinstance(value, str) and value == "auto"
