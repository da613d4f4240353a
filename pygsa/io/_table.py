"""Finding a table's header, and holding its rows to it."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from pygsa._messages import check_choice, examples
from pygsa.io._numbers import MISSING, decimal_mark, is_number, numbers_at, to_number
from pygsa.io._rows import Row, Rows, open_rows
from pygsa.io.columns import KEY_COLUMNS, ROW_COLUMNS, TALLIES, plain_name
from pygsa.io.text import FilePath
from pygsa.record import warn
from pygsa.sets.identifiers import as_identifiers, report_damaged, without_version
from pygsa.stats.arrays import Bools, Floats

#: For files that are held in memory as text: gene sets, rankings, sample sheets and identifier maps.
MOST_TABLE_BYTES = 1 << 30
_WHOLE = re.compile(r"\d+\.0")
_CODE = re.compile(r"0\d+|\d{16,}")


def read_header(rows: Rows) -> tuple[Row, list[Row]]:
    """Read up to the header. Gives it, with an empty name in front if R left one out, and the titles above it."""
    preview = rows.preview()
    if not (body := [row for row in preview if not row.is_comment]):
        raise ValueError(f"{rows.path} is empty: it has no rows, or only comments.")
    width = sorted(len(row.filled) for row in body)[len(body) // 2]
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
        return size >= max(width, 2) and len(ahead) > 1 and not ahead[1].is_comment
    # A title or a row of group labels may be as wide as the table. Then the row below has names, and the next numbers.
    numbers = [sum(cell in MISSING or is_number(cell) for cell in below.filled[1:]) for below in ahead[1:]]
    above_names = len(numbers) == 2 and numbers[0] < numbers[1] and 2 * numbers[0] < width - 1
    keys = [plain_name(line.cells[0]) in KEY_COLUMNS for line in ahead[:2]]
    return size >= max(width - 1, min(width, 2)) and not (above_names and (size < width or keys == [False, True]))


@dataclass(frozen=True)
class Table:
    """A small table, as columns of text."""

    source: Rows
    names: list[str]
    columns: list[list[str]]
    #: The line on which each row starts.
    lines: list[int]
    header_line: int
    titles: list[Row]

    def named(self, name: str) -> list[str]:
        """The column that must have this name."""
        check_choice("column", name, self.names)
        return self.columns[self.names.index(name)]

    def find(self, known: Iterable[str]) -> int | None:
        """The position of the first of these plain names that a column has."""
        plain = list(map(plain_name, self.names))
        return next((plain.index(name) for name in known if name in plain), None)

    def headless(self) -> "Table":
        """The table with its header taken as a row. A lone word above two columns is R's name for the second."""
        names = [""] * len(self.names)
        if len(names) == 2 and self.titles:
            names[1] = self.titles[-1].cells[0]
        columns = [[name, *cells] for name, cells in zip(self.names, self.columns, strict=True)]
        return replace(self, names=names, columns=columns, lines=[self.header_line, *self.lines], titles=[])

    def without(self, positions: Collection[int]) -> "Table":
        """The table without some columns."""
        kept = [i not in positions for i in range(len(self.names))]
        return replace(self, names=list(compress(self.names, kept)), columns=list(compress(self.columns, kept)))

    def where(self, kept: Sequence[bool] | Bools) -> "Table":
        """The table with only some rows."""
        columns = [list(compress(cells, kept)) for cells in self.columns]
        return replace(self, columns=columns, lines=list(compress(self.lines, kept)))

    def decimal_mark(self, positions: Sequence[int], given: str | None) -> str:
        """The decimal mark of these columns."""
        rows = zip(self.lines[:500], *(self.columns[i] for i in positions), strict=False)
        return decimal_mark(self.source, (Row(line, cells) for line, *cells in rows), given)

    def numbers(self, positions: Sequence[int], decimal: str | None) -> dict[int, Floats]:
        """Columns that must hold numbers."""
        mark = self.decimal_mark(positions, decimal)
        read = partial(numbers_at, self.source, self.lines, decimal=mark, exact=True)
        return {i: read([self.names[i]], self.columns[i]) for i in positions}


