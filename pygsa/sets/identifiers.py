"""Gene identifiers: their one spelling, and the columns that hold them."""

import re
from collections.abc import Iterable, Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from pygsa._messages import check_choice, examples
from pygsa.record import warn

_ENSEMBL_VERSION = re.compile(r"^(ENS[A-Z]*[GTP]\d{11})\.\d+$")
UNIPROT = r"[OPQ]\d[A-Z\d]{3}\d|[A-NR-Z]\d(?:[A-Z][A-Z\d]{2}\d){1,2}"
# An id with a version, an isoform's number or a name attached, as in ENSG00000141510.17_TP53 or sp|P04637-2|P53_HUMAN.
_DECORATED_ID = re.compile(
    rf"(?:.*[_|:])?(ENS[A-Z]*[GTP]\d{{11}})(?:[._|:].*)?|(?:sp\||tr\|)?({UNIPROT})(?:-\d+)?(?:\|.*)?"
)
# Between the genes of a group: protein groups have ";", GEO "///" and Cufflinks ",".
_SEPARATOR = re.compile(r" *(?:;|///|,) *")
_NOT_PLAIN = re.compile(rf"[;,/|]|ENS|^(?:{UNIPROT})-")
_ROW_NUMBERS = 50
_MONTH = "(?:jan|feb|mar|mär|mrz|apr|sep|sept|oct|okt|nov|dec|dez)"
# Oct-4 and Sep-1 are real aliases, and Excel writes Sep-01.
_DATE = re.compile(
    rf"\d\d?(?:-|\. ?){_MONTH}(?:-\d+)?|{_MONTH}[-.]\d\d|"
    r"\d{4}-\d\d-\d\d.*|\d\d?[./]\d\d?[./]\d{2,4}|\d[.,]\d+e\+\d+",
    re.IGNORECASE,
)


def as_identifiers(values: Iterable[Any]) -> pd.Index:
    """Identifiers as text, so that 7157, 7157.0 and "7157" are one gene. Missing and empty ones become ``None``."""
    names = [value.strip() or None if isinstance(value, str) else _text(value) for value in values]
    return pd.Index(np.array(names, dtype=object), dtype=object, copy=False)


def gene_names(var: pd.DataFrame, gene_symbols: str | None) -> pd.Index:
    """The identifiers of an AnnData's genes: its ``var_names``, or a column of ``var``."""
    if gene_symbols is None:
        return as_identifiers(var.index)
    check_choice("var column", gene_symbols, var.columns)
    return as_identifiers(np.asarray(var[gene_symbols], dtype=object))


def without_version(gene: str) -> str:
    """An Ensembl id without its version. Other names, such as AC027237.1, keep their suffix."""
    return _ENSEMBL_VERSION.sub(r"\1", gene) if gene.startswith("ENS") else gene


def plain_names(name: str) -> list[str]:
    """The names in a group such as ``A;B`` or ``A /// B``, with ids bare of versions and isoforms."""
    if not _NOT_PLAIN.search(name):
        return [name]
    plain: list[str] = []
    for part in _SEPARATOR.split(name):
        plain += [found[1] or found[2]] if (found := _DECORATED_ID.fullmatch(part)) else part.split("|")
    return [part for part in plain if part] or [name]


def identifier_columns(table: pd.DataFrame) -> list[str]:
    """The columns that may name genes. Counts and lengths are numbers like Entrez ids, so those need a telling name."""

    def may_name_genes(name: str, values: pd.Series) -> bool:
        first = values.dropna()[:200].tolist()
        if not all(isinstance(value, str | Real) for value in first):
            return False
        numeric = 2 * sum(not isinstance(value, str) or value.isdecimal() for value in first) > len(first)
        return not numeric or re.search(r"entrez|ncbi|ids?$", name, re.IGNORECASE) is not None

    return [name for name, values in table.items() if may_name_genes(str(name), values)]


def are_row_numbers(genes: Sequence[str] | pd.Index) -> bool:
    """Whether the genes are called 0, 1, 2 and so on, which equal Entrez ids by chance."""
    return any(list(genes[:_ROW_NUMBERS]) == list(map(str, range(i, i + _ROW_NUMBERS))) for i in (0, 1))


def excel_dates(genes: Iterable[str]) -> list[str]:
    """The identifiers that a spreadsheet has turned into dates or numbers, as SEPT2 becomes 2-Sep."""
    # Every such name has punctuation, and most genes have none, which is quicker to see.
    return [gene for gene in genes if not gene.isalnum() and _DATE.fullmatch(gene)]


def report_damaged(genes: Iterable[str], source: object) -> None:
    """Warn of identifiers in a file that can match no gene."""
    names = [gene for gene in genes if gene]
    if dates := excel_dates(names):
        warn(
            "damaged_names",
            f"{source}: {len(dates):,} gene names were turned into dates or numbers by a spreadsheet: "
            f"{examples(dates)}. They are not repaired, since 1-Mar is MARCH1 or MARC1. Use the original file.",
        )


def _text(value: Any) -> str | None:
    if isinstance(value, bytes):
        return value.decode().strip() or None
    if isinstance(value, list | tuple | set | dict | np.ndarray):
        raise ValueError(f"A gene is named by text or a number, not by the {type(value).__name__} {value!r:.80}.")
    if pd.isna(value):
        return None
    return str(int(value)) if isinstance(value, float | np.floating) and float(value).is_integer() else str(value)
