"""What to pool, and what to pair, when one donor's rows come from several conditions."""

from dataclasses import replace

import numpy as np
import pandas as pd

from pygsa._messages import examples, option
from pygsa.design.columns import is_numeric
from pygsa.design.design import Design
from pygsa.design.encode import question_columns
from pygsa.record import warn
from pygsa.stats.arrays import Ints

# A number that takes more values than this in one donor describes cells, not visits or doses.
MOST_VISITS = 20
# Blocks learn nothing from a donor who was seen in one condition, which is a small loss while such donors are few.
_MOST_UNPAIRED = 0.25


def paired_samples(design: Design, obs: pd.DataFrame, rows: Ints) -> tuple[Design, pd.DataFrame]:
    """The design with a sample for each donor and condition, paired by donor, and ``obs`` with any column it needs.

    Nothing changes unless the conditions vary within what ``sample`` names, among these rows.
    """
    donor = design.sample_columns
    asked = [column for column in question_columns(design, obs) if column not in donor]
    if not (donor and asked) or design.event is not None:
        return design, obs
    cells = obs[[*donor, *asked]].iloc[rows].reset_index(drop=True)
    counts = cells.groupby(list(donor), observed=True).nunique()
    most = {column: MOST_VISITS if is_numeric(cells[column]) else np.inf for column in asked}
    within = [column for column in asked if 1 < counts[column].max() <= most[column]]
    if not within:
        return design, obs
    name, role = "+".join(donor), None
    if len(donor) > 1:
        obs = obs.assign(**{name: obs.reset_index(drop=True).groupby(list(donor), observed=True).ngroup().array})
    if design.subject is None and design.block != name:
        all_within = ((counts[asked] == 1).mean() <= _MOST_UNPAIRED).all()
        role = "block" if all_within and design.block is None else "subject"
    warn(
        "paired_samples",
        f"{examples(within)} varies within {name!r}, so there is a sample for each combination"
        + (f", and they are paired as with {option(role, name)}." if role else "."),
        donor=name,
        within=within,
        role=role or "",
    )
    design = replace(design, sample=(*donor, *within))
    if role is None:
        return design, obs
    return replace(design, block=name) if role == "block" else replace(design, subject=name), obs
