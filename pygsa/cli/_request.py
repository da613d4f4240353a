"""From flags to the data, sets, design and options of the Python call."""

import ast
import inspect
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, get_args

from anndata import AnnData

from pygsa import datasets, io, pp
from pygsa._messages import check_choice, examples
from pygsa.cli._spelling import flag
from pygsa.datasets.by_name import named_sets
from pygsa.design import Design
from pygsa.design.columns import level_text
from pygsa.io.quantifications import holds_transcripts, is_folder
from pygsa.io.text import R_SUFFIXES, WORKBOOK_SUFFIXES, suffix_of
from pygsa.matrix.contents import Stated
from pygsa.methods import KNOWN_METHODS
from pygsa.record import Record
from pygsa.sets.gene_sets import GeneSets
from pygsa.sets.identifiers import gene_names

Flags = dict[str, Any]

_FILE_FLAGS = ("data", "sets", "ontology", "annotations", "pathways", "obs", "gene_map", "universe")
_SOURCES = ("sets", "go", "fetch", "ontology", "pathways")
_GO_LISTS = ("evidence", "exclude_evidence", "relations")
_GOES_WITH = {"species": ["fetch"], "ontology": ["annotations"], "taxon": ["annotations"]}
_GOES_WITH |= {name: ["go", "annotations"] for name in ("identifiers", *_GO_LISTS)}
_SIGNS = {"pair": GeneSets.paired, "split": GeneSets.split, "drop": GeneSets.unweighted}
_NAME_AN_OUTCOME = "say what to test with --outcome, and give its sample sheet with --obs"


@dataclass(frozen=True)
class Request:
    """What a command was asked to do."""

    data: Any
    sets: GeneSets
    design: Design | None
    methods: list[str]
    options: dict[str, Any]
    output: Path | None
    #: Files that no output may replace.
    inputs: list[Path]
    #: What the test cannot know of the run, for its ``params``.
    asked: dict[str, Any]
    #: What was done to the files in reading them.
    record: Record = field(default_factory=Record)


def read_request(given: Mapping[str, Any]) -> Request:
    """Load what the flags name. Each step takes its own flags out, and those left are the method's options."""
    flags = dict(given)
    inputs = [Path(path) for name in _FILE_FLAGS for path in _as_list(flags.get(name, []))]
    asked = {"subset": list(flags["subset"])} if "subset" in flags else {}
    methods, output = [name.lower() for name in _split(flags.pop("method", []))], flags.pop("output", None)
    for name in methods:
        check_choice("method", name, KNOWN_METHODS)
    options = _keywords(flags.pop("option", []))
    if "holds" in flags:
        if "normalize" in flags:
            raise ValueError("--holds and --normalize each say how to treat the matrix. Keep one.")
        check_choice("kind of matrix", flags["holds"], get_args(Stated))
        flags["normalize"] = flags.pop("holds")
    design = _design(flags)
    if "groupby" in flags:
        if design or suffix_of(flags["data"]) not in (".h5ad", ".zarr"):
            raise ValueError("--groupby describes the clusters of an h5ad or zarr file, and takes no --outcome.")
        methods = methods or ["marker_sets"]
        options["groupby" if methods == ["marker_sets"] else "key"] = flags.pop("groupby")
    key = options.get("groupby", options.get("key", "rank_genes_groups"))
    source = _source_of_sets(flags)
    for_data = _keywords(flags.pop("read", []))
    for_sets = _for_sets(for_data, flags["data"]) if source == "sets" else {}
    data = _expression(flags, design, for_data) if design else _genes(flags, key, for_data)
    if "universe" in flags:
        flags["universe"] = list(_names(io.read_ranking(flags["universe"])))
    genes = flags.get("universe") or _names(data, flags.get("gene_symbols"))
    sets = named_sets(flags.pop("sets"), **for_sets) if source == "sets" else _sets(source, flags, methods, genes)
    if "signs" in flags:
        check_choice("way to treat signs", flags["signs"], _SIGNS)
        sets = _SIGNS[flags.pop("signs")](sets)
    sets = sets.as_written() if flags.pop("as_written", False) else sets
    data = _renamed(data, flags, sets)
    return Request(data, sets, design, methods, flags | options, output and Path(output), inputs, asked)


