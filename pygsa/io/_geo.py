"""GEO's series matrix: lines that begin with ! describe the samples, and a table follows."""

from collections.abc import Iterator

import pandas as pd

from pygsa.io._matrix import Matrix, annotations
from pygsa.io._rows import Rows
from pygsa.io._table import typed
from pygsa.io._values import read_values

_FIELDS = {"!Sample_title": "title", "!Sample_source_name_ch1": "source"}


def is_series_matrix(rows: Rows) -> bool:
    """Whether the next line describes a GEO series or its samples."""
    return any(line.lstrip('" ').lower().startswith(("!series_", "!sample_")) for _, line in rows.ahead()[:5])


def read_series_matrix(rows: Rows, decimal: str | None) -> Matrix:
    """Probes in rows. Each characteristic of the samples, such as ``tissue: liver``, becomes an annotation."""
    fields: dict[str, dict[int, str]] = {}
    for row in rows:
        if row.cells[0] == "!series_matrix_table_begin":
            break
        for i, cell in enumerate(row.filled[1:]):
            if row.cells[0] in _FIELDS:
                fields.setdefault(_FIELDS[row.cells[0]], {})[i] = cell
            elif row.cells[0] == "!Sample_characteristics_ch1" and cell:
                # A sample that lacks a characteristic has its later ones a line higher.
                name, _, value = cell.partition(":") if ":" in cell else ("characteristics", "", cell)
                fields.setdefault(name.strip(), {})[i] = value.strip()
    names = next((row.filled for row in rows), [])
    rows.lines = _up_to_the_end(rows, rows.lines)
    if not rows.ahead():
        raise ValueError(
            f"{rows.path} describes the samples but has no values, as is usual for sequencing. Download the counts "
            "from the supplementary files of the series."
        )
    values, notes = read_values(rows, names, range(1, len(names)), [0], decimal)
    samples = {
        name: typed(name, [cells.get(i, "") for i in range(len(names) - 1)], ".") for name, cells in fields.items()
    }
    return Matrix(values, annotations(notes, names, 0, []), pd.DataFrame(samples, pd.Index(names[1:], dtype=object)))


def _up_to_the_end(rows: Rows, lines: Iterator[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    for numbered in lines:
        if numbered[1].lstrip('" ').startswith("!series_matrix_table_end"):
            return
        yield numbered
    raise ValueError(f"{rows.path} is truncated: it lacks the line that ends its table. Download it again.")
