"""The data that the page's script draws from. Long arrays travel as base64, which keeps the file small."""

from base64 import b64encode
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from pygsa.analysis.findings import effect_name, has_intervals, titles
from pygsa.analysis.profiles import removed_effects, sample_map, sample_order, standardized, with_all_groups
from pygsa.analysis.set_names import says_something
from pygsa.analysis.study import Study
from pygsa.analysis.table import COLUMNS
from pygsa.methods import KNOWN_METHODS
from pygsa.reporting._result import Result
from pygsa.reporting._themes import joint_verdict, theme_leaders, verdict
from pygsa.reporting.wording import OTHER_COLUMNS, percent
from pygsa.sets.gene_sets import GeneSets
from pygsa.stats.model import Model

#: The analyses with the strongest results get their rankings, and their heatmaps, until these are used up.
_MOST_PLOTTED, _MOST_SCORES, _MOST_HEATMAP_VALUES = 60, 1_500_000, 1_500_000
#: A heatmap's value is one byte: so many steps for a z score of 1, and one that stands for a missing value.
_HEATMAP_GENES, _PER_Z, _GAP = 20, 40, -128
#: A smaller collection, such as the hallmarks, was chosen not to repeat itself, and its reader expects each set.
_FOLDED_FROM = 100


def payload(result: Result) -> dict[str, Any]:
    """The table, with each row's set, analysis and theme, and what each analysis's data adds to it."""
    table, (genes, drivers) = result.table, result.drivers
    measured = [own.genes for own in result.evidence.values()]
    genes = genes.append(measured or ([] if result.sets is None else [result.sets.genes])).unique()
    set_of_row, names = pd.factorize(table["gene_set"])
    sets = _sets(table.drop_duplicates("gene_set"))
    if result.sets is not None:
        others = _other_members(result.sets, names, genes, set_of_row, drivers)
        sets |= {"others": _lists(others), "total": result.sets.sizes.reindex(names, fill_value=0).tolist()}

    leaders, analysis_of_row = theme_leaders(result), np.zeros(len(table), dtype=int)
    for place, analysis in enumerate(result.analyses):
        analysis_of_row[analysis.rows] = place
    level_places = {level: place for place, level in enumerate(result.evidence)}
    analyses = [
        {
            "name": analysis.name,
            "method": analysis.method,
            "effect": effect_name([analysis.method], result.design),
            "statistic": KNOWN_METHODS[analysis.method].statistic if analysis.method in KNOWN_METHODS else "statistic",
            "level": level_places.get(analysis.level),
            "verdict": verdict(result, analysis, leaders),
        }
        for analysis in result.analyses
    ]
    rows = {"set": set_of_row, "analysis": analysis_of_row, "theme": leaders}
    shown = (*COLUMNS, "at_floor", *(("low", "high") if has_intervals(table) else ()))
    return {
        "genes": list(genes),
        "sets": sets,
        "rows": {name: _indices(values) for name, values in rows.items()} | {"drivers": _lists(drivers)},
        # The page rebuilds these two from the sets and the drivers.
        "columns": [[str(name), None if name in ("gene_set", "genes") else _column(table[name])] for name in table],
        "extras": [[str(name), OTHER_COLUMNS.get(name)] for name in table.loc[:, "gene_set":] if name not in shown],
        "analyses": analyses,
        "verdict": joint_verdict(result) if len(analyses) > 1 else analyses[0]["verdict"],
        "levels": _levels(result, genes),
        "samples": [_samples(model, *lot) for model, lot in result.samples.items()],
        "alpha": result.alpha,
        "interval": has_intervals(table) and f"{percent(result.params.get('confidence', 0.95))} interval",
        "fold": len(names) >= _FOLDED_FROM,
        "weight": float(result.params.get("weight", 1)),
        "mootha": result.params.get("score") == "mootha",
        "heatmaps": {"genes": _HEATMAP_GENES, "unit": _PER_Z, "gap": _GAP},
    }