def _design(flags: Flags) -> Design | None:
    # Given once, each of these names one comparison.
    flags.update({name: flags[name][0] for name in ("group", "test") if len(flags.get(name, ())) == 1})
    if "formula" in flags:
        if "test" not in flags or {"outcome", "group", "reference", "event"} & set(flags):
            raise ValueError("--formula goes with --test, and replaces --outcome, --group, --reference and --event.")
        flags["outcome"], test = flags.pop("formula"), flags.pop("test")
    else:
        test = None
    values = {f.name: flags.pop(f.name) for f in fields(Design) if f.name in flags and f.name != "test"}
    if "outcome" in values:
        values.update(covariates=_split(values.get("covariates", [])), test=test)
        values["sample"] = _split(values.get("sample", [])) or None
        return Design(**values)
    if stray := [name for name, value in values.items() if value] + [
        name for name in ("obs", "subset") if name in flags
    ]:
        raise ValueError(f"{flag(stray[0])} needs --outcome, the column to test, or --formula.")
    return None


def _source_of_sets(flags: Flags) -> str:
    named = [name for name in _SOURCES if name in flags]
    if "annotations" in flags and named not in (["go"], ["ontology"]):
        named.append("annotations")
    if not named:
        raise ValueError(
            "Name the gene sets with --sets hallmark, --sets FILE, --go BP, --fetch NAME, --pathways or --annotations."
        )
    if len(named) > 1:
        raise ValueError(f"{' and '.join(map(flag, named))} each name the gene sets. Keep one.")
    for name, needed in _GOES_WITH.items():
        if name in flags and not flags.keys() & needed:
            raise ValueError(f"{flag(name)} goes with {' or '.join(map(flag, needed))}.")
    return named[0]


def _for_sets(reading: Flags, data: Path) -> Flags:
    """Take out the keywords of --read that the data's file has no use for, and the file of gene sets may have."""
    suffix = suffix_of(data)
    of_data = {"sheet": suffix in WORKBOOK_SUFFIXES, "name": suffix in R_SUFFIXES, "format": False, "columns": False}
    taken = {name: reading.pop(name) for name, kept in of_data.items() if name in reading and not kept}
    columns: Flags = {"columns": _split(map(str, _as_list(taken.pop("columns"))))} if "columns" in taken else {}
    return {name: str(value) for name, value in taken.items()} | columns


def _sets(source: str, flags: Flags, methods: list[str], genes: Collection[str]) -> GeneSets:
    if source == "fetch":
        return datasets.fetch(flags.pop("fetch"), flags.pop("species", "human"))
    if source == "pathways":
        return io.read_pathways(flags.pop("pathways"))
    evidence: Flags = {name: _split(flags.pop(name)) for name in _GO_LISTS if name in flags}
    part = flags.pop("go", "all")
    part = "all" if part.lower() == "all" else part.upper()
    check_choice("GO namespace", part, ("BP", "MF", "CC", "all"))
    if source == "go" and "topgo" in methods:
        flags.setdefault("namespace", part)
    namespace = None if part == "all" else part
    if "annotations" not in flags:
        return datasets.go(namespace, identifiers=flags.pop("identifiers", "symbol"), **evidence)
    own = {name: flags.pop(name) for name in ("annotations", "taxon", "identifiers") if name in flags}
    return io.read_ontology(flags.pop("ontology", None), genes=genes, **own, **evidence).select(namespace)


