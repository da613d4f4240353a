"""One quantity from both sides, and the verdict on it."""

from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from pygsa.stats.arrays import TINY, Floats

AGREES, DIFFERS, R_FAULT = "agrees", "differs", "known R fault"
#: The referees that are no published package: R that was written for pygsa, and the rule by which a column follows
#: from others that R has checked.
OWN_R, DERIVED = "our own R", "other columns"


@dataclass(frozen=True, eq=False)
class Fault:
    """Where R is known to be wrong. It excuses a difference only for a number that a second check finds right."""

    #: Why R is wrong, for all numbers or for each (empty where it is right).
    reason: Any
    #: The name of the quantity that checks the same numbers, under the same labels, in another way.
    settled_by: Any


@dataclass(frozen=True, eq=False)
class Quantity:
    """Numbers that must agree: ``|ours - theirs| <= atol + rtol * |theirs|``, or be missing on both sides."""

    #: The column of our result that it checks, and after a comma anything that sets this check apart.
    name: str
    #: What each number belongs to: a set, a gene or a sample.
    labels: Any
    ours: Any
    theirs: Any
    _: KW_ONLY
    #: The referee: the published R package whose own code for this method gave the numbers, ``OWN_R`` or ``DERIVED``.
    by: str
    #: One tolerance, or one per number. Without any, the numbers must be equal.
    rtol: Any = 0.0
    atol: Any = 0.0
    fault: Fault | None = None


def judge(quantities: Iterable[Quantity]) -> pd.DataFrame:
    """A row per number, with its verdict."""
    parts = [_compared(quantity) for quantity in quantities]
    if not (parts := [part for part in parts if len(part)]):
        return pd.DataFrame()
    table = pd.concat(parts, ignore_index=True)
    agrees = table["verdict"] == AGREES
    confirmed = pd.MultiIndex.from_frame(table.loc[agrees, ["name", "quantity"]])
    excused = (table["note"] != "") & pd.MultiIndex.from_frame(table[["name", "settled_by"]]).isin(confirmed)
    verdicts = table["verdict"].mask(excused, R_FAULT)
    return table.assign(verdict=verdicts, note=table["note"].where(excused, "")).drop(columns="settled_by")


def column_of(quantity: str) -> str:
    """The column of our result that a quantity of this name checks."""
    return quantity.partition(",")[0]


def _compared(quantity: Quantity) -> pd.DataFrame:
    labels, fault = [str(label) for label in quantity.labels], quantity.fault or Fault("", "")
    ours, theirs = (np.asarray(values, dtype=float).ravel() for values in (quantity.ours, quantity.theirs))
    if not len(labels) == len(ours) == len(theirs):
        raise ValueError(
            f"{quantity.name} has {len(labels)} labels, {len(ours)} of our values and {len(theirs)} of R's."
        )
    same = (ours == theirs) | (np.isnan(ours) & np.isnan(theirs))
    difference = np.subtract(ours, theirs, out=np.zeros(len(ours)), where=~same)
    tolerance = np.ravel(quantity.atol) + np.ravel(quantity.rtol) * np.where(np.isfinite(theirs), np.abs(theirs), 0)
    # pygsa never reports 0 where R does, and no tolerance covers an infinite difference.
    agrees = same | (np.isfinite(difference) & (np.abs(difference) <= np.maximum(tolerance, TINY)))
    return pd.DataFrame(
        {
            "name": labels,
            "quantity": quantity.name,
            "referee": quantity.by,
            "ours": ours,
            "r": theirs,
            "difference": difference,
            "tolerance": tolerance,
            "verdict": np.where(agrees, AGREES, DIFFERS),
            "note": np.where(agrees, "", np.ravel(fault.reason)),
            "settled_by": fault.settled_by,
        }
    )


def monte_carlo_tolerance(
    ours: Any, theirs: Any, our_draws: Any, their_draws: Any, *, sides: int = 1, most_draws: int = 0
) -> Floats:
    """How far two sampled p-values may be apart: four standard errors, and more where many are compared.

    ``sides=2`` is for p-values that are twice a sampled tail. ``most_draws`` is our limit, if we may draw further.
    """
    ours, theirs = np.asarray(ours) / sides, np.asarray(theirs) / sides
    pooled = (ours * our_draws + theirs * their_draws) / (our_draws + their_draws)
    steps = 1 / np.asarray(our_draws) + 1 / np.asarray(their_draws)
    allowed = sides * (errors_allowed(ours.size) * np.sqrt(pooled * (1 - pooled) * steps) + steps)
    # No count of draws gives a p-value under one over that count.
    return np.where(sides * ours * (np.maximum(our_draws, most_draws) + 1) < 1 - 1e-9, 0, allowed)


def errors_allowed(count: int) -> float:
    """Four standard errors, or so many more that any false alarm among ``count`` values has a chance of 1 in 1,000."""
    return float(max(4, -ndtri(0.0005 / max(count, 1))))
