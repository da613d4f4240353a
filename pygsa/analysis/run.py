"""The path that every set test takes: prepare, match the sets, compute, build the table, record, store."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from os import PathLike
from typing import Any, Concatenate, ParamSpec, TypeVar

import pandas as pd
from anndata import AnnData

from pygsa import io
from pygsa._messages import NotTestableError, check_numbers, examples, option
from pygsa.analysis.background import with_whole_sizes, without_silent_genes
from pygsa.analysis.clusters import Clusters, in_column
from pygsa.analysis.gene_tables import gene_tables
from pygsa.analysis.options import SetsLike, Shared, as_gene_sets, by_keyword
from pygsa.analysis.scanpy_ranks import clusters_behind, is_ranking
from pygsa.analysis.set_weights import usable_weights
from pygsa.analysis.splits import CONTRAST, Level, Split, columns_of, crossed
from pygsa.analysis.stored import check_key, describe_run
from pygsa.analysis.study import Study, studies
from pygsa.analysis.table import Rows, finish
from pygsa.analysis.translated import genes_of, labelled, translated
from pygsa.design import Design
from pygsa.design.encode import one_comparison_only
from pygsa.methods import KINDS, METHODS, Method
from pygsa.record import Record, recording, warn
from pygsa.sets.gene_sets import GeneSets
from pygsa.sets.identifiers import as_identifiers
from pygsa.sets.matched import MatchedSets
from pygsa.stats.model import Model
from pygsa.stats.per_gene.gene_scores import gene_scorer
from pygsa.stats.threads import serial_blas

Own = ParamSpec("Own")
Result = TypeVar("Result")


@dataclass(eq=False)
class Run:
    """Data on its way to a result, and what was done to it.

    Every test takes a run in place of its data. The first prepares it, and later ones share what that one prepared.
    """

    data: Any
    record: Record = field(default_factory=Record)
    design: Design | None = None
    shared: Shared = field(default_factory=Shared)
    #: The sets as they are tested: once the run is prepared, they and the inputs name genes alike.
    sets: GeneSets | None = None
    #: The column or columns that tell the analyses apart, if there are several.
    by: Split = None
    #: For each analysis, its samples or its gene table.
    inputs: dict[Level, Any] = field(default_factory=dict)
    #: Why each of the others could not be tested.
    skipped: dict[str, str] = field(default_factory=dict)
    #: What repeats the last test, and its record.
    params: dict[str, Any] = field(default_factory=dict)
    #: If names were translated, what each gene of the data is now called, and the sets as they were given.
    labels: pd.Series | None = None
    untranslated: GeneSets | None = None
    #: The cells behind the inputs, if those are the markers of clusters.
    clusters: Clusters | None = None
    _matched: dict[Level, MatchedSets] = field(default_factory=dict)
    #: For each contrast, the level of ``by`` whose samples, genes and fit it shares with the others.
    _within: dict[Level, Level] = field(default_factory=dict)

    @property
    def columns(self) -> list[str]:
        """Those in front of its table. An analysis is named by its values in them, joined by ", "."""
        return columns_of(self.by)

    @property
    def needs_any_fit(self) -> bool:
        """Whether some analysis has repeated measures, weights or missing values, which not every test takes."""
        return any(isinstance(given, Study) and given.fit.features for given in self.inputs.values())

    def parts_of(self, table: pd.DataFrame) -> dict[Level, pd.DataFrame]:
        """The rows of each analysis in its table."""
        if self.by is None:
            return {None: table}
        return {", ".join(map(str, values)): rows for values, rows in table.groupby(self.columns)}

    def each(self, analyse: Callable[[Any], Result]) -> dict[Level, Result]:
        """The result for each analysis's input. One that cannot be tested is skipped, if others can."""
        return self._attempt({level: partial(analyse, given) for level, given in self.inputs.items()})

    def each_with_sets(self, analyse: Callable[[Any, MatchedSets], Result]) -> dict[Level, Result]:
        """Likewise, for each input and the sets over its genes."""

        def with_sets(level: Level) -> Result:
            with recording(self.record, self._within.get(level, level) or ""):
                matched = self.matched(level)
            return analyse(self.inputs[level], matched)

        return self._attempt({level: partial(with_sets, level) for level in self.inputs})

    def matched(self, level: Level) -> MatchedSets:
        """The sets over one analysis's genes, within the size limits."""
        shared = self._within.get(level, level)
        if shared not in self._matched:
            assert self.sets is not None
            genes, data = genes_of(self.inputs[level]), self.data
            var = data.var if isinstance(data, AnnData) else data if isinstance(data, pd.DataFrame) else None
            # Tables of several contrasts usually list the same genes.
            last = next(reversed(self._matched.values()), None) if self.design is None else None
            if last is None or not last.genes.equals(genes):
                last = self.sets.match(genes, self.shared.min_size, self.shared.max_size, var=var)
            self._matched[shared] = last
        return self._matched[shared]

    def subset(self, names: Iterable[str]) -> GeneSets:
        """Some of the sets as they are tested. Translated on their own, they might be matched differently."""
        assert self.sets is not None
        return self.sets.subset(names)

    def only_study(self) -> Study:
        """The prepared samples, for a tool that answers one question at a time."""
        if CONTRAST in self.columns and self.design and self.design.by != CONTRAST:
            raise one_comparison_only(self.design)
        if self.by is not None:
            raise ValueError(
                f"This works on one level of {self.by!r} at a time. Subset the data to it, and drop {option('by')}."
            )
        return self.inputs[None]

    def of_one(self, study: Study, sets: MatchedSets) -> "Run":
        """A run of just these samples and sets, for a tool that calls tests. It adds to the same record."""
        return replace(self, by=None, inputs={None: study}, _matched={None: sets}, _within={})

    def conclude(self, method: Method, parts: Mapping[Level, Any], shared: Shared, /, **own: Any) -> pd.DataFrame:
        """The result table of each analysis's rows, described and stored."""
        return self.keep(finish(method, parts, self.by), method.name, shared, own)

    def keep(self, table: pd.DataFrame, method: str, shared: Shared, own: Mapping[str, Any]) -> pd.DataFrame:
        """Describe the run that made this table, store both if ``key_added`` is set, and return the table."""
        # Options that the call cannot have had would not repeat it.
        absent = ["universe", "collapse", "key"] * (self.shared.key is None)
        absent += ["min_size", "max_size"] * (self.sets is None)
        options = {name: value for name, value in by_keyword(self.shared, own).items() if name not in absent}
        self.params = describe_run(
            method, self.design, options, self.untranslated or self.sets, self.skipped, self.record
        )
        if shared.key_added is not None:
            self.data.uns[shared.key_added] = {"table": table.copy(), "params": self.params}
        return table

    def prepare(self, method: Method | None = None) -> None:
        """Turn the data into each analysis's input. Without a design, that needs a method that takes gene tables."""
        with recording(self.record):
            if self.design is None and method is not None and method.takes:
                if isinstance(self.data, str | PathLike) and self.shared.gene_symbols is None:
                    self.data = io.read_ranking(self.data)  # here, so that a poor match can point to another column
                self.by, makers = self._gene_tables(method)
            else:
                makers = studies(self.data, self.design, self.shared)
                self.by = self.design.by if self.design else None
        self.inputs = self._attempt(makers)
        if self.sets is not None:
            self.translate(self.sets)
        self._list_contrasts()

    def _gene_tables(self, method: Method) -> tuple[Split, Mapping[Level, Callable[[], pd.DataFrame]]]:
        """Markers come with their cells, if the data has them."""
        if not isinstance(self.data, AnnData):
            return gene_tables(self.data, method, self.shared)
        key = self.shared.key or "rank_genes_groups"
        if key in self.data.obs and not is_ranking(self.data.uns.get(key)):
            self.clusters = in_column(self.data, key, self.shared)
            universe = Shared(universe=self.shared.universe)
            return key, gene_tables(self.clusters.all_markers(), method, universe)[1]
        found = gene_tables(self.data, method, self.shared)
        self.clusters = clusters_behind(self.data, key, self.shared.gene_symbols, self.shared.n_jobs)
        if self.clusters is None:
            warn(
                "no_cells",
                f"The cells, genes or labels that uns[{key!r}] was made from have changed, so only its scores are "
                "tested, which finds sets even in random clusters. Run rank_genes_groups again.",
            )
        return found

    def _list_contrasts(self) -> None:
        """Put each whole model's comparisons in its place."""
        wholes = self.inputs
        pairs = [
            (level, name) for level, given in wholes.items() if isinstance(given, Study) for name in given.contrasts
        ]
        if pairs:
            assert self.design is not None
            self.inputs = {}  # if none can be tested, the run stays unprepared
            self.by, names = crossed(self.design.by, pairs)
            named: dict[Level, tuple[Level, str]] = dict(zip(names, pairs, strict=True))
            self._within = {name: level for name, (level, _) in named.items()}
            self.inputs = self._attempt(
                {key: partial(wholes[level].comparison, name) for key, (level, name) in named.items()}
            )

    def translate(self, sets: GeneSets) -> None:
        """Take these sets, and bring them and the prepared inputs under the same names for genes."""
        with recording(self.record):
            self.sets, self.labels = translated(sets, self.inputs, self.data, self.shared)
        if self.labels is not None:
            self.untranslated = sets
            self.inputs = self.each(partial(labelled, labels=self.labels, collapse=self.shared.collapse))

    def by_label(self, values: Any) -> Any:
        """An option that gives a value for each of the data's genes, under the names that they now have."""
        if self.labels is None or not isinstance(values, Mapping | pd.Series):
            return values
        labels, given = self.labels.to_dict(), dict(values.items())
        return {
            labels.get(gene, gene): value for gene, value in zip(as_identifiers(given), given.values(), strict=True)
        }

    def _attempt(self, tasks: Mapping[Level, Callable[[], Result]]) -> dict[Level, Result]:
        results = {}
        for level, task in tasks.items():
            try:
                with recording(self.record, level):
                    results[level] = task()
            except NotTestableError as error:
                if level is None:
                    raise
                self.skipped[level] = str(error)
                with recording(self.record):
                    warn("skipped", f"Skipped {level!r}. {error}", level=level)
        if not results:
            reasons = " ".join(f"{level!r}: {reason}" for level, reason in list(self.skipped.items())[:3])
            raise NotTestableError(f"No level could be tested. {reasons or 'Every row has a missing value.'}")
        return results


