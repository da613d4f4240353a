"""How well gene sets and data match, and what would mend a poor match."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from pygsa._messages import NotTestableError, examples, option, tool
from pygsa.record import warn
from pygsa.sets.catalog import SPECIES
from pygsa.sets.identifiers import (
    are_row_numbers,
    as_identifiers,
    excel_dates,
    gene_names,
    identifier_columns,
    without_version,
)
from pygsa.sets.translation import translation

_KINDS = {
    "human Ensembl ids": re.compile(r"ENS[GTP]\d+(\.\w+)?"),
    "mouse Ensembl ids": re.compile(r"ENSMUS[GTP]\d+(\.\d+)?"),
    "Ensembl ids": re.compile(r"ENS[A-Z]+\d{6,}(\.\d+)?"),
    "Entrez ids or other numbers": re.compile(r"\d+"),
    "array probe ids": re.compile(r".+_[as]t|ILMN_\d+|A_\d+_P\d+"),
    "symbols in capitals, as for human": re.compile(r"[A-Z][A-Z\d.-]*(orf\d+)?"),
    "capitalised symbols, as for mouse or rat": re.compile(r"[A-Z]\d*[a-z][\w.-]*"),
}
# A match is examined if it is under this share of the smaller side, or so few genes that it could be chance.
_GOOD_MATCH, _FEW = 0.5, 10
# Between identifiers of one kind, a mend that finds twice as many genes is a warning, and this many an error.
_FATAL_GAIN = 5
# Two sides of at least this many genes, and of different kinds, share under a tenth only by accident.
_MANY, _ACCIDENT = 50, 0.1


def check_overlap(set_genes: pd.Index, genes: pd.Index, shared: int, var: pd.DataFrame | None) -> None:
    """Refuse sets that share no identifier with the data, or share a few by chance. A good match costs nothing."""
    smaller = min(len(set_genes), len(genes))
    if shared and shared >= min(smaller, max(_GOOD_MATCH * smaller, _FEW)) and genes[0] not in ("0", "1"):
        return
    fatal, message = diagnose(set_genes, genes, shared, var)
    if fatal:
        raise NotTestableError(message)
    if message:
        warn("poor_match", message)


def coverage(
    names: pd.Index,
    genes: pd.Index,
    incidence: sparse.csr_array,
    data: Any,
    gene_symbols: str | None,
    translate: bool,
) -> pd.DataFrame:
    """A row per set: its size, how many and what share of its genes the data has, and those that it lacks."""
    var = data if isinstance(data, pd.DataFrame) else data.var if hasattr(data, "var_names") else None
    if var is not None:
        present = gene_names(var, gene_symbols)
    elif isinstance(data, str) or not isinstance(data, Iterable) or gene_symbols is not None:
        raise ValueError(
            f"coverage takes an AnnData or a gene table, or, without {option('gene_symbols')}, a ranking or a list."
        )
    else:
        index = data.index if isinstance(data, pd.Series) else pd.RangeIndex(0)
        present = as_identifiers(data if isinstance(index, pd.RangeIndex) else index)
    present = present.dropna().unique()
    translated = translation(genes, present, lambda: var if gene_symbols is None else None) if translate else None
    found = genes.isin(present) if translated is None else translated.found
    try:
        if translated is None:
            check_overlap(genes, present, int(found.sum()), var)
    except ValueError as error:  # This is the table that people turn to when a test has refused.
        warn("poor_match", str(error))
    sizes, measured = np.diff(incidence.indptr), incidence @ found.astype(np.int64)
    absent = incidence[:, np.flatnonzero(~found)]
    lacking = genes.to_numpy()[~found][absent.indices].tolist()
    return pd.DataFrame(
        {
            "size": sizes.astype(np.int64),
            "measured": measured,
            "share": measured / np.maximum(sizes, 1),
            "missing": [";".join(sorted(lacking[a:b])) for a, b in zip(absent.indptr, absent.indptr[1:], strict=False)],
        },
        index=names.rename("gene_set"),
    )


def diagnose(set_genes: pd.Index, genes: pd.Index, shared: int, var: pd.DataFrame | None) -> tuple[bool, str]:
    """Whether the match is too poor to test, and what to say. Nothing is said if the data is merely a subset."""
    wanted, present = set(set_genes), set(genes)
    smaller = min(len(wanted), len(present))
    kinds = _kind(set_genes), _kind(genes)
    mends = [(count, fix) for count, fix in _mends(wanted, present, var) if count >= max(2 * shared, 1)]
    best = max((count for count, _ in mends), default=0)
    unlike = None not in kinds and kinds[0] != kinds[1]
    numbered = are_row_numbers(genes) and any(gene.isdecimal() and len(gene) > 5 for gene in wanted - present)
    by_chance = best >= _FATAL_GAIN * shared or (unlike and (best > 0 or _MANY <= smaller > shared / _ACCIDENT))
    fatal = not shared or numbered or by_chance
    if not fatal and not mends and not (smaller >= _MANY and shared < smaller * _ACCIDENT / 2):
        return False, ""

    found = f"Only {shared:,} of the sets' {len(wanted):,} genes are" if shared else "No gene of the sets is"
    sides = [
        f"{examples(side)}{f' ({kind})' if kind else ''}" for side, kind in zip((set_genes, genes), kinds, strict=True)
    ]
    parts = [f"{found} in the data. The sets have {sides[0]}; the data has {sides[1]}."]
    if numbered:
        parts = [
            "The data's genes are called 0, 1, 2 and so on: those are row numbers, which equal Entrez ids by chance."
        ]
    parts += [fix for _, fix in sorted(mends, reverse=True)[:2]] or [
        (
            f"Unless {tool('sets.as_written', '()')} turns it off, symbols, Ensembl and Entrez ids are translated for "
            f"{', '.join(SPECIES[:-1])} and {SPECIES[-1]}. For other names, choose a column of identifiers with "
            f"{option('gene_symbols')}, or translate with {_mapping()}, from a CHIP file, NCBI's gene_info or a "
            "table of orthologues."
        )
    ]
    if dates := excel_dates((wanted | present) - (wanted & present)):
        parts.append(
            f"A spreadsheet has turned some names into dates ({examples(sorted(dates), 3)}): use the original file."
        )
    return fatal, " ".join(parts)


def _mends(wanted: set[str], present: set[str], var: pd.DataFrame | None) -> Iterator[tuple[int, str]]:
    """How many genes would match after each change, and how to make it."""
    count = len(set(map(str.upper, wanted)) & set(map(str.upper, present)))
    yield (
        count,
        (
            f"{count:,} would match if letter case were ignored, which usually means another species: human writes "
            f"TP53, and mouse Trp53. Use sets for the data's species, or translate to orthologues with {_mapping()}. "
            f"If only the case differs, {tool('pygsa.pp.map_genes', '(data, str.upper)')} changes it."
        ),
    )
    count = len(set(map(without_version, wanted)) & set(map(without_version, present)))
    yield (
        count,
        f"{count:,} would match without Ensembl's versions, the part after the dot. "
        "Remove them with pygsa.pp.map_genes(data, lambda gene: gene.split('.')[0]).",
    )
    if var is None:
        return
    for column in (None, *identifier_columns(var)):
        other = set(gene_names(var, column))
        # A column that holds the very names in use is no alternative: a mask has left few of them.
        if 2 * len(other & present) < len(present):
            count = len(other & wanted)
            if column is None:
                yield count, f"{count:,} would match the var_names: leave {option('gene_symbols')} out."
            else:
                yield count, f"{count:,} would match the column {column!r}: pass {option('gene_symbols', column)}."


def _mapping() -> str:
    return tool("pygsa.pp.map_genes", "(data, pygsa.io.read_gene_map(file))")


def _kind(genes: pd.Index) -> str | None:
    """What most of the identifiers look like."""
    sample = genes[:: max(1, len(genes) // 200)]
    kinds = Counter(next((kind for kind, form in _KINDS.items() if form.fullmatch(gene)), None) for gene in sample)
    return next((kind for kind, count in kinds.items() if 2 * count > len(sample)), None)
