"""Each method's false positive rate on the user's own data."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import special

from pygsa._docstrings import TESTS, documented
from pygsa._messages import NotTestableError, check_count, check_share, option
from pygsa.analysis.options import Mask, Normalize, Rng, SetsLike, Shared, as_seed
from pygsa.analysis.run import Run, begin
from pygsa.design import Design
from pygsa.sets.matched import MatchedSets
from pygsa.stats.arrays import Bools, Floats, Ints
from pygsa.stats.draws import renumber, sample_permutations
from pygsa.stats.model import Model
from pygsa.stats.threads import map_blocks
from pygsa.tl.lineup import Entry, Methods, lineup


@dataclass(frozen=True, eq=False)
class Calibration:
    """How often each method found sets when there was nothing to find, as :func:`calibrate` returns it.

    ``summary`` has the rates of false positives, and marks those that are ``too_high``. ``pvals`` has the p-values
    behind them.
    """

    #: A row per method and ``alpha``: the ``rate`` of sets with p ≤ alpha, its 95% interval from ``low`` to ``high``,
    #: and ``too_high`` where all of that lies above alpha.
    summary: pd.DataFrame
    #: For each method, its p-values: rounds × sets.
    pvals: dict[str, Floats]

    def __repr__(self) -> str:
        return self.summary.to_string(index=False, float_format="{:.3g}".format)


@documented(TESTS)
def calibrate(
    adata: AnnData,
    sets: SetsLike,
    design: Design,
    methods: Methods = None,
    *,
    rounds: int = 100,
    alpha: float | Sequence[float] = (0.05, 0.01),
    layer: str | None = None,
    mask: Mask = None,
    gene_symbols: str | None = None,
    normalize: Normalize = "auto",
    min_size: int = 15,
    max_size: int | None = 500,
    permutations: int = 1000,
    rng: Rng = 0,
    n_jobs: int | None = None,
) -> Calibration:
    """Check whether a method's p-values can be trusted on your own data.

    It shuffles the outcome among the samples, so that there is nothing to find, and counts how often each method finds
    sets anyway. A valid method gives p ≤ 0.05 to at most 5% of them. Outcomes are shuffled within blocks, and
    expression keeps its covariates and the correlation between its genes.

    Parameters
    ----------
    methods
        The tests to check, as in :func:`compare`.
    rounds
        How many shuffled outcomes to test. A small design has fewer, and then all are used. Shuffles that only swap
        the groups' names, or that coincide with a covariate, are left out.
    alpha
        The p-value cut-offs at which to count.
    permutations
        How many permutations every set gets, in the methods that permute.

    Returns
    -------
    A :class:`Calibration`, whose ``summary`` has each method's rate of false positives. :func:`pygsa.pl.calibration`
    draws it.

    Examples
    --------
    >>> adata = pygsa.datasets.golub()
    >>> design = pygsa.Design("subtype", reference="ALL")
    >>> pygsa.tl.calibrate(adata, "hallmark", design, ["moderated_test", "ora"], rounds=40, alpha=0.05)
            method    unit  alpha   rate   low   high  too_high
    moderated_test samples   0.05 0.0564 0.032 0.0849     False
               ora   genes   0.05 0.0558 0.043 0.0709     False
    """
    check_count("rounds", rounds, minimum=2)
    levels = np.atleast_1d(alpha).astype(float)
    for level in levels.tolist():
        check_share("alpha", level, 0.05)
    run = begin(adata, sets, design, Shared(layer, mask, gene_symbols, normalize, min_size, max_size, n_jobs))
    seed, study, matched = as_seed(rng), run.only_study(), run.matched(None)
    if not len(matched):
        raise ValueError(
            "No set has a size within the limits, so there is no rate. "
            f"Change {option('min_size')} or {option('max_size')}."
        )
    shared = {"permutations": permutations, "max_permutations": permutations, "n_jobs": 1}
    entries = lineup(methods, study.model.kind, shared, run.sets, run.needs_any_fit)
    models = _shuffled_models(study.model, rounds, seed)

    def one_round(number: int) -> list[tuple[pd.Series, str]]:
        shuffled = run.of_one(study.with_model(models[number]), matched)
        return [_pvals(entry, shuffled, seed + 1 + number) for entry in entries.values()]

    results = list(map_blocks(one_round, range(len(models)), n_jobs, "Shuffling the outcome"))
    arrays, units = {}, {}
    for (label, entry), found in zip(entries.items(), zip(*results, strict=True), strict=True):
        arrays[label] = _stacked([pvals for pvals, _ in found], matched)
        units[label] = next((unit for _, unit in found if unit), entry.method.unit)
    summary = pd.DataFrame(
        [(label, units[label], a, *rate_interval(p <= a, seed)) for label, p in arrays.items() for a in levels],
        columns=["method", "unit", "alpha", "rate", "low", "high"],
    )
    return Calibration(summary.assign(too_high=summary["low"] > summary["alpha"]), arrays)


def rate_interval(rejected: Bools, seed: int) -> tuple[float, float, float]:
    """The rate in rounds × sets, and its 95% interval.

    Sets in a round move together, so whole rounds are bootstrapped. Where that is narrower than the exact interval for
    independent tests, as it is when nothing is rejected, the latter holds.
    """
    rates, count, total = rejected.mean(axis=1), rejected.sum(), rejected.size
    means = np.random.default_rng(seed).choice(rates, (2000, len(rates))).mean(axis=1)
    low = special.betaincinv(count, total - count + 1, 0.025) if count else 0
    high = special.betaincinv(count + 1, total - count, 0.975) if count < total else 1
    return float(count / total), min(low, np.quantile(means, 0.025)), max(high, np.quantile(means, 0.975))


def _shuffled_models(model: Model, rounds: int, seed: int) -> list[Model]:
    orders = _orders(replace(model, covariates=model.covariates[:, :0]), 2 * rounds, seed)
    shuffled = (model.reorder(order) for order in orders)
    usable = [other for other in shuffled if _asks_something_else(other, model)][:rounds]
    if len(usable) < 2:
        raise ValueError("Too few samples: the outcome cannot be shuffled in two other ways. Calibration needs more.")
    return usable


def _orders(model: Model, count: int, seed: int) -> Ints:
    """An outcome that belongs to the subject moves between subjects, and any other within them."""
    if model.subjects is None:
        return sample_permutations(model, seed).first(count)
    firsts = np.unique(model.subjects, return_index=True)[1]
    if not np.allclose(model.tested, model.tested[firsts[model.subjects]]):
        return sample_permutations(replace(model, blocks=renumber(np.c_[model.blocks, model.subjects])), seed).first(
            count
        )
    one_each = Model(
        model.kind,
        model.outcome[firsts],
        model.tested[firsts],
        model.covariates[firsts],
        renumber(model.blocks[firsts]),
    )
    return firsts[sample_permutations(one_each, seed).first(count)][:, model.subjects]


def _asks_something_else(shuffled: Model, model: Model) -> bool:
    if model.kind == "survival":
        return True
    columns = model.tested_basis.shape[1]
    same = np.square(shuffled.tested_basis.T @ model.tested_basis).sum() > columns - 1e-9
    return shuffled.tested_basis.shape[1] == columns and not same


def _pvals(entry: Entry, run: Run, seed: int) -> tuple[pd.Series, str]:
    """The method's p-values, of which there are none where it picks no gene; and its unit, if its options decide it."""
    if "rng" in entry.defaults:
        entry = replace(entry, options={**entry.options, "rng": seed})
    try:
        rows = entry.run(run, run.sets, run.design)
    except NotTestableError:
        if "fraction" not in entry.defaults:
            raise
        return pd.Series(dtype=float), ""
    return rows.set_index("gene_set")["pval"], next(iter(rows["unit"]), "")


def _stacked(parts: list[pd.Series], sets: MatchedSets) -> Floats:
    """Rounds × the sets that any round tested, in the sets' order."""
    pvals = pd.DataFrame([part.reindex(sets.names).to_numpy() for part in parts])
    return (pvals.dropna(axis=1, how="all") if pvals.notna().any(axis=None) else pvals).fillna(1).to_numpy()
