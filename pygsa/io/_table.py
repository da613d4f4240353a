"""Finding a table's header, and holding its rows to it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import median_high

import numpy as np
import pandas as pd

from pygsa._messages import examples, log
from pygsa.io._columns import KEY_COLUMNS, ROW_COLUMNS, TALLIES
from pygsa.io._numbers import MISSING, decimal_mark, is_number, number_at, to_number
from pygsa.io._rows import Row, Rows, open_rows
from pygsa.io._text import FilePath
from pygsa.sets.identifiers import report_damaged

#: For files that are held in memory as text: gene sets, rankings, sample sheets and identifier maps.
MOST_TABLE_BYTES = 1 << 30
_CODE = re.compile(r"0\d+|\d{16,}")


def plain_name(name: object) -> str:
    """A column's name without letter case, spaces or punctuation, so that ``adj.P.Val`` is ``adjpval``."""
    return re.sub(r"[\W_]", "", str(name).casefold())


def read_header(rows: Rows) -> tuple[Row, list[Row]]:
    """Read up to the header. Gives it, with an empty name in front if R left one out, and the titles above it."""
    preview = rows.preview()
    if not (body := [row for row in preview if not row.is_comment]):
        raise ValueError(f"{rows.path} is empty: it has no rows, or only comments.")
    width = median_high(len(row.filled) for row in body)
    start = next(i for i in range(len(preview)) if _starts_table(preview[i : i + 3], width) or i + 1 == len(preview))
    *titles, header = (next(rows) for _ in range(start + 1))
    names = [header.cells[0].lstrip("# ") if header.is_comment else header.cells[0], *header.filled[1:]]
    below = [row for row in preview[start + 1 :] if not row.is_comment]
    longer = [row for row in below if len(row.cells) == len(header.cells) + 1]
    if 2 * len(longer) > len(below) and any(len(row.filled) > len(names) for row in longer):
        names.insert(0, "")
    return Row(header.line, names), [row for row in titles if not row.is_comment]


def _starts_table(ahead: list[Row], width: int) -> bool:
    row, size = ahead[0], len(ahead[0].filled)
    if row.is_comment:
        # A header may begin with #, as NCBI's do. Prose that happens to split into as many cells is followed by one.
        if size < max(width, 2) or len(ahead) < 2 or ahead[1].is_comment:
            return False
    elif size < width - 1 or (size == 1 < width):
        return False
    elif size >= width:
        # A title or a row of group labels may fill every column, above a header that says what it is.
        below = ahead[1].filled if len(ahead) > 1 else [""]
        named = [plain_name(cells[0]) in KEY_COLUMNS for cells in (row.cells, below)]
        wordy = 2 * sum(cell in MISSING or is_number(cell) for cell in below[1:]) < len(below) - 1
        return not (named == [False, True] and wordy and any(_has_numbers(later.filled) for later in ahead[2:]))
    return [_has_numbers(below.filled) for below in ahead[1:]] != [False, True]


def _has_numbers(cells: list[str]) -> bool:
    return any(cell in MISSING or is_number(cell) for cell in cells[1:])


def fitted(rows: Rows, row: Row, width: int) -> list[str]:
    """The row's cells, which must be as many as the header's."""
    if len(row.cells) < width:
        raise rows.error(
            row.line,
            f"the row {row.cells[0][:40]!r} has {len(row.cells):,} cells, and the header has {width:,}. The file may "
            "be truncated. Complete the row, or remove it if it is a note.",
        )
    if any(row.cells[width:]):
        raise rows.error(
            row.line,
            f"the row {row.cells[0][:40]!r} has {len(row.filled):,} cells, and the header names {width:,}. Name every "
            "column, the first too, and put quotes around cells that contain the separator.",
        )
    return row.cells[:width]


