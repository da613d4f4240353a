"""An outcome that describes cells, such as pseudotime, as a comparison within each donor."""

from dataclasses import replace

import numpy as np
import pandas as pd

from pygsa._messages import option
from pygsa.design.columns import is_numeric
from pygsa.design.design import Design
from pygsa.design.pairing import MOST_VISITS
from pygsa.record import warn

THIRDS = ("low", "middle", "high")


def in_thirds(design: Design, obs: pd.DataFrame) -> tuple[Design, pd.DataFrame]:
    """The design and ``obs`` with each donor's cells cut into thirds, by default to compare the high with the low.

    A donor then gives one difference, so that the donors' own trends are the noise. With more bins, the bins would
    pass for replicates. Nothing changes unless the outcome is a number that differs from cell to cell.
    """
    if design.sample is None or design.test is not None or design.event is not None:
        return design, obs
    named = design.reference in THIRDS or design.group in THIRDS
    if not is_numeric(obs[design.outcome]) or (not named and (design.reference, design.group) != (None, None)):
        return design, obs
    # scanpy gives an infinite pseudotime to cells that it cannot reach.
    values = pd.Series(obs[design.outcome].to_numpy(dtype=float, na_value=np.nan)).replace([np.inf, -np.inf], np.nan)
    keys = dict.fromkeys(filter(None, [*design.sample_columns, design.by]))
    donors = values.groupby([obs[key].reset_index(drop=True) for key in keys], observed=True)
    if (most := donors.nunique().max()) <= MOST_VISITS and not named:
        return design, obs
    if not most > 1:
        raise ValueError(
            f"{design.outcome!r} is the same in all cells of a sample, so there is no trend within samples. Give the "
            f"design to any other test, without {option('reference')}, to compare the samples by it."
        )
    if design.block is not None or design.subject is not None:
        raise ValueError(
            f"{design.outcome!r} is compared within each donor. Name the donors with {option('sample')}, and drop "
            f"{option('block')} and {option('subject')}."
        )
    # Tied cells stay together, and the extreme values always count as the ends.
    place = (donors.rank() - 0.5) / donors.transform("count")
    lowest, highest = values == donors.transform("min"), values == donors.transform("max")
    ends = [place.isna() | (lowest & highest), lowest | (place < 1 / 3), highest | (place > 2 / 3)]
    thirds = pd.Categorical.from_codes(np.select(ends, [-1, 0, 2], 1), THIRDS)
    warn("thirds", f"Each donor's cells are cut into the thirds with low, middle and high {design.outcome!r}.")
    group = "high" if design.group is None and design.reference is None else design.group
    design = replace(design, group=group, reference="low" if design.reference is None else design.reference)
    return design, obs.assign(**{design.outcome: thirds})
