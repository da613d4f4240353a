"""The Broad Institute's expression formats: GCT 1.2 and 1.3, and RES."""

from itertools import islice

import pandas as pd

from pygsa.io._matrix import Matrix, annotations
from pygsa.io._rows import MOST_COLUMNS, MOST_ROWS, Row, Rows
from pygsa.io._table import typed
from pygsa.io._values import MOST_VALUES, read_values

# Connectivity Map files write this for an annotation that is missing.
_CMAP_MISSING = "-666"


def is_gct(rows: Rows) -> bool:
    """Whether the next row is a GCT file's version."""
    return any(row.filled in (["#1.2"], ["#1.3"]) for row in rows.preview(3)[:1])


def read_gct(rows: Rows, decimal: str | None) -> Matrix:
    """Genes in rows. The sizes that the file states must be the sizes that it has."""
    if not is_gct(rows):
        raise ValueError(f"{rows.path} is not a GCT file: its first line must be #1.2 or #1.3.")
    if next(rows).cells[0] == "#1.2":
        (n_genes, n_samples), n_gene_fields, n_sample_fields = _sizes(rows, 2), 1, 0
    else:
        n_genes, n_samples, n_gene_fields, n_sample_fields = _sizes(rows, 4)
    header, first = _next(rows, "header"), 1 + n_gene_fields
    names = header.filled
    if len(names) != first + n_samples or not all(names[first:]) or not n_samples:
        raise rows.error(
            header.line,
            f"the file states {n_samples:,} samples, and its header names {sum(map(bool, names[first:])):,}. "
            "Correct the second line, or check that the file is complete.",
        )
    samples = pd.DataFrame(index=pd.Index(names[first:], dtype=object))
    for row in islice(rows, n_sample_fields):
        cells = ["" if cell == _CMAP_MISSING else cell for cell in rows.fitted(row, len(names))[first:]]
        samples[row.cells[0]] = typed(row.cells[0], cells, decimal or ".")
    values, notes = read_values(rows, names, range(first, len(names)), range(first), decimal)
    _check_complete(rows, n_genes, len(values))
    return Matrix(values, annotations(notes.replace(_CMAP_MISSING, ""), names, 0, range(1, first)), samples)


def read_res(rows: Rows, decimal: str | None) -> tuple[Matrix, pd.DataFrame]:
    """Genes in rows, and the present, marginal or absent call that follows each value."""
    header = _next(rows, "header")
    names = [*header.filled, ""]
    if len(names) < 4 or len(names) % 2 or any(names[3::2]) or not all(names[2::2]):
        raise rows.error(header.line, "a RES header has Description, Accession, and two tabs between sample names.")
    if any(row.cells[0] == "" or len(row.filled) > 1 for row in rows.preview(3)[:1]):
        next(rows)  # The samples' descriptions, which may be blank.
    (n_genes,) = _sizes(rows, 1)
    calls = range(3, len(names), 2)
    values, notes = read_values(rows, names, range(2, len(names), 2), [0, 1, *calls], decimal)
    _check_complete(rows, n_genes, len(values))
    samples = pd.DataFrame(index=pd.Index(names[2::2], dtype=object))
    return Matrix(values, annotations(notes, names, 1, [0]), samples), notes[list(calls)]


def _next(rows: Rows, what: str) -> Row:
    if (row := next(rows, None)) is None:
        raise ValueError(f"{rows.path} ends before its {what}. The file is truncated.")
    return row


def _sizes(rows: Rows, count: int) -> list[int]:
    row = _next(rows, "sizes")
    cells = " ".join(row.cells).split()
    if len(cells) != count or not all(cell.isdecimal() and len(cell) < 30 for cell in cells):
        raise rows.error(row.line, f"expected the table's size as {count} whole numbers, not {' '.join(cells)[:60]!r}.")
    sizes = [int(cell) for cell in cells]
    n_genes, n_samples = (*sizes, 1)[:2]
    if n_genes > MOST_ROWS or max(sizes[1:], default=0) > MOST_COLUMNS or n_genes * n_samples > MOST_VALUES:
        raise rows.error(
            row.line,
            f"the stated size, {' × '.join(cells)}, is past the limit of {MOST_ROWS:,} rows, {MOST_COLUMNS:,} columns "
            f"and {MOST_VALUES:,} values.",
        )
    return sizes


def _check_complete(rows: Rows, stated: int, found: int) -> None:
    if stated != found:
        raise ValueError(
            f"{rows.path} states {stated:,} genes and has {found:,}. The file is truncated, or was edited: "
            "copy it again, or correct the number."
        )