@dataclass(frozen=True)
class Table:
    """A small table, as text."""

    source: Rows
    header: Row
    titles: list[Row]
    body: list[Row]

    @property
    def names(self) -> list[str]:
        return self.header.cells

    def column(self, position: int) -> list[str]:
        return [row.cells[position] for row in self.body]

    def headless(self) -> "Table":
        """The table with its header taken as a row. A lone word above two columns is R's name for the second."""
        names = [""] * len(self.names)
        if len(names) == 2 and self.titles:
            names[1] = self.titles[-1].cells[0]
        return replace(self, header=Row(self.header.line, names), titles=[], body=[self.header, *self.body])

    def without(self, positions: list[int]) -> "Table":
        """The table without some columns."""
        if not positions:
            return self
        kept = sorted(set(range(len(self.names))) - set(positions))
        header, *body = (Row(row.line, [row.cells[i] for i in kept]) for row in (self.header, *self.body))
        return replace(self, header=header, body=body)

    def numbers(self, positions: list[int], decimal: str | None) -> dict[int, np.ndarray]:
        """Columns that must hold numbers."""
        sample = (Row(row.line, [row.cells[i] for i in positions]) for row in self.body[:5000])
        mark = decimal_mark(self.source, sample, decimal)
        return {
            i: np.array([number_at(self.source, row.line, self.names[i], row.cells[i], mark) for row in self.body])
            for i in positions
        }


def read_table(path: FilePath, *, sheet: str | None = None) -> Table:
    """A whole table, without its titles, comments and blank rows."""
    with open_rows(path, sheet=sheet, most_bytes=MOST_TABLE_BYTES) as rows:
        return table_of(rows)


def table_of(rows: Rows) -> Table:
    """The rest of the rows as a table."""
    header, titles = read_header(rows)
    width = len(header.cells)
    body = [Row(row.line, fitted(rows, row, width)) for row in rows if not is_note(row, width)]
    # Joining two files repeats the header. A row with a number in it is data, even if it is the same.
    if not any(map(is_number, header.cells)):
        body = [row for row in body if row.cells != header.cells]
    table = Table(rows, header, titles, body)
    # A table may stand anywhere on a sheet, with empty columns before it and inside it.
    return table.without([i for i, name in enumerate(table.names) if not name and body and not any(table.column(i))])


def are_row_numbers(name: str, cells: Sequence[str]) -> bool:
    """Whether a column could be the numbers that R and pandas give rows, even after sorting. Entrez ids run higher."""
    if plain_name(name) not in ROW_COLUMNS or not all(cell.isdecimal() for cell in cells):
        return False
    return max(map(float, cells), default=0) <= max(100_000, len(cells))


def counts_up(cells: Sequence[str]) -> bool:
    """Whether the cells are 0, 1, 2 and so on, or 1, 2, 3."""
    return any(all(cell == str(i) for i, cell in enumerate(cells, start)) for start in (0, 1))


def real_genes(genes: pd.Index, path: FilePath) -> np.ndarray:
    """Which of a file's names are not tallies. Reports those, and names that are damaged."""
    if not any(genes):
        raise ValueError(f"{path} does not name its genes: their column is empty.")
    if (tallies := genes.isin(TALLIES)).any():
        log.warning(f"{path}: left out {examples(genes[tallies])}, as tallies and not genes.")
    report_damaged(genes, path)
    return ~tallies


def is_note(row: Row, width: int) -> bool:
    """Whether a row below the header is a comment. A full row that begins with # is data, such as the sample #3."""
    return row.is_comment and (len(row.filled) == 1 or len(row.cells) < width or row.cells[0].startswith("# "))


def typed(name: str, cells: list[str], decimal: str) -> pd.api.extensions.ExtensionArray | np.ndarray:
    """An annotation column as numbers, True and False, or categories. Codes such as 007 stay text."""
    present = sorted(set(cells) - MISSING)
    numbers = {cell: to_number(cell, decimal) for cell in set(cells)}
    words = [cell for cell in present if numbers[cell] is None]
    if not words and not any(map(_CODE.fullmatch, present)):
        values = np.array([numbers[cell] for cell in cells], dtype=float)
        return values.astype(np.int64) if np.all((np.abs(values) < 2**53) & (values == np.rint(values))) else values
    if {cell.lower() for cell in present} <= {"true", "false"}:
        answers = pd.array([None if cell in MISSING else cell.lower() == "true" for cell in cells], dtype="boolean")
        return answers if answers.isna().any() else answers.to_numpy(dtype=bool)
    if words and len(present) > 3 * len(words):
        log.warning(f"The column {name!r} is read as categories, not numbers, because it holds {examples(words)}.")
    spellings = pd.Index(words, dtype=object)
    if (alike := spellings.map(lambda word: word.casefold().rstrip(".")).duplicated(keep=False)).any():
        log.warning(f"The column {name!r} has {examples(spellings[alike])}, which are read as different levels.")
    return pd.Categorical([None if cell in MISSING else cell for cell in cells])
