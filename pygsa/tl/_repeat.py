"""Running a stored test again."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from pygsa._messages import check_choice
from pygsa.analysis.options import as_gene_sets
from pygsa.analysis.stored import as_stored, check_format
from pygsa.design import Design
from pygsa.methods import METHODS
from pygsa.tl.lineup import Entry


def repeat(adata: AnnData, key: str, sets: Any, **changes: Any) -> pd.DataFrame:
    """Run a stored set test again, with the same design, options and seed.

    Parameters
    ----------
    adata
        The data, with a result in ``uns[key]``.
    key
        The ``key_added`` of the first run.
    sets
        The gene sets, which are not stored. ``params["sets"]["digest"]`` is the :attr:`.GeneSets.digest` of those used.
    changes
        Options to set differently this time.
    """
    stored = [name for name, entry in adata.uns.items() if isinstance(entry, Mapping) and _method_of(entry) in METHODS]
    check_choice("stored set test", key, stored)
    params = adata.uns[key]["params"]
    check_format(key, params)
    entry = Entry(METHODS[params["method"]])
    options = {name: params[name] for name in entry.defaults if name in params}
    options = {name: value.item() if isinstance(value, np.generic) else value for name, value in options.items()}
    design = Design(**params["design"]) if "design" in params else None
    return Entry(entry.method, options | changes).run(adata, as_stored(as_gene_sets(sets), params), design)


def _method_of(entry: Mapping[str, Any]) -> str | None:
    params = entry.get("params")
    return params.get("method") if "table" in entry and isinstance(params, Mapping) else None