def read_table(path: FilePath, *, sheet: str | None = None, listing: Sequence[Collection[str]] = ()) -> Table:
    """A whole table, without its titles, comments and blank rows."""
    with open_rows(path, sheet=sheet, listing=listing, most_bytes=MOST_TABLE_BYTES) as rows:
        return table_of(rows)


def table_of(rows: Rows) -> Table:
    """The rest of the rows as a table."""
    header, titles = read_header(rows)
    names = header.cells
    lines, cells = list[int](), list[str]()
    for line, row in rows.body(len(names)):
        lines.append(line)
        cells.extend(map(str.strip, row))
    table = Table(rows, names, [cells[i :: len(names)] for i in range(len(names))], lines, header.line, titles)
    # Joining two files repeats the header. A row with a number in it is data, even if it is the same.
    if not any(map(is_number, names)) and names[-1] in table.columns[-1]:
        table = table.where([list(cells) != names for cells in zip(*table.columns, strict=True)])
    # A table may stand anywhere on a sheet, with empty columns before it and inside it.
    return table.without({i for i, name in enumerate(names) if not name and table.lines and not any(table.columns[i])})


def are_row_numbers(name: str, cells: Sequence[str]) -> bool:
    """Whether a column could be the numbers that R and pandas give rows, even after sorting. Entrez ids run higher."""
    if plain_name(name) not in ROW_COLUMNS or not all(map(str.isdecimal, cells)):
        return False
    return max(map(float, cells), default=0) <= max(100_000, len(cells))


def counts_up(cells: Sequence[str]) -> bool:
    """Whether the cells are 0, 1, 2 and so on, or 1, 2, 3."""
    return any(all(cell == str(i) for i, cell in enumerate(cells, start)) for start in (0, 1))


def whole_ids(cells: list[str]) -> list[str]:
    """A column of gene identifiers. pandas saves Entrez ids as 7157.0 when some are missing."""
    present = (cell for cell in cells if cell not in MISSING)
    return [cell.removesuffix(".0") for cell in cells] if all(map(_WHOLE.fullmatch, present)) else cells


def best_match(columns: Sequence[Iterable[Any]], genes: Iterable[Any]) -> int | None:
    """The position of the first column that has most of these genes, if any has some."""
    wanted = {without_version(gene) for gene in as_identifiers(genes).dropna()}
    found = [len(wanted.intersection(map(without_version, as_identifiers(set(c)).dropna()))) for c in columns]
    return found.index(max(found)) if any(found) else None


def real_genes(genes: pd.Index, path: FilePath) -> np.ndarray:
    """Which of a file's names are not tallies. Reports those, and names that are damaged."""
    if not any(genes):
        raise ValueError(f"{path} does not name its genes: their column is empty.")
    if (tallies := genes.isin(TALLIES)).any():
        warn("tallies", f"{path}: left out {examples(genes[tallies])}, as tallies and not genes.")
    report_damaged(genes, path)
    return ~tallies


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
        warn(
            "words_among_numbers",
            f"The column {name!r} is read as categories, not numbers, because it holds {examples(words)}.",
        )
    if alike := spelled_alike(words):
        warn("spelled_alike", f"The column {name!r} has {examples(alike)}, which are read as different levels.")
    return pd.Categorical([None if cell in MISSING else cell for cell in cells])


def spelled_alike(labels: Collection[str]) -> list[str]:
    """Those of these distinct labels that differ only as typing makes them, such as WT, wt and WT. with a period."""
    keys = [normalize("NFKC", label).casefold().rstrip(".") for label in labels]
    return list(compress(labels, pd.Index(keys, dtype=object).duplicated(keep=False)))
