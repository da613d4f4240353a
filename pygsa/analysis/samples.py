"""From rows to samples: cells are pooled."""

from typing import Any

import numpy as np
import pandas as pd

from pygsa._messages import option
from pygsa.analysis.options import Normalize
from pygsa.design import Design
from pygsa.matrix.pooling import first_rows, first_variation, group_codes, pool
from pygsa.stats.arrays import Floats, Ints


def pooled_samples(
    matrix: Any,
    obs: pd.DataFrame,
    rows: Ints,
    design: Design,
    columns: list[str],
    normalize: Normalize,
    n_jobs: int | None,
) -> tuple[Floats, pd.DataFrame, Ints, bool]:
    """A row per sample and level of ``by``, its columns, its cell count, and whether it holds counts."""
    keys = list(dict.fromkeys(filter(None, (design.by, design.sample))))
    cells = obs[list(dict.fromkeys([*keys, *columns]))].iloc[rows]
    if cells.empty:
        raise ValueError("Too few samples: every row has a missing value in a column that the design names.")
    codes = group_codes(cells, keys)
    first = first_rows(codes)
    for column in columns:
        if (row := first_variation(cells[column], codes, first)) is not None:
            raise ValueError(
                f"{column!r} varies within the sample {str(cells[design.sample].iloc[row])!r}, but a pooled sample has "
                "one value. If subjects were measured in several conditions, make a column for each pair, "
                f"adata.obs['library'] = adata.obs[{design.sample!r}].astype(str) + '_' + "
                f"adata.obs[{column!r}].astype(str), and use {option('sample', 'library')}, "
                f"{option('block', design.sample)}. If it describes cells, drop it."
            )
    groups = np.full(len(obs), -1)
    groups[rows] = codes
    pooled = pool(matrix, groups, n_jobs)
    samples = cells.iloc[first].copy()
    if "n_cells" not in samples:
        samples["n_cells"] = pooled.sizes
    samples.index = pd.Index(samples[design.sample].astype(str).to_numpy())
    counts = pooled.counts if normalize == "auto" else bool(normalize)
    x = pooled.sums if counts or pooled.counts else pooled.sums / pooled.sizes[:, None]
    return x, samples, pooled.sizes, counts
