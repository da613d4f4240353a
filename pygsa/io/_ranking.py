"""Reading results that have no samples: a ranking, a table of gene results or a list of genes."""

import re

import pandas as pd

from pygsa._messages import check_choice, examples, log
from pygsa.io._columns import GENE_COLUMNS
from pygsa.io._gene_table import as_gene_table, score_columns
from pygsa.io._numbers import MISSING, is_number
from pygsa.io._table import Table, plain_name, read_table
from pygsa.io._text import FilePath, suffix_of
from pygsa.sets.identifiers import report_damaged


def read_ranking(
    path: FilePath,
    *,
    gene: str | None = None,
    score: str | None = None,
    sheet: str | None = None,
    decimal: str | None = None,
) -> pd.Series | pd.DataFrame | list[str]:
    """Read a ranking, a table of gene results or a list of genes, in the form that the tests take.

    Parameters
    ----------
    path
        RNK with or without a header; a CSV, TSV or xlsx table from DESeq2, PyDESeq2, edgeR, limma, Seurat, scanpy or
        ``gene_stats``; or one gene on each line. Text may be gzipped.
    gene, score
        The columns of identifiers and of scores, in place of those that :func:`as_gene_table` picks.
    sheet
        The worksheet, for a workbook that has several.
    decimal
        ``"."`` or ``","``, for a file whose numbers leave it open.

    Returns
    -------
    For genes with one score each, a Series by gene. For a table of results, what :func:`as_gene_table` gives,
    followed by the table's other columns of identifiers. For genes alone, a list. All are in the file's order.
    """
    table = read_table(path, sheet=sheet)
    if len(table.names) == 1:
        if suffix_of(path) == ".rnk":
            raise ValueError(
                f"{path} has one column. A RNK file has a gene and a score on each line, with a tab between."
            )
        return _gene_list(table)
    if len(table.names) == 2 and (is_number(table.names[1]) or table.names[1] in MISSING):
        table = table.headless()
    if not table.body:
        raise ValueError(f"{path} has a header but no genes. The file may be truncated.")
    if _numbers_rows(table) and len(table.names) == 2 and not any(map(is_number, table.column(1))):
        return table.column(1)  # A vector of genes, as R's write.csv saves it.
    frame = _frame(table, gene, score, decimal)
    try:
        result = as_gene_table(frame, gene=gene, score=score)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    report_damaged(result.index, path)
    identifiers = [
        name for name in frame if plain_name(name) in GENE_COLUMNS and plain_name(name) not in ("gene", "names")
    ]
    if list(result) == ["statistic"]:
        return result["statistic"]
    if spare := [name for name in identifiers if frame[name].tolist() != result.index.tolist()]:
        log.info(f"{path}: genes are named like {examples(result.index, 2)}. gene= can choose {examples(spare)}.")
    return result.assign(**{name: frame[name].to_numpy() for name in identifiers})


def _gene_list(table: Table) -> list[str]:
    genes = [table.names[0], *table.column(0)]
    # R calls a vector's column x or V1. A title has spaces, where an identifier has them only around ///.
    while genes and (genes[0] in ("x", "V1", "0") or plain_name(genes[0]) in GENE_COLUMNS or _is_phrase(genes[0])):
        log.info(f"{table.source.path}: {genes.pop(0)!r} is read as a heading.")
    if not genes:
        raise ValueError(f"{table.source.path} has no genes. Put one on each line.")
    report_damaged(genes, table.source.path)
    return genes


def _is_phrase(cell: str) -> bool:
    return re.search(r"\w:? +\w", cell) is not None


def _numbers_rows(table: Table) -> bool:
    """Whether the first column is the row numbers that R and pandas write under no name."""
    return not table.names[0] and all(cell.isdecimal() for cell in table.column(0))


def _frame(table: Table, gene: str | None, score: str | None, decimal: str | None) -> pd.DataFrame:
    """The table with its scores as numbers and all else as text, indexed by its row names if it has any."""
    names = table.names
    numeric = [i for i in score_columns(names).values() if i]
    if score is not None:
        check_choice("score column", score, names)
        numeric.append(names.index(score))
    texts = [i for i, name in enumerate(names) if i == 0 or plain_name(name) in GENE_COLUMNS or name == gene]
    if not numeric and len(rest := [i for i in range(len(names)) if i not in texts]) == 1:
        numeric = rest
    numbers = table.numbers(numeric, decimal)
    # R writes NA for a gene that it could not annotate. In the table's own identifiers, NA is a name.
    key = next((i for i in texts if i or not _numbers_rows(table)), 0)
    columns = {
        name or ("score" if i in numbers else f"column_{i + 1}"): numbers[i]
        if i in numbers
        else pd.array(
            [None if cell in ("", "NA", "#N/A") and i != key else cell for cell in table.column(i)], dtype=object
        )
        for i, name in enumerate(names)
        if i or name
    }
    frame = pd.DataFrame(columns)
    if not names[0] and not (_numbers_rows(table) and key and _counts_up(table.column(0))):
        frame.index = pd.Index(table.column(0), dtype=object)
    return frame


def _counts_up(cells: list[str]) -> bool:
    """Row numbers start near 1 and are dense, even after sorting or filtering. Entrez ids are not."""
    return (
        max(map(float, cells)) <= max(100_000 if len(cells) > 20 else 1000, len(cells)) and min(map(float, cells)) < 1e5
    )
