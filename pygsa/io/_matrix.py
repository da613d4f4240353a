"""A large table of numbers with a few columns of text."""

import re
from collections.abc import Iterator, Sequence
from io import BytesIO
from typing import NamedTuple

import numpy as np
import pandas as pd

from pygsa._messages import examples, log
from pygsa.io._columns import ANNOTATIONS, GENE_COLUMNS, SAMPLE_COLUMNS
from pygsa.io._numbers import MISSING, decimal_mark, is_number, number_at
from pygsa.io._rows import Row, Rows
from pygsa.io._table import fitted, is_note, plain_name, read_header
from pygsa.stats.arrays import Floats

MOST_VALUES = 2_000_000_000
_BLOCK_CHARACTERS, _LEAST_BLOCK_ROWS = 16 << 20, 256
_WORD = re.compile(r"(?!#|\W?[\d.,]+ \S+$).*[^\W\d]")  # Has a letter, and is no Excel error or number with a unit.


class Matrix(NamedTuple):
    """A table as its file lays it out. Either axis may hold the samples."""

    values: Floats
    rows: pd.DataFrame
    columns: pd.DataFrame


def read_matrix(rows: Rows, decimal: str | None) -> Matrix:
    """A table with a header, whose columns of text describe its rows."""
    header, _ = read_header(rows)
    names, preview = header.cells, [row for row in rows.preview() if len(row.cells) >= len(header.cells)]
    texts = [i for i, name in enumerate(names) if i == 0 or _is_text(name, [row.cells[i] for row in preview[:50]])]
    # A spreadsheet's spacer columns have neither a name nor values.
    skipped = {*texts, *(i for i, name in enumerate(names) if not name and not any(row.cells[i] for row in preview))}
    numeric = [i for i in range(len(names)) if i not in skipped]
    if not numeric:
        raise ValueError(
            f"{rows.path} has no column of numbers: its header is {examples(names)}. An expression table has "
            "a header of sample names, and gene names in its first column."
        )
    if unnamed := [i + 1 for i in numeric if not names[i]]:
        raise rows.error(header.line, f"column {unnamed[0]} has values but no name. Name it, or remove it.")
    labels = [names[i] for i in numeric]
    if all(map(is_number, labels)) and names[0] and plain_name(names[0]) not in {*GENE_COLUMNS, *SAMPLE_COLUMNS}:
        raise rows.error(
            header.line,
            f"the first row ({examples(names, 3)}) looks like values, not a header. Add a header of sample names. "
            "If these numbers are the names, call the first column 'gene' or 'sample'.",
        )
    values, notes = read_values(rows, names, numeric, [i for i in range(len(names)) if i in skipped], decimal)
    notes = notes[texts]
    # R and pandas write row numbers in a first column that has no name.
    numbered = not names[0] and len(texts) > 1 and notes[0].str.isdigit().all()
    counted = numbered and (np.diff(notes[0].astype(float)) == 1).all()
    key = (
        texts[1] if counted or (numbered and plain_name(names[texts[1]]) in ("gene", "geneid", *SAMPLE_COLUMNS)) else 0
    )
    described = annotations(notes, names, key, [i for i in texts if i > key])
    if described.shape[1]:
        log.info(f"{rows.path}: the columns {examples(described.columns, 10)} are annotations, not values.")
    return Matrix(values, described, pd.DataFrame(index=pd.Index(labels, dtype=object)))


def annotations(notes: pd.DataFrame, names: Sequence[str], key: int, others: Sequence[int]) -> pd.DataFrame:
    """Columns of text under their names, indexed by one of them. Outside that one, R's NA is missing."""
    index = pd.Index(notes[key].to_numpy(), dtype=object, name=names[key] or None)
    frame = pd.DataFrame(index=index)
    for i in others:
        name = names[i] if names[i] and names[i] not in (*frame.columns, index.name) else f"column_{i + 1}"
        frame[name] = pd.Categorical(notes[i].mask(notes[i].isin(MISSING)))
    return frame


