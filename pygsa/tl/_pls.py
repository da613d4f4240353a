"""Partial least squares: regression, canonical and discriminant, dense or sparse."""

from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pygsa._docstrings import BLOCKS, documented
from pygsa._messages import check_choice, check_count, option
from pygsa.analysis.multivariate.blocks import Data
from pygsa.analysis.multivariate.fits import by_component, paired_tables, params_of
from pygsa.analysis.multivariate.pls_fit import PLSFit
from pygsa.analysis.multivariate.stored import check_free_key, store_components
from pygsa.analysis.multivariate.tuning import check_tunable, found_count, keep_candidates
from pygsa.analysis.multivariate.two_blocks import Blocks, Other, Pairing, read_blocks
from pygsa.analysis.options import Mask, Normalize, Rng, Shared, as_seed
from pygsa.stats.multivariate import pls as numerics
from pygsa.stats.multivariate.latent import standardize
from pygsa.stats.threads import serial_blas

_MOST_CHOSEN = 8


class _Asked(NamedTuple):
    n_components: Any
    keep: Any
    other_keep: Any
    mode: str
    algorithm: str
    scale: bool


@documented(BLOCKS)
def pls(
    adata: Data,
    other: Other,
    *,
    n_components: int | str | None = None,
    keep: Any = None,
    other_keep: Any = None,
    mode: str = "regression",
    algorithm: str = "nipals",
    scale: bool = True,
    folds: int | str | None = 10,
    block: str | None = None,
    independent: bool = False,
    modality: str | None = None,
    other_layer: str | None = None,
    other_normalize: Normalize | None = None,
    layer: str | None = None,
    mask: Mask = None,
    gene_symbols: str | None = None,
    normalize: Normalize = "auto",
    rng: Rng = 0,
    n_jobs: int | None = None,
    key_added: str | None = None,
) -> PLSFit:
    """Predict classes or other measurements from expression, by partial least squares.

    It finds the combinations of genes that vary most with a second block of variables. If that block is one categorical
    column, this is discriminant analysis (PLS-DA). ``keep`` makes it select a few genes (sparse PLS: Lê Cao et al.
    2008, 2009, 2011).

    Each component's sign is chosen so that its largest weight in the second block is positive. Of two classes, the
    later one is positive.

    Parameters
    ----------
    n_components
        A number, or ``"auto"`` to choose up to 8 by cross-validation. By default 2, or the number of classes less one
        if that is more.
    keep, other_keep
        How many variables of each block a component may use: a number, a list to choose from by cross-validation,
        ``"auto"``, or ``None`` for all.
    mode
        ``"regression"`` predicts the second block from the first. ``"canonical"`` treats them alike.
    algorithm
        ``"nipals"``, or ``"simpls"`` (de Jong 1993) for dense regression. They agree for one response.

    Returns
    -------
    The model, as a :class:`PLSFit`. To say how well it predicts, quote its ``performance``, which is measured in
    held-out samples and allows for any tuning.

    ``summary`` has each component's ``correlation`` between the blocks, and its share of each block's variance. For the
    model up to that component, it has the share of the second block that is explained in the fitted samples (``r2``)
    and in held-out ones (``q2``), and for classes the held-out ``error_rate`` and ``balanced_error_rate``.

    Examples
    --------
    >>> fit = pygsa.tl.pls(pygsa.datasets.golub(), "subtype", n_components=1, keep=20)
    >>> fit.performance.round(2).to_dict()
    {'q2': 0.66, 'error_rate': 0.11, 'balanced_error_rate': 0.15}
    >>> fit.selected().index[:3].tolist()
    ['ZYX', 'CD33', 'ELANE']
    """
    shared = Shared(layer, mask, gene_symbols, normalize)
    pairing = Pairing(folds, block, independent, modality, other_layer, other_normalize, as_seed(rng))
    asked = _Asked(n_components, keep, other_keep, mode, algorithm, scale)
    check_free_key(adata, modality, key_added)
    blocks = read_blocks(adata, other, shared, pairing, resampled=folds is not None)
    problem = _problem(blocks, asked, pairing.rng)
    n_jobs = blocks.threads(n_jobs, sparse=problem.candidates != [(None, None)])
    (x, x_scaling), (y, y_scaling) = (standardize(side.values, scale) for side in (blocks.x, blocks.y))
    choice, last, tuning = 0, problem.count - 1, None
    with serial_blas():
        if problem.tuned:
            check_tunable(blocks)
            errors = numerics.tune(problem, np.arange(len(x)), n_jobs)
            choice, last = errors.best(problem.choose_count)
            tuning = _tuning_table(problem, errors, choice, last)
        latent = problem.fit(x, y, problem.candidates[choice])
        count = found_count(latent.x_weights[:, : last + 1], n_components, latent.converged)
        a, b, t, u, rotation, slopes = (columns[:, :count] for columns in latent[:6])
        tables = paired_tables((blocks.x, blocks.y), (x, y), (a, b), (t, u))
        tables["summary"]["r2"] = np.cumsum(np.sum(slopes**2, axis=0) * np.sum(t**2, axis=0)) / np.sum(y**2)
        performance = {} if blocks.folds is None else _cross_validate(problem, blocks, tables, n_jobs)
    chosen = dict(zip(("keep", "other_keep"), problem.candidates[choice], strict=True), n_components=count)
    found = {"discriminant": blocks.classes is not None, "chosen": chosen, "performance": performance}
    fit = PLSFit(
        params=params_of("pls", shared, **vars(pairing), **asked._asdict(), **found),
        vip=by_component(numerics.vip(latent)[:, :count], blocks.x.names),
        rotation=by_component(rotation, blocks.x.names),
        slopes=by_component(slopes * y_scaling.unit[:, None], blocks.y.names),
        scaling=pd.DataFrame(x_scaling._asdict(), blocks.x.names),
        other_scaling=pd.DataFrame(y_scaling._asdict(), blocks.y.names),
        count_reference=blocks.x.count_reference,
        tuning=tuning,
        **tables,
    )
    store_components(blocks.adata, key_added, fit, blocks.x)
    return fit


