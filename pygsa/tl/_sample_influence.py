"""Each sample's part in the global test."""

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import special

from pygsa._docstrings import TESTS, documented
from pygsa._messages import NotTestableError
from pygsa.analysis.global_tests import moment_columns
from pygsa.analysis.one_set import begin_inside, inside_sets
from pygsa.analysis.options import Mask, Normalize, SetsLike, Shared
from pygsa.analysis.score_rows import Weights, adjusted_genes
from pygsa.analysis.study import Study
from pygsa.design import Design
from pygsa.sets.matched import MatchedSets
from pygsa.stats.arrays import TINY, Floats
from pygsa.stats.model import sum_squares
from pygsa.stats.quadratic.score_tests import LinearNull


@documented(TESTS)
def sample_influence(
    adata: AnnData,
    sets: SetsLike | list[str],
    design: Design,
    gene_set: str | None = None,
    *,
    scale: bool = False,
    weights: Weights = None,
    layer: str | None = None,
    mask: Mask = None,
    gene_symbols: str | None = None,
    normalize: Normalize = "auto",
) -> pd.DataFrame:
    """Show which samples fit the pattern that a set's :func:`global_test` found, and which go against it.

    A sample supports the test when the samples that resemble it in the set's expression also resemble it in the
    outcome. This uses the linear model, whatever the outcome.

    Parameters
    ----------
    sets
        Gene sets, in any form that a test takes, or one list of genes.
    gene_set
        The name of the set to look into. By default, all of them.
    scale, weights
        As in :func:`global_test`.

    Returns
    -------
    A row per set and sample, the strongest support first, which :func:`pygsa.pl.sample_influence` draws.

    - ``outcome`` is the sample's group or class, or else whether it is above or below what the covariates predict.
    - ``statistic``, ``expected`` and ``std_dev`` are its support and what chance would give, where ``expected``
      averages 1 over the samples. ``z`` is negative for a sample that looks like those of another outcome.
    - ``pval`` is the normal tail of ``z``: one more test of the whole set, which leans on this sample.

    References
    ----------
    Goeman, van de Geer and van Houwelingen (2006), Testing against a high dimensional alternative, JRSS B 68, 477.

    Examples
    --------
    The samples that fit least:

    >>> adata = pygsa.datasets.golub()
    >>> design = pygsa.Design("subtype", reference="ALL")
    >>> samples = pygsa.tl.sample_influence(adata, "hallmark", design, "HALLMARK_COMPLEMENT")
    >>> samples[["sample", "outcome", "z"]].tail(3).round(1)
        sample outcome    z
    35  ALL_06     ALL -0.7
    36  ALL_02     ALL -3.6
    37  ALL_12     ALL -4.5
    """
    run = begin_inside(adata, sets, design, gene_set, Shared(layer, mask, gene_symbols, normalize, 1, None))

    def split(study: Study, matched: MatchedSets) -> pd.DataFrame:
        if not len(matched):
            raise NotTestableError("No gene of the set is in the data. Choose a set that was tested.")
        x = adjusted_genes(study.fit, matched.genes, scale, run.by_label(weights))
        return pd.concat(_samples(study, x[:, matched.members(row)], name) for row, name in enumerate(matched.names))

    return inside_sets(run, "sample_influence", split)


def _samples(study: Study, x: Floats, name: str) -> pd.DataFrame:
    model, residuals, others = study.model, LinearNull(study.model).residuals, x @ x.T
    lengths = np.sqrt(sum_squares(residuals.T))
    expected = others.diagonal() * lengths
    np.fill_diagonal(others, 0)
    support = (others @ residuals * residuals).sum(axis=1) / np.where(lengths > 1e-12, lengths, np.inf)
    deviation = np.sqrt(sum_squares(model.residualize(others)) / (model.null_df * residuals.shape[1]))
    columns = moment_columns(*np.array([expected + support, expected, deviation]) / max(expected.mean(), TINY))
    outcome = np.where(residuals[:, 0] > 0, "higher", "lower")
    table = {
        "gene_set": name,
        "sample": study.obs.index.astype(str),
        "outcome": np.array(model.levels)[model.outcome.astype(int)] if model.levels else outcome,
        **columns,
        "pval": np.maximum(special.ndtr(-columns["z"]), TINY),
    }
    return pd.DataFrame(table).sort_values(["z", "sample"], ascending=[False, True])
