"""Cells as numbers, with a decimal point or a decimal comma."""

import csv
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from io import BytesIO
from itertools import product

import numpy as np
import pandas as pd

from pygsa._messages import check_choice, option
from pygsa.io._rows import Row, Rows
from pygsa.stats.arrays import Floats

#: Cells that stand for a missing number. An identifier is never missing unless it is empty.
MISSING = frozenset({"", "NA", "na", "N/A", "n/a", "#N/A", "NaN", "nan", "-nan", "NAN", "null", "NULL", "<NA>"})
_NUMBER = re.compile(r"[-+−]?((\d+([.,]\d*)?|[.,]\d+)(e[-+]?\d+)?|inf(inity)?)", re.IGNORECASE | re.ASCII)
_COULD_BE_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")


def is_number(cell: str) -> bool:
    """Whether the cell is a number with either decimal mark."""
    return _NUMBER.fullmatch(cell) is not None


def to_number(cell: str, decimal: str) -> float | None:
    """The cell's number, NaN if it is missing, and None if it is anything else."""
    if cell in MISSING:
        return float("nan")
    if not is_number(cell) or ("," if decimal == "." else ".") in cell:
        return None
    return float(cell.replace(",", ".").replace("−", "-"))


def numbers_at(
    rows: Rows, lines: Sequence[int], columns: Sequence[str], pieces: list[str], decimal: str, *, exact: bool = False
) -> Floats:
    """The numbers in cells that must hold one, or be missing. A piece is a row's cells, with zero bytes between.

    Without ``exact``, the last of 17 digits may be off, and reading is three times as fast.
    """
    # NumPy reads counts twice as fast, which is seconds on a thousand samples. It may cut 1.5 down to 1.
    if pieces and all(piece and not piece.encode().translate(None, b"0123456789\0") for piece in pieces):
        with suppress(ValueError):
            counts = np.loadtxt(pieces, np.int64, delimiter="\0").astype(np.float64).ravel()
            if np.abs(counts).max() < 2**53:  # A huge number may wrap around.
                return counts
    # As one long column, values cost pandas the same however wide the table is.
    text = "\n".join(["value", *(piece.replace("\n", " ").replace("\0", "\n") for piece in pieces), ""])
    with suppress(pd.errors.ParserError, OverflowError):
        column = pd.read_csv(
            BytesIO(text.encode()),
            sep="\0",
            decimal=decimal,
            quoting=csv.QUOTE_NONE,
            keep_default_na=False,
            na_values=MISSING,
            skip_blank_lines=False,
            low_memory=False,
            float_precision="round_trip" if exact else None,
        )["value"]
        if column.dtype.kind in "iuf":
            return column.to_numpy(dtype=np.float64)
    # Something is padded or is no number, and a message needs its line and column.
    places = zip(product(lines, columns), text.split("\n")[1:-1], strict=True)
    return np.array([_number_at(rows, *place, cell.strip(), decimal) for place, cell in places])


def _number_at(rows: Rows, line: int, column: str, cell: str, decimal: str) -> float:
    if (number := to_number(cell, decimal)) is None and is_number(cell):
        raise rows.error(
            line,
            f"{cell[:60]!r} does not fit the decimal mark, which is taken to be {decimal!r}. Use one mark throughout "
            f"and no thousands separators, or name the mark with {option('decimal')}.",
        )
    if number is None:
        raise rows.error(
            line,
            f"{cell[:60]!r}{f' in the column {column!r}' if column else ''} is not a number. Write numbers like "
            f"1234{decimal}5, without units or thousands separators, and leave missing ones empty or NA.",
        )
    return number


def decimal_mark(rows: Rows, sample: Iterable[Row], given: str | None) -> str:
    """The decimal mark that most numbers use. Refuses if it could as well separate thousands."""
    if given is not None:
        check_choice("decimal mark", given, ".,")
        return given
    usual = "," if rows.separator == ";" else "."
    numbers = [(row.line, i, cell) for row in sample for i, cell in enumerate(row.cells[:500]) if is_number(cell)]
    marked = {mark: [found for found in numbers if mark in found[2]] for mark in ".,"}
    mark = max(marked, key=lambda mark: (len(marked[mark]), mark == usual))
    if not marked[mark] or not all(_COULD_BE_THOUSANDS.fullmatch(cell) for *_, cell in marked[mark]):
        return mark
    # Counts look like 7, 12 and 1.500 in one column. Decimals would not all have three places or none.
    whole = [(i, cell) for _, i, cell in numbers if cell.isdecimal()]
    mixed = {i for i, _ in whole} & {i for _, i, _ in marked[mark]} and all(len(cell) < 4 for _, cell in whole)
    if mark != usual or (mixed and len(marked[mark]) > 1):
        line, _, cell = marked[mark][0]
        raise rows.error(
            line,
            f"{cell!r} is ambiguous: {mark!r} could mark decimals or thousands. Pass {option('decimal', mark)} if it "
            "marks decimals, or save the file without thousands separators.",
        )
    return mark
