"""The rotation test."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from anndata import AnnData

from pygsa._docstrings import TESTS, documented
from pygsa.analysis.options import Mask, Normalize, Rng, SetsLike, resampling
from pygsa.analysis.run import Call
from pygsa.analysis.table import Rows, rows
from pygsa.design import Design
from pygsa.methods import ROAST
from pygsa.sets.matched import MatchedSets
from pygsa.sets.weights import absolute, with_values
from pygsa.stats.arrays import Floats, Ints
from pygsa.stats.climbs import Statistics
from pygsa.stats.draws import random_directions
from pygsa.stats.fits.least_squares import LeastSquares
from pygsa.stats.multiple_testing import benjamini_hochberg
from pygsa.stats.per_set.rotation import Effects
from pygsa.stats.resampling import Resampling, resample
from pygsa.stats.set_sums import set_sums, used_genes
from pygsa.stats.sketches import Sketched, exact_sketch
from pygsa.stats.splitting import Splitting


@documented(TESTS)
def roast(
    adata: AnnData,
    sets: SetsLike,
    design: Design,
    *,
    layer: str | None = None,
    mask: Mask = None,
    gene_symbols: str | None = None,
    normalize: Normalize = "auto",
    min_size: int = 15,
    max_size: int | None = 500,
    permutations: int = 1000,
    max_permutations: int | None = None,
    rng: Rng = 0,
    n_jobs: int | None = None,
    key_added: str | None = None,
) -> pd.DataFrame:
    """Find the gene sets whose genes change at all, by limma's rotation test.

    In place of shuffling the samples, it rotates their residuals at random. That assumes roughly normal errors, and in
    return gives small p-values even from three samples against three. :func:`fry` asks the same question more quickly.

    The null hypothesis is self-contained: none of the set's genes changes. Samples are the replicates. Members count by
    their weights, as with limma's ``gene.weights``, so for a signed set, up means active.

    Parameters
    ----------
    permutations
        How many rotations every set gets.

    Returns
    -------
    {result_table}

    ``statistic`` and ``effect`` are the mean moderated t of the set's genes, as a z score. ``pval`` is two-sided.
    ``pval_mixed`` and ``padj_mixed`` also find sets in which some genes rise while others fall. ``share_up`` and
    ``share_down`` are the shares of the genes whose z is beyond ±√2.

    {permutation_columns}

    References
    ----------
    Wu et al. (2010), ROAST: rotation gene set tests for complex microarray experiments, Bioinformatics 26, 2176.

    Examples
    --------
    >>> adata = pygsa.datasets.golub()
    >>> design = pygsa.Design("subtype", reference="ALL")
    >>> table = pygsa.tl.roast(adata, "hallmark", design)
    >>> table.set_index("gene_set").nlargest(3, "effect")[["size", "direction", "effect"]].round(2)
                                      size direction  effect
    gene_set
    HALLMARK_TNFA_SIGNALING_VIA_NFKB    84        up    1.89
    HALLMARK_HEME_METABOLISM            57        up    1.36
    HALLMARK_COAGULATION                37        up    1.24
    """
    call = Call(adata, sets, design, layer, mask, gene_symbols, normalize, min_size, max_size, n_jobs, key_added)
    plan = resampling(permutations, max_permutations, rng, n_jobs)
    return call.test(ROAST, compute, plan=plan)


def compute(fit: LeastSquares, sets: MatchedSets, *, plan: Resampling) -> Rows:
    effects, count = Effects(fit), len(sets)

    # Each set stands twice, for its mean z and its mean |z|, so that both tests share every rotation.
    # Rotations never tie with the data, so single precision is enough for them.
    def null_for(active: Ints, dtype: type = np.float32) -> Callable[[Floats], Floats]:
        genes, incidence = used_genes(sets.weighted[active % count])
        signed, mixed = incidence[active < count], absolute(incidence[active >= count])
        z_scores, sizes = effects.scorer(genes, dtype), sets.sizes[active % count]

        def null(directions: Floats) -> Floats:
            z = np.asfortranarray(z_scores(directions[:, 0]), dtype=np.float64)
            return np.hstack([set_sums(signed, z), set_sums(mixed, np.abs(z))]) / sizes

        return null

    def sketches() -> Statistics:
        def mean_z(some: Sketched) -> Floats:
            z = effects.z_scores(some.scores)
            np.abs(z, out=z, where=(some.rows >= count).repeat(some.sizes[:, 0])[:, None])
            return some.members @ z / some.sizes

        assert draws.space
        twice = sets.weighted[np.arange(2 * count) % count]
        return exact_sketch(effects.slopes(every_gene), draws.space).of_sets(twice, mean_z)

    draws, every_gene = random_directions(fit.model, fit.df + 1, plan.rng), np.arange(len(sets.genes))
    contrast = np.eye(1, effects.df + 1)
    observed = null_for(np.arange(2 * count), np.float64)(contrast[None])[0]
    tally = resample(
        observed,
        null_for,
        draws,
        plan,
        tail="magnitude",
        split=Splitting(sketches=sketches, second_from=count),
    )
    mean, z = observed[:count], effects.scorer(every_gene)(contrast)[0]
    return rows(
        sets,
        statistic=mean,
        effect=mean,
        sign=mean,
        pval=tally.pval[:count],
        genes=sets.drivers(z, mean),
        note=tally.notes[:count],
        pval_mixed=tally.pval[count:],
        padj_mixed=benjamini_hochberg(tally.pval[count:]),
        share_up=_share_up(sets, z),
        share_down=_share_up(sets, -z),
        **{name: column[:count] for name, column in tally.columns.items()},
    )


def _share_up(sets: MatchedSets, z: Floats) -> Floats:
    """The share of members that move beyond √2, the way that their signs say."""
    members = sets.weighted
    moved = z[members.indices] * np.where(members.data > 0, 1, -1) > np.sqrt(2)
    return with_values(members, moved).sum(axis=1) / sets.sizes
