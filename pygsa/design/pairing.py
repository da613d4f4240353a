"""What to pool, and what to pair, when one donor's rows come from several conditions."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from pygsa._messages import examples, option
from pygsa.design.columns import as_text, is_numeric, words_in
from pygsa.design.design import Design
from pygsa.design.encode import model_columns, question_columns
from pygsa.record import warn
from pygsa.stats.arrays import Ints

# A number that takes more values than this in one donor describes cells, not visits or doses.
MOST_VISITS = 20
# Blocks learn nothing from a donor who was seen in one condition, which is a small loss while such donors are few.
_MOST_UNPAIRED = 0.25
# Runs of one library are pooled. Any other column may be a visit, and adjusting for it is valid even if it is not.
_RUNS = {"lane", "run", "flowcell", "library", "rep", "replicate", "tech", "technical"}


def paired_samples(design: Design, obs: pd.DataFrame, rows: Ints) -> tuple[Design, pd.DataFrame]:
    """The design with a sample for each donor and condition, paired by donor, and ``obs`` with any column it needs.

    Nothing changes unless ``sample`` names donors who, among these rows, give several samples each.
    """
    donor = list(design.sample_columns)
    if not donor or design.event is not None:
        return design, obs
    question, by = question_columns(design, obs), [design.by] if design.by else []
    cells = obs[list(dict.fromkeys([*donor, *question, *design.covariates, *by]))].iloc[rows].reset_index(drop=True)
    within = _varying(cells, donor, question)
    # A covariate that still varies tells visits or libraries apart, which are no replicates of the donor.
    repeats = _varying(cells, [*donor, *within, *by], design.covariates)
    if not within and not repeats:
        return _with_nested_subjects(design, cells, question), obs
    name, role = "+".join(donor), None
    if len(donor) > 1:
        obs = obs.assign(**{name: obs.reset_index(drop=True).groupby(donor, observed=True).ngroup().array})
    if design.subject is None and (design.block != name or repeats):
        counts = cells.groupby(donor, observed=True)[[column for column in question if column not in donor]].nunique()
        all_within = ((counts == 1).mean() <= _MOST_UNPAIRED).all() and not repeats
        role = "block" if all_within and design.block is None else "subject"
    warn(
        "paired_samples",
        f"{examples(within + repeats)} varies within {name!r}, so each combination is pooled into its own sample"
        + (f". These are paired, as with {option(role, name)}." if role else "."),
        donor=name,
        within=within + repeats,
        role=role or "",
    )
    design = replace(design, sample=(*donor, *within, *repeats))
    if role is None:
        return design, obs
    return replace(design, block=name) if role == "block" else replace(design, subject=name), obs


def with_visits(design: Design, obs: pd.DataFrame, rows: Ints) -> tuple[Design, pd.DataFrame]:
    """The design adjusted for a visit that it leaves out and some subjects miss, and ``obs`` with that as text.

    Whatever changes with the visit would otherwise pass for a difference between the subjects.
    """
    subject = design.sample_columns if design.subject is None else (design.subject,)
    if not subject or design.event is not None or not (columns := _uneven_columns(design, obs, rows)):
        return design, obs
    visits = [column for column in columns if not words_in(column) & _RUNS]
    if design.subject is None and not visits:
        return design, obs
    column = (visits or columns)[0]
    warn(
        "visits_added",
        f"Not every {'+'.join(subject)!r} has every {column!r}, so it is adjusted for. Otherwise its effect could "
        "pass for the one under test.",
        column=column,
    )
    return replace(design, covariates=(*design.covariates, column)), obs.assign(**{column: as_text(obs[column])})


def _uneven_columns(design: Design, obs: pd.DataFrame, rows: Ints) -> list[str]:
    """Those that tell apart the rows that the design does not, if some subjects lack some of their values.

    One subject has all the values, so such a column is never confounded with the design.
    """
    named = list(dict.fromkeys([*model_columns(design, obs), *design.sample_columns, *filter(None, [design.by])]))
    units = obs[named].iloc[rows].reset_index(drop=True).groupby(named, observed=True).ngroup().to_numpy(dtype=int)
    sizes = np.bincount(units)
    if not len(rows) or sizes.max() > MOST_VISITS or sizes.max() == sizes.min():
        return []

    def is_uneven(column: pd.Series) -> bool:
        codes, levels = pd.factorize(column.astype(str))
        apart = len(np.unique(units * len(levels) + codes)) == len(rows)
        return len(levels) == sizes.max() and apart and bool(column.notna().all())

    return [name for name in obs if isinstance(name, str) and name not in named and is_uneven(obs[name].iloc[rows])]


def _varying(cells: pd.DataFrame, keys: list[str], columns: Sequence[str]) -> list[str]:
    """Those columns that take several values in some combination of the keys, and do not describe single cells."""
    groups = cells.groupby(list(dict.fromkeys(keys)), observed=True)
    most = {column: groups[column].nunique().max() for column in columns if column not in keys}
    return [
        column
        for column, count in most.items()
        if count > 1 and (count <= MOST_VISITS or not is_numeric(cells[column]))
    ]


def _with_nested_subjects(design: Design, cells: pd.DataFrame, question: list[str]) -> Design:
    """In ``sample=["donor", "visit"]``, the donors are the replicates of anything that is the same at every visit."""
    listed = design.sample_columns
    if len(listed) < 2 or design.subject is not None:
        return design
    samples = cells.drop_duplicates(list(listed))
    for column in sorted(
        set(listed) - {*question, design.block, design.by}, key=lambda name: (samples[name].nunique(), name)
    ):
        levels, groups = samples[column].nunique(), samples.groupby(column, observed=True)
        nested = (groups[asked].nunique().max() == 1 and 1 < samples[asked].nunique() < levels for asked in question)
        if levels < len(samples) and any(nested):
            text = f"Each {column!r} gives several samples, so they are paired as with {option('subject', column)}."
            warn("paired_samples", text, donor=column, within=[], role="subject")
            return replace(design, subject=column)
    return design
