"""Samples in memory, put on a log scale as what they hold calls for."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from pygsa._messages import NotTestableError, option
from pygsa.matrix.contents import Contents
from pygsa.matrix.counts import normalize_counts
from pygsa.matrix.unlogging import Unlog
from pygsa.record import mention, warn
from pygsa.stats.arrays import Bools, Floats
from pygsa.stats.per_gene import linear_values


@dataclass(frozen=True, eq=False)
class Logs:
    """Samples × the genes that were kept. NaN is a missing value."""

    x: Floats
    kept: Bools
    #: Whether a gene's variance follows its mean.
    trend: bool
    #: The counts behind ``x``, if it is log-CPM, and each sample's library size times its TMM factor.
    counts: Floats | None = None
    libraries: Floats | None = None
    #: What was added to linear values before their log was taken.
    prior: float = 0.0

    def only(self, wanted: Bools) -> "Logs":
        """Those of its genes that are wanted."""
        if wanted.all():
            return self
        kept = self.kept.copy()
        kept[self.kept] = wanted
        counts = None if self.counts is None else self.counts.compress(wanted, axis=1)
        return replace(self, x=self.x.compress(wanted, axis=1), kept=kept, counts=counts)


def unlogged(x: Floats, held: Contents, reason: str) -> tuple[Floats, Contents]:
    """Logs of normalised counts on a linear scale again."""
    warn("unlogged", f"The matrix holds {held.words}, {reason}, so the log was undone.", held=held.kind)
    # Where the base is unknown, 2 gives the values their own scale back when they are logged again.
    return (held.unlog or Unlog(2.0)).linear(x).toarray(), Contents(x, "linear", Unlog(), held.recoverable)


def as_counts_if_possible(x: Floats, held: Contents, subject: str = "The matrix") -> tuple[Floats, Contents]:
    """The counts behind linear values, where each row is a multiple of them. Counts with gaps are merely linear."""
    if held.kind == "counts" and not held.stated and np.isnan(x).any():
        return x, Contents(x, "linear")
    if held.kind != "linear" or not held.recoverable:
        return x, held
    counts, units = Unlog().counts_and_units(x)
    if np.isnan(units).any():
        return x, held
    text = f"{subject} holds normalised counts, such as CPM, and the counts themselves were worked out from them."
    mention("recovered", text, held="linear")
    return counts.toarray(), Contents(x, "counts")


def on_log_scale(
    x: Floats,
    held: Contents,
    samples: pd.Index,
    smallest_group: float,
    subject: str = "The matrix",
    name: str = "normalize",
) -> Logs:
    """Counts, linear values and intensities as normalised logs, and the rest as it is. ``name`` is the option's."""

    def report(kept: Bools, done: str, **facts: bool) -> None:
        text = f"{subject} holds {held.words}: {done}. {option(name, False)} takes values as they are."
        warn("normalized", text, held=held.kind, kept=int(kept.sum()), **facts)

    if held.kind == "counts":
        values, kept, factors = normalize_counts(x, samples, smallest_group)
        tmm = bool((factors != 1).any())
        done = "normalised them to log2 counts per million" + " (TMM log-CPM)" * tmm
        report(kept, f"kept the {kept.sum():,} of {len(kept):,} genes that have enough reads, and {done}", tmm=tmm)
        counts = x if kept.all() else x.compress(kept, axis=1)
        return Logs(values, kept, True, counts, counts.sum(axis=1) * factors)
    if held.kind not in ("linear", "intensities") or np.isinf(x).any():
        if not held.stated:
            mention("held", f"{subject} holds {held.words}, which were taken as they are.", held=held.kind)
        return Logs(x, np.ones(x.shape[1], dtype=bool), held.kind == "log1p" and held.unlog is not None)
    if not (x > 0).any():
        raise NotTestableError(f"{subject} has no value above 0, so it cannot hold {held.words}.")
    if held.kind == "intensities":
        (values, kept), prior = linear_values.logged_intensities(x), 0.0
        done = "took 0 as missing, took log2 and normalised the samples by their median ratios"
    else:
        values, kept, prior = linear_values.logged(x, smallest_group)
        done = "took log2 and normalised the samples"
    if not kept.any():
        raise NotTestableError(
            f"{subject} holds {held.words}, but no gene is expressed in {smallest_group:.0f} samples. To take the "
            f"values as they are, pass {option(name, False)}."
        )
    report(kept, f"kept {kept.sum():,} of {len(kept):,} genes, {done}")
    return Logs(values, kept, True, prior=prior)
