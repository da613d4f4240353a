"""One HTML file that explains a result."""

from collections.abc import Mapping
from importlib.resources import files
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from jinja2 import Environment, StrictUndefined

from pygsa._messages import check_choice
from pygsa.analysis.findings import analyses, as_results, passing, row_names
from pygsa.analysis.options import SetsLike, as_gene_sets
from pygsa.analysis.run import Run
from pygsa.analysis.stored import check_format
from pygsa.analysis.table import COLUMNS
from pygsa.design import Design
from pygsa.io.output import whole_file
from pygsa.methods import KNOWN_METHODS
from pygsa.reporting import wording
from pygsa.reporting._evidence import Evidence, gather, mismatches
from pygsa.reporting._payload import payload
from pygsa.reporting._themes import FIRST_SCREEN, counted, view
from pygsa.sets.gene_sets import GeneSets


def report(
    table: pd.DataFrame | AnnData,
    path: str | PathLike[str],
    *,
    data: Any = None,
    sets: SetsLike | None = None,
    design: Design | None = None,
    params: Mapping[str, Any] | None = None,
    title: str | None = None,
    key: str | None = None,
    alpha: float = 0.05,
) -> Path:
    """Write a result as one HTML file that works offline, and return its path.

    The table alone is enough. Each of the other arguments adds to what the report can show.

    Parameters
    ----------
    table
        A result table, or an AnnData that holds one, which then supplies ``data``, ``design`` and ``params`` too.
    data
        What was tested: an AnnData, a ranking or a list of genes. It adds the samples and each set's plots.
    sets
        The gene sets that were tested. They add each set's other genes, and GSEA's running sum.
    design
        It adds the question, and the meaning of up and down.
    params
        The record of a run, ``adata.uns[key]["params"]``. It adds the settings and seed to the methods paragraph, and
        tells the report to read ``data`` as the test did (its ``layer``, ``gene_symbols``, ``universe`` and so on).
    title
        The heading, which is otherwise the question.
    key
        The ``key_added`` of a stored result. It may be left out when there is only one.
    alpha
        The false discovery rate at which a set passes.
    """
    if isinstance(table, AnnData):
        stored = _stored(table, key)
        table, data, params = stored["table"], table if data is None else data, params or stored["params"]
    elif key is not None:
        raise ValueError(
            "key names a result stored in an AnnData. Pass the AnnData in place of the table, or drop key."
        )
    params = params or {}
    if design is None and "design" in params:
        design = Design(**params["design"])
    table = as_results(table)
    row_names(table)
    collection = None if sets is None else as_gene_sets(sets)
    evidence, levels, remarks = gather(table, data, design, params)
    extras = table.loc[:, "gene_set":].drop(columns=list(COLUMNS), errors="ignore")
    table = table.assign(analysis=analyses(table), level=levels, passed=passing(table, alpha, "padj"))

    parts = dict(list(table.groupby("analysis"))) or {"": table}
    views = [view("", table, alpha)] + [view(name, part, alpha) for name, part in parts.items() if len(parts) > 1]
    methods = list(table["method"].unique()) or ([params["method"]] if "method" in params else [])
    first = next(iter(evidence.values()), None)
    model = first.study.model if first and first.study else None
    asked, direction = wording.question(design, first, table, params)
    skipped = params.get("skipped", {"level": [], "reason": []})
    about_sets = _about_sets(collection, params)
    page = _render(
        title=title or asked,
        question=asked,
        direction=direction,
        methods={name: wording.method_title(name) for name in methods},
        samples=wording.samples(model) if model and len(evidence) == 1 else "",
        overstated=wording.OVERSTATED if "genes" in set(table["unit"]) else "",
        warnings=mismatches(table, collection, evidence, levels),
        views=views,
        coverage=[_coverage(name, part, evidence, collection) for name, part in parts.items()],
        remarks=[
            *filter(None, [about_sets, wording.subset(params)]),
            *(wording.adjustments(design) if design else []),
            *remarks,
            *(f"{level} was not tested. {why}" for level, why in zip(skipped["level"], skipped["reason"], strict=True)),
        ],
        claims=wording.claims(table, methods, params, alpha),
        known=[KNOWN_METHODS[name] for name in methods if name in KNOWN_METHODS],
        paragraph=wording.methods_paragraph(methods, design, params, about_sets),
        payload=payload(table, extras, collection, evidence, views)
        | {"alpha": alpha, "weight": float(params.get("weight", 1)), "mootha": params.get("score") == "mootha"},
    )
    data = data.data if isinstance(data, Run) else data
    sources = (sets, data, data.filename if isinstance(data, AnnData) else None)
    with whole_file(path, [source for source in sources if isinstance(source, str | PathLike)]) as target:
        target.write_text(page, encoding="utf-8", errors="replace")
    return Path(path)


def _stored(adata: AnnData, key: str | None) -> Mapping[str, Any]:
    keys = [
        name
        for name, entry in adata.uns.items()
        if isinstance(entry, Mapping) and "params" in entry and "gene_set" in entry.get("table", ())
    ]
    if not keys:
        raise ValueError("This AnnData holds no result. Run a test with key_added=, or pass the table that it returns.")
    key = keys[0] if key is None and len(keys) == 1 else key
    check_choice("key of a stored result", key, keys)
    check_format(str(key), adata.uns[key]["params"])
    return adata.uns[key]


def _about_sets(sets: GeneSets | None, params: Mapping[str, Any]) -> str:
    known = params.get("sets") or (sets is not None and {"count": len(sets), "source": sets.source})
    if not known:
        return ""
    origin = f", from {known['source']}" if known["source"] else ""
    return f"The collection has {counted(known['count'], 'gene set')}{origin}."


def _coverage(name: str, part: pd.DataFrame, evidence: Mapping[str, Evidence], sets: GeneSets | None) -> dict[str, str]:
    """One analysis's line in the table of samples and genes."""
    line = {"Analysis": name} if name else {}
    own = evidence.get(part["level"].iloc[0] if len(part) else "")
    if own is not None:
        line |= {"Samples": wording.samples(own.study.model)} if own.study else {}
        line |= {"Genes picked": f"{own.scores.sum():,.0f}"} if own.score_name is None else {}
        line["Genes"] = f"{len(own.scores):,}"
        if sets is not None:
            tested = sets.incidence[np.flatnonzero(sets.names.isin(part["gene_set"]))]
            covered = own.scores.index.isin(sets.genes[np.unique(tested.indices)])
            line["Genes in a tested set"] = f"{covered.sum():,} ({covered.mean():.0%})"
    return line | {"Sets tested": f"{len(part):,}", "Sets that pass": f"{part['passed'].sum():,}"}


def _render(**content: Any) -> str:
    def read(name: str) -> str:
        return (files("pygsa.reporting") / "page" / name).read_text(encoding="utf-8")

    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    template = environment.from_string(read("report.html"), {"counted": counted, "first_screen": FIRST_SCREEN})
    script = "\n".join(read(name) for name in ("data.js", "plots.js", "detail.js", "table.js"))
    return template.render(style=read("report.css"), script=script, **content)
