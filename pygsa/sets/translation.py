"""Finding the genes of the sets in data that names them differently.

Each side's names are resolved to symbols, and the sets' symbols to the data's species. Every gene of the data gets a
label, which is its symbol where it has one, and the sets are rewritten in those labels.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd
from scipy import sparse

from pygsa.record import warn
from pygsa.sets.catalog import NAMES_SOURCE, ORTHOLOGUES_SOURCE, Naming, orthologues, recognise, table, with_orthologues
from pygsa.sets.identifiers import are_row_numbers, gene_names, identifier_columns, plain_names
from pygsa.stats.arrays import Bools

Names = tuple[str, ...]

# Two sides use the same names if they share this much of the smaller one, and a column is a candidate from a tenth.
_SAME_NAMES, _LEAST_COLUMN_SHARE = 0.5, 0.1
_LOSSES = {
    "unmeasured": "that were not measured or were filtered out",
    "no_orthologue": "with no clear orthologue",
    "ambiguous": "with a name that several genes share",
    "unknown": "with an unknown name",
}


@dataclass(frozen=True, eq=False)
class Translation:
    """Sets and data under common names."""

    #: What to call each gene of the data. Rows of one name get the same label.
    labels: pd.Index
    #: The sets' new genes: labels, and names for the genes that the data lacks.
    genes: pd.Index
    #: The sets' old genes × their new ones.
    links: sparse.csr_array
    #: Which of the old genes the data has.
    found: Bools
    #: Which genes of the data the sets could have held: across species, those with an orthologue.
    comparable: Bools


@dataclass(frozen=True, eq=False)
class _Search:
    """A translation, and what there is to say about it."""

    translation: Translation
    sets: Naming | None
    data: Naming | None
    across_species: bool
    #: How many genes of the sets are ``exact`` matches, ``translated``, or each of the losses.
    counts: Counter[str]


def translation(set_genes: pd.Index, genes: pd.Index, var: Callable[[], pd.DataFrame | None]) -> Translation | None:
    """How to find the sets' genes among these distinct ones, or ``None`` if they are to be matched as written.

    ``var`` gives a table that is indexed by gene and may have other names for them. It is seldom needed.
    """
    wanted, names, column = tuple(set_genes.tolist()), tuple(genes.tolist()), None
    shared = 0 if are_row_numbers(names) else int(np.count_nonzero(genes.get_indexer(set_genes) >= 0))
    if shared == min(len(wanted), len(names)):
        return None
    if shared < _SAME_NAMES * min(len(wanted), len(names)) and (described := var()) is not None:
        column, names = _best_column(wanted, names, described, shared)
    search = _search(wanted, names)
    if not search.counts["translated"] and (column is None or search.counts["exact"] <= shared):
        return None
    _record(search, column)
    return search.translation


def _best_column(wanted: Names, own: Names, var: pd.DataFrame, shared: int) -> tuple[str | None, Names]:
    """The column that has the sets' names or, if the map does not know the genes' own, one that it does know."""
    index = gene_names(var, None)
    first = np.flatnonzero(~index.duplicated())
    rows = np.append(first, -1)[index[first].get_indexer(own)]
    columns = {
        name: gene_names(var, name).take(rows, fill_value=np.nan).fillna("").tolist()
        for name in identifier_columns(var)
    }
    present = {name: [value for value in dict.fromkeys(values) if value] for name, values in columns.items()}
    counts = {name: len(set(wanted).intersection(values)) for name, values in present.items()}
    best = max(counts, key=counts.__getitem__, default=None)
    if best is None or counts[best] < max(2 * shared, _LEAST_COLUMN_SHARE * min(len(wanted), len(own))):
        if not columns or recognise(own):
            return None, own
        known = [name for name, values in present.items() if len(values) > len(own) / 10 and recognise(values)]
        if not known:
            return None, own
        best = max(known, key=lambda name: len(present[name]))
    return best, tuple(value or name for value, name in zip(columns[best], own, strict=True))


# Several tests, or a test and its plots, ask the same question in turn.
@lru_cache(maxsize=4)
def _search(wanted: Names, names: Names) -> _Search:
    data = recognise(names)
    sets = recognise(wanted, data.species if data else None)
    shared, distinct = set(wanted).intersection(names), min(len(wanted), len(set(names)))
    species = (sets.species, data.species) if sets and data and sets.species != data.species else None
    if len(shared) >= _SAME_NAMES * distinct:
        species = None
    elif species:  # A shared spelling proves nothing: yeast's RAD1 is human ERCC4, and not human RAD1.
        shared = set()
    symbols = _symbols(names, data)
    as_is = () if data and data.kind != "symbol" else shared
    labels = [
        # A result's genes are joined by ";".
        name.replace(";", "/") if name in as_is else symbol.replace("|", "/")
        for name, symbol in zip(names, symbols, strict=True)
    ]
    if data and data.kind != "symbol":
        labels = _told_apart(names, labels)
    label_of = dict(zip(names, labels, strict=True))
    others = tuple(name for name in wanted if name not in shared)
    fates, targets = _fates(others, sets, species, homes := _homes(symbols, labels, data))
    # Sides that share far more old symbols than they differ in are of one age. Today's names say nothing about them.
    if 2 * fates.count("translated") < len(shared & _aliases(sets).keys()):
        fates, targets = ["unmeasured"] * len(others), list(others)
    taken = set(labels)
    new = {name: label_of[name] for name in shared} | {
        name: f"{name} (not found)" if fate != "translated" and target in taken else target
        for name, fate, target in zip(others, fates, targets, strict=True)
    }
    found = shared.union(name for name, fate in zip(others, fates, strict=True) if fate == "translated")
    genes, links = _linked([new[name] for name in wanted])
    comparable = np.ones(len(names), dtype=bool)
    if species:
        linked = with_orthologues(species[1], species[0])
        rows = set("\n".join(home for gene, home in homes.items() if gene in linked).split("\n")).union(genes)
        comparable = np.array([label in rows for label in labels])
    is_found = np.array([name in found for name in wanted])
    translated = Translation(pd.Index(labels, dtype=object), genes, links, is_found, comparable)
    return _Search(translated, sets, data, bool(species), Counter(fates) + Counter(exact=len(shared)))


def _told_apart(ids: Names, labels: list[str]) -> list[str]:
    """Distinct ids stay distinct genes, even where they have one symbol."""
    sharing = Counter(dict(zip(ids, labels, strict=True)).values())
    return [
        label if sharing[label] == 1 else f"{label} ({name.replace(';', '/')})"
        for name, label in zip(ids, labels, strict=True)
    ]


def _fates(
    names: Names, naming: Naming | None, species: tuple[str, str] | None, homes: Mapping[str, str]
) -> tuple[list[str], list[str]]:
    """What becomes of each gene of the sets, and its labels on separate lines, or else a name to keep it under."""
    known, aliases = table(*naming) if naming else {}, _aliases(naming)
    fates, targets = [], []
    for name, symbol in zip(names, _symbols(names, naming), strict=True):
        ambiguous = "|" in aliases.get(symbol, "")
        genes = [symbol] if ambiguous else aliases.get(symbol, symbol).split("|")
        if species:
            genes = [other for gene in genes for other in orthologues(gene, *species)]
        found = [homes[gene] for gene in genes if gene in homes]
        targets.append("\n".join(found) if found else genes[0] if genes else name)
        if found or ambiguous:
            fates.append("translated" if found else "ambiguous")
        elif known and symbol == name and name not in known and name not in aliases:
            fates.append("unknown")
        else:
            fates.append("unmeasured" if genes else "no_orthologue")
    return fates, targets


def _linked(targets: list[str]) -> tuple[pd.Index, sparse.csr_array]:
    codes, genes = pd.factorize(np.array("\n".join(targets).split("\n"), dtype=object))
    ends = np.cumsum([0, *(target.count("\n") + 1 for target in targets)])
    entries = (np.ones(len(codes), bool), codes.astype(np.int32), ends.astype(np.int32))
    return pd.Index(genes, dtype=object), sparse.csr_array(entries, (len(targets), len(genes)))


def _symbols(names: Names, naming: Naming | None) -> list[str]:
    """Each name's symbol, or a group's joined by ``|``. What the map lacks keeps its plain name."""
    known = table(*naming) if naming else {}

    def of_parts(name: str) -> str:
        if len(parts := plain_names(name)) == 1:
            return known.get(parts[0], parts[0])
        if naming and naming.kind != "symbol":  # A protein group also lists isoforms and fragments.
            parts = [symbol for part in parts if part in known for symbol in known[part].split("|")] or parts
        return "|".join(sorted(set(parts)))

    return [known.get(name) or (name if name.isalnum() else of_parts(name)) for name in names]


def _aliases(naming: Naming | None) -> Mapping[str, str]:
    return table(naming.species, "alias") if naming and naming.kind == "symbol" else {}


def _homes(symbols: list[str], labels: list[str], naming: Naming | None) -> dict[str, str]:
    """For each symbol, the labels of the rows that measure it: its own, or else one under an alias, or its groups'."""
    own: dict[str, str] = {}
    aliases = _aliases(naming)
    for symbol, label in dict.fromkeys(zip(symbols, labels, strict=True)):
        own[symbol] = f"{own[symbol]}\n{label}" if symbol in own else label
    old = {name: aliases[name].split("|") for name in own if name in aliases}
    # SEPT2 has named both SEPTIN2 and SEPTIN6. Where the data has SEPTIN6 or SEPT6 as well, it can only be SEPTIN2.
    placed = {genes[0] for genes in old.values() if len(genes) == 1}
    claims, groups = defaultdict(list), defaultdict(list)
    for name, genes in old.items():
        free = genes if len(genes) == 1 else [gene for gene in genes if gene not in placed and gene not in own]
        if len(free) == 1:
            claims[free[0]].append(own[name])
    for name in sorted(name for name in own if "|" in name):
        for gene in name.split("|"):
            groups[aliases.get(gene, gene)].append(own[name])
    in_groups = {gene: "\n".join(rows) for gene, rows in groups.items()}
    return in_groups | {gene: rows[0] for gene, rows in claims.items() if len(rows) == 1} | own


