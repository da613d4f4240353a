"""Picking the genes that an over-representation test counts."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from pygsa._messages import (
    NotTestableError,
    check_choice,
    check_count,
    check_numbers,
    check_share,
    keyword,
    option,
    tool,
)
from pygsa.analysis.gene_results import gene_table
from pygsa.record import mention
from pygsa.stats.arrays import Bools, Floats
from pygsa.stats.fits import Fit
from pygsa.stats.multiple_testing import benjamini_hochberg

#: A gene table, or a dict of its columns.
Columns: TypeAlias = Mapping[str, Any] | pd.DataFrame


@dataclass(frozen=True)
class Selection:
    """Genes pass ``direction``, ``padj`` and ``lfc`` first; ``top`` or ``fraction`` then keeps the strongest."""

    top: int | None = None
    fraction: float | None = None
    padj: float | None = None
    lfc: float | None = None
    #: "auto" leaves it to :meth:`suited_to`.
    direction: str = "both"

    def __post_init__(self) -> None:
        check_numbers(Selection.__annotations__, vars(self))
        check_choice("direction", self.direction, ("auto", "both", "up", "down"))
        if self.top is not None:
            check_count("top", self.top)
            if self.fraction is not None:
                raise ValueError(
                    f"{option('top')} and {option('fraction')} both say how many genes to pick. Give one of them."
                )
        for name, share in (("fraction", self.fraction), ("padj", self.padj)):
            if share is not None:
                check_share(name, share, 0.05, whole=True)
        if self.lfc is not None and not self.lfc >= 0:
            raise ValueError(
                f"{keyword('lfc')} is a size and cannot be {self.lfc!r}. For falling genes, add "
                f"{option('direction', 'down')}."
            )

    @property
    def is_default(self) -> bool:
        return (self.top, self.fraction, self.padj, self.lfc) == (None, None, None, None)

    @property
    def given(self) -> str:
        """The options that are set, for a message."""
        return " and ".join(keyword(name) for name, value in vars(self).items() if value not in (None, "both"))

    def suited_to(self, data: Fit | pd.DataFrame) -> "Selection":
        """With a direction. Genes that fall in one group against the rest describe the rest, so those are left out."""
        if self.direction != "auto":
            return self
        markers = isinstance(data, pd.DataFrame) and "against_rest" in data
        return replace(self, direction="up" if markers else "both")

    def __str__(self) -> str:
        """The rule, to finish "picked ..."."""
        padj = 0.05 if self.is_default else self.padj
        parts = (
            self.direction != "both" and f"among those that go {self.direction}",
            padj and f"at a false discovery rate of {100 * padj:g}%",
            self.lfc and f"with an absolute effect of at least {self.lfc:g}",
            self.top and f"as the strongest {self.top:,}",
            self.fraction and f"as the strongest {100 * self.fraction:g}%",
        )
        return ", ".join(part for part in parts if isinstance(part, str))

    def pick(self, table: Columns, genes: pd.Index) -> Bools:
        """Which genes are picked, possibly none."""
        if "selected" in table:
            if not self.is_default or self.direction != "both":
                raise ValueError(f"A list of genes is already a pick: drop {self.given}.")
            return np.asarray(table["selected"], dtype=bool)
        strength = gene_strength(table)
        picked = strength > (0 if "statistic" in table else -np.inf)
        if self.direction != "both":
            signed = _column(table, ("effect", "statistic"), option("direction", self.direction))
            picked &= signed > 0 if self.direction == "up" else signed < 0
        if self.padj is not None or self.is_default:
            picked &= _adjusted(table) <= (self.padj or 0.05)
        if self.lfc is not None:
            picked &= np.abs(_column(table, ("effect",), option("lfc"))) >= self.lfc
        count = self.top if self.fraction is None else max(1, round(self.fraction * len(picked)))
        if count is not None and count < picked.sum():
            cut = np.partition(strength[picked], -count)[-count]
            tied = np.flatnonzero(picked & (strength == cut))
            picked &= strength > cut
            if len(tied) > (places := count - picked.sum()):
                # This depends on the names alone, and unlike the alphabet does not keep gene families together.
                tied = tied[np.argsort(pd.util.hash_array(genes.to_numpy()[tied], categorize=False))[:places]]
            picked[tied] = True
        return picked


def table_for(data: Fit | pd.DataFrame, genes: pd.Index, selection: Selection, statistic: str) -> pd.DataFrame:
    """The gene table of prepared input, if its design has what the selection asks for."""
    if isinstance(data, Fit) and not data.model.signed and (selection.direction != "both" or selection.lfc):
        raise ValueError(f"This design has no direction or fold change. Name a comparison with {option('reference')}.")
    return gene_table(data, genes, statistic) if isinstance(data, Fit) else data


def select(
    data: Fit | pd.DataFrame, genes: pd.Index, selection: Selection, statistic: str
) -> tuple[pd.DataFrame, Bools]:
    """The gene table of prepared input, and the genes picked from it."""
    table = table_for(data, genes, selection, statistic)
    picked = selection.pick(table, table.index)
    if not picked.any():
        rule = (
            "The list is empty"
            if "selected" in table
            else f"No gene passes the cut-off (by default, {option('padj', 0.05)})"
        )
        raise NotTestableError(
            f"{rule}, so there is nothing to count. Pick genes with {option('top')} or {option('fraction')}, or use a "
            f"test that needs no cut-off: {tool('tl.moderated_test')} on expression, or "
            f"{tool('tl.gsea_preranked')} on a ranking."
        )
    rule, count = "" if "selected" in table else str(selection), int(picked.sum())
    mention("picked", f"Picked {count:,} of {len(picked):,} genes {rule}".strip() + ".", count=count, rule=rule)
    return table, picked


def gene_strength(table: Columns) -> Floats:
    """How strongly each gene changed, in either direction. A gene with no result is weakest."""
    if "selected" in table:
        return np.asarray(table["selected"], dtype=float)
    name = next(name for name in ("statistic", "pval", "padj", "effect") if name in table)
    values = np.asarray(table[name], dtype=float)
    return np.nan_to_num(-values if name in ("pval", "padj") else np.abs(values), nan=-np.inf, posinf=np.inf)


def hit_signs(data: Fit | pd.DataFrame, table: pd.DataFrame, picked: Bools, incidence: Any) -> Floats:
    """For each set, 1 or -1 if all its picked genes moved that way, and otherwise 0."""
    signed = [name for name in ("effect", "statistic") if name in table]
    if not signed or (isinstance(data, Fit) and not data.model.signed):
        return np.zeros(incidence.shape[0])
    values = table[signed[0]].to_numpy(dtype=float)
    if "pval" in table and not ((values < 0) | (values > 1)).any():  # shares of variance, from an F test
        return np.zeros(incidence.shape[0])
    return 1.0 * (incidence @ (picked & (values > 0))) - (incidence @ (picked & (values < 0)))


def fold_changes(table: pd.DataFrame, picked: Bools) -> Floats:
    """The picked genes' effects, and 0 for the others."""
    column = next((name for name in ("effect", "statistic") if name in table), None)
    changes = np.where(picked, np.nan if column is None else table[column].to_numpy(dtype=float), 0)
    if not np.isfinite(changes).all():
        raise ValueError(
            f"spia needs a finite log fold change for each picked gene, in 'effect'. Without, use {tool('tl.ora')}."
        )
    return changes


def _adjusted(table: Columns) -> Floats:
    if "padj" in table:
        return np.asarray(table["padj"], dtype=float)
    return benjamini_hochberg(_column(table, ("pval",), f"{option('padj')}, the default,"))


def _column(table: Columns, names: tuple[str, ...], rule: str) -> Floats:
    for name in names:
        if name in table:
            return np.asarray(table[name], dtype=float)
    raise ValueError(
        f"Picking genes by {rule} needs a column {names[0]!r}. Add it, or pick with {option('top')} or "
        f"{option('fraction')}."
    )
