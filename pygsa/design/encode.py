"""A design and a sample table become a model."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pygsa._messages import NotTestableError, check_choice, examples, option
from pygsa.design.design import Design
from pygsa.record import warn
from pygsa.stats.arrays import Bools, Floats
from pygsa.stats.model import Model

_EVENTS = {"0": 0.0, "False": 0.0, "1": 1.0, "True": 1.0}


def model_columns(design: Design, obs: pd.DataFrame) -> list[str]:
    """The columns that the model reads, after checking that every column the design names exists."""
    if design.test is None:
        named = [design.outcome, design.event, *design.covariates, design.block]
    else:
        from pygsa.design.formula import formula_columns

        named = [*formula_columns(design.outcome, obs.columns), *design.covariates, design.block]
    for column in [*named, design.sample, design.by]:
        if column is not None:
            check_choice("obs column", column, obs.columns)
    return list(dict.fromkeys(column for column in named if column is not None))


def resolve_levels(design: Design, obs: pd.DataFrame) -> Design:
    """The design with both sides of its comparison named as text, checked against all of the data."""
    if design.test is not None or design.event is not None:
        return design
    outcome = obs[design.outcome]
    if design.group is None and design.reference is None:
        return replace(design, group="True", reference="False") if pd.api.types.is_bool_dtype(outcome) else design
    levels = sorted(set(_as_text(outcome)) - {None})
    group, reference = (None if level is None else level_text(level) for level in (design.group, design.reference))
    for level in (group, None if reference == "rest" else reference):
        if level is not None:
            check_choice(f"{design.outcome!r} level", level, levels)
    if group == reference:
        raise ValueError(f"group and reference are both {group!r}. Name two of: {examples(levels, 30)}.")
    if group is None or reference is None:
        others = [level for level in levels if level not in (group, reference)]
        if not others:
            raise NotTestableError(f"{design.outcome!r} has only the level {levels[0]!r}: a comparison needs two.")
        if len(others) > 1 or (reference == "rest" and "rest" not in levels):
            missing = "group=" if group is None else f"{option('reference')} (or {option('reference', 'rest')})"
            raise ValueError(
                f"{design.outcome!r} has {len(levels)} levels. Pick one with {missing}: {examples(others, 30)}."
            )
        group, reference = (others[0], reference) if group is None else (group, others[0])
    # "rest" is the one word that is not a level; where it is a level too, it is that level.
    pooled = reference == "rest" and "rest" not in levels
    return replace(design, group=group, reference=None if pooled else reference)


def usable_rows(design: Design, obs: pd.DataFrame) -> Bools:
    """Rows that belong to the comparison and have every value that it needs. The design's levels must be resolved."""
    columns = dict.fromkeys([*model_columns(design, obs), *filter(None, (design.sample, design.by))])
    missing = {column: pd.isna(obs[column].array) for column in columns}
    wanted = np.ones(len(obs), dtype=bool)
    if design.reference is not None:
        outcome = _as_text(obs[design.outcome])
        wanted = (outcome == design.group) | (outcome == design.reference) | missing[design.outcome]
    incomplete = wanted & np.any(list(missing.values()), axis=0)
    if incomplete.any():
        causes = examples(column for column in columns if missing[column][wanted].any())
        warn(
            "incomplete_rows",
            f"Left out {incomplete.sum():,} of {wanted.sum():,} rows with a missing value in {causes}.",
        )
    return wanted & ~incomplete


def encode(design: Design, obs: pd.DataFrame) -> Model:
    """The model for these samples, all of which must be usable."""
    if len(obs) < 3:
        raise NotTestableError(f"Too few samples: {len(obs)} can be used, and a test needs at least 3. Add samples.")
    covariates = {name: _columns_of(obs[name]) for name in design.covariates}
    blocks = (
        np.zeros(len(obs), dtype=np.intp)
        if design.block is None
        else pd.factorize(_as_text(obs[design.block]), sort=True)[0]
    )
    if design.test is None:
        question = _question(design, obs)
    else:
        from pygsa.design.formula import formula_columns, split_formula

        typed = {name: _typed(obs[name]) for name in formula_columns(design.outcome, obs.columns)}
        columns = pd.DataFrame(typed, index=range(len(obs)))
        tested, covariates["the rest of the formula"] = split_formula(design.outcome, design.test, columns)
        question = {"kind": "contrast" if tested.shape[1] == 1 else "term", "outcome": tested[:, 0], "tested": tested}
    model = Model(covariates=np.hstack([np.empty((len(obs), 0)), *covariates.values()]), blocks=blocks, **question)
    _check_estimable(model, design, covariates)
    return model


