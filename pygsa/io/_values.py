"""Reading many rows of numbers quickly, each with a few cells of text."""

import csv
from collections.abc import Iterator, Sequence
from contextlib import suppress
from io import BytesIO
from itertools import count, takewhile
from typing import NamedTuple

import numpy as np
import pandas as pd

from pygsa.io._numbers import MISSING, decimal_mark, number_at
from pygsa.io._rows import Row, Rows
from pygsa.io._table import fitted, is_note
from pygsa.stats.arrays import Floats

MOST_VALUES = 2_000_000_000
_BLOCK_CHARACTERS = 1 << 20


class _Line(NamedTuple):
    number: int
    texts: list[str]
    #: One value on each line.
    values: str


def read_values(
    rows: Rows, names: Sequence[str], numeric: Sequence[int], texts: Sequence[int], decimal: str | None
) -> tuple[Floats, pd.DataFrame]:
    """The remaining rows: the ``numeric`` columns as an array, and the ``texts`` as a frame, labelled by position."""
    sample = (Row(row.line, [row.cells[i] for i in numeric[:100] if i < len(row.cells)]) for row in rows.preview())
    mark, texts, labels = decimal_mark(rows, sample, decimal), sorted(texts), [names[i] for i in numeric]
    parts, notes = [], []
    for block in _blocks(_lines(rows, numeric, texts)):
        notes += [line.texts for line in block]
        if len(notes) * len(numeric) > MOST_VALUES:
            raise ValueError(f"{rows.path} is past the limit of {MOST_VALUES:,} values. Use h5ad or zarr.")
        parts.append(_numbers(rows, block, labels, mark).reshape(len(block), len(numeric)))
    if not parts:
        raise ValueError(f"{rows.path} has a header but no rows. The file may be truncated.")
    # Column by column in memory, since the columns are usually the samples, which AnnData keeps in rows.
    values = np.concatenate(parts, out=np.empty((len(notes), len(numeric)), order="F"))
    return values, pd.DataFrame(notes, columns=texts, dtype=object)


def _numbers(rows: Rows, block: list[_Line], labels: list[str], mark: str) -> Floats:
    """The block's values. As one long column, they cost pandas the same however wide the table is."""
    text = "\n".join([*(line.values for line in block), ""])
    with suppress(pd.errors.ParserError, pd.errors.EmptyDataError, OverflowError):
        column = pd.read_csv(
            BytesIO(f"value\n{text}".encode()),
            sep="\0",
            decimal=mark,
            quoting=csv.QUOTE_NONE,
            keep_default_na=False,
            na_values=MISSING,
            skip_blank_lines=False,
            low_memory=False,
        )["value"]
        if column.dtype.kind in "iuf":
            return column.to_numpy(dtype=np.float64)
    # Something is padded or is no number, and a message needs its line and column.
    cells = ((line.number, *pair) for line in block for pair in zip(labels, line.values.split("\n"), strict=True))
    return np.array([number_at(rows, number, label, cell.strip(), mark) for number, label, cell in cells])


def _blocks(lines: Iterator[_Line]) -> Iterator[list[_Line]]:
    block, size = [], 0
    for line in lines:
        block.append(line)
        if (size := size + len(line.values) + 1) > _BLOCK_CHARACTERS:
            yield block
            block, size = [], 0
    if block:
        yield block


def _lines(rows: Rows, numeric: Sequence[int], texts: list[int]) -> Iterator[_Line]:
    """Each row, held to the header's width: pandas would fill a short one with NaN and say nothing."""
    separator, width, is_text = rows.separator, len(numeric) + len(texts), set(texts).__contains__
    leading = len(list(takewhile(is_text, count())))
    trailing = len(list(takewhile(is_text, count(width - 1, -1))))
    for number, line in rows.lines:
        # Most rows need no cutting into cells: their text comes off both ends, and their numbers stay in one piece.
        if leading + trailing == len(texts) and line.count(separator) == width - 1:
            *front, rest = line.rstrip("\n").split(separator, leading)
            values, *back = rest.rsplit(separator, trailing)
            cells = [cell[1:-1] if cell[:1] == '"' == cell[1:][-1:] else cell for cell in front + back]
            spaced = separator == " " and "  " in f" {line.rstrip(chr(10))} "
            if cells[0].strip()[:1].isalnum() and not spaced and '"' not in values and '"' not in "".join(cells):
                yield _Line(number, [cell.strip() for cell in cells], values.replace(separator, "\n"))
                continue
        row = rows.split(number, line, rows.lines)
        if any(row.cells) and not is_note(row, width):
            cells = fitted(rows, row, width)
            yield _Line(number, [cells[i] for i in texts], "\n".join([cells[i].replace("\n", " ") for i in numeric]))
