"""A design and a sample table become a model."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pygsa._messages import NotTestableError, check_choice, examples, keyword, option
from pygsa.design.columns import adjusted_for, as_text, columns_of, is_numeric, level_text, numbers, typed
from pygsa.design.design import Design
from pygsa.record import warn
from pygsa.stats.arrays import Bools, Floats
from pygsa.stats.model import Model

_EVENTS = {"0": 0.0, "False": 0.0, "1": 1.0, "True": 1.0}


def question_columns(design: Design, obs: pd.DataFrame) -> list[str]:
    """The outcome, or the columns of the formula."""
    if design.test is None:
        return [design.outcome]
    from pygsa.design.formula import formula_columns

    return formula_columns(design.outcome, obs.columns)


def model_columns(design: Design, obs: pd.DataFrame) -> list[str]:
    """The columns that the model reads, after checking that every column the design names exists."""
    named = [*question_columns(design, obs), design.event, *design.covariates, design.block, design.subject]
    named.append(design.weights if design.weights in obs.columns else None)
    for column in [*named, *design.sample_columns, design.by]:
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
    levels = sorted(set(as_text(outcome)) - {None})
    reference = None if design.reference is None else level_text(design.reference)
    listed = isinstance(design.group, tuple)
    groups = [level_text(level) for level in (design.group if listed else [design.group]) if level is not None]
    # "rest" is the one word that is not a level; where it is a level too, it is that level.
    pooled = reference == "rest" and "rest" not in levels
    for level in groups if pooled or reference is None else [*groups, reference]:
        check_choice(f"{design.outcome!r} level", level, levels)
    if reference in groups:
        raise ValueError(
            f"{keyword('group')} and {keyword('reference')} are both {reference!r}. "
            f"Name two of: {examples(levels, 30)}."
        )
    if len(levels) < 2:
        raise NotTestableError(f"{design.outcome!r} has only the level {examples(levels)}: a comparison needs two.")
    others = [level for level in levels if level != reference and level not in groups]
    if reference is None:
        if len(others) != 1:
            raise ValueError(
                f"{design.outcome!r} has {len(levels)} levels. Pick one with {option('reference')} (or "
                f"{option('reference', 'rest')}): {examples(others or levels, 30)}."
            )
        reference = others[0]
    groups = groups or others
    group = tuple(groups) if listed or len(groups) > 1 else groups[0]
    return replace(design, group=group, reference=None if pooled else reference)


def usable_rows(design: Design, obs: pd.DataFrame) -> Bools:
    """Rows that belong to the comparison and have every value that it needs. The design's levels must be resolved."""
    columns = dict.fromkeys([*model_columns(design, obs), *design.sample_columns, *filter(None, [design.by])])
    missing = {column: pd.isna(obs[column].array) for column in columns}
    wanted = np.ones(len(obs), dtype=bool)
    if design.reference is not None:
        compared = [design.reference, *(design.group if design.has_contrasts else [design.group])]
        wanted = pd.Index(as_text(obs[design.outcome]), dtype=object).isin(compared) | missing[design.outcome]
    if design.weights in missing:
        missing[design.weights] = missing[design.weights] | obs[design.weights].isin([0]).to_numpy()
    incomplete = wanted & np.any(list(missing.values()), axis=0)
    if incomplete.any():
        causes = examples(column for column in columns if missing[column][wanted].any())
        warn(
            "incomplete_rows",
            f"Left out {incomplete.sum():,} of {wanted.sum():,} rows with a missing value in {causes}.",
        )
    return wanted & ~incomplete