def read_values(
    rows: Rows, names: Sequence[str], numeric: Sequence[int], texts: Sequence[int], decimal: str | None
) -> tuple[Floats, pd.DataFrame]:
    """The remaining rows: the ``numeric`` columns as an array, and the ``texts`` as a frame, labelled by position."""
    sample = (Row(row.line, [row.cells[i] for i in numeric[:500] if i < len(row.cells)]) for row in rows.preview())
    mark = decimal_mark(rows, sample, decimal)
    missing, parts, notes, total = list(MISSING), [], [], 0
    for numbers, lines in _blocks(rows, len(names)):
        if (total := total + len(lines) * len(numeric)) > MOST_VALUES:
            raise ValueError(f"{rows.path} is past the limit of {MOST_VALUES:,} values. Use h5ad or zarr.")
        try:
            block = pd.read_csv(
                BytesIO("".join(lines).encode()),
                sep=rows.separator,
                decimal=mark,
                header=None,
                dtype=dict.fromkeys(texts, object),
                keep_default_na=False,
                na_values=dict.fromkeys(numeric, missing),
                skipinitialspace=True,
                skip_blank_lines=False,
                low_memory=False,
            )
            if block.shape != (len(lines), len(names)):
                raise pd.errors.ParserError
        except (pd.errors.ParserError, pd.errors.EmptyDataError, OverflowError):
            raise rows.error(
                numbers[0], "from here on, quotation marks or numbers are damaged. Check the file."
            ) from None
        notes.append(block[list(texts)].map(str.strip))
        block = block[list(numeric)]
        for i in [i for i, dtype in block.dtypes.items() if dtype.kind not in "iuf"]:
            # pandas leaves as text what is padded or no number, and the message needs its line.
            cells = zip(numbers, block[i].astype(object).where(block[i].notna(), ""), strict=True)
            block = block.copy(deep=False)
            block[i] = [number_at(rows, line, names[i], str(cell).strip(), mark) for line, cell in cells]
        parts.append(block.to_numpy(dtype=np.float64).T)
    if not parts:
        raise ValueError(f"{rows.path} has a header but no rows. The file may be truncated.")
    return np.concatenate(parts, axis=1).T, pd.concat(notes, ignore_index=True)


def _blocks(rows: Rows, width: int) -> Iterator[tuple[list[int], list[str]]]:
    """Lines of exactly ``width`` cells, with their numbers. pandas would fill a short row with NaN and say nothing."""
    separator, numbers, lines, size = rows.separator, [], [], 0
    for number, line in rows.lines:
        if not _is_regular(line, separator, width):
            row = rows.split(number, line, rows.lines)
            if not any(row.cells) or is_note(row, width):
                continue
            line = separator.join('"' + cell.replace('"', '""') + '"' for cell in fitted(rows, row, width)) + "\n"
        numbers.append(number)
        lines.append(line)
        if (size := size + len(line)) > _BLOCK_CHARACTERS and len(lines) >= _LEAST_BLOCK_ROWS:
            yield numbers, lines
            numbers, lines, size = [], [], 0
    if lines:
        yield numbers, lines


def _is_regular(line: str, separator: str, width: int) -> bool:
    if not line.removeprefix('"')[:1].isalnum() or (
        separator == " " and ("  " in line or line.rstrip("\n")[-1] == " ")
    ):
        return False
    if '"' not in line:
        return line.count(separator) == width - 1
    pieces = line.split('"')
    return len(pieces) % 2 == 1 and "".join(pieces[::2]).count(separator) == width - 1


def _is_text(name: str, cells: list[str]) -> bool:
    if plain_name(name) in ANNOTATIONS:
        return True
    present = [cell for cell in cells if cell not in MISSING]
    # One number at the top settles it for nearly every column of a wide table.
    if not present or is_number(present[0]):
        return False
    return 2 * sum(not is_number(cell) and _WORD.match(cell) is not None for cell in present) > len(present)
