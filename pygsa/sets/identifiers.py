"""Gene identifiers: their one spelling, and what to say when two sides do not match."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from pygsa._messages import check_choice, examples


def as_identifiers(values: Iterable[Any]) -> pd.Index:
    """Identifiers as text, so that 7157, 7157.0 and "7157" are one gene. Missing and empty ones become ``None``."""
    return pd.Index(
        [value.strip() or None if isinstance(value, str) else _text(value) for value in values], dtype=object
    )


def gene_names(var: pd.DataFrame, gene_symbols: str | None) -> pd.Index:
    """The identifiers of an AnnData's genes: its ``var_names``, or a column of ``var``."""
    if gene_symbols is None:
        return as_identifiers(var.index)
    check_choice("var column", gene_symbols, var.columns)
    return as_identifiers(var[gene_symbols])


def check_overlap(set_genes: pd.Index, genes: pd.Index, shared: int, var: pd.DataFrame | None) -> None:
    """Refuse sets that share no identifier with the data."""
    if shared == 0:
        raise ValueError(
            f"No gene of the sets is in the data. The sets have {examples(set_genes)}; the data has {examples(genes)}. "
            "Use sets for the same species and kind of identifier, or name a var column with gene_symbols=."
        )


def _text(value: Any) -> str | None:
    if pd.isna(value):
        return None
    return str(int(value)) if isinstance(value, float | np.floating) and float(value).is_integer() else str(value)
