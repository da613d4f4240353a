"""The data that the page's script draws from. Long arrays travel as base64, which keeps the file small."""

from base64 import b64encode
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from pygsa.analysis.findings import listed_genes, titles
from pygsa.analysis.profiles import sample_order, standardized
from pygsa.reporting._evidence import Evidence
from pygsa.reporting._themes import View
from pygsa.sets.gene_sets import GeneSets

#: Heatmaps are left out when all analyses together would need more values than this.
_MOST_HEATMAP_VALUES = 1_000_000
_HEATMAP_GENES = 20


def payload(
    table: pd.DataFrame,
    extras: pd.DataFrame,
    sets: GeneSets | None,
    evidence: Mapping[str, Evidence],
    views: list[View],
) -> dict[str, Any]:
    """``table`` is a result with ``analysis`` and ``level`` added; ``extras`` are the method's own columns."""
    listed, drivers = listed_genes(table)
    measured = [own.scores.index for own in evidence.values()]
    genes = listed.append(measured or ([] if sets is None else [sets.genes])).unique()
    index_type = "<u2" if len(genes) < 2**16 else "<u4"
    set_of_row, names = pd.factorize(table["gene_set"])
    firsts = table.drop_duplicates("gene_set")
    about_sets: dict[str, Any] = {"name": list(names), "description": list(firsts["description"])}
    about_sets["titled"] = [int(title != name) for title, name in zip(titles(firsts), names, strict=True)]
    if sets is not None:
        others = _other_members(sets, names, genes, set_of_row, drivers)
        about_sets |= {"others": _lists(others, index_type), "total": sets.sizes.reindex(names, fill_value=0).tolist()}

    rows: dict[str, Any] = {"set": set_of_row.tolist(), "drivers": _lists(drivers, index_type)}
    needed = ("size", "statistic", "effect", "pval", "padj", "analysis", "level", "direction", "method", "note")
    rows |= {name: _column(table[name]) for name in needed}
    rows["extras"] = [[str(name), _column(column)] for name, column in extras.items()]
    for name, parts in (("theme", views[:1]), ("ownTheme", views[1:] or views)):
        leaders = pd.concat([part.representatives for part in parts if len(part.cards)] or [pd.Series(dtype=int)])
        rows[name] = leaders.reindex(table.index, fill_value=-1).tolist()

    shown = _heatmap_genes(table, drivers, listed, evidence)
    levels = [_level(name, own, genes, shown.get(name)) for name, own in evidence.items()]
    return {"genes": list(genes), "sets": about_sets, "rows": rows, "levels": levels, "heatmapGenes": _HEATMAP_GENES}


def _other_members(
    sets: GeneSets, names: pd.Index, genes: pd.Index, set_of_row: np.ndarray, drivers: sparse.csr_array
) -> sparse.csr_array:
    """Each set's members that none of its rows lists. The page adds the listed ones back, so each is stored once."""
    pairs, shape = sets.incidence.tocoo(), (len(names), len(genes))
    rows, columns = names.get_indexer(sets.names)[pairs.row], genes.get_indexer(sets.genes)[pairs.col]
    known = (rows >= 0) & (columns >= 0)
    members = sparse.csr_array((np.ones(known.sum(), bool), (rows[known], columns[known])), shape)
    owners = np.repeat(set_of_row, np.diff(drivers.indptr))
    return members > sparse.csr_array((np.ones(len(owners), bool), (owners, drivers.indices)), shape)


def _heatmap_genes(
    table: pd.DataFrame, drivers: sparse.csr_array, listed: pd.Index, evidence: Mapping[str, Evidence]
) -> dict[str, pd.Index]:
    """For each level with samples, the genes that some row lists first."""
    counts = np.diff(drivers.indptr)
    early = np.arange(drivers.nnz) - np.repeat(drivers.indptr[:-1], counts) < _HEATMAP_GENES
    genes, levels = drivers.indices[early], np.repeat(table["level"].to_numpy(), counts)[early]
    shown, values = {}, 0
    for name, own in evidence.items():
        if own.study is not None:
            shown[name] = listed[np.unique(genes[levels == name])].intersection(own.study.genes, sort=False)
            values += len(shown[name]) * own.study.model.n
    return shown if values <= _MOST_HEATMAP_VALUES else {}


def _level(name: str, own: Evidence, genes: pd.Index, shown: pd.Index | None) -> dict[str, Any]:
    finite = own.scores[np.isfinite(own.scores)]
    scores = own.scores.clip(finite.min(), finite.max()).reindex(genes)
    level: dict[str, Any] = {"name": name, "scoreName": own.score_name, "scores": _pack(scores, "<f4")}
    level["measured"] = _pack(genes.isin(own.scores.index), "u1")
    if own.study is not None and shown is not None:
        order, groups = sample_order(own.study)
        z = standardized(own.study, shown)[:, order]
        values = _pack(np.round(np.clip(z, -3, 3) * 40), "i1")
        level["heatmap"] = {"genes": genes.get_indexer(shown).tolist(), "values": values, "groups": groups}
    return level


def _column(column: pd.Series) -> dict[str, Any]:
    if column.dtype.kind in "iuf":
        return _pack(column.to_numpy(dtype=float, na_value=np.nan), "<f8")
    codes, values = pd.factorize(column)
    return {"codes": (codes + 1).tolist(), "values": ["", *map(str, values)]}


def _lists(matrix: sparse.csr_array, index_type: str) -> dict[str, Any]:
    return {"ends": _pack(matrix.indptr, "<u4"), "genes": _pack(matrix.indices, index_type)}


def _pack(values: Any, dtype: str) -> dict[str, str]:
    array = np.asarray(values).astype(dtype)
    return {"packed": array.dtype.name, "bytes": b64encode(array.tobytes()).decode()}