def _expression(flags: Flags, design: Design, reading: Flags) -> AnnData:
    path = flags.pop("data")
    # Cells are pooled a block at a time, so their matrix can stay on disk.
    on_disk = (
        design.sample and suffix_of(path) in (".h5ad", ".zarr") and not {"subset", "gene_map", "collapse"} & set(flags)
    )
    keywords = {"obs": flags.pop("obs", None), "backed": bool(on_disk)} | reading
    if "gene_map" in flags and holds_transcripts(path):
        keywords["transcripts"] = flags.pop("gene_map")
    adata = _read(io.read_expression, path, keywords)
    if adata.obs.columns.empty:
        raise ValueError(f"{path} does not say which sample is which. Give a sample sheet with --obs FILE.")
    wanted: dict[str, list[str]] = {}
    for column, value in _pairs(flags.pop("subset", [])):
        wanted.setdefault(column, []).append(value)
    for column, values in wanted.items():
        check_choice("obs column", column, adata.obs.columns)
        text = adata.obs[column].astype(object).map(level_text, na_action="ignore")
        for value in values:
            check_choice(f"{column!r} level", value, sorted(text.dropna().unique()))
        adata = adata[text.isin(values).to_numpy()].to_memory(copy=True)
    return adata


def _genes(flags: Flags, key: str, reading: Flags) -> Any:
    path = flags.pop("data")
    if suffix_of(path) in (".h5ad", ".zarr"):
        adata = io.read_expression(path, backed=True)
        if key not in adata.uns and key not in adata.obs:
            columns = examples(adata.obs.columns, 30)
            raise ValueError(f"Say what to test with --outcome, or name clusters with --groupby. {path} has {columns}.")
        return adata
    if suffix_of(path) in (".gct", ".res") or is_folder(path):
        raise ValueError(f"{path} holds expression data, so {_NAME_AN_OUTCOME}.")
    keywords = {"gene": flags.pop("gene_symbols", None)} | reading
    try:
        return _read(io.read_ranking, path, keywords)
    except ValueError as error:
        raise ValueError(f"{error} If the file holds expression data, {_NAME_AN_OUTCOME}.") from None


def _read(reader: Callable[..., Any], path: Path, keywords: dict[str, Any]) -> Any:
    for name in keywords:
        check_choice("--read keyword", name, list(inspect.signature(reader).parameters)[1:])
    # A sheet or a column may be called 2024.
    return reader(path, **{name: str(value) if type(value) is int else value for name, value in keywords.items()})


def _names(data: Any, column: str | None = None) -> Collection[str]:
    """The genes of whatever a reader gave."""
    if isinstance(data, AnnData):
        return gene_names(data.var, column).dropna()
    return data if isinstance(data, list) else data.index.dropna()


def _renamed(data: Any, flags: Flags, sets: GeneSets) -> Any:
    """The data under the identifiers of --gene-map. A ranking's duplicates are left to the test's own collapse."""
    rule = flags.pop("collapse", None) if isinstance(data, AnnData) else None
    if "gene_map" in flags:
        mapping = io.read_gene_map(flags.pop("gene_map"), source=_names(data), target=sets.genes)
        # The universe may be written in the old names or in the new.
        if mapping.index.isin(universe := flags.get("universe", ())).sum() > mapping.isin(universe).sum():
            flags["universe"] = pp.map_genes(universe, mapping)
        return pp.map_genes(data, mapping, rule=rule or "auto")
    if rule is not None:
        return pp.collapse_genes(data, rule, gene_symbols=flags.pop("gene_symbols", None), layer=flags.get("layer"))
    return data


def _keywords(pairs: Iterable[str]) -> dict[str, Any]:
    """Numbers, True, False, None and lists as Python reads them, and anything else as text."""
    keywords = {}
    for name, text in _pairs(pairs):
        try:
            value = ast.literal_eval(text.capitalize() if text.lower() in ("true", "false", "none") else text)
        except (ValueError, SyntaxError):
            value = text
        keywords[name.replace("-", "_")] = value
    return keywords


def _pairs(items: Iterable[str]) -> list[tuple[str, str]]:
    if wrong := [item for item in items if "=" not in item]:
        raise ValueError(f"Write {examples(wrong)} as NAME=VALUE.")
    return [(name, value) for name, _, value in (item.partition("=") for item in items)]


def _split(items: Iterable[str]) -> list[str]:
    return [part.strip() for item in items for part in item.split(",")]


def _as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]
