"""Reading many rows of numbers quickly, each with a few cells of text."""

from collections.abc import Sequence
from itertools import islice

import numpy as np
import pandas as pd

from pygsa.io._numbers import decimal_mark, numbers_at
from pygsa.io._rows import Row, Rows
from pygsa.stats.arrays import Floats

MOST_VALUES = 2_000_000_000
_BLOCK_CELLS = 1 << 17


def read_values(
    rows: Rows, names: Sequence[str], numeric: Sequence[int], texts: Sequence[int], decimal: str | None
) -> tuple[Floats, pd.DataFrame]:
    """The remaining rows: the ``numeric`` columns as an array, and the ``texts`` as a frame, labelled by position."""
    sample = (Row(row.line, [row.cells[i] for i in numeric[:100] if i < len(row.cells)]) for row in rows.preview())
    mark, labels = decimal_mark(rows, sample, decimal), [names[i] for i in numeric]
    notes, others = {i: list[str]() for i in texts}, set(range(len(names))) - set(numeric)
    # The numbers behind the last other cell stay in one piece.
    body, parts, total = rows.body(len(names), cuts=max(others) + 1), [], 0
    while block := list(islice(body, max(_BLOCK_CELLS // len(names), 1))):
        if (total := total + len(block)) * len(numeric) > MOST_VALUES:
            raise ValueError(f"{rows.path} is past the limit of {MOST_VALUES:,} values. Use h5ad or zarr.")
        lines, cells = zip(*block, strict=True)
        for i, column in notes.items():
            column.extend(row[i].strip() for row in cells)
        pieces = ["\0".join([cell for i, cell in enumerate(row) if i not in others]) for row in cells]
        parts.append(numbers_at(rows, lines, labels, pieces, mark).reshape(len(block), len(numeric)))
    if not parts:
        raise ValueError(f"{rows.path} has a header but no rows. The file may be truncated.")
    # Column by column in memory, since the columns are usually the samples, which AnnData keeps in rows.
    return np.concatenate(parts, out=np.empty((total, len(numeric)), order="F")), pd.DataFrame(notes, dtype=object)
