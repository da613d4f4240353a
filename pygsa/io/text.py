"""Opening a plain or gzipped file, within limits."""

import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import IO, Any, TextIO

FilePath = str | PathLike[str]
R_SUFFIXES = (".rds", ".rda", ".rdata")
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")

MOST_BYTES = 32 << 30
LONGEST_LINE = 64 << 20
# Deflate can reach 1,032. A count table that is nearly all zeros reaches about 200.
MOST_EXPANSION = 500
EXPANSION_ALLOWANCE = 8 << 20
_CHUNK, _TRIAL = 1 << 18, 1 << 20


def file_and_sheet(path: FilePath) -> tuple[Path, str | None]:
    """``study.xlsx:samples`` names a sheet of a workbook, wherever a file is taken."""
    found = re.fullmatch(r"(.*\.xls[xm]):([^/\\]+)", str(path), re.IGNORECASE)
    return (Path(found[1]), found[2]) if found else (Path(path), None)


def suffix_of(path: FilePath) -> str:
    """The extension that names the format: in lower case, with its dot, and without ``.gz``."""
    return Path(file_and_sheet(path)[0].name.lower().removesuffix(".gz")).suffix


def stem_of(path: FilePath) -> str:
    """The file's name without that extension, or the name of the sheet that the path names."""
    return file_and_sheet(path)[1] or Path(Path(path).name.removesuffix(".gz")).stem


@contextmanager
def open_text(path: FilePath, *, most_bytes: int = MOST_BYTES) -> Iterator[TextIO]:
    """The file as UTF-8 text, without a byte order mark, and with every kind of line ending read as a newline.

    Damaged or truncated compression, another encoding, and anything past a limit raise ``ValueError`` on reading.
    """
    try:
        with open_bytes(path, most_bytes=most_bytes, lines=True) as stream:
            yield io.TextIOWrapper(stream, encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        near = error.object[max(error.start - 20, 0) : error.end + 20]
        raise _not_text(path, f"near {near!r}") from None


@contextmanager
def open_bytes(path: FilePath, *, most_bytes: int = MOST_BYTES, lines: bool = False) -> Iterator[IO[bytes]]:
    """Like :func:`open_text`, for formats such as XML and JSON whose parser decodes them and needs no ``lines``."""
    with Path(path).expanduser().open("rb") as file:
        if packed := file.peek(2).startswith(b"\x1f\x8b"):
            # Unpacking the start by itself exposes a bomb before a parser has spent time and memory on it.
            trial = _Limited(file, packed, path, most_bytes, lines=False)
            while file.tell() < _TRIAL and trial.read(_CHUNK):
                pass
            file.seek(0)
        with io.BufferedReader(_Limited(file, packed, path, most_bytes, lines), _CHUNK) as stream:
            yield stream


class _Limited(io.RawIOBase):
    """Counts bytes as they are unpacked, so that a file past a limit is refused before it fills the memory."""

    def __init__(self, file: IO[bytes], packed: bool, path: FilePath, most_bytes: int, lines: bool) -> None:
        self._file, self._packed, self._path, self._most_bytes, self._lines = file, packed, path, most_bytes, lines
        self._source = gzip.GzipFile(fileobj=file) if packed else file
        self._total = self._line = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            chunk = self._source.read(min(len(buffer), _CHUNK))
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise ValueError(f"{self._path} is truncated or damaged ({error}). Copy or download it again.") from None
        self._total += len(chunk)
        if self._total > self._most_bytes:
            raise ValueError(f"{self._path} is past the limit of {self._most_bytes >> 20:,} MiB for this kind of file.")
        if self._packed and self._total > EXPANSION_ALLOWANCE + MOST_EXPANSION * self._file.tell():
            raise ValueError(
                f"{self._path} unpacks past the limit of {MOST_EXPANSION} times its size. If real, unpack it first."
            )
        if self._lines:
            self._check_lines(chunk)
        buffer[: len(chunk)] = chunk
        return len(chunk)

    def _check_lines(self, chunk: bytes) -> None:
        if b"\0" in chunk:
            raise _not_text(self._path, "it has zero bytes, as UTF-16 and binary files do")
        self._line = 0 if b"\n" in chunk or b"\r" in chunk else self._line + len(chunk)
        if self._line > LONGEST_LINE:
            raise ValueError(f"{self._path} has a line past the limit of {LONGEST_LINE >> 20} MiB.")


def _not_text(path: FilePath, evidence: str) -> ValueError:
    return ValueError(f"{path} is not UTF-8 text ({evidence}). Save it with that encoding: in Excel, as 'CSV UTF-8'.")
