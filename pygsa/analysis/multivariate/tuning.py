"""What CCA and PLS share in choosing their penalties and their number of components."""

from numbers import Integral
from typing import Any

import numpy as np

from pygsa._messages import check_choice, check_count, option
from pygsa.analysis.multivariate.two_blocks import FEWEST_SAMPLES, Blocks
from pygsa.record import warn
from pygsa.stats.arrays import Floats
from pygsa.stats.multivariate.latent import splits


def check_tunable(blocks: Blocks) -> None:
    """Refuse to tune when a fold's training samples could not be split again."""
    training = [blocks.units] if blocks.folds is None else [blocks.units[train] for train, _ in splits(blocks.folds)]
    if any(len(np.unique(units)) < 2 or len(units) < FEWEST_SAMPLES for units in training):
        raise ValueError("There are too few samples or blocks to tune inside the folds. Give each penalty one value.")


def keep_candidates(name: str, keep: Any, available: int) -> list[int | None]:
    """The numbers of variables to choose among, rising. ``None`` stands for all of them."""
    if isinstance(keep, str):
        check_choice(name, keep, ["auto"])
        keep = np.geomspace(min(5, -(-available // 5)), min(available, 500), 5).round().astype(int)
    values = [available if value is None else value for value in (keep if np.ndim(keep) else [keep])]
    for value in values or [keep]:
        check_count(name, value)
    return [int(value) if value < available else None for value in np.unique(np.minimum(values, available))]


def found_count(weights: Floats, asked: object, converged: bool) -> int:
    """The components that a fit found. Says so if they are fewer than asked for, or did not settle."""
    count = int(np.count_nonzero(weights.any(axis=0)))
    if count == 0:
        raise ValueError("The blocks have no covariance at all, so there is no component to find.")
    if isinstance(asked, Integral) and count < int(asked):
        warn("few_components", f"These blocks have room for only {count} of the {asked} components.")
    if not converged:
        warn(
            "unsettled",
            "The choice of variables did not settle, because some are about equally good. "
            f"Try another {option('keep')}.",
        )
    return count
