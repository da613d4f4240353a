"""Writing tables and gene sets."""

import gzip
import math
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TextIO

import pandas as pd

from pygsa._docstrings import FILES, documented
from pygsa._messages import examples
from pygsa.io.output import whole_file
from pygsa.io.text import FilePath, suffix_of
from pygsa.record import warn
from pygsa.sets.gene_sets import GeneSets

_SEPARATORS = {".tsv": "\t", ".txt": "\t", ".csv": ","}
# A spreadsheet may split a line at a semicolon, a comma or a tab, whichever the file was written with.
_FORMULA_INSIDE = re.compile(r"([;,\t\n])(?=[ \"]*(?:=|[+@-][^;,\t]*[(|!]))")
_EXCEL_ROWS, _EXCEL_COLUMNS, _EXCEL_CHARACTERS = 1_048_576, 16_384, 32_767


@documented(FILES)
def write_table(table: pd.DataFrame, path: FilePath, *, inputs: Iterable[FilePath] = ()) -> None:
    """Write a table so that it is safe to open in a spreadsheet.

    If writing fails, no half-written file is left.

    Parameters
    ----------
    table
        Any table, such as a test's result. Its index is written too, unless it only numbers the rows.
    path
        A ``.tsv``, ``.csv`` (either may end in ``.gz``) or ``.xlsx`` file. In text files, text that a spreadsheet
        would run as a formula gets an apostrophe in front. In a workbook, text is stored as text and is unchanged, so
        that ``SEPT2`` does not become a date.

    Examples
    --------
    >>> adata = pygsa.datasets.golub()
    >>> design = pygsa.Design("subtype", reference="ALL")
    >>> pygsa.io.write_table(pygsa.tl.moderated_test(adata, "hallmark", design), "results.xlsx")
    """
    suffix = suffix_of(path)
    if suffix not in _SEPARATORS and Path(path).suffix.lower() != ".xlsx":
        raise ValueError(f"Cannot tell which format {path} should have. End its name with .tsv, .csv or .xlsx.")
    if table.index.name is not None or not pd.api.types.is_integer_dtype(table.index):
        table = table.reset_index(allow_duplicates=True)
    with whole_file(path, inputs) as draft:
        if suffix == ".xlsx":
            _write_workbook(table, draft)
            return
        safe = table.rename(columns=_defused)
        for i, dtype in enumerate(table.dtypes):
            if dtype.kind == "O":
                safe.isetitem(i, table.iloc[:, i].astype(object).map(_defused))
        with _create(draft) as file:
            safe.to_csv(file, sep=_SEPARATORS[suffix], index=False, lineterminator="\n")


@documented(FILES)
def write_gmt(sets: Mapping[Any, Iterable[Any]], path: FilePath, *, inputs: Iterable[FilePath] = ()) -> None:
    """Write gene sets as a GMT file, which most gene set programs read.

    Parameters
    ----------
    sets
        A :class:`~pygsa.GeneSets`, or a dict from each name to its genes. Weights are written as Enrichr writes them,
        as in ``GENE,-0.5``.
    path
        The file to write. It is gzipped if its name ends in ``.gz``.

    Examples
    --------
    >>> pygsa.io.write_gmt({"T cell": ["CD3D", "CD3E", "CD2"]}, "markers.gmt")
    >>> pygsa.io.read_gene_sets("markers.gmt")["T cell"]
    ('CD3D', 'CD3E', 'CD2')
    """
    collection = sets if isinstance(sets, GeneSets) else GeneSets(sets)
    # The format has no way to escape anything.
    if unfit := [text for text in (*collection, *collection.genes) if not text.strip() or re.search(r"[\t\r\n]", text)]:
        raise ValueError(
            f"A GMT file cannot hold empty names, tabs or line breaks, as in {examples(unfit)}. Rename them."
        )
    # A name such as NAD+ would be read back as a marked gene, unless it has a weight.
    weighted = collection.weighted or any(gene.endswith(("+", "-")) for gene in collection.genes)
    with whole_file(path, inputs) as draft, _create(draft) as file:
        for name, text in collection.descriptions.items():
            members = (
                f"{gene},{weight!r}" if weighted else gene for gene, weight in collection.weights_of(name).items()
            )
            file.write("\t".join(map(_quoted, [name, " ".join(text.split()) or "na", *members])) + "\n")


def _create(path: Path) -> TextIO:
    if path.suffix.lower() == ".gz":
        return gzip.open(path, "wt", compresslevel=6, encoding="utf-8", newline="")
    return path.open("w", encoding="utf-8", newline="")


def _quoted(cell: str) -> str:
    """Readers take a cell that begins with a quotation mark for a quoted one."""
    return '"' + cell.replace('"', '""') + '"' if cell.startswith('"') else cell


def _defused(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    # Before Python 3.13, the csv module leaves a lone carriage return unquoted, where it would end the row.
    text = value.replace("\r\n", "\n").replace("\r", "\n")
    # Few lists of genes have any of these marks, and the search would look behind each of their semicolons.
    if "=" in text or "(" in text or "|" in text or "!" in text:
        text = _FORMULA_INSIDE.sub(r"\1'", text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "@", "-")) or text.startswith("\t") else text


def _write_workbook(table: pd.DataFrame, path: Path) -> None:
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

    if len(table) >= _EXCEL_ROWS or table.shape[1] > _EXCEL_COLUMNS:
        raise ValueError(
            f"A worksheet cannot hold {len(table):,} rows × {table.shape[1]:,} columns. Write a .tsv file."
        )
    book = Workbook(write_only=True)
    sheet = book.create_sheet("results")
    sheet.freeze_panes = "A2"

    def cell(value: Any) -> Any:
        if pd.isna(value) is True:
            return None
        if pd.api.types.is_bool(value) or (pd.api.types.is_number(value) and math.isfinite(value)):
            return value
        text = ILLEGAL_CHARACTERS_RE.sub(" ", str(value))
        if len(text) > _EXCEL_CHARACTERS:
            warn(
                "long_cell",
                f"A cell is past Excel's {_EXCEL_CHARACTERS:,} characters, and ends in '…'. A .tsv keeps it all.",
            )
            text = text[: _EXCEL_CHARACTERS - 1] + "…"
        stored = WriteOnlyCell(sheet, text)
        stored.data_type, stored.number_format = "s", "@"  # The format keeps it text when someone edits the cell.
        return stored

    sheet.append([cell(str(name)) for name in table.columns])
    for row in table.itertuples(index=False):
        sheet.append([cell(value) for value in row])
    book.save(path)