def _question(design: Design, obs: pd.DataFrame) -> dict[str, Any]:
    column = obs[design.outcome]
    if design.event is not None:
        times, event = _numbers(column), _events(obs[design.event])
        return {"kind": "survival", "outcome": times, "tested": event[:, None], "event": event}
    if design.group is not None:
        in_group = (_as_text(column) == design.group).astype(float)
        levels = ("rest" if design.reference is None else design.reference, design.group)
        sizes = np.bincount(in_group.astype(int), minlength=2)
        if sizes.min() < 2:
            raise NotTestableError(
                f"Too few samples: {sizes[1]} of {levels[1]!r} and {sizes[0]} of {levels[0]!r}. "
                "Each group needs at least 2: add samples, or compare other levels."
            )
        return {"kind": "two_groups", "outcome": in_group, "tested": in_group[:, None], "levels": levels}
    if column.nunique() < 2:
        raise NotTestableError(
            f"{design.outcome!r} is {str(column.iloc[0])!r} in every sample: choose an outcome that varies."
        )
    if _is_numeric(column):
        values = _numbers(column)
        return {"kind": "continuous", "outcome": values, "tested": values[:, None]}
    codes, names = pd.factorize(_as_text(column), sort=True)
    return {"kind": "classes", "outcome": codes.astype(float), "tested": _columns_of(column), "levels": tuple(names)}


def _check_estimable(model: Model, design: Design, covariates: dict[str, Floats]) -> None:
    wanted = model.tested.shape[1]
    if model.kind != "survival" and model.tested_basis.shape[1] < wanted:
        alone = replace(model, covariates=model.covariates[:, :0])
        if alone.tested_basis.shape[1] < wanted and design.block is not None:
            raise NotTestableError(
                f"{design.test or design.outcome!r} is confounded with the block {design.block!r}: it must vary within "
                f"blocks. If each block is one subject measured several times, use {option('sample', design.block)} "
                "instead."
            )
        if model.null_df > wanted or model.covariate_basis.shape[1] == 1:
            culprits = [
                name
                for name, own in covariates.items()
                if replace(model, covariates=own).tested_basis.shape[1] < wanted
            ]
            raise NotTestableError(
                f"{design.test or design.outcome!r} is confounded with {examples(culprits or covariates)}: their "
                "effects cannot be told apart. Drop a covariate, or add samples in which they differ."
            )
    if model.null_df <= wanted:
        raise NotTestableError(
            f"Too few samples: the design has {model.n - model.null_df + wanted} coefficients for {model.n} samples, "
            "which leaves nothing to estimate the variance. Drop covariates or levels, and check that numeric columns "
            "are stored as numbers."
        )


def _columns_of(column: pd.Series) -> Floats:
    """A number as itself; a category as indicators of every level but the first."""
    if _is_numeric(column):
        return _numbers(column)[:, None]
    codes, levels = pd.factorize(_as_text(column), sort=True)
    return (codes[:, None] == np.arange(1, len(levels))).astype(float)


def _typed(column: pd.Series) -> Floats | pd.Categorical:
    """Numbers, or categories of the levels that occur: in the user's order if they have one, and otherwise sorted."""
    if _is_numeric(column):
        return _numbers(column)
    codes, levels = pd.factorize(
        column if isinstance(column.dtype, pd.CategoricalDtype) else _as_text(column), sort=True
    )
    return pd.Categorical.from_codes(codes, pd.Index(list(levels), dtype=object))


def _is_numeric(column: pd.Series) -> bool:
    return pd.api.types.is_numeric_dtype(column.infer_objects())


def _numbers(column: pd.Series) -> Floats:
    values = pd.to_numeric(column.astype(object), errors="coerce").to_numpy(dtype=float)
    if not np.isfinite(values).all():
        wrong = examples(column[~np.isfinite(values)].unique())
        raise ValueError(
            f"{column.name!r} must hold finite numbers, but has {wrong}. Correct them, or set them to NaN."
        )
    return values


def _events(column: pd.Series) -> Floats:
    event = np.array([_EVENTS.get(text, np.nan) for text in _as_text(column)])
    if np.isnan(event).any():
        raise ValueError(
            f"{column.name!r} must be 1 or True at an event and 0 or False when censored, but has "
            f"{examples(column.unique())}. Recode it."
        )
    if event.sum() < 2:
        raise NotTestableError(
            f"Too few samples have an event in {column.name!r}: {event.sum():.0f}, and a test needs 2."
        )
    return event


def _as_text(column: pd.Series) -> np.ndarray:
    """Each row's level as text, or ``None``."""
    values = column.array
    codes, levels = (values.codes, values.categories) if isinstance(values, pd.Categorical) else values.factorize()
    return np.array([*map(level_text, np.asarray(levels, dtype=object)), None], dtype=object)[codes]


def level_text(level: object) -> str:
    """One spelling for 1, 1.0 and "1", since a missing value turns a column of whole numbers into floats."""
    return str(int(level)) if isinstance(level, float | np.floating) and float(level).is_integer() else str(level)
