"""Reading tables that translate one kind of gene identifier into another."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import compress

import pandas as pd

from pygsa._docstrings import FILES, documented
from pygsa._messages import check_choice, examples, option
from pygsa.io._rows import open_rows
from pygsa.io._table import MOST_TABLE_BYTES, Table, best_match, table_of, whole_ids
from pygsa.io._transcripts import is_gtf, read_gtf
from pygsa.io.columns import GENE_COLUMNS, plain_name
from pygsa.io.text import FilePath
from pygsa.record import mention

_Pair = tuple[str, str]
#: A column's name, or genes that it holds.
Column = str | Collection[str] | None
_NO_GENE = ("", "-", "---", "NA", "na", "#N/A", "null", "NULL")
_SYMBOLS = ("genesymbol", "symbol", "hgncsymbol", "mgisymbol", "genename", "externalgenename")
_GENE_INFO = ["taxid", "geneid", "symbol", "synonyms", "dbxrefs"]


@documented(FILES)
def read_gene_map(
    path: FilePath, *, source: Column = None, target: Column = None, sheet: str | None = None
) -> pd.Series:
    r"""Read a table that translates gene identifiers, for :func:`pygsa.pp.map_genes`.

    Tests translate the usual identifiers of common species themselves. A map of your own is for the rest, such as the
    probes of an array or the orthologues of an uncommon species.

    Parameters
    ----------
    path
        A CHIP or GTF file, a GEO platform's table, NCBI's ``gene_info`` for one species, MGI's homology report, or any
        table with a column of old names and one of new, such as BioMart's orthologues. Text may be gzipped.
    source, target
        For a table, the columns of old and of new names. They default to a CHIP file's probes and symbols, or to the
        first and second of two columns. For MGI's report, the two species, such as ``"mouse"`` and ``"human"``.
        ``gene_info`` translates symbols, aliases, Entrez ids and Ensembl ids alike, and takes only a ``target``:
        ``"symbol"`` (the default), ``"entrez"`` or ``"ensembl"``. An official symbol is never taken for another
        gene's alias. In place of a name, give your data's genes as ``source`` and your sets' as ``target``, and
        the columns or species that match them are taken.

    Returns
    -------
    A Series of the new names, indexed by the old. An ambiguous name has a row for each of its translations.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("probes.csv").write_text("probe,symbol\n201746_at,TP53\n202431_s_at,MYC\n")
    >>> pygsa.io.read_gene_map("probes.csv").to_dict()
    {'201746_at': 'TP53', '202431_s_at': 'MYC'}
    """
    if is_gtf(path):
        # Genes and transcripts alike, as gene_info's identifiers are.
        gtf = read_gtf(path)
        names = [gtf["gene_name"].fillna(gtf["gene_id"]), gtf["gene_id"]]
        new = names[target == "gene_id" if isinstance(target, str | None) else best_match(names, target) or 0]
        return _as_series((pair for old in gtf for pair in zip(gtf[old].fillna(""), new, strict=True)), path)
    listing = [genes for genes in (source, target) if not isinstance(genes, str | None)]
    with open_rows(path, sheet=sheet, listing=listing, most_bytes=MOST_TABLE_BYTES) as rows:
        # GEO describes a platform in lines that begin with ^ or !.
        rows.lines = (numbered for numbered in rows.lines if numbered[1][0] not in "^!")
        rows.separator = rows.likely_separator()
        first_lines = (line.split(rows.separator) for _, line in rows.ahead()[:10])
        if rows.separator == "\t" and any(map(_is_gene_info, first_lines)):
            # NCBI quotes nothing, and its descriptions hold stray quotation marks.
            rows.lines = ((number, line.replace('"', "")) for number, line in rows.lines)
        table = table_of(rows)
    homology = plain_name(table.names[0]) in ("dbclasskey", "homologeneid")
    found = (_gene_info if _is_gene_info(table.names) else _homologues if homology else _columns)(table, source, target)
    return _as_series(found, path)


def _as_series(found: Iterator[_Pair], path: FilePath) -> pd.Series:
    pairs = list(dict.fromkeys((old, new) for old, new in found if old and new not in _NO_GENE))
    if not pairs:
        raise ValueError(f"{path} translates no gene. Check that it is complete, and has both old and new names.")
    return pd.Series([new for _, new in pairs], index=pd.Index([old for old, _ in pairs], dtype=object), dtype=object)


def _is_gene_info(header: list[str]) -> bool:
    return set(_GENE_INFO) <= set(map(plain_name, header))


def _columns(table: Table, source: Column, target: Column) -> Iterator[_Pair]:
    plain = [plain_name(name) for name in table.names]
    named = any(name in GENE_COLUMNS or re.search("gene|symbol|human|mouse|^from$|^old$", name) for name in plain)
    if not named and not isinstance(source, str) and not isinstance(target, str):
        table = table.headless()
    old, new = _column(table, source, None), None
    if old is None:
        old = plain.index("probesetid") if "probesetid" in plain else 0 if len(plain) == 2 else None
    if old is not None and (new := _column(table, target, old)) is None:
        new = 1 if len(plain) == 2 else next((i for i, name in enumerate(plain) if name in _SYMBOLS), None)
    if old is None or new is None or old == new:
        problem = f"{table.source.path} has the columns {examples(table.names, 20)}"
        if (genes := source if old is None else target) is None or isinstance(genes, str):
            raise ValueError(f"{problem}. Name the old and the new with {option('source')} and {option('target')}.")
        whose = "data's" if old is None else "sets'"
        raise ValueError(
            f"{problem}, and none holds the {whose} genes, such as {examples(genes, 3)}. Add one that does."
        )
    if named and len(plain) > 2:
        mention("gene_map", f"{table.source.path}: translating {table.names[old]!r} into {table.names[new]!r}.")
    return zip(whole_ids(table.columns[old]), whole_ids(table.columns[new]), strict=True)


def _column(table: Table, wanted: Column, taken: int | None) -> int | None:
    if isinstance(wanted, str):
        check_choice("column", wanted, table.names)
        return table.names.index(wanted)
    columns = [[] if i == taken else whole_ids(cells) for i, cells in enumerate(table.columns)]
    return None if wanted is None else best_match(columns, wanted)


def _homologues(table: Table, source: Column, target: Column) -> Iterator[_Pair]:
    """MGI's report has a row for each gene, and homologues share the key in its first column."""
    species = [name.split(",")[0] for name in table.named("Common Organism Name")]
    choices = sorted(set(species))
    symbols = [list(compress(table.named("Symbol"), map(choice.__eq__, species))) for choice in choices]
    source, target = (
        given if isinstance(given, str | None) else choices[best_match(symbols, given) or 0]
        for given in (source, target)
    )
    check_choice("source species", source, choices)
    check_choice("target species", target, choices)
    genes = pd.DataFrame({"key": table.columns[0], "species": species, "symbol": table.named("Symbol")})
    pairs = genes[genes["species"] == source].merge(genes[genes["species"] == target], on="key")
    return zip(pairs["symbol_x"], pairs["symbol_y"], strict=True)


