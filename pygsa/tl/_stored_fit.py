"""Opening a stored clustering or set of components."""

from dataclasses import fields
from typing import Any

from anndata import AnnData

from pygsa.analysis.multivariate.stored import FIT_OF
from pygsa.analysis.stored import stored_method, stored_params


def stored_fit(adata: AnnData, key: str) -> Any:
    """Get back a clustering or a set of components that was stored in an AnnData, even after it was saved to a file.

    Parameters
    ----------
    adata
        The data that holds the result.
    key
        The ``key_added`` that was given to :func:`hclust`, :func:`kmeans`, :func:`pca`, :func:`cca` or :func:`pls`.

    Returns
    -------
    The result, as that function returned it.

    Examples
    --------
    >>> adata = pygsa.datasets.golub()
    >>> _ = pygsa.tl.pca(adata, 3, key_added="pca")
    >>> pygsa.tl.stored_fit(adata, "pca").scores.shape
    (38, 3)
    """
    fits = [name for name in adata.uns if stored_method(adata, name) in FIT_OF]
    kind = FIT_OF[stored_params(adata, key, fits, "stored fit")["method"]]
    return kind(**{field.name: adata.uns[key].get(field.name) for field in fields(kind)})
