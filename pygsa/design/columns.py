"""Reading a column of ``obs`` as numbers or as categories."""

import re

import numpy as np
import pandas as pd
from natsort import natsorted

from pygsa._messages import examples
from pygsa.record import warn
from pygsa.stats.arrays import Floats

_LABELS = {"batch", "lane", "run", "plate", "chip", "flowcell", "pool", "site", "centre", "center", "cohort", "cage"}
_LABELS |= {"litter", "donor", "patient", "subject", "pair", "replicate", "rep", "id"}
_AMOUNTS = {"age", "dose", "dosage", "time", "hour", "day", "week", "month", "year", "score", "count", "n", "rin"}


def is_numeric(column: pd.Series) -> bool:
    return pd.api.types.is_numeric_dtype(column.infer_objects())


def words_in(name: str) -> set[str]:
    """The words of a column's name, in lower case and in the singular."""
    return {word.lower().removesuffix("s") for word in re.findall("[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)}


def adjusted_for(column: pd.Series) -> pd.Series:
    """A covariate as it is fitted: numbers that only label groups, such as batches 1, 2 and 3, become categories.

    Those are whole numbers that samples share, if they count up from the start or the column's name says so.
    Categories cover a line too, so a wrong guess costs only degrees of freedom.
    """
    if not is_numeric(column):
        return column
    values = np.unique(numbers(column))
    words = words_in(str(column.name))
    counts_up = 0 <= values[0] <= 2 and values[-1] <= 2 * len(values)
    shared = 2 < len(values) <= 2 * len(column) / 3 and (values == values.round()).all()
    if not shared or words & _AMOUNTS or not (counts_up or words & _LABELS):
        return column
    warn(
        "numbered_categories",
        f"{column.name!r} numbers {len(values)} groups of samples, so it is adjusted for as categories. For a straight "
        f"line, write I({column.name}) in a formula.",
        column=str(column.name),
        levels=len(values),
    )
    return pd.Series(pd.Categorical(numbers(column).astype(int)), column.index, name=column.name)


def columns_of(column: pd.Series) -> Floats:
    """A number as itself; a category as indicators of every level but the first."""
    if is_numeric(column):
        return numbers(column)[:, None]
    codes, levels = pd.factorize(as_text(column), sort=True)
    return (codes[:, None] == np.arange(1, len(levels))).astype(float)


def typed(column: pd.Series) -> Floats | pd.Categorical:
    """Numbers, or categories of the levels that occur: in the user's order if they have one, and otherwise sorted.

    Saving an AnnData, and much of scanpy, turns text into categories in natural order, with day8 before day15. Any
    other order would let that change a formula's baseline, and the sign of its result.
    """
    if is_numeric(column):
        return numbers(column)
    if not isinstance(column.dtype, pd.CategoricalDtype):
        text = as_text(column)
        column = pd.Series(pd.Categorical(text, natsorted(sorted(set(text)))))
    codes, levels = pd.factorize(column, sort=True)
    return pd.Categorical.from_codes(codes, pd.Index(list(levels), dtype=object))


def numbers(column: pd.Series) -> Floats:
    values = pd.to_numeric(column.astype(object), errors="coerce").to_numpy(dtype=float)
    if not np.isfinite(values).all():
        wrong = examples(column[~np.isfinite(values)].unique())
        raise ValueError(
            f"{column.name!r} must hold finite numbers, but has {wrong}. Correct them, or set them to NaN."
        )
    return values


def as_text(column: pd.Series) -> np.ndarray:
    """Each row's level as text, or ``None``."""
    values = column.array
    codes, levels = (values.codes, values.categories) if isinstance(values, pd.Categorical) else values.factorize()
    return np.array([*map(level_text, np.asarray(levels, dtype=object)), None], dtype=object)[codes]


def level_text(level: object) -> str:
    """One spelling for 1, 1.0 and "1", since a missing value turns a column of whole numbers into floats."""
    return str(int(level)) if isinstance(level, float | np.floating) and float(level).is_integer() else str(level)
