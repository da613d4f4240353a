"""Reading tables that translate one kind of gene identifier into another."""

import re
from collections import Counter
from collections.abc import Iterator

import pandas as pd

from pygsa._messages import check_choice, examples, option
from pygsa.io._rows import open_rows
from pygsa.io._table import MOST_TABLE_BYTES, Table, table_of, whole_ids
from pygsa.io.columns import GENE_COLUMNS, plain_name
from pygsa.io.text import FilePath

_Pair = tuple[str, str]
_NO_GENE = ("", "-", "---", "NA", "na", "#N/A", "null", "NULL")
_GENE_INFO = ["taxid", "geneid", "symbol", "synonyms", "dbxrefs"]


def read_gene_map(
    path: FilePath, *, source: str | None = None, target: str | None = None, sheet: str | None = None
) -> pd.Series:
    """Read a translation of gene identifiers, for :func:`pygsa.pp.map_genes`.

    Parameters
    ----------
    path
        A CHIP file, NCBI's ``gene_info`` for one species, MGI's homology report, or any table with a column of old
        names and one of new, such as BioMart's orthologues. Text may be gzipped.
    source, target
        For a table, the columns of old and of new names. They default to a CHIP file's probes and symbols, or to the
        first and second of two columns. For MGI's report, the two species, such as ``"mouse"`` and ``"human"``.
        ``gene_info`` translates symbols, aliases, Entrez ids and Ensembl ids alike, and takes only a ``target``:
        ``"symbol"`` (the default), ``"entrez"`` or ``"ensembl"``. An official symbol is never taken for another
        gene's alias.
    sheet
        The worksheet, for a workbook that has several.

    Returns
    -------
    New names, indexed by old. An ambiguous name stands once for each of its translations.
    """
    with open_rows(path, sheet=sheet, most_bytes=MOST_TABLE_BYTES) as rows:
        first_lines = (line.split(rows.separator) for _, line in rows.ahead()[:10])
        if rows.separator == "\t" and any(map(_is_gene_info, first_lines)):
            # NCBI quotes nothing, and its descriptions hold stray quotation marks.
            rows.lines = ((number, line.replace('"', "")) for number, line in rows.lines)
        table = table_of(rows)
    homology = plain_name(table.names[0]) in ("dbclasskey", "homologeneid")
    found = (_gene_info if _is_gene_info(table.names) else _homologues if homology else _columns)(table, source, target)
    pairs = list(dict.fromkeys((old, new) for old, new in found if old and new not in _NO_GENE))
    if not pairs:
        raise ValueError(
            f"{path} translates no gene. Check {option('source')} and {option('target')}, and that the file is "
            "complete."
        )
    return pd.Series([new for _, new in pairs], index=pd.Index([old for old, _ in pairs], dtype=object), dtype=object)


def _is_gene_info(header: list[str]) -> bool:
    return set(_GENE_INFO) <= set(map(plain_name, header))


def _columns(table: Table, source: str | None, target: str | None) -> Iterator[_Pair]:
    plain = [plain_name(name) for name in table.names]
    if "probesetid" in plain and "genesymbol" in plain:
        source = source or table.names[plain.index("probesetid")]
        target = target or table.names[plain.index("genesymbol")]
    elif len(plain) == 2 and source is None and target is None:
        named = any(name in GENE_COLUMNS or re.search("gene|symbol|human|mouse|^from$|^old$", name) for name in plain)
        table = table if named else table.headless()
        return zip(*map(whole_ids, table.columns), strict=True)
    if source is None or target is None:
        raise ValueError(
            f"{table.source.path} has the columns {examples(table.names, 20)}. Name those of the old and the new "
            f"identifiers with {option('source')} and {option('target')}."
        )
    return zip(whole_ids(table.named(source)), whole_ids(table.named(target)), strict=True)


def _homologues(table: Table, source: str | None, target: str | None) -> Iterator[_Pair]:
    """MGI's report has a row for each gene, and homologues share the key in its first column."""
    species = [name.split(",")[0] for name in table.named("Common Organism Name")]
    check_choice("source species", source, sorted(set(species)))
    check_choice("target species", target, sorted(set(species)))
    genes = list(zip(table.columns[0], species, table.named("Symbol"), strict=True))
    targets: dict[str, list[str]] = {}
    for key, organism, symbol in genes:
        if organism == target:
            targets.setdefault(key, []).append(symbol)
    return ((symbol, new) for key, organism, symbol in genes if organism == source for new in targets.get(key, ()))


def _gene_info(table: Table, source: str | None, target: str | None) -> Iterator[_Pair]:
    if source is not None:
        raise ValueError(f"gene_info translates every kind of identifier at once. Leave {option('source')} out.")
    check_choice("target", target := target or "symbol", ("symbol", "entrez", "ensembl"))
    columns = dict(zip(map(plain_name, table.names), table.columns, strict=True))
    genes = list(zip(*(whole_ids(columns[name]) for name in _GENE_INFO), strict=True))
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
