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

from pygsa.analysis.options import SetsLike, as_gene_sets
from pygsa.analysis.run import Run
from pygsa.analysis.stored import table_and_params
from pygsa.design import Design
from pygsa.io.output import whole_file
from pygsa.reporting import _methods, _remarks, wording
from pygsa.reporting._payload import payload
from pygsa.reporting._result import Analysis, Result, gather

#: The page's scripts, each after those that it needs.
_SCRIPTS = "data state search files drawing effects grid samples overview plots detail table main"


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
    """Write a result as a report to read in a browser or send to a colleague: one HTML file that works offline.

    The table alone is enough. Each of the other arguments adds to what the report can show.

    Parameters
    ----------
    table
        A result table, or an AnnData that holds one, which then supplies ``data``, ``design`` and ``params`` too.
    path
        The HTML file to write.
    data
        What was tested: an AnnData, a ranking or a list of genes. It adds the samples and each set's plots.
    sets
        The gene sets that were tested. They add each set's other genes, and GSEA's running sum.
    design
        The design that was tested. It adds the question, and the meaning of up and down.
    params
        The record of a run, ``adata.uns[key]["params"]``. It adds the settings and seed to the methods paragraph, and
        tells the report to read ``data`` as the test did (its ``layer``, ``gene_symbols``, ``universe`` and so on).
    title
        The heading, which is otherwise the question.
    key
        The ``key_added`` of a stored result. It may be left out when there is only one.
    alpha
        The false discovery rate at which a set passes.

    Returns
    -------
    The path of the file.

    Examples
    --------
    >>> adata = pygsa.datasets.golub()
    >>> design = pygsa.Design("subtype", reference="ALL")
    >>> _ = pygsa.tl.moderated_test(adata, "hallmark", design, key_added="hallmarks")
    >>> pygsa.report(adata, "report.html", sets="hallmark").name
    'report.html'
    """
    data = table if data is None and isinstance(table, AnnData) else data
    table, stored = table_and_params(table, key)
    params = params or stored
    if design is None and "design" in params:
        design = Design(**params["design"])
    result = gather(table, alpha, data, None if sets is None else as_gene_sets(sets), design, params)
    page = _render(result, title)
    data = data.data if isinstance(data, Run) else data
    sources = (sets, data, data.filename if isinstance(data, AnnData) else None)
    with whole_file(path, [source for source in sources if isinstance(source, str | PathLike)]) as target:
        target.write_text(page, encoding="utf-8", errors="replace")
    return Path(path)


def _coverage(result: Result, analysis: Analysis) -> dict[str, str]:
    """One analysis's line in the table of samples and genes."""
    line = {"Analysis": analysis.name} if analysis.name else {}
    if own := result.evidence.get(analysis.level):
        line |= {"Samples": wording.samples(own.study.model)} if own.study else {}
        line |= {"Genes picked": f"{own.scores.sum():,.0f}"} if own.score_name is None else {}
        line["Genes"] = f"{len(own.genes):,}"
        if result.sets is not None:
            places = result.set_places[analysis.rows]
            members = result.sets.genes[np.flatnonzero(np.bincount(result.sets.incidence[places[places >= 0]].indices))]
            covered = int((own.genes.get_indexer(members) >= 0).sum())
            line["Genes in a tested set"] = f"{covered:,} ({covered / len(own.genes):.0%})"
    passed = result.passed[analysis.rows]
    return line | {"Sets tested": f"{len(passed):,}", "Sets that pass": f"{passed.sum():,}"}


def _render(result: Result, title: str | None) -> str:
    def read(name: str) -> str:
        return (files("pygsa.reporting") / "page" / name).read_text(encoding="utf-8")

    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    first = next(iter(result.evidence.values()), None)
    asked, direction = wording.question(result.design, first, result.table, result.params)
    return environment.from_string(read("report.html")).render(
        title=title or asked,
        question=asked,
        direction=direction,
        tested=wording.tested(result.methods, result.models),
        doubts=_remarks.doubts(result),
        done=_remarks.done(result),
        survival=result.design is not None and result.design.event is not None,
        known=result.known_methods,
        coverage=[_coverage(result, analysis) for analysis in result.analyses],
        claims=wording.claims(result.table, result.methods, result.params, result.alpha),
        paragraph=_methods.paragraph(result),
        references=_methods.references(result),
        settings=_methods.settings(result),
        record=_remarks.by_kind(result.steps),
        payload=payload(result),
        style=read("report.css"),
        script="\n".join(read(f"{name}.js") for name in _SCRIPTS.split()),
    )
