"""Finding a table's header, and holding its rows to it."""

import re
from dataclasses import dataclass, replace
from statistics import median_high

import numpy as np
import pandas as pd

from pygsa._messages import log
from pygsa.io._numbers import MISSING, decimal_mark, is_number, number_at, to_number
from pygsa.io._rows import Row, Rows, open_rows
from pygsa.io._text import FilePath

#: For files that are held in memory as text: gene sets, rankings, sample sheets and identifier maps.
MOST_TABLE_BYTES = 1 << 30
_LEADING_ZERO = re.compile(r"0\d+")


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
        return True
    numeric = [any(cell in MISSING or is_number(cell) for cell in below.filled[1:]) for below in ahead[1:]]
    return numeric != [False, True]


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
            "column, and put quotes around cells that contain the separator.",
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
    return Table(rows, header, titles, body)


def is_note(row: Row, width: int) -> bool:
    """Whether a row below the header is a comment. A full row that begins with # is data, such as the sample #3."""
    return row.is_comment and (len(row.filled) == 1 or len(row.cells) < width or row.cells[0].startswith("# "))


def typed(name: str, cells: list[str], decimal: str) -> pd.api.extensions.ExtensionArray | np.ndarray:
    """An annotation column as numbers, True and False, or categories. Codes such as 007 stay text."""
    present = set(cells) - MISSING
    numbers = {cell: to_number(cell, decimal) for cell in set(cells)}
    words = sorted(cell for cell in present if numbers[cell] is None)
    if (
        present
        and not words
        and not any(_LEADING_ZERO.fullmatch(cell) or (len(cell) > 15 and cell.isdigit()) for cell in present)
    ):
        values = np.array([numbers[cell] for cell in cells], dtype=float)
        return values.astype(np.int64) if all(cell.lstrip("-").isdigit() for cell in numbers) else values
    if present and {cell.lower() for cell in present} <= {"true", "false"}:
        answers = pd.array([None if cell in MISSING else cell.lower() == "true" for cell in cells], dtype="boolean")
        return answers if answers.isna().any() else answers.to_numpy(dtype=bool)
    if words and len(present) > 4 * len(words):
        log.warning(f"The column {name!r} is read as categories, not numbers, because it holds {words[0]!r}.")
    return pd.Categorical([None if cell in MISSING else cell for cell in cells])
