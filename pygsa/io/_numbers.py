"""Cells as numbers, with a decimal point or a decimal comma."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import product

import numpy as np

from pygsa._messages import check_choice, option
from pygsa.io._rows import Row, Rows
from pygsa.stats.arrays import Floats

#: Cells that stand for a missing number. An identifier is never missing unless it is empty.
MISSING = frozenset({"", "NA", "na", "N/A", "n/a", "#N/A", "NaN", "nan", "NAN", "null", "NULL", "<NA>"})
_AS_NAN = dict.fromkeys(MISSING, "nan")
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


def numbers_at(rows: Rows, lines: Sequence[int], columns: Sequence[str], cells: list[str], decimal: str) -> Floats:
    """The numbers in cells that must hold one, or be missing. The cells go row by row."""
    # Python's float reads what to_number does, but also other scripts' digits and 1_000.
    if decimal == "." and (text := "".join(cells)).isascii() and "_" not in text:
        with suppress(ValueError):
            return np.fromiter(map(float, map(_AS_NAN.get, cells, cells)), float, len(cells))
    places = zip(product(lines, columns), cells, strict=True)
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
