"""Reading results that have no samples: a ranking, a table of gene results or a list of genes."""

import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from pygsa._docstrings import FILES, documented
from pygsa._messages import check_choice, examples, option
from pygsa.io._numbers import MISSING, is_number
from pygsa.io._results import gathered, is_spread
from pygsa.io._table import Table, are_row_numbers, counts_up, read_table, real_genes, whole_ids
from pygsa.io.columns import GENE_COLUMNS, plain_name
from pygsa.io.gene_table import as_gene_table, score_columns
from pygsa.io.text import R_SUFFIXES, FilePath, suffix_of
from pygsa.record import mention


@documented(FILES)
def read_ranking(
    path: FilePath,
    *,
    gene: str | None = None,
    score: str | None = None,
    sheet: str | None = None,
    decimal: str | None = None,
    name: str | None = None,
) -> pd.Series | pd.DataFrame | list[str]:
    r"""Read a ranking of genes, a table of differential expression results, or a plain list of genes.

    The result is ready for the tests that need no samples, such as :func:`pygsa.tl.gsea_preranked` and
    :func:`pygsa.tl.ora`.

    Parameters
    ----------
    path
        RNK with or without a header; a CSV, TSV or xlsx table from DESeq2, edgeR, limma, GEO2R, Seurat, scanpy,
        Cuffdiff, MAGeCK, ``gene_stats`` or their like; or one gene on each line. Text may be gzipped. An R
        file may hold such a table, a named vector of scores or a vector of genes.
    gene, score
        The columns of identifiers and of scores, in place of those that :func:`as_gene_table` picks.
    name
        The table, for an R file that has several.

    Returns
    -------
    For genes with one score each, a Series by gene. For a table of results, what :func:`as_gene_table` gives,
    followed by the table's other columns of identifiers. For genes alone, a list. All are in the file's order.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("genes.rnk").write_text("MYC\t4.2\nACTB\t0.1\nTP53\t-3.5\n")
    >>> pygsa.io.read_ranking("genes.rnk").to_dict()
    {'MYC': 4.2, 'ACTB': 0.1, 'TP53': -3.5}
    """
    mention("ranking_file", f"Reading genes from {path}.", file=Path(path).name)
    if suffix_of(path) in R_SUFFIXES:
        from pygsa.io.r_objects import read_r_ranking

        saved = read_r_ranking(path, name)
        return _results(saved, path, gene, score) if isinstance(saved, pd.DataFrame) else saved
    if name is not None:
        raise ValueError(f"{option('name')} chooses from an R file, and {path} is not one.")
    table = read_table(path, sheet=sheet)
    if len(table.names) == 2 and _is_scored_gene(*table.names):
        table = table.headless()
    elif suffix_of(path) == ".rnk" and len(table.names) == 2 and score is None:
        mention("ranked_by", f"Genes are ranked by {table.names[1]!r}.")
    if len(table.names) > 2 and table.lines and all(is_number(name) or name in MISSING for name in table.names[-2:]):
        galaxy = " Galaxy's DESeq2 has gene, baseMean, log2FoldChange, lfcSE, stat, pvalue and padj."
        raise table.source.error(
            table.header_line,
            f"the header is missing: the first row has the values {examples(table.names, 4)}. Add a line that names "
            f"the columns.{galaxy * (len(table.names) == 7)}",
        )
    if suffix_of(path) == ".rnk" and len(table.names) == 1:
        raise ValueError(f"{path} has one column. A RNK file has a gene, a tab and a score on each line.")
    heading = table.names[-1]
    if suffix_of(path) == ".rnk" and len(table.names) == 2 and score is None:
        table = replace(table, names=["gene", "statistic"])
    if score is None and (listed := _listed_genes(table, gene)) is not None:
        return _gene_list(listed, path)
    if not table.lines:
        raise ValueError(f"{path} has a header but no genes. The file may be truncated.")
    found = _results(_frame(table, gene, score, decimal), path, gene, score)
    if not isinstance(found, pd.Series):
        return found
    # These headings say which end of the scores is the strong one.
    pvalues = score_columns([heading]).keys() & {"pval", "padj"} and found.dropna().between(0, 1).all()
    return found.rename(heading) if pvalues or heading == "effect" else found


def _results(frame: pd.DataFrame, path: FilePath, gene: str | None, score: str | None) -> pd.Series | pd.DataFrame:
    frame = gathered(frame)
    try:
        result = as_gene_table(frame, gene=gene, score=score)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    kept = real_genes(result.index, path)
    if (
        "statistic" in result
        and not {"group", "contrast"} & set(result)
        and frame.select_dtypes("number").shape[1] == 1
    ):
        return result["statistic"][kept]
    identifiers = {
        name: frame[name].to_numpy()
        for name in frame
        if len(frame) == len(result)
        and plain_name(name) in GENE_COLUMNS
        and name != "gene"
        and frame[name].tolist() != result.index.tolist()
    }
    if identifiers:
        mention(
            "other_identifiers",
            f"{path}: genes are named like {examples(result.index, 2)}. {option('gene')} can choose "
            f"{examples(identifiers)}.",
        )
    return result.assign(**identifiers)[kept]


