"""An expression table: which of its columns hold values, names and annotations."""

import re
from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import pandas as pd

from pygsa._messages import examples
from pygsa.io._numbers import MISSING, is_number
from pygsa.io._proteins import intensity_columns
from pygsa.io._rows import Row, Rows
from pygsa.io._samples import SampleSheet
from pygsa.io._table import are_row_numbers, counts_up, whole_ids
from pygsa.io._values import read_values
from pygsa.io.columns import (
    ANNOTATIONS,
    GENE_COLUMNS,
    KEY_COLUMNS,
    ROW_COLUMNS,
    SAMPLE_COLUMNS,
    describes_genes,
    has_proteins,
    plain_name,
)
from pygsa.record import mention
from pygsa.stats.arrays import Floats

_WORD = re.compile(r"(?!#|\W?[\d.,]+ \S+$).*[^\W\d]")  # Has a letter, and is no Excel error or number with a unit.


class Matrix(NamedTuple):
    """A table as its file lays it out. Either axis may hold the samples."""

    values: Floats
    rows: pd.DataFrame
    columns: pd.DataFrame


def read_matrix(rows: Rows, header: Row, decimal: str | None, listing: SampleSheet | None) -> Matrix:
    """A table whose columns of text describe its rows. Only the columns that the sheet lists, if any, are values."""
    names = header.cells
    preview = [row.cells for row in rows.preview(50) if len(row.cells) >= len(names) and not row.is_note(len(names))]
    columns = list(zip(names, *preview, strict=False))
    # A spreadsheet's spacer columns have neither a name nor values.
    first, *later = (i for i, column in enumerate(columns) if any(column))
    known = describes_genes(names)
    listed = _listed(listing, names, columns[first])
    texts = [i for i in later if i not in listed and (known[i] or _is_text(names[i], columns[i][1:]))]
    named_elsewhere = any(plain_name(names[i]) in KEY_COLUMNS for i in texts)
    if first not in listed and not _holds_values(names[first], columns[first][1:], named_elsewhere):
        texts.insert(0, first)
    numeric = sorted({first, *later} - set(texts))
    # Beside its intensities, a table of proteins has scores and counts of peptides.
    if has_proteins(names) and (intensities := set(intensity_columns(names))) >= listed and intensities:
        numeric = [i for i in numeric if i in intensities]
    labels = [names[i] for i in numeric]
    if not numeric or not texts:
        raise ValueError(
            f"{rows.path} has no column of {'numbers' if texts else 'names'}: its header is {examples(names)}. "
            "An expression table has a header of sample names, and gene names in its first column."
        )
    if all(map(is_number, labels)) and plain_name(names[first]) not in ("", *KEY_COLUMNS):
        raise rows.error(
            header.line,
            f"the first row ({examples(names, 3)}) looks like values, not a header. Add a header of sample names. "
            "If these numbers are the names, call the first column 'gene' or 'sample'.",
        )
    if "" in labels:
        raise rows.error(header.line, f"column {numeric[labels.index('')] + 1} has values but no name. Name it.")
    if listing is not None and listed:
        samples = listing.select(labels)
        numeric, labels = list(compress(numeric, samples.notna())), list(samples.dropna())
    spacers = sorted(set(range(len(names))) - {first, *later})
    values, notes = read_values(rows, names, numeric, texts + spacers, decimal)
    if filled := [i + 1 for i in spacers if any(notes[i])]:
        raise rows.error(header.line, f"column {filled[0]} has values but no name. Name it.")
    if len(texts) > 1 and are_row_numbers(names[texts[0]], numbers := notes[texts[0]].tolist()):
        second = plain_name(names[texts[1]])
        if second in KEY_COLUMNS or (counts_up(numbers) and second not in ANNOTATIONS and notes[texts[1]].is_unique):
            texts = texts[1:]
    # The first column of text names the rows, unless it is a description or a position.
    key = next((i for i in texts if not known[i] or plain_name(names[i]) in KEY_COLUMNS), texts[0])
    described = annotations(notes, names, key, [i for i in texts if i != key])
    if described.shape[1]:
        mention(
            "annotation_columns",
            f"{rows.path}: the columns {examples(described.columns, 10)} are annotations, not values.",
        )
    return Matrix(values, described, pd.DataFrame(index=pd.Index(labels, dtype=object)))


def _listed(listing: SampleSheet | None, names: list[str], first: Sequence[str]) -> set[int]:
    """The columns that the sheet lists, unless the samples may be the rows. Numbers match Entrez ids by chance."""
    words = pd.Index([cell for cell in first[1:] if not is_number(cell)], dtype=object)
    if listing is None or listing.matches(pd.Index(first[1:]) if plain_name(first[0]) in SAMPLE_COLUMNS else words):
        return set()
    found = listing.find([name if name != first[0] or all(map(is_number, first[1:])) else "" for name in names])
    return set() if all(map(is_number, found.dropna())) else set(found.notna().nonzero()[0].tolist())


def annotations(notes: pd.DataFrame, names: Sequence[str], key: int, others: Sequence[int]) -> pd.DataFrame:
    """Columns of text under their names, indexed by one of them. Outside that one, R's NA is missing."""
    index = pd.Index(whole_ids(notes[key].tolist()), dtype=object, name=names[key] or None)
    frame = pd.DataFrame(index=index)
    for i in others:
        name = names[i] if names[i] and names[i] not in (*frame.columns, index.name) else f"column_{i + 1}"
        cells = whole_ids(notes[i].tolist()) if plain_name(name) in GENE_COLUMNS else notes[i]
        frame[name] = pd.Categorical([None if cell in MISSING else cell for cell in cells])
    return frame


def _is_text(name: str, cells: Sequence[str]) -> bool:
    if plain_name(name) in KEY_COLUMNS:
        return True
    present = [cell for cell in cells if cell not in MISSING]
    # A sample with words among its values is an error, and must not pass for an annotation.
    if any(is_number(cell) and (i == 0 or not cell.isdecimal()) for i, cell in enumerate(present)):
        return False
    return 2 * sum(not is_number(cell) and _WORD.match(cell) is not None for cell in present) > len(present)


def _holds_values(name: str, cells: Sequence[str], named_elsewhere: bool) -> bool:
    """Whether the first column is a sample. Whole numbers there are Entrez ids, unless another column names genes."""
    if plain_name(name) in (*ROW_COLUMNS, *ANNOTATIONS, *KEY_COLUMNS) or not cells or not all(map(is_number, cells)):
        return False
    return named_elsewhere or not all(map(str.isdecimal, cells)) or 2 * len(set(cells)) < len(cells) or "0" in cells