def _problem(blocks: Blocks, asked: _Asked, seed: int) -> numerics.Problem:
    check_choice("mode", asked.mode, ("regression", "canonical"))
    check_choice("algorithm", asked.algorithm, ("nipals", "simpls"))
    simpls, canonical, count = asked.algorithm == "simpls", asked.mode == "canonical", asked.n_components
    if simpls and (canonical or asked.keep is not None or asked.other_keep is not None):
        raise ValueError(f"SIMPLS is defined for dense regression only. Use {option('algorithm', 'nipals')}.")
    if blocks.classes is not None and (canonical or asked.other_keep is not None):
        raise ValueError(
            f"PLS-DA predicts every class, so it takes neither {option('mode', 'canonical')} nor "
            f"{option('other_keep')}."
        )
    (n, p), q = blocks.x.values.shape, len(blocks.y.names)
    if choose_count := isinstance(count, str):
        check_choice("n_components", count, ["auto"])
    if count is None or choose_count:
        count = max(_MOST_CHOSEN if choose_count else 2, 0 if blocks.classes is None else q - 1)
    check_count("n_components", count)
    keeps = keep_candidates("keep", asked.keep, p), keep_candidates("other_keep", asked.other_keep, q)
    return numerics.Problem(
        x=blocks.x.values,
        y=blocks.y.values,
        classes=blocks.classes,
        blocks=blocks.units,
        candidates=list(product(*keeps)),
        count=min(count, n - 1, p),
        choose_count=choose_count,
        scale=asked.scale,
        simpls=simpls,
        canonical=canonical,
        seed=seed,
    )


def _tuning_table(problem: numerics.Problem, errors: numerics.Errors, choice: int, last: int) -> pd.DataFrame:
    sizes = [(keep or problem.x.shape[1], other_keep or problem.y.shape[1]) for keep, other_keep in problem.candidates]
    rows = [(*size, count + 1) for size in sizes for count in range(problem.count)]
    table = pd.DataFrame(rows, columns=["keep", "other_keep", "n_components"])
    table["squared_error"] = errors.squared.ravel()
    if problem.classes is not None:
        table["balanced_error_rate"] = errors.balanced_rate.ravel()
    return table.assign(chosen=table.index == choice * problem.count + last)


def _cross_validate(
    problem: numerics.Problem, blocks: Blocks, tables: dict[str, Any], n_jobs: int | None
) -> dict[str, float]:
    """Add what the folds show to the tables, and return the performance of the whole procedure."""
    assert blocks.folds is not None
    held_out, count = numerics.cross_validate(problem, blocks.folds, n_jobs), len(tables["summary"])
    errors = held_out.errors
    measures = {"q2": 1 - errors.squared / errors.squared[0]}
    samples, responses = blocks.x.samples, blocks.y.names
    if blocks.classes is None:
        rows = {
            "sample": pd.Categorical(samples).repeat(len(responses)),
            "response": pd.Categorical.from_codes(np.tile(range(len(responses)), len(samples)), responses),
            "observed": problem.y.ravel(),
            "predicted": held_out.predicted.ravel(),
        }
        tables["held_out"] = pd.DataFrame(rows | {"fold": blocks.folds.repeat(len(responses)) + 1})
    else:
        measures |= {"error_rate": errors.rate, "balanced_error_rate": errors.balanced_rate}
        codes = {"observed": blocks.classes, "predicted": held_out.predicted.argmax(axis=1)}
        classes = {name: pd.Categorical.from_codes(values, responses) for name, values in codes.items()}
        tables["held_out"] = pd.DataFrame(classes | {"fold": blocks.folds + 1}, samples)
    tables["summary"] = tables["summary"].assign(**{name: values[1 : count + 1] for name, values in measures.items()})
    if any(keep != (None, None) for keep in problem.candidates):
        tables["stability"] = by_component(held_out.x_stability[:, :count], blocks.x.names)
        tables["other_stability"] = by_component(held_out.y_stability[:, :count], responses)
    return {name: float(values[-1]) for name, values in measures.items()}
