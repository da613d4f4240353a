"""The rows and cells of delimited text or a workbook, as spreadsheets and R save them."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import chain, tee
from typing import NamedTuple

from pygsa._messages import option
from pygsa.io.text import MOST_BYTES, WORKBOOK_SUFFIXES, FilePath, open_text, suffix_of

MOST_COLUMNS = 2_000_000
MOST_ROWS = 20_000_000
_PREVIEW_LINES, _PREVIEW_CHARACTERS = 200, 1 << 18
# A quoted cell, which may span lines. A quotation mark inside a word opens none.
_QUOTED = re.compile(r'(?<![^\t\n,; ])(?:"[^"]*")+')


class Row(NamedTuple):
    """The line on which a row starts, and its cells without their padding."""

    line: int
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        """The cells up to the last that is not empty."""
        end = len(self.cells)
        while end and not self.cells[end - 1]:
            end -= 1
        return self.cells[:end]

    @property
    def is_comment(self) -> bool:
        # Excel's #N/A and #NAME? stand where an identifier was.
        return self.cells[0].startswith("#") and not re.fullmatch(r"#(N/A|[A-Z/0]+[!?])", self.cells[0])

    def is_note(self, width: int) -> bool:
        """Whether a row below the header is a comment. A full row that begins with # is data, such as the sample #3."""
        return self.is_comment and (len(self.filled) == 1 or len(self.cells) < width or self.cells[0].startswith("# "))


