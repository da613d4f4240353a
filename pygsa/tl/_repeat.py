"""Running a stored test again."""

from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from pygsa.analysis.options import as_gene_sets
from pygsa.analysis.stored import as_stored, stored_method, stored_params
from pygsa.design import Design
from pygsa.methods import MARKER_SETS, METHODS, SPECIFICITY, TREND
from pygsa.tl.lineup import Entry

_REPEATABLE = METHODS | {method.name: method for method in (TREND, SPECIFICITY, MARKER_SETS)}


def repeat(adata: AnnData, key: str, sets: Any, **changes: Any) -> pd.DataFrame:
    """Run a stored set test again, with the same design, options and seed.

    Parameters
    ----------
    adata
        The data, with a result in ``uns[key]``.
    key
        The ``key_added`` of the first run.
    sets
        The gene sets, which are not stored with a result. To check that they are the same, compare their
        :attr:`~pygsa.GeneSets.digest` with ``params["sets"]["digest"]``.
    changes
        Options to set differently this time.

    Returns
    -------
    The test's result table.

    Examples
    --------
    >>> adata = pygsa.datasets.golub()
    >>> design = pygsa.Design("subtype", reference="ALL")
    >>> table = pygsa.tl.fry(adata, "hallmark", design, key_added="fry")
    >>> pygsa.tl.repeat(adata, "fry", "hallmark").equals(table)
    True
    >>> len(table), len(pygsa.tl.repeat(adata, "fry", "hallmark", min_size=50))
    (43, 23)
    """
    tests = [name for name in adata.uns if stored_method(adata, name) in _REPEATABLE]
    params = stored_params(adata, key, tests, "stored set test")
    entry = Entry(_REPEATABLE[params["method"]])
    # The column of clusters is stored as the key that the markers came from.
    given = {"groupby": params.get("key"), **params}
    options = {name: given[name] for name in entry.defaults if name in given}
    options = {name: value.item() if isinstance(value, np.generic) else value for name, value in options.items()}
    design = Design(**params["design"]) if "design" in params else None
    return Entry(entry.method, options | changes).run(adata, as_stored(as_gene_sets(sets), params), design)
