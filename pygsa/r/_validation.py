"""The outcome of putting one question to pygsa and to R."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from pygsa._messages import check_choice
from pygsa.r._quantity import AGREES, DERIVED, DIFFERS, OWN_R, R_FAULT, column_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_STYLES = {AGREES: ("#0072B2", "o"), R_FAULT: ("#999999", "s"), DIFFERS: ("#D55E00", "X")}
# The plot's range, in tolerances. Equal values sit at its left end.
_LEAST_SHOWN, _MOST_SHOWN = 1e-8, 1e4
_OWN_R_MEANS = "Our own R was written for pygsa from the definition. It can find a slip, but not a misread method."


@dataclass(frozen=True, eq=False, repr=False)
class Validation:
    """How pygsa and R compare on one question, as :func:`validate` returns it.

    Print it for the verdict and a summary. ``passed`` says whether they agree, ``failures`` lists the values that
    differ, and ``table`` has every value that was compared.
    """

    method: str
    #: A row per set (or gene, or sample) and quantity: ``name``, ``quantity``, ``referee``, ``ours``, ``r``,
    #: ``difference``, ``tolerance``, ``verdict`` (``agrees``, ``differs`` or ``known R fault``) and ``note``, which
    #: gives the fault. The referee is a published R package, ``our own R``, or ``other columns`` for a column such as
    #: ``padj`` that follows from others.
    table: pd.DataFrame
    #: Of pygsa, R and the R packages used.
    versions: dict[str, str]
    #: The run times of ``"pygsa"`` and ``"R"``. R's is for the check, which may be more work than its usual call.
    seconds: dict[str, float]
    #: The numeric columns of a set test's table that were not compared.
    unchecked: tuple[str, ...] = ()

    @property
    def referees(self) -> tuple[str, ...]:
        """Who judged the p-values or, for a tool without any, the results: R packages, then ``our own R``."""
        judged = self.table[(self.table["referee"] != DERIVED) & (self.table["verdict"] != R_FAULT)]
        pvalues = judged[judged["quantity"].map(column_of) == "pval"]
        return tuple(sorted(set((pvalues if len(pvalues) else judged)["referee"]), key=lambda by: (by == OWN_R, by)))

    @property
    def passed(self) -> bool:
        """Whether something agrees, and nothing differs but through a known fault of R."""
        verdicts = set(self.table["verdict"])
        return AGREES in verdicts and DIFFERS not in verdicts

    def __bool__(self) -> bool:
        return self.passed

    @property
    def failures(self) -> pd.DataFrame:
        """The rows that differ."""
        return self.table[self.table["verdict"] == DIFFERS]

    @property
    def summary(self) -> pd.DataFrame:
        """A row per quantity: its referee, the count of each verdict, and the largest difference but for R's faults."""
        verdicts, quantities = self.table["verdict"], self.table["quantity"]
        counts = pd.DataFrame({verdict: verdicts == verdict for verdict in (AGREES, DIFFERS, R_FAULT)})
        worst = self.table["difference"].abs().where(verdicts != R_FAULT).groupby(quantities, sort=False).max()
        referees = self.table["referee"].groupby(quantities, sort=False).agg(lambda by: ", ".join(by.unique()))
        counts = counts.groupby(quantities, sort=False).sum()
        return pd.concat([referees, counts, worst.rename("worst difference")], axis=1)

    def __repr__(self) -> str:
        referees = " and ".join(by if by == OWN_R else f"the published R package {by}" for by in self.referees)
        lines = [
            f"{self.method} {'agrees' if self.passed else 'DOES NOT AGREE'} with {referees or 'R'}.",
            *[_OWN_R_MEANS] * bool((self.table["referee"] == OWN_R).any()),
            self.summary.rename_axis(None).to_string(float_format="{:.2g}".format),
            *[f"Not compared: {', '.join(self.unchecked)}."] * bool(self.unchecked),
            *(f"Known R fault: {reason}" for reason in self.table["note"].unique() if reason),
            ", ".join(f"{name} {version}" for name, version in self.versions.items()),
            ", ".join(f"{side} took {seconds:.2f} s" for side, seconds in self.seconds.items()),
        ]
        if len(self.failures):
            lines.append(self.failures.drop(columns=["verdict", "note"]).head(10).to_string(index=False))
        return "\n".join(lines)

    def plot(self, quantity: str | None = None, *, ax: "Axes | None" = None) -> "Axes":
        """Draw how closely pygsa and R agree.

        Parameters
        ----------
        quantity
            One of the quantities in ``table``, such as ``"pval"``, to draw pygsa's values against R's. By default,
            every difference is drawn as a multiple of its tolerance.
        ax
            The matplotlib axes to draw on. By default, a new figure is made.

        Returns
        -------
        The matplotlib axes.

        Examples
        --------
        >>> adata = pygsa.datasets.golub()
        >>> design = pygsa.Design("subtype", reference="ALL")
        >>> ax = pygsa.r.validate("camera", adata, "hallmark", design).plot()
        """
        import matplotlib.pyplot as plt

        rows, quantities = pd.factorize(self.table["quantity"])
        if quantity is not None:
            check_choice("quantity", quantity, quantities)
        if ax is None:
            size = (7, 1.8 + 0.35 * len(quantities)) if quantity is None else (4.5, 4.5)
            ax = plt.subplots(figsize=size, layout="constrained")[1]
        if quantity is None:
            table, gaps = self.table, self.table["difference"].abs()
            shares = (gaps / table["tolerance"].clip(lower=1e-300)).fillna(_MOST_SHOWN)
            x = shares.clip(_LEAST_SHOWN, _MOST_SHOWN).to_numpy()
            y = rows + np.random.default_rng(0).uniform(-0.25, 0.25, len(rows))
            ax.axvline(1, color="0.3", linewidth=1, linestyle="--")
            ax.set(xscale="log", xlim=(_LEAST_SHOWN / 3, _MOST_SHOWN * 3), ylim=(len(quantities) - 0.5, -0.5))
            ax.set_xticks([_LEAST_SHOWN, 1e-4, 1, _MOST_SHOWN], ["≤ 10⁻⁸ or equal", "10⁻⁴", "1", "≥ 10⁴"])
            ax.set_yticks(range(len(quantities)), quantities, parse_math=False)
            ax.set_xlabel("Difference from R, as a multiple of the tolerance")
        else:
            table = self.table[self.table["quantity"] == quantity]
            x, y = table["r"].to_numpy(), table["ours"].to_numpy()
            if (x > 0).all() and (y > 0).all() and x.max() > 100 * x.min():
                ax.set(xscale="log", yscale="log")
            ends = [table["r"].min(), table["r"].max()]
            ax.plot(ends, ends, color="0.3", linewidth=1, linestyle="--")
            ax.set(xlabel=f"{quantity} in R", ylabel=f"{quantity} in pygsa")
        for verdict, (color, marker) in _STYLES.items():
            if (shown := (table["verdict"] == verdict).to_numpy()).any():
                label = f"{verdict} ({shown.sum():,})"
                ax.scatter(x[shown], y[shown], s=14, c=color, marker=marker, linewidths=0, label=label, rasterized=True)
        ax.set_title(f"{self.method} against {' and '.join(self.referees) or 'R'}", loc="left", pad=22)
        ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3, frameon=False, borderpad=0, handletextpad=0)
        ax.spines[["top", "right"]].set_visible(False)
        return ax
