"""Gene identifiers: their one spelling."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from pygsa._messages import check_choice, examples, log

_ENSEMBL_VERSION = re.compile(r"^(ENS[A-Z]*[GTP]\d{11})\.\d+$")
_MONTH = "(?:jan|feb|mar|mär|mrz|apr|sep|sept|oct|okt|nov|dec|dez)"
# Oct-4 and Sep-1 are real aliases, and Excel writes Sep-01.
_DATE = re.compile(
    rf"\d\d?(?:-|\. ?){_MONTH}(?:-\d+)?|{_MONTH}[-.]\d\d|"
    r"\d{4}-\d\d-\d\d.*|\d\d?[./]\d\d?[./]\d{2,4}|\d[.,]\d+e\+\d+",
    re.IGNORECASE,
)


def as_identifiers(values: Iterable[Any]) -> pd.Index:
    """Identifiers as text, so that 7157, 7157.0 and "7157" are one gene. Missing and empty ones become ``None``."""
    if isinstance(values, pd.Index):
        index = values if values.dtype == object else values.astype(object)
        if _are_unspaced_text(values := index.to_numpy().tolist()) and "" not in index:
            # A view keeps the hash table that pandas has built for the caller's index.
            return index.rename(None)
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


def excel_dates(genes: Iterable[str]) -> list[str]:
    """The identifiers that a spreadsheet has turned into dates or numbers, as SEPT2 becomes 2-Sep."""
    # Every such name has punctuation, and most genes have none, which is quicker to see.
    return [gene for gene in genes if not gene.isalnum() and _DATE.fullmatch(gene)]


def report_damaged(genes: Iterable[str], source: object) -> None:
    """Warn of identifiers in a file that can match no gene."""
    names = [gene for gene in genes if gene]
    if dates := excel_dates(names):
        log.warning(
            f"{source}: {len(dates):,} gene names were turned into dates or numbers by a spreadsheet: "
            f"{examples(dates)}. They are not repaired, since 1-Mar is MARCH1 or MARC1. Use the original file."
        )
    if joint := [gene for gene in names if "///" in gene]:
        log.warning(
            f"{source}: {len(joint):,} names stand for several genes, as {joint[0]!r} does. They are kept whole, "
            "and count for none of those genes."
        )


def _are_unspaced_text(values: list[Any]) -> bool:
    try:
        text = "".join(values)
    except TypeError:
        return False
    return text.split(maxsplit=1) == [text]


def _text(value: Any) -> str | None:
    if isinstance(value, bytes):
        return value.decode().strip() or None
    if isinstance(value, list | tuple | set | dict | np.ndarray):
        raise ValueError(f"A gene is named by text or a number, not by the {type(value).__name__} {value!r:.80}.")
    if pd.isna(value):
        return None
    return str(int(value)) if isinstance(value, float | np.floating) and float(value).is_integer() else str(value)