def _gene_info(table: Table, source: Column, target: Column) -> Iterator[_Pair]:
    if not isinstance(target, str | None):
        like = next(iter(target), "")
        target = "entrez" if like.isdecimal() else "ensembl" if re.match(r"ENS[A-Z]*G\d", like) else "symbol"
    if isinstance(source, str):
        raise ValueError(f"gene_info translates every kind of identifier at once. Leave {option('source')} out.")
    check_choice("target", target := target or "symbol", ("symbol", "entrez", "ensembl"))
    columns = dict(zip(map(plain_name, table.names), table.columns, strict=True))
    genes = list(zip(*(whole_ids(columns[name]) for name in _GENE_INFO), strict=True))
    # Data has the nomenclature authority's symbols, such as MT-CO1, which makes NCBI's own (COX1) an alias.
    approved = columns.get("symbolfromnomenclatureauthority", ["-"] * len(genes))
    for row, (taxon, entrez, symbol, synonyms, links) in enumerate(genes):
        if approved[row] not in ("-", "", symbol):
            genes[row] = (taxon, entrez, approved[row], f"{synonyms}|{symbol}", links)
    # A species' file also has a few genes of its subspecies, under the same symbols.
    taxa = Counter(gene[0] for gene in genes).most_common(1)
    if taxa and taxa[0][1] < 0.9 * len(genes):
        raise ValueError(
            f"{table.source.path} has several species. Use NCBI's file for one, such as Homo_sapiens.gene_info.gz."
        )
    genes = [gene for gene in genes if gene[0] == taxa[0][0]]
    official = {name for _, entrez, symbol, *_ in genes for name in (entrez, symbol)}
    uses = Counter(alias for gene in genes for alias in set(gene[3].split("|")))
    for _, entrez, symbol, synonyms, links in genes:
        ensembl = re.findall(r"(?:^|\|)Ensembl:([^|]+)", links)
        aliases = [alias for alias in synonyms.split("|") if alias not in official and alias != "-"]
        targets = {"symbol": [symbol], "entrez": [entrez], "ensembl": ensembl}[target]
        yield from ((old, new) for old in (symbol, entrez, *ensembl, *aliases) for new in targets)
        if not targets:  # An alias that this gene shares stays ambiguous, although only the other gene has an id.
            yield from ((alias, f"{symbol} /// no Ensembl id") for alias in aliases if uses[alias] > 1)