def _record(search: _Search, column: str | None) -> None:
    counts, sets, data = search.counts, search.sets, search.data
    found = counts["exact"] + counts["translated"]
    text = f"Translated the sets{f' from {sets}' if sets else ''} to the data's {data or 'names'}"
    if sets == data:
        text = "Matched the sets to the data"
    if column is not None:
        text += f" in the column {column!r}" if sets != data else f" by its column {column!r}"
    if search.across_species:
        text += f", through each gene's best supported orthologues ({ORTHOLOGUES_SOURCE})"
    elif counts["translated"] and sets == data:
        ways = "aliases and groups of genes" if sets and sets.kind == "symbol" else "versions and groups of ids"
        text += f", allowing for {ways}, which adds {counts['translated']:,} genes"
    elif counts["translated"] and sets and data:
        text += f" ({NAMES_SOURCE if data.species == 'human' else ORTHOLOGUES_SOURCE})"
    losses = ", ".join(f"{counts[fate]:,} {words}" for fate, words in _LOSSES.items() if counts[fate])
    warn(
        "translated",
        f"{text}. Found {found:,} of their {counts.total():,} genes{losses and f', and lost {losses}'}.",
        sets=str(sets or ""),
        data=str(data or ""),
        column=str(column or ""),
        orthologues=ORTHOLOGUES_SOURCE if search.across_species else "",
        genes=counts.total(),
        found=found,
        **{fate: counts[fate] for fate in _LOSSES},
    )