def _listed_genes(table: Table, gene: str | None) -> list[str] | None:
    """The cells that name genes, if the table has no scores."""
    names = table.names
    if len(names) == 1:
        return [names[0], *table.columns[0]]
    if not table.lines:  # One line, with commas or spaces between the genes.
        return None if any(map(_is_heading, names)) or any(map(is_number, names)) or "" in names else names
    if len(names) == 2 and not names[0] and counts_up(table.columns[0]) and _is_heading(names[1]):
        return table.columns[1]  # A vector, as R and pandas save it.
    named = [i for i, name in enumerate(names) if plain_name(name) in GENE_COLUMNS or name == gene]
    others = (cell for i, name in enumerate(names) if name and i not in named for cell in table.columns[i])
    if not named or score_columns(names) or any(map(is_number, others)):
        return None
    check_choice("gene column", gene or names[named[0]], names)
    return list(filter(None, table.named(gene or names[named[0]])))


def _gene_list(genes: list[str], path: FilePath) -> list[str]:
    start = next((i for i, gene in enumerate(genes) if not _is_heading(gene)), None)
    if start is None:
        raise ValueError(f"{path} has no genes. Put one on each line, with no spaces in it.")
    if start:
        mention("heading", f"{path}: {examples(genes[:start])} is read as a heading.")
    names = pd.Index(whole_ids(genes[start:]), dtype=object)
    return names[real_genes(names, path)].tolist()


def _is_heading(cell: str) -> bool:
    """R calls a vector x or V1, and pandas 0. A title has spaces, where an identifier has them only around ///."""
    return cell in ("x", "V1", "0") or plain_name(cell) in GENE_COLUMNS or re.search(r"\w:? +\w", cell) is not None


def _is_scored_gene(first: str, second: str) -> bool:
    """Whether a row is a gene with its score, even a damaged one, and so no header. pandas calls a column 0."""
    if not first or (second == "0" and plain_name(first) in GENE_COLUMNS):
        return False
    damaged = plain_name(first) not in GENE_COLUMNS and re.search(r"^#|(?<!\w)\d+[.,．]\d+(?!\w)", second)
    return is_number(second) or second in MISSING or bool(damaged)


def _frame(table: Table, gene: str | None, score: str | None, decimal: str | None) -> pd.DataFrame:
    """The table with its scores as numbers and all else as text, indexed by its row names if it has any."""
    while are_row_numbers(table.names[0], first := table.columns[0]) and len(table.names) > 2:
        if not counts_up(first) and not any(plain_name(name) in GENE_COLUMNS for name in table.names):
            break
        table = table.without([0])
    names = table.names
    numeric = list(score_columns(names).values())
    numeric += [i for i, name in enumerate(names) if is_spread(name)]
    if score is not None:
        check_choice("score column", score, names)
        numeric.append(names.index(score))
    texts = [i for i, name in enumerate(names) if plain_name(name) in GENE_COLUMNS or name == gene]
    texts = texts if texts and names[0] else [0, *texts]
    rest = [i for i in range(len(names)) if i not in texts]
    # Several unknown columns of numbers may be contrasts or, if there are more of them than rows, genes.
    if (not numeric or len(rest) > max(len(first), 20)) and (
        len(rest) == 1 or all(is_number(table.columns[i][0]) or table.columns[i][0] in MISSING for i in rest)
    ):
        numeric = rest
    numbers, columns = table.numbers(numeric, decimal), dict[str, np.ndarray]()
    for i, name in enumerate(names):
        if i in numbers:
            columns[name or "score"] = numbers[i]
        elif name and name not in columns:
            columns[name] = _names(table.columns[i], own=i == texts[0] or plain_name(name) in ("gene", "names"))
    has_row_names = not names[0] and 0 not in numbers
    return pd.DataFrame(columns, index=pd.Index(whole_ids(table.columns[0]), dtype=object) if has_row_names else None)


def _names(cells: list[str], own: bool) -> np.ndarray:
    """R writes NA for a gene that it could not annotate. Among a table's own names, one NA is a gene."""
    named = own and ("NA" not in cells or (counts := Counter(cells)).pop("NA") <= max(counts.values(), default=1))
    missing = dict.fromkeys(("", "#N/A") if named else ("", "#N/A", "NA"))
    cells = whole_ids(cells)
    return np.fromiter(map(missing.get, cells, cells), object, len(cells))