def begin(data: Any, sets: SetsLike | None, design: Design | None, shared: Shared, method: Method | None = None) -> Run:
    """The prepared run for this data, which may be one already."""
    run = data if isinstance(data, Run) else Run(data)
    check_key(run.data, shared.key_added)
    if not run.inputs:
        run.design, run.shared = design, shared
        with recording(run.record):
            run.sets = None if sets is None and method is None else as_gene_sets(sets)
        run.prepare(method)
    return run


@dataclass
class _Nouns:
    data: Any
    sets: SetsLike
    design: Design | None


@dataclass
class Call(Shared, _Nouns):
    """What every set test is called with, in the order of its signature: data, sets, design and the shared keywords."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.data = self.data if isinstance(self.data, Run) else Run(self.data)

    def or_ranking(self, key: str, collapse: str | None = None, universe: Iterable[Any] | None = None) -> "Call":
        """With the keywords of a test that also takes rankings or lists of genes."""
        return replace(self, key=key, collapse=collapse, universe=universe)

    def begin(self, method: Method) -> Run:
        """The run, which is prepared the first time."""
        return begin(self.data, self.sets, self.design, Shared.among(vars(self)), method)

    def test(
        self,
        method: Method,
        compute: Callable[Concatenate[Any, MatchedSets, Own], Rows],
        /,
        *args: Own.args,
        **own: Own.kwargs,
    ) -> pd.DataFrame:
        """The table of ``compute(fit, sets, **own)`` for each analysis. Without samples, it gets a gene table."""
        check_numbers(compute.__annotations__, own)
        run, options = self.begin(method), by_keyword(self, own)

        def analyse(prepared: Study | pd.DataFrame, matched: MatchedSets) -> Rows:
            given, tested = input_of(method, prepared, matched, options)
            # Idle BLAS threads spin, and would take the cores from the thread pool.
            with nullcontext() if isinstance(given, pd.DataFrame) else serial_blas():
                rows = compute(given, tested, *args, **own)
            return rows if tested is matched else with_whole_sizes(rows, matched, prepared)

        results = run.each_with_sets(analyse)
        if run.clusters is not None and run.sets is not None:
            with recording(run.record):
                results = run.clusters.confirm(results, run.sets, run.labels)
        return run.conclude(method, results, self, **own)


def input_of(
    method: Method, prepared: Study | pd.DataFrame, sets: MatchedSets, options: Mapping[str, Any]
) -> tuple[Any, MatchedSets]:
    """The fit or gene table, and the sets, as the method sees them. One that takes only rankings gets moderated t."""
    if isinstance(prepared, Study):
        check_design_fits(method, prepared.model)
        if not method.any_fit:
            prepared = replace(prepared, fit=prepared.ordinary_fit(method.name))
    prepared, sets = without_silent_genes(method, prepared, sets, options)
    sets = usable_weights(method.name, method.weights_used(options), sets)
    if not isinstance(prepared, Study):
        return prepared, sets
    if method.kinds:
        return prepared.fit, sets
    return pd.DataFrame({"statistic": gene_scorer(prepared.fit, "moderated_t").observed}, sets.genes), sets


def check_design_fits(method: Method, model: Model) -> None:
    """Refuse a kind of question that the method cannot answer, and name those that can."""
    if model.kind in method.kinds or (not method.kinds and model.signed):
        return
    fits = ", ".join(other.name for other in METHODS.values() if model.kind in other.kinds)
    if model.kind == "classes":
        raise ValueError(
            f"{method.name} needs a direction. Name the comparison with {option('reference')} (and {option('group')}) "
            f"from the levels {examples(model.levels, 30)}, or test for any difference among them with: {fits}."
        )
    raise ValueError(f"{method.name} is not defined for {KINDS[model.kind]}. These tests are: {fits}.")
