"""Tables of per-gene results, under one set of column names."""

import pandas as pd


def as_gene_table(frame: pd.DataFrame) -> pd.DataFrame:
    """Indexed by gene, with those of ``statistic``, ``effect``, ``pval``, ``padj`` and ``group`` that it has."""
    frame = frame.set_index("gene") if "gene" in frame else frame
    return frame[[column for column in ("group", "statistic", "effect", "pval", "padj") if column in frame]]
