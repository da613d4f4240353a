"""Gene tables that would give a confident, wrong answer: those that were cut, and scores that are no ranking."""

import numpy as np
import pandas as pd

from pygsa._messages import NoUniverseError, option, tool
from pygsa.methods import Method
from pygsa.record import mention, warn
from pygsa.stats.arrays import Floats

# Fewer genes may all be strong, or all rise, by chance.
_FEWEST_TO_JUDGE = 20
# Among all tested genes, some have nothing to show: a p-value above this, or a log fold change below that.
_LARGE_P, _SMALL_CHANGE = 0.5, 0.1
# The weakest score of a whole ranking is far under this share of the median one.
_WEAKEST_SHARE = 0.4
_MANY_TIES = 0.2


def check_scores(table: pd.DataFrame) -> None:
    """Refuse scores of which the largest are not the genes that rose most. An ``effect`` is taken at its word."""
    if "statistic" not in table or table["statistic"].equals(table.get("effect")):
        return
    scores = _finite(table["statistic"])
    as_effect = "If large values do mark the genes of interest, name the scores 'effect'."
    if _are_pvalues(scores):
        raise ValueError(
            "These scores look like p-values, which would put the least significant genes at the top. Rank by a signed "
            f"statistic such as t, or name them 'pval' and count the significant genes with {tool('tl.ora')}. "
            f"{as_effect}"
        )
    if "pval" not in table and _are_expression(scores):
        raise ValueError(
            "These scores look like the expression of one sample, so every well-expressed set would pass. Give all "
            f"samples with a design, or a ranking by change; pygsa.tl.score scores single samples. {as_effect}"
        )


def check_whole(table: pd.DataFrame, method: Method) -> None:
    """Refuse a filtered table, which is neither a universe nor a whole ranking."""
    if (sign := _sign_of_a_filter(table)) is None:
        return
    fix = f"Give all the genes that were tested as {option('universe')}"
    if "list" not in method.takes:
        fix = f"{method.name} needs them all. Use {tool('tl.ora')} with the tested genes as {option('universe')}"
    raise NoUniverseError(
        f"The gene table is filtered: {sign}, so some tested genes are missing. {fix}, or save the whole table "
        "(in scanpy, without n_genes; in Seurat, with logfc.threshold=0, return.thresh=1 and only.pos=FALSE)."
    )


def report_ties(table: pd.DataFrame) -> None:
    """Record how many genes the ranking cannot tell apart."""
    if "statistic" in table and (share := float(table["statistic"].dropna().duplicated(keep=False).mean())) > 0:
        text = f"{share:.1%} of the genes have the same score as another. Tied genes are treated alike."
        (warn if share > _MANY_TIES else mention)("ties", text, share=share)


def _finite(column: pd.Series) -> Floats:
    values = column.to_numpy(dtype=float)
    return values[np.isfinite(values)]


def _are_pvalues(scores: Floats) -> bool:
    sizes = np.abs(scores[scores != 0])
    if not sizes.size or sizes.max() > 1 or not np.ptp(scores):
        return False
    # With the sign of a change, they differ from correlations by reaching both 1 and far towards 0.
    return bool(scores.min() >= 0 or (np.mean(sizes > 0.9) > 0.01 and np.mean(sizes < 1e-4) > 0.01))


def _are_expression(scores: Floats) -> bool:
    """Counts and their like are never negative, and a few are far above the rest."""
    if len(scores) < _FEWEST_TO_JUDGE or scores.min() < 0 or not scores.any():
        return False
    skew = scores.max() / np.median(scores[scores > 0])
    return bool(skew > 5 and (scores.max() > 1000 or (scores % 1 == 0).all()))


def _sign_of_a_filter(table: pd.DataFrame) -> str | None:
    """What shows that a table of results lacks some of the tested genes, if anything does."""
    column = next((name for name in ("pval", "padj") if name in table), None)
    if column is None:
        return _sign_of_a_cut(table["statistic"]) if "statistic" in table and "effect" not in table else None
    if table[column].count() < _FEWEST_TO_JUDGE:
        return None
    if table[column].max() <= _LARGE_P:
        return f"no {column} is above {table[column].max():.2g}"
    if "effect" not in table:
        return None
    effect = table["effect"]
    # Seurat, whose tables are ranked by fold change, filters on that too.
    if effect.equals(table.get("statistic")) and effect.abs().min() >= _SMALL_CHANGE:
        return f"no log fold change is within {_SMALL_CHANGE} of 0"
    # Without a direction, the effect is a share of the variance: positive, but at most 1.
    if effect.count() >= _FEWEST_TO_JUDGE and (effect.max() < 0 or (effect.min() > 0 and effect.max() > 1)):
        return "every gene moves the same way"
    return None


def _sign_of_a_cut(scores: pd.Series) -> str | None:
    sizes = np.abs(_finite(scores))
    if len(np.unique(sizes)) < _FEWEST_TO_JUDGE or sizes.min() < _WEAKEST_SHARE * np.median(sizes):
        return None
    return f"no score is within {sizes.min():.3g} of 0 (if the ranking is whole, name the scores 'effect')"
