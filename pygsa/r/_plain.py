"""Plain values to R and back. Everything travels as data: nothing is ever pasted into R code.

rpy2's own converters refuse large whole numbers, missing text and categories that are numbers.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from pygsa.r._session import interface

_NA_INTEGER = np.iinfo(np.int32).min


def as_r(value: Any) -> Any:
    """``None`` as NULL, a mapping as a named list, a list of non-scalars as a list, and the rest as a vector or array.

    A Series becomes a named vector, a Categorical a factor and a DataFrame a data frame.
    """
    r = interface()
    if value is None or isinstance(value, r.Sexp):
        return r.NULL if value is None else value
    if isinstance(value, pd.DataFrame):
        columns = as_r({name: column.array for name, column in value.items()})
        numbered = value.index.dtype.kind == "i" and value.index.name is None
        if not numbered and not value.index.is_unique:
            raise ValueError("R's row names must be unique, and this table's index is not. Use reset_index() first.")
        names = np.arange(1, len(value) + 1) if numbered else value.index.astype(str)
        return _with(columns, {"row.names": names, "class": "data.frame"})
    if isinstance(value, pd.Series):
        return _with(as_r(value.array), {"names": value.index.astype(str)})
    if isinstance(value, pd.Categorical):
        codes = np.where(value.codes < 0, _NA_INTEGER, value.codes.astype(np.int32) + 1).astype(np.int32)
        kind = ["ordered", "factor"] if value.ordered else "factor"
        return _with(_vector(codes), {"levels": value.categories.astype(str), "class": kind})
    if isinstance(value, Mapping):
        items = r.ListSexpVector([as_r(item) for item in value.values()])
        return _with(items, {"names": np.array([str(name) for name in value], dtype=object)})
    if isinstance(value, list | tuple) and not (value and all(map(np.isscalar, value))):
        return r.ListSexpVector([as_r(item) for item in value])
    array = np.asarray(value)
    vector = _vector(array.ravel(order="F"))
    return _with(vector, {"dim": array.shape}) if array.ndim > 1 else vector


def as_python(value: Any) -> Any:
    """NULL as ``None``, a named list or data frame as a dict, a list as a list, and the rest as an array.

    Even one number is an array. NA is NaN among numbers and logicals, and ``None`` in text.
    """
    r = interface()
    if value.typeof == r.RTYPES.NILSXP:
        return None
    attributes = set(value.list_attrs())
    if value.typeof == r.RTYPES.VECSXP:
        items = [as_python(item) for item in value]
        return dict(zip(as_python(value.names), items, strict=True)) if "names" in attributes else items
    if "levels" in attributes:
        value = r.baseenv["as.character"](value)
    if value.typeof == r.RTYPES.STRSXP:
        array = np.array([None if text is r.NA_Character else text for text in value], dtype=object)
    elif value.typeof in (r.RTYPES.REALSXP, r.RTYPES.INTSXP, r.RTYPES.LGLSXP):
        array = np.array(r.baseenv["as.double"](value).memoryview()) if len(value) else np.empty(0)
        # R's NA is a signalling NaN, on which NumPy warns.
        array[missing := np.isnan(array)] = np.nan
        if value.typeof != r.RTYPES.REALSXP and not missing.any():
            array = array.astype(bool if value.typeof == r.RTYPES.LGLSXP else np.int64)
    else:
        raise TypeError(f"A reference must return vectors, matrices and lists of them, not {', '.join(value.rclass)}.")
    return array.reshape(tuple(value.do_slot("dim")), order="F") if "dim" in attributes else array


def _vector(array: np.ndarray) -> Any:
    r = interface()
    if array.dtype.kind == "b":
        return r.baseenv["as.logical"](_vector(array.astype(np.int32)))
    if array.dtype.kind in "iu" and np.array_equal(small := array.astype(np.int32), array):
        return r.IntSexpVector.from_memoryview(small.data) if array.size else r.IntSexpVector([])
    if array.dtype.kind in "iuf":
        floats = np.ascontiguousarray(array, dtype=np.float64)
        return r.FloatSexpVector.from_memoryview(floats.data) if array.size else r.FloatSexpVector([])
    missing = pd.isna(array)
    if pd.api.types.infer_dtype(array[~missing]) == "boolean":
        return r.baseenv["as.logical"](_vector(np.where(missing, np.nan, array).astype(float)))
    return r.StrSexpVector([r.NA_Character if gap else str(text) for text, gap in zip(array, missing, strict=True)])


def _with(vector: Any, attributes: Mapping[str, Any]) -> Any:
    for name, value in attributes.items():
        vector = interface().baseenv["attr<-"](vector, name, as_r(value))
    return vector
