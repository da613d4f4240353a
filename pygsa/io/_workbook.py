"""A sheet of an Excel workbook as lines of text, so that one reader serves both."""

import csv
import errno
import warnings
import zlib
from collections.abc import Collection, Generator, Sequence
from datetime import datetime
from io import StringIO
from itertools import zip_longest
from typing import Any
from zipfile import BadZipFile, ZipFile

from openpyxl import load_workbook

from pygsa._messages import check_choice, examples
from pygsa.io.text import EXPANSION_ALLOWANCE, FilePath, file_and_sheet
from pygsa.record import warn

MOST_WORKBOOK_BYTES = 4 << 30
_MOST_EXPANSION = 100
# openpyxl has no error of its own for a damaged file. A SyntaxError is bad XML.
_DAMAGE = (BadZipFile, zlib.error, EOFError, LookupError, SyntaxError, TypeError, NotImplementedError)


def sheet_lines(path: FilePath, sheet: str | None, listing: Sequence[Collection[str]]) -> Generator[str, None, None]:
    """Each row as tab-separated text. Formulas give the values that were saved with them.

    Of several sheets, the one is meant that has a column for each kind of names in ``listing``.
    """
    file, named = file_and_sheet(path)
    file = file.expanduser()
    try:
        with ZipFile(file) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
        if unpacked > min(MOST_WORKBOOK_BYTES, EXPANSION_ALLOWANCE + _MOST_EXPANSION * file.stat().st_size):
            raise ValueError(
                f"{path} unpacks to {unpacked >> 20:,} MiB, past the limit for a workbook "
                f"({MOST_WORKBOOK_BYTES >> 30} GiB, and {_MOST_EXPANSION} times its size). Save the sheet as CSV."
            )
        with file.open("rb") as stream:
            with warnings.catch_warnings(action="ignore", category=UserWarning):  # About styles, which we do not read.
                book = load_workbook(stream, read_only=True, data_only=True)
            width = 0
            for values in _chosen(book, named or sheet, path, listing).iter_rows(values_only=True):
                # A workbook does not store the empty cells at the end of a row.
                width = max(width, len(values))
                cells = [*map(_text, values), *[""] * (width - len(values))]
                line = StringIO()
                csv.writer(line, delimiter="\t", lineterminator="\n").writerow(cells)
                yield line.getvalue()
    except (*_DAMAGE, OSError) as error:
        # A damaged directory makes zipfile seek to before the start. Other errors of the system speak for themselves.
        if isinstance(error, OSError) and error.errno not in (errno.EINVAL, None):
            raise
        raise ValueError(f"{path} is truncated, or not an .xlsx workbook ({error}). Save it again.") from None


def _chosen(book: Any, sheet: str | None, path: FilePath, listing: Sequence[Collection[str]]) -> Any:
    for page in book.worksheets:
        page.reset_dimensions()  # Some programs state a size that is too small, and rows would be lost.
    if sheet is not None:
        check_choice("sheet", sheet, book.sheetnames)
        return book[sheet]
    used = [page for page in book.worksheets if page.sheet_state == "visible" and any(map(any, page.values))]
    # A sheet of notes has one column.
    used = [page for page in used if any(sum(v is not None for v in row) > 1 for row in page.values)] or used
    if len(used) < 2:
        return (used or book.worksheets)[0]
    if not listing or len(fitting := [page for page in used if _lists(page, listing)]) != 1:
        names = examples((page.title for page in used), 20)
        raise ValueError(f"{path} has several sheets: {names}. Name one after the file, as in {path}:NAME")
    warn("sheet", f"{path}: read the sheet {fitting[0].title!r}, the only one whose names match the data's.")
    return fitting[0]


def _lists(page: Any, listing: Sequence[Collection[str]]) -> bool:
    columns = [{_text(value).strip() for value in column} for column in zip_longest(*page.values)]
    # One name may be shared by chance, as a column's heading is.
    return all(any(len(column.intersection(names)) > 1 for column in columns) for names in listing)


def _text(value: Any) -> str:
    if isinstance(value, datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    return "" if value is None else " ".join(str(value).splitlines())
