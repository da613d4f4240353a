"""Result tables in which a quantity is spread over several columns. The others need only their columns' names."""

import numpy as np
import pandas as pd
from scipy.special import ndtri

from pygsa.io.columns import plain_name
from pygsa.record import mention
from pygsa.stats.arrays import TINY, Floats

#: Behind a comparison's name and |, as MAGeCK's MLE has them.
_PER_COMPARISON = {"statistic": "z", "effect": "beta", "pval": "wald-p-value", "padj": "wald-fdr"}


def signed_z(pval: Floats, sign: Floats) -> Floats:
    """The z score of a two-sided p-value."""
    return -sign * ndtri(np.maximum(pval / 2, TINY))


def is_spread(name: str) -> bool:
    """Whether it is a column of numbers that :func:`gathered` reads."""
    quantities = (*_PER_COMPARISON.values(), "p-value", "fdr", "lfc")
    return name == "test_stat" or ("|" in name and name.rpartition("|")[2] in quantities)


def gathered(frame: pd.DataFrame) -> pd.DataFrame:
    """The table with a row for each gene and comparison, and a column for each quantity."""
    columns = {plain_name(name): frame[name] for name in frame}
    if "statistic" in columns:
        return frame
    if {"negpvalue", "pospvalue", "negfdr", "posfdr"} <= set(columns):
        return frame.assign(**_both_tails(columns))
    if {"sample1", "sample2", "status", "teststat", "log2foldchange", "pvalue", "qvalue"} <= set(columns):
        return frame.assign(**_cuffdiff(columns))
    parts = [
        frame.assign(group=label, **{role: frame[f"{label}|{name}"] for role, name in _PER_COMPARISON.items()})
        for label in dict.fromkeys(str(name).rpartition("|")[0] for name in frame)
        if all(f"{label}|{name}" in frame for name in _PER_COMPARISON.values())
    ]
    if len(parts) < 2:
        return parts[0].drop(columns="group") if parts else frame
    return pd.concat(parts, ignore_index=isinstance(frame.index, pd.RangeIndex))


def _both_tails(columns: dict[str, pd.Series]) -> dict[str, Floats]:
    """MAGeCK tests for depletion and for enrichment. A gene takes the side with the smaller p-value."""
    falling, rising = (columns[f"{side}pvalue"].to_numpy(dtype=float) for side in ("neg", "pos"))
    # Šidák's correction. Both can be above a half, so doubling the smaller would tie a fifth of the genes at 1.
    smaller, sign = np.minimum(falling, rising), np.sign(falling - rising)
    pval = smaller * (2 - smaller)
    found = {"statistic": signed_z(pval, sign), "pval": pval}
    for role, name in {"padj": "fdr", "effect": "lfc"}.items():
        if f"neg{name}" in columns:
            found[role] = np.where(sign > 0, columns[f"pos{name}"], columns[f"neg{name}"])
    mention("ranked_by", "Genes are ranked by the z score of the smaller one-sided p-value. Up means enriched.")
    return found


def _cuffdiff(columns: dict[str, pd.Series]) -> dict[str, np.ndarray]:
    tested = ~columns["status"].isin(["NOTEST", "LOWDATA", "HIDATA", "FAIL"]).to_numpy()
    effect, statistic, pval, padj = (
        np.where(tested, columns[name].to_numpy(dtype=float), np.nan)
        for name in ("log2foldchange", "teststat", "pvalue", "qvalue")
    )
    # Early releases give the statistic the opposite sign. A gene that is absent from one side has only a p-value.
    usable, sign = np.abs(statistic) < 1e300, np.sign(effect)
    statistic = np.where(usable, sign * np.abs(statistic), signed_z(pval, sign))
    found = {"statistic": statistic, "effect": effect, "pval": pval, "padj": padj}
    groups = columns["sample2"].astype(str) + " vs " + columns["sample1"].astype(str)
    mention(
        "ranked_by", f"Genes are ranked by 'test_stat', for {', '.join(groups.unique())}. Up is higher in the first."
    )
    return found | {"group": groups.to_numpy()} if groups.nunique() > 1 else found
