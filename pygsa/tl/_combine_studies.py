"""Evidence combined over independent studies."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy import special

from pygsa._messages import check_choice, examples
from pygsa.analysis.findings import as_results, level_columns
from pygsa.analysis.table import COLUMNS, note_where, plain
from pygsa.stats.arrays import TINY, Ints
from pygsa.stats.multiple_testing import benjamini_hochberg


def combine_studies(tables: Mapping[str, pd.DataFrame], *, rule: str = "fisher") -> pd.DataFrame:
    """Combine the results of independent studies into one table: a meta-analysis of gene sets.

    Only studies that agree in direction add up. One that points the other way counts as p = 1, and ``mixed`` agrees
    with both directions. The results of any test can be combined.

    Parameters
    ----------
    tables
        Each study's whole result table, by name. Tables cut down to their significant rows give biased results.
    rule
        ``"fisher"`` asks whether a set changes in any study, by Fisher's method over the studies that tested it.
        ``"all"`` asks whether it changes in every study, and takes the largest p-value.

    Returns
    -------
    A result table like a test's. ``statistic`` is -2 Σ ln p, and ``effect`` is the mean effect, which is missing if the
    studies used different methods. ``size`` is the largest size, and ``genes`` are those that drive the set in every
    study that agrees. ``studies`` counts those that tested the set, and ``agreeing`` those that have its direction.
    Columns in front, such as ``cell_type``, are matched too; ``padj`` is then within each of their levels, and
    ``padj_global`` over all rows.

    Examples
    --------
    Two halves of one study stand in for two studies here.

    >>> adata = pygsa.datasets.golub()
    >>> design = pygsa.Design("subtype", reference="ALL")
    >>> halves = {"first": adata[::2], "second": adata[1::2]}
    >>> tables = {name: pygsa.tl.fry(half, "hallmark", design) for name, half in halves.items()}
    >>> pygsa.tl.combine_studies(tables)[["gene_set", "agreeing", "padj"]].head(3)
                      gene_set  agreeing      padj
    0     HALLMARK_COAGULATION         2  0.000003
    1      HALLMARK_COMPLEMENT         2  0.000004
    2  HALLMARK_UV_RESPONSE_UP         2  0.000510
    """
    if not isinstance(tables, Mapping) or len(tables) < 2:
        raise ValueError("Give at least two studies, as a dict from each name to its result table.")
    check_choice("rule", rule, ("fisher", "all"))
    keys = _keys(tables)
    stacked = pd.concat(map(as_results, tables.values()), ignore_index=True).sort_values("pval", kind="stable")
    evidence = -2 * np.log(stacked["pval"].clip(TINY, 1))
    stacked = stacked.assign(
        up=evidence * (stacked["direction"] != "down"), down=evidence * (stacked["direction"] != "up")
    )
    sums = stacked.groupby(keys, observed=True)[["up", "down"]].transform("sum")
    stacked["side"] = np.select([sums["up"] > sums["down"], sums["up"] < sums["down"]], ["up", "down"], "mixed")
    stacked["statistic"] = sums.max(axis=1)
    stacked["agrees"] = (stacked["direction"] == stacked["side"]) | (stacked["direction"] == "mixed")
    stacked["pval"] = stacked["pval"].where(stacked["agrees"], 1)
    groups, agrees = stacked.groupby(keys, observed=True, as_index=False), stacked["agrees"].to_numpy()
    table = groups.agg(
        description=("description", "first"),
        size=("size", "max"),
        statistic=("statistic", "first"),
        effect=("effect", "mean"),
        direction=("side", "first"),
        pval=("pval", "max"),
        studies=("agrees", "size"),
        agreeing=("agrees", "sum"),
    )
    missing = table["studies"] < len(tables)
    fisher = special.chdtrc(2 * table["studies"], table["statistic"]).clip(TINY, 1)
    table = table.assign(
        effect=table["effect"] if stacked["method"].nunique() <= 1 else np.nan,
        pval=fisher if rule == "fisher" else table["pval"].mask(missing, 1),
        genes=_common_genes(groups.ngroup().to_numpy()[agrees], stacked["genes"][agrees], len(table)),
        method="combine_studies",
        # The weaker claim of the two kinds is all that a mixture supports.
        hypothesis="competitive" if (stacked["hypothesis"] == "competitive").all() else "self-contained",
        unit="samples" if (stacked["unit"] == "samples").all() else "genes",
        note=note_where(missing, "not every study tested this set"),
    )
    table["padj"], extra = benjamini_hochberg(table["pval"].to_numpy(dtype=float)), ["studies", "agreeing"]
    if levels := keys[:-1]:
        within = table.groupby(levels, observed=True)["pval"].transform(lambda own: benjamini_hochberg(own.to_numpy()))
        table, extra = table.assign(padj_global=table["padj"], padj=within), [*extra, "padj_global"]
    return plain(table[[*levels, *COLUMNS, *extra]].sort_values(["pval", "gene_set"], kind="stable", ignore_index=True))


def _keys(tables: Mapping[str, pd.DataFrame]) -> list[str]:
    """The columns that identify a row: ``gene_set`` and those in front of it."""
    keys = None
    for name, table in tables.items():
        if lacking := [column for column in COLUMNS if column not in getattr(table, "columns", ())]:
            raise ValueError(f"The table of {name!r} lacks {examples(lacking)}. Give the result table of a set test.")
        own = [*level_columns(table), "gene_set"]
        if own != (keys := keys or own):
            raise ValueError(f"The table of {name!r} has rows by {examples(own)}, and the first by {examples(keys)}.")
        if table.duplicated(keys).any() or not table["pval"].between(0, 1).all():
            raise ValueError(
                f"The table of {name!r} must have one row and one p-value per set. Give one method's rows."
            )
    return keys or []


def _common_genes(groups: Ints, texts: pd.Series, count: int) -> list[str]:
    """For each group, the genes that all of its texts list, in the order of the first."""
    common: dict[int, list[str]] = {}
    for group, text in zip(groups.tolist(), texts.tolist(), strict=True):
        genes = text.split(";")
        common[group] = list(filter(set(genes).__contains__, common[group])) if group in common else genes
    return [";".join(common.get(group, ())) for group in range(count)]