def encode(design: Design, obs: pd.DataFrame) -> Model:
    """The model of one question for these samples, all of which must be usable."""
    if design.has_contrasts:
        raise one_comparison_only(design)
    frame, covariates = frame_of(design, obs)
    if design.test is None:
        question = _question(design, obs)
    else:
        from pygsa.design.formula import split_formula

        tested, rest = split_formula(design.outcome, design.tests[0], formula_frame(design, obs))
        covariates["the rest of the formula"], frame["covariates"] = rest, np.hstack([frame["covariates"], rest])
        question = {"kind": "contrast" if tested.shape[1] == 1 else "term", "outcome": tested[:, 0], "tested": tested}
    model = Model(**frame, **question)
    _check_estimable(model, design, covariates)
    return model


def one_comparison_only(design: Design) -> ValueError:
    """The refusal of a tool that cannot take several."""
    return ValueError(
        f"This works on one comparison at a time. Name one with {option('test' if design.test else 'group')}."
    )


def frame_of(design: Design, obs: pd.DataFrame) -> tuple[dict[str, Any], dict[str, Floats]]:
    """The fields of the model that do not depend on the question, and each covariate's columns."""
    if len(obs) < 3:
        raise NotTestableError(f"Too few samples: {len(obs)} can be used, and a test needs at least 3. Add samples.")
    covariates = {name: columns_of(adjusted_for(obs[name])) for name in design.covariates}
    blocks, subjects = (
        None if column is None else pd.factorize(as_text(obs[column]), sort=True)[0]
        for column in (design.block, design.subject)
    )
    frame = {
        "covariates": np.hstack([np.empty((len(obs), 0)), *covariates.values()]),
        "blocks": np.zeros(len(obs), dtype=np.intp) if blocks is None else blocks,
        "subjects": subjects if subjects is not None and subjects.max() + 1 < len(obs) else None,
    }
    return frame, covariates


def formula_frame(design: Design, obs: pd.DataFrame) -> pd.DataFrame:
    """The columns of the design's formula, each as numbers or as categories."""
    from pygsa.design.formula import added_columns

    added = added_columns(design.outcome, design.tests, obs.columns)
    given = {name: adjusted_for(obs[name]) if name in added else obs[name] for name in question_columns(design, obs)}
    return pd.DataFrame({name: typed(column) for name, column in given.items()}, index=range(len(obs)))


def _question(design: Design, obs: pd.DataFrame) -> dict[str, Any]:
    column = obs[design.outcome]
    if design.event is not None:
        times, event = numbers(column), _events(obs[design.event])
        return {"kind": "survival", "outcome": times, "tested": event[:, None], "event": event}
    if design.group is not None:
        in_group = (as_text(column) == design.group).astype(float)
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
    if is_numeric(column):
        values = numbers(column)
        return {"kind": "continuous", "outcome": values, "tested": values[:, None]}
    codes, names = pd.factorize(as_text(column), sort=True)
    return {"kind": "classes", "outcome": codes.astype(float), "tested": columns_of(column), "levels": tuple(names)}


def _check_estimable(model: Model, design: Design, covariates: dict[str, Floats]) -> None:
    wanted = model.tested.shape[1]
    if model.kind != "survival" and model.tested_basis.shape[1] < wanted:
        alone = replace(model, covariates=model.covariates[:, :0])
        if alone.tested_basis.shape[1] < wanted and design.block is not None:
            raise NotTestableError(
                f"{design.test or design.outcome!r} is confounded with the block {design.block!r}: it must vary within "
                f"blocks. If each block is one subject measured several times, use {option('subject', design.block)} "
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
    check_residuals(model, wanted)


def check_residuals(model: Model, wanted: int) -> None:
    """Refuse a model that, with this many tested columns, fits every sample exactly."""
    if model.null_df <= wanted:
        raise NotTestableError(
            f"Too few samples: the design has {model.n - model.null_df + wanted} things to estimate from {model.n} "
            "samples, so no replicates are left to measure the noise. Check that the outcome and covariates name "
            "groups and not single samples, and that numbers are stored as numbers. Otherwise, drop a covariate."
        )


def _events(column: pd.Series) -> Floats:
    event = np.array([_EVENTS.get(text, np.nan) for text in as_text(column)])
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