def _sets(firsts: pd.DataFrame) -> dict[str, Any]:
    called = titles(firsts)
    about = [
        text if text not in (title, name) and says_something(text) else ""
        for name, title, text in zip(firsts["gene_set"], called, firsts["description"], strict=True)
    ]
    return {"name": list(firsts["gene_set"]), "title": called, "about": about}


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


def _levels(result: Result, genes: pd.Index) -> list[dict[str, Any]]:
    """What the data adds, for each key of the evidence."""
    rows: dict[str, list[int]] = {level: [] for level in result.evidence}
    for analysis in result.analyses:
        rows.get(analysis.level, []).extend(analysis.rows)
    plotted = np.clip(_MOST_SCORES // max(len(genes), 1), 1, _MOST_PLOTTED)
    levels, values, lots = {}, 0, {model: place for place, model in enumerate(result.samples)}
    for name in sorted(rows, key=lambda name: min(rows[name], default=0)):
        own = result.evidence[name]
        level: dict[str, Any] = {"scoreName": own.score_name, "picked": own.score_name is None}
        levels[name] = level
        if own.study:
            level["samples"] = lots[with_all_groups(own.study.model)]
        if len(levels) > plotted:
            continue
        level["measured"] = _pack(own.genes.get_indexer(genes) >= 0, "u1")
        if own.score_name is not None:
            finite = own.scores[np.isfinite(own.scores)]
            level["scores"] = _pack(own.scores.clip(finite.min(), finite.max()).reindex(genes), "<f4")
        if own.study:
            shown = genes[_first_listed(result.drivers[1][rows[name]])].intersection(own.genes, sort=False)
            order, groups = sample_order(own.study.model)
            if (values := values + len(shown) * len(order)) <= _MOST_HEATMAP_VALUES:
                z = np.round(np.clip(standardized(own.study, shown), -3, 3) * _PER_Z)
                level["heatmap"] = {
                    "genes": _indices(genes.get_indexer(shown)),
                    "order": _indices(order),
                    "groups": groups,
                    "values": _pack(np.nan_to_num(z, nan=_GAP), "i1"),
                    "removed": removed_effects(own.study, result.design),
                }
    return [levels[name] for name in result.evidence]


def _first_listed(drivers: sparse.csr_array) -> np.ndarray:
    """The genes that some row's heatmap shows."""
    ranks = np.arange(drivers.nnz) - np.repeat(drivers.indptr[:-1], np.diff(drivers.indptr))
    return np.unique(drivers.indices[ranks < _HEATMAP_GENES])


def _samples(model: Model, name: str, study: Study) -> dict[str, Any]:
    (order, groups), (components, shares) = sample_order(model), sample_map(study)
    return {
        "name": name,
        "names": list(map(str, study.obs.index)),
        "order": _indices(order),
        "groups": groups,
        "components": [_pack(component, "<f4") for component in components],
        "shares": shares.round(3).tolist(),
    }


def _column(column: pd.Series) -> dict[str, Any]:
    if column.dtype.kind in "iuf":
        return _pack(column.to_numpy(dtype=float, na_value=np.nan), "<f8")
    codes, values = pd.factorize(column)
    plain = [bool(value) if pd.api.types.is_bool(value) else str(value) for value in values]
    return {"codes": _indices(codes + 1), "values": ["", *plain]}


def _lists(matrix: sparse.csr_array) -> dict[str, Any]:
    return {"ends": _indices(matrix.indptr), "genes": _indices(matrix.indices)}


def _indices(values: np.ndarray) -> dict[str, str]:
    return _pack(values, np.min_scalar_type(values.max(initial=0)).newbyteorder("<").str)


def _pack(values: Any, dtype: str) -> dict[str, str]:
    array = np.asarray(values).astype(dtype)
    return {"packed": array.dtype.name, "bytes": b64encode(array.tobytes()).decode()}