class Rows(Iterator[Row]):
    """The rows that are not blank. ``lines`` holds the numbered lines that have not been read yet."""

    def __init__(self, text: Iterable[str], path: FilePath, separator: str | None) -> None:
        self.path, self.most_lines = path, MOST_ROWS
        self.lines: Iterator[tuple[int, str]] = self._numbered(text)
        self.separator = separator or self.likely_separator()

    def __next__(self) -> Row:
        for number, line in self.lines:
            if any((row := self.split(number, line, self.lines)).cells):
                return row
        raise StopIteration

    def ahead(self) -> list[tuple[int, str]]:
        """The next few lines, which stay unread."""
        self.lines, ahead = tee(self.lines)
        lines, characters = [], 0
        for numbered in ahead:
            lines.append(numbered)
            characters += len(numbered[1])
            if len(lines) >= _PREVIEW_LINES or (characters > _PREVIEW_CHARACTERS and len(lines) >= 12):
                break
        return lines

    def likely_separator(self) -> str:
        """The one that cuts most of the next lines into as many cells. csv.Sniffer takes decimal commas for one."""
        text = "".join(line for _, line in self.ahead() if line.strip(" \t\n,;") and line[0] != "#")
        lines = list(filter(None, _QUOTED.sub("x", text).split("\n")))

        def regularity(separator: str) -> int:
            counts = Counter(line.count(separator) for line in lines if separator in line)
            if 2 * counts.total() < len(lines):
                return 0
            # R's header is one cell short.
            return max((found + counts[count - 1] for count, found in counts.items()), default=0)

        if 2 * sum("\t" in line for line in lines) >= len(lines):
            return "\t"
        best = max(";,", key=regularity)
        if regularity(best):
            return best
        return " " if 2 * sum(" " in line.strip() for line in lines) > len(lines) else "\t"

    def preview(self, most: int = _PREVIEW_LINES) -> list[Row]:
        """The rows among the next few lines, which stay unread."""
        count = min(most, len(self.ahead()))
        self.lines, ahead = tee(self.lines)
        rows = (self.split(number, line, ahead) for _, (number, line) in zip(range(count), ahead, strict=False))
        return [row for row in rows if any(row.cells)]

    def split(self, number: int, line: str, rest: Iterator[tuple[int, str]], cuts: int = -1) -> Row:
        """One row, cut at most ``cuts`` times unless it has quotes. A quoted cell may run on into the ``rest``."""
        if len(line) > MOST_COLUMNS and line.count(self.separator) > MOST_COLUMNS:
            raise self.error(number, f"the row is past the limit of {MOST_COLUMNS:,} columns.")
        if '"' not in line:
            cells = line.split(None if self.separator == " " else self.separator, cuts)
        else:
            # Only a row that leaves a quote open is held to the standard: it could swallow the rows after it.
            lines = chain([line.strip(" \n") + "\n"], (text for _, text in rest))
            strict = line.count('"') % 2 == 1 and not line.startswith("#")
            try:
                cells = next(
                    csv.reader(
                        lines if strict else [next(lines)],
                        delimiter=self.separator,
                        skipinitialspace=True,
                        strict=strict,
                    )
                )
            except csv.Error:
                raise self.error(
                    number, 'a quotation mark (") is not closed. Remove it, or check that the file is complete.'
                ) from None
        return Row(number, [cell.strip() for cell in cells])

    def body(self, width: int, cuts: int = -1) -> Iterator[tuple[int, list[str]]]:
        """The line and cells of each remaining row but notes. pandas would fill a short row with NaN and say nothing.

        Cells may be padded. Those behind the first ``cuts`` may stay in one piece, with zero bytes between.
        """
        separator = self.separator
        # Quotes that only wrap a whole cell, as R's do, can simply go.
        wrapped = re.compile(f'"(?<![^{separator}]")([^"{separator}]*)"(?![^{separator}])')
        for number, line in self.lines:
            text = line.removesuffix("\n")
            text = "".join(wrapped.split(text)) if '"' in text else text
            plain = text[:1].isalnum() and '"' not in text and (separator != " " or "  " not in f"{text} ")
            if plain and text.count(separator) == width - 1:
                yield number, text.replace(separator, "\0").split("\0", cuts)
            elif any((row := self.split(number, line, self.lines)).cells) and not row.is_note(width):
                yield number, self.fitted(row, width)

    def fitted(self, row: Row, width: int) -> list[str]:
        """The row's cells, which must be as many as the header's."""
        if len(row.cells) < width:
            raise self.error(
                row.line,
                f"the row {row.cells[0][:40]!r} has {len(row.cells):,} cells, and the header has {width:,}. The file "
                "may be truncated. Complete the row, or remove it if it is a note.",
            )
        if any(row.cells[width:]):
            raise self.error(
                row.line,
                f"the row {row.cells[0][:40]!r} has {len(row.filled):,} cells, and the header names {width:,}. Name "
                "every column, the first too, and put quotes around cells that contain the separator.",
            )
        return row.cells[:width]

    def error(self, line: int, problem: str) -> ValueError:
        """An error that says where the problem is."""
        return ValueError(f"{self.path}, line {line}: {problem}")

    def _numbered(self, text: Iterable[str]) -> Iterator[tuple[int, str]]:
        for number, line in enumerate(text, 1):
            if number > self.most_lines:
                raise ValueError(f"{self.path} is past the limit of {self.most_lines:,} lines.")
            if line != "\n":
                yield number, line


@contextmanager
def open_rows(
    path: FilePath,
    *,
    separator: str | None = None,
    sheet: str | None = None,
    listing: Sequence[Collection[str]] = (),
    most_bytes: int = MOST_BYTES,
) -> Iterator[Rows]:
    """The rows of a text file or of a workbook's sheet. The names in ``listing`` may single that out."""
    if suffix_of(path) in (".xls", ".ods", ".numbers"):
        raise ValueError(f"{path} is a kind of workbook that pygsa does not read. Save it as .xlsx or CSV.")
    if suffix_of(path) in WORKBOOK_SUFFIXES:
        from pygsa.io._workbook import sheet_lines

        with closing(sheet_lines(path, sheet, listing)) as lines:
            yield Rows(lines, path, "\t")
    elif sheet is not None:
        raise ValueError(f"{option('sheet')} chooses from an .xlsx workbook, and {path} is not one.")
    else:
        with open_text(path, most_bytes=most_bytes) as text:
            yield Rows(text, path, separator)
