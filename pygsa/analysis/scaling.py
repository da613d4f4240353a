"""From samples as they were read to the values that a model is fitted to."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pygsa._messages import NotTestableError, option
from pygsa.analysis.samples import Samples
from pygsa.matrix.counts import normalize_counts, report_log_cpm
from pygsa.record import warn
from pygsa.stats.arrays import Floats, Ints
from pygsa.stats.model import Model
from pygsa.stats.per_gene.normalization import common_depth, thinned


@dataclass(frozen=True, eq=False)
class Scaled:
    """Samples × genes on the scale on which they are tested. NaN is a missing value."""

    x: Floats
    genes: pd.Index
    #: Where each gene is in the AnnData.
    columns: Ints
    #: Whether a gene's variance follows its mean.
    trend: bool
    #: Whether the user asked for the values to be taken as they are.
    as_given: bool
    #: The counts behind ``x``, if it is log-CPM, and each sample's library size times its TMM factor.
    counts: Floats | None = None
    libraries: Floats | None = None


def scaled(samples: Samples, members: Ints, model: Model) -> Scaled:
    """These rows of the samples, which are those of the model, normalised as what they hold calls for."""
    x = samples.x if len(members) == len(samples.x) else samples.x[members]
    names, columns, counts, libraries = samples.obs.index[members], np.arange(x.shape[1]), None, None
    if samples.counts:
        if samples.normalize == "auto":
            x = _at_even_depth(x, names, samples.genes, model)
        # Library sizes come from every gene, so that a mask does not change the values of the genes it keeps.
        values, expressed, factors = normalize_counts(x, names, model.smallest_group)
        report_log_cpm(expressed)
        x, counts, columns = values, x[:, expressed], columns[expressed]
        libraries = counts.sum(axis=1) * factors
    if not (wanted := samples.wanted[columns]).all():
        if not wanted.any():
            raise NotTestableError(
                f"No gene in {option('mask')} or {option('universe')} is expressed. Widen it, or pass "
                f"{option('normalize', False)}."
            )
        x, columns = x.compress(wanted, axis=1), columns[wanted]
        counts = None if counts is None else counts.compress(wanted, axis=1)
    as_given = samples.normalize != "auto"
    return Scaled(x, samples.genes[columns], samples.columns[columns], samples.counts, as_given, counts, libraries)


def _at_even_depth(counts: Floats, samples: pd.Index, genes: pd.Index, model: Model) -> Floats:
    depth = common_depth(counts.sum(axis=1), model)
    if depth is None:
        return counts
    warn(
        "thinned",
        "Library size differs over threefold with the outcome, which would look like a change in every weakly "
        f"expressed gene, so deeper libraries are thinned to {depth:,.0f} counts. {option('normalize', True)} keeps "
        "them whole.",
    )
    # In order of name, so that the reads kept do not depend on the order of rows or columns.
    by_name = np.ix_(*(np.argsort(names.to_numpy().astype(str), kind="stable") for names in (samples, genes)))
    even = np.empty_like(counts)
    even[by_name] = thinned(counts[by_name], depth)
    return even
