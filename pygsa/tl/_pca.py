"""Principal component analysis."""

from numbers import Integral

import numpy as np
import pandas as pd
from scipy.sparse.linalg import svds

from pygsa._docstrings import BLOCKS, documented
from pygsa.analysis.multivariate.blocks import Data, as_adata, read_block
from pygsa.analysis.multivariate.fits import Components, by_component, component_names, params_of
from pygsa.analysis.multivariate.stored import check_free_key, store_components
from pygsa.analysis.options import Mask, Normalize, Shared
from pygsa.record import warn
from pygsa.stats.arrays import Floats
from pygsa.stats.model import sum_squares
from pygsa.stats.multivariate.latent import principal_axes, signs, standardize
from pygsa.stats.quadratic.components import Rule, check_rule, component_counts

_DEFAULT_COUNT = 50
# From this many rows and columns on, a few components are found without the rest; and without the matrix of products.
_LARGE, _HUGE = 500, 5000
# What scanpy looks for in the params of a PCA.
_FOR_SCANPY = {"zero_center": True, "use_highly_variable": False}


@documented(BLOCKS)
def pca(
    adata: Data,
    n_components: Rule | None = None,
    *,
    scale: bool = False,
    modality: str | None = None,
    layer: str | None = None,
    mask: Mask = None,
    gene_symbols: str | None = None,
    normalize: Normalize = "auto",
    key_added: str | None = None,
) -> Components:
    """Find the main ways in which the samples differ, by principal component analysis.

    Use it to see whether samples group as you expect, and to spot batches and outliers. Each component's sign is chosen
    so that its largest loading is positive.

    Parameters
    ----------
    n_components
        How many components to keep: a count, a share of the variance such as 0.7, or one of the rules of
        :func:`pca_test`, such as ``"elbow"``. By default, up to 50.
    key_added
        Also store the result in the AnnData. ``"pca"`` writes what scanpy reads: ``obsm["X_pca"]``, ``varm["PCs"]`` and
        ``uns["pca"]``. Any other key is used as it is in all three.

    Returns
    -------
    The :class:`Components`. ``scores`` places the samples, ``loadings`` shows which genes make up each component, and
    ``summary`` has the ``variance`` and ``variance_ratio`` of each.

    Examples
    --------
    >>> fit = pygsa.tl.pca(pygsa.datasets.golub(), 3)
    >>> fit.summary.round(2)
           variance  variance_ratio
    comp1    118.55            0.17
    comp2     65.67            0.09
    comp3     58.56            0.08
    """
    shared = Shared(layer, mask, gene_symbols, normalize)
    source = as_adata(adata, modality)
    key = "pca" if key_added == "X_pca" else key_added
    check_free_key(adata, modality, key, as_scanpy=key == "pca")
    rule = _DEFAULT_COUNT if n_components is None else n_components
    check_rule(rule)
    block = read_block(source, shared)
    x = standardize(block.values, scale, copy=False)[0]
    if not (squares := sum_squares(x)).any():
        raise ValueError("Every gene is constant, so there are no components.")
    left, values, axes = _decompose(x, rule)
    variances = values**2 / (len(x) - 1)
    # A count is met even by components too small for the rules to look at.
    count = min(rule if isinstance(rule, Integral) else component_counts(variances[None], len(x), rule)[0], len(values))
    if isinstance(n_components, Integral) and count < n_components:
        warn("few_components", f"The data has only {count} components, not {n_components}.")
    flip = signs(axes[:, :count])
    loadings, scores = axes[:, :count] * flip, left[:, :count] * (flip * values[:count])
    correlations = loadings * values[:count] / np.sqrt(np.where(squares > 0, squares, np.inf))[:, None]
    shares = values**2 / squares.sum()
    spectrum = pd.DataFrame({"variance": variances, "variance_ratio": shares}, component_names(len(values)))
    fit = Components(
        params=params_of("pca", shared, n_components=n_components, scale=scale, modality=modality, **_FOR_SCANPY),
        summary=spectrum.iloc[:count].copy(),
        scores=by_component(scores, block.samples),
        loadings=by_component(loadings, block.names),
        correlations=by_component(correlations, block.names),
        spectrum=spectrum,
    )
    store_components(source, key, fit, block)
    return fit


def _decompose(x: Floats, rule: Rule) -> tuple[Floats, Floats, Floats]:
    if not isinstance(rule, Integral) or min(x.shape) < _LARGE:
        return principal_axes(x)
    if min(x.shape) < max(_HUGE, 10 * int(rule)):
        return principal_axes(x, int(rule))
    left, values, axes = svds(x, int(rule), v0=np.random.default_rng(0).normal(size=min(x.shape)))
    order = np.argsort(-values)[: np.count_nonzero(values > 1e-7 * values.max())]
    return left[:, order], values[order], axes[order].T
