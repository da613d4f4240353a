"""What the plots of one set share: one analysis's data as its test saw it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import pandas as pd
from anndata import AnnData

from pygsa._messages import check_choice, examples
from pygsa.analysis.background import without_silent_genes
from pygsa.analysis.findings import analyses, as_results, level_columns
from pygsa.analysis.gene_tables import scores_of
from pygsa.analysis.options import SetsLike, Shared, as_gene_sets
from pygsa.analysis.run import Run, begin
from pygsa.analysis.set_names import title_of
from pygsa.analysis.stored import as_stored, result_keys, table_and_params
from pygsa.analysis.study import Study
from pygsa.analysis.translated import genes_of
from pygsa.design import Design
from pygsa.methods import METHODS, Method
from pygsa.record import Record
from pygsa.sets.matched import MatchedSets
from pygsa.stats.arrays import Floats
from pygsa.stats.per_gene.gene_scores import gene_scorer

Choice = TypeVar("Choice")


@dataclass(frozen=True, eq=False)
class Tested:
    """One analysis of a run."""

    run: Run
    given: Study | pd.DataFrame
    #: Its rows of the result and the run's options, as far as they are known.
    table: pd.DataFrame | None
    params: Mapping[str, Any]

    def one_set(self, name: str) -> tuple[MatchedSets, str]:
        """The set over the measured genes, and what to call it."""
        alone, genes = self.run.subset([name]), genes_of(self.given)
        if not genes.isin(alone[name]).any():
            raise ValueError(
                f"No gene of {name!r} is in the data. It has {examples(alone[name])}; the data has {examples(genes)}. "
                "Choose a set that was tested, and give the test's gene_symbols=."
            )
        matched = alone.match(genes)
        return matched, title_of(matched.names[0], matched.descriptions[0])

    def scored(self, name: str, method: Method, statistic: str) -> tuple[MatchedSets, str, Floats]:
        """Likewise over the genes that compete in this method, with their scores. A stored statistic comes first."""
        matched, title = self.one_set(name)
        given, matched = without_silent_genes(method, self.given, matched, {})
        if not len(matched):
            raise ValueError(f"No gene of {name!r} varies, so it has no scores. Choose a set that was tested.")
        return matched, title, gene_scores(given, self.params.get("statistic", statistic))

    def rows_of(self, name: str) -> pd.DataFrame | None:
        """The set's one row, if there is a table."""
        if self.table is None:
            return None
        if len(rows := self.table[self.table["gene_set"] == name]) != 1:
            raise ValueError(f"The table has {len(rows)} rows for {name!r}. Pass one in which one method tested it.")
        return rows


def as_tested(
    data: Any, sets: SetsLike, design: Design | None, shared: Shared, level: str | None, table: pd.DataFrame | None
) -> Tested:
    """Prepare the data with these options or, if ``shared.key`` names a stored result, with those of that result."""
    params: Mapping[str, Any] = {}
    if isinstance(data, AnnData) and shared.key is not None and (design or shared.key in result_keys(data)):
        table, params = table_and_params(data, shared.key)
        design, shared = Design(**params["design"]) if "design" in params else None, Shared.among(params)
        sets = as_stored(as_gene_sets(sets), params)
    run = begin(Run(data, Record(quiet=bool(params))), sets, design, shared, METHODS["gsea_preranked"])
    name, given = _pick({name: (name, given) for name, given in run.inputs.items()}, "level", level)
    if table is not None:
        table = as_results(table)
        table = table[analyses(table, run.columns) == name] if name and {*run.columns} <= {*table} else table
    return Tested(run, given, table, params)


def gene_scores(given: Study | pd.DataFrame, statistic: str) -> Floats:
    """Each gene's statistic, or its score in a ranking."""
    return gene_scorer(given.fit, statistic).observed if isinstance(given, Study) else scores_of(given)


def rows_named(table: pd.DataFrame, **chosen: str | None) -> pd.DataFrame:
    """The rows of the ``level`` and the ``gene_set`` that are chosen, or of the only one."""
    for option, name in chosen.items():
        names = analyses(table, level_columns(table) if option == "level" else [option]).to_numpy()
        table = _pick({key or None: rows for key, rows in table.groupby(names)}, option, name)
    return table


def _pick(choices: Mapping[str | None, Choice], option: str, chosen: str | None) -> Choice:
    """The choice that an option names, or the only one, which may have no name."""
    if chosen is None and len(choices) == 1:
        return next(iter(choices.values()))
    if chosen is None:
        raise ValueError(f"This plot shows one at a time. Pick one with {option}=: {examples(choices, 30)}.")
    if None in choices:
        raise ValueError(f"{option}={chosen!r} picks one of several analyses, and there is only one. Drop it.")
    check_choice(option, str(chosen), choices)
    return choices[str(chosen)]
