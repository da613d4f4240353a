"""Tables of per-gene results, under one set of column names."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from pygsa._docstrings import FILES, documented
from pygsa._messages import check_choice, examples, option
from pygsa.io._results import gathered, signed_z
from pygsa.io.columns import GENE_COLUMNS, ROW_COLUMNS, plain_name
from pygsa.record import mention
from pygsa.sets.identifiers import as_identifiers

# What DESeq2, edgeR, limma, Seurat, scanpy, pygsa and their like call each quantity, the preferred name first.
ROLE_NAMES = {
    "statistic": (
        *("statistic", "stat", "t", "scores", "score", "tstat", "tvalue", "z", "zscore", "waldstat", "waldstats"),
    ),
    "squared": ("f", "lr"),
    "effect": (
        *("effect", "log2foldchange", "logfc", "avglog2fc", "avglogfc", "avgdiff", "logfoldchanges", "log2fc", "lfc"),
        *("logfoldchange", "estimate", "beta"),
    ),
    "pval": ("pval", "pvalue", "pvals", "p"),
    "padj": (
        *("padj", "fdr", "adjpval", "pvaladj", "pvalsadj", "padjust", "adjpvalue", "adjustedpvalue", "qvalue", "qval"),
        "fwer",
    ),
}
_GROUP_COLUMNS = ("group", "cluster", "clusterid", "celltype", "contrast", "comparison")
# A table with more columns than this, and than it has rows, has a column for each gene.
_MOST_RESULTS = 20
_OWN = ["statistic", "effect", "pval", "padj"]


def score_columns(names: Iterable[object]) -> dict[str, int]:
    """The position of each quantity that a header has."""
    plain = [plain_name(name) for name in names]
    found = {role: next((name for name in known if name in plain), None) for role, known in ROLE_NAMES.items()}
    if "seb" in plain and "b" in plain:  # This is sleuth's b, and not limma's log odds B.
        found["effect"] = "b"
    if repeated := [name for name in found.values() if name and plain.count(name) > 1]:
        raise ValueError(f"The gene table has several columns called {examples(repeated)}. Keep one comparison's.")
    return {role: plain.index(name) for role, name in found.items() if name}


@documented(FILES)
def as_gene_table(frame: pd.DataFrame, *, gene: str | None = None, score: str | None = None) -> pd.DataFrame:
    """Give a table of differential expression results the column names that pygsa uses.

    It knows the tables of DESeq2, edgeR, limma, Seurat, scanpy, Cuffdiff, MAGeCK and their like. The tests do this
    themselves, so call it only to see how a table is read, or to choose its columns.

    Parameters
    ----------
    frame
        The results, with a row for each gene.
    gene
        The column of gene identifiers. By default it is the index or, if that only numbers the rows, the first column
        with a name such as ``gene``, ``names`` or ``symbol``.
    score
        The column to rank the genes by. By default it is the table's test statistic. One that has no sign (F, or a
        likelihood ratio) is replaced by its square root, with the sign of the fold change. If there is no statistic,
        the p-value is turned into a z score with that sign. Seurat's tables, whose p-values are often 0, are ranked by
        fold change.

    Returns
    -------
    A table indexed by gene, with whichever of ``group``, ``contrast``, ``statistic``, ``effect``, ``pval``, ``padj``
    and ``seldom_detected`` could be found. A wide table of scores for several contrasts gets a row for each gene and
    contrast. Seurat's and scanpy's markers of several clusters get a column ``against_rest``. Missing values and
    repeated genes are kept.

    Examples
    --------
    >>> import pandas as pd
    >>> limma = pd.DataFrame({"logFC": [2.1, -0.4], "t": [6.5, -1.2], "P.Value": [0.001, 0.27]}, ["MYC", "TP53"])
    >>> pygsa.io.as_gene_table(limma)
          statistic  effect   pval
    gene
    MYC         6.5     2.1  0.001
    TP53       -1.2    -0.4  0.270
    """
    if frame.columns.has_duplicates:
        repeated = examples(frame.columns[frame.columns.duplicated()].unique())
        raise ValueError(f"The gene table has several columns called {repeated}. Keep one of each.")
    frame = gathered(frame) if score is not None else _by_contrast(gathered(frame), gene)
    labels = {role: frame.columns[i] for role, i in score_columns(frame.columns).items()}
    genes, key = _genes(frame, gene, [*labels.values(), score])
    others = [name for name in frame.columns if name != key]
    if score is not None:
        check_choice("score column", score, others)
        labels["statistic"] = score
    elif not labels and len(others) == 1:
        labels["statistic"] = others[0]
    if not labels:
        raise ValueError(
            f"The gene table has no column of scores that pygsa knows: it has {examples(frame.columns, 12)}. Call one "
            f"'statistic', or choose it with {option('score')} in io.read_ranking or io.as_gene_table."
        )
    table = pd.DataFrame({role: _numbers(frame[label], role) for role, label in labels.items()}, index=genes)
    if score is None and labels.get("statistic") != "statistic" and (picked := _signed(table, labels)):
        table["statistic"] = picked[0]
        mention("ranked_by", f"Genes are ranked by {picked[1]}.")
    table = table[[column for column in _OWN if column in table]]
    if "seldom_detected" in frame:
        table["seldom_detected"] = frame["seldom_detected"].astype(str).str.lower().eq("true").to_numpy()
    keys = genes
    if "contrast" in others and labels.get("statistic") == "statistic":
        table.insert(0, "contrast", as_identifiers(frame["contrast"]).to_numpy())
        others.remove("contrast")
        keys = table["contrast"].to_numpy() + "\t" + genes
    if (group := _group_column(frame, others, keys, labels)) is not None:
        table.insert(0, "group", as_identifiers(frame[group]).to_numpy())
    markers = group is not None and plain_name(group) in ("group", "cluster", "clusterid")
    if "against_rest" in frame or (markers and (_is_seurat(labels) or labels.get("statistic") == "scores")):
        table["against_rest"] = True
    if _is_seurat(labels):
        mention(
            "filtered_markers",
            "Seurat filters its markers by default. If it did, only ora and topgo can test them, with "
            f"{option('universe')}.",
        )
    return table


def _by_contrast(frame: pd.DataFrame, gene: str | None) -> pd.DataFrame:
    """A row for each contrast and gene, if the table is a matrix of signed scores. Genes are its longer side."""
    texts = frame.columns.difference(frame.select_dtypes("number").columns)
    scores = frame.set_index(gene or texts[0]) if len(texts) == 1 and gene in (None, texts[0]) else frame
    if scores.shape[1] > max(len(scores), _MOST_RESULTS):
        scores = scores.T
    elif scores.shape[1] < 2 or score_columns(scores.columns) or isinstance(scores.index, pd.RangeIndex):
        return frame
    if not all(map(pd.api.types.is_numeric_dtype, scores.dtypes)):
        return frame
    # Expression has the same shape, and no negative values.
    if not ((scores < 0).any() & (scores > 0).any()).all():
        return frame
    columns = {
        "contrast": np.repeat(scores.columns.astype(str), len(scores)),
        "statistic": scores.to_numpy().ravel("F"),
    }
    return pd.DataFrame(columns, pd.Index(np.tile(scores.index, scores.shape[1]), name=gene or "gene"))


def _genes(frame: pd.DataFrame, gene: str | None, scores: list[object]) -> tuple[pd.Index, object]:
    """The identifiers, and the column that they are from, if any."""
    if gene is not None and gene != frame.index.name:
        check_choice("gene column", gene, frame.columns)
    key = _gene_column(frame, scores) if gene is None else gene if gene in frame.columns else None
    if key is None and frame.index.nlevels > 1:
        raise ValueError("The gene table has an index of several levels. Make them columns with reset_index().")
    return as_identifiers(frame.index if key is None else frame[key]).rename("gene"), key


def _gene_column(frame: pd.DataFrame, scores: list[object]) -> object:
    """The column of identifiers, or None for the index."""
    if frame.index.name is not None:
        return None
    named = [name for name in frame.columns if plain_name(name) in GENE_COLUMNS]
    # Seurat makes its row names unique by adding digits, and keeps the real ones in "gene".
    exact = [name for name in named if plain_name(name) in ("gene", "names")]
    if exact or not pd.api.types.is_integer_dtype(frame.index):
        return next(iter(exact), None)
    first = [name for name in frame.columns[:1] if name not in scores and frame[name].dtype.kind in "iO"]
    row_names = [name for name in first if plain_name(name) in ROW_COLUMNS and frame[name].dtype.kind == "O"]
    if not (candidates := row_names + named + first) and isinstance(frame.index, pd.RangeIndex):
        raise ValueError(
            f"The gene table does not name its genes: it has {examples(frame.columns, 12)}. "
            "Put them in the index, or in a column called 'gene'."
        )
    return next(iter(candidates), None)


def _numbers(column: pd.Series, role: str) -> np.ndarray:
    numbers = pd.to_numeric(column, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
    if (words := np.isnan(numbers) & column.notna().to_numpy()).any():
        raise ValueError(f"The column {column.name!r} must hold numbers, and has {examples(column[words])}.")
    if role in ("pval", "padj") and (outside := (numbers < 0) | (numbers > 1)).any():
        raise ValueError(
            f"The column {column.name!r} must hold p-values, from 0 to 1, and has {examples(numbers[outside])}."
        )
    return numbers


def _is_seurat(labels: dict[str, object]) -> bool:
    return plain_name(labels.get("effect")).startswith("avg")


def _signed(table: pd.DataFrame, labels: dict[str, object]) -> tuple[np.ndarray, str] | None:
    """The statistic to rank by, and how to say what it is."""
    column = {role: table[role].to_numpy() for role in table}
    if "effect" not in column:
        return (column["statistic"], repr(labels["statistic"])) if "statistic" in column else None
    sign, signed_by = np.sign(column["effect"]), f"with the sign of {labels['effect']!r}"
    squared = "squared"
    if "statistic" in column:
        # DESeq2 calls its likelihood ratio "stat" too. That is large for genes that fall, and below 0 only by rounding.
        falling = column["statistic"][sign < 0]
        if plain_name(labels["statistic"]) != "stat" or (column["statistic"] < -0.01).any() or not (falling > 0).any():
            return column["statistic"], repr(labels["statistic"])
        squared = "statistic"
    if squared in column:
        return sign * np.sqrt(np.maximum(column[squared], 0)), f"the square root of {labels[squared]!r}, {signed_by}"
    if "pval" in column and not _is_seurat(labels):
        return signed_z(column["pval"], sign), f"the z score of {labels['pval']!r}, {signed_by}"
    return column["effect"], repr(labels["effect"])


def _group_column(frame: pd.DataFrame, others: list[object], genes: pd.Index, labels: dict[str, object]) -> object:
    """The column that says which comparison a row belongs to. One that only labels genes, as up or down, does not."""
    candidates = [name for name in others if plain_name(name) in _GROUP_COLUMNS]
    own = labels.get("statistic") == "statistic"
    if candidates and (_is_seurat(labels) or labels.get("statistic") == "scores" or (own and "group" in others)):
        return "group" if "group" in others else candidates[0]
    if own and others.index("statistic") == 1 and plain_name(others[0]) not in GENE_COLUMNS:
        if "padj_global" in others:  # gene_stats puts its by= column in front, and this one behind.
            return others[0]
        candidates.insert(0, others[0])
    named = genes.notna()
    repeats = genes[named].duplicated().sum()
    for name in candidates + [name for name in others if plain_name(name) == "label"]:  # As MSstats calls it.
        within = pd.MultiIndex.from_arrays([genes[named], frame[name].to_numpy()[named]]).duplicated().sum()
        if repeats - within > named.sum() / 10:
            return name
    return None
