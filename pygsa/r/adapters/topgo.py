"""``tl.topgo`` against topGO, on the same graph and direct annotations."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import fields
from typing import Any

import numpy as np
import pandas as pd

from pygsa.analysis.options import pick
from pygsa.analysis.selection import Selection
from pygsa.analysis.terms import Namespace, gene_values, namespaces
from pygsa.r._quantity import OWN_R, Fault, Quantity, monte_carlo_tolerance
from pygsa.r._referee import Referee
from pygsa.r.adapters._inside import in_globaltest
from pygsa.sets.matched import MatchedSets
from pygsa.sets.ontology import Ontology
from pygsa.stats.arrays import TINY
from pygsa.stats.fits import Fit
from pygsa.stats.graphs.decorrelation import Algorithm

REFERENCE = "topGO::runTest"
_SUM_DRAWS = 5000
_TIES, _LONE = (
    "topGO's ks.ties orders tied scores at random in large terms",
    "topGO reverses the test of one outside gene",
)
_REMOVED = "topGO's sum test draws removed genes too, for some sizes of term"
DIFFERENCES = (
    "With tied scores, topGO's `ks` depends on the order of the genes. pygsa's is compared with `ks.ties`, which "
    "equals it for small terms, and varies from run to run for large ones.",
    f"topGO's `sum` counts random sets, here {_SUM_DRAWS:,}, and pygsa's is a saddlepoint approximation with no "
    "floor. They must agree to 10% beyond the sampling error. `elim` and `lea` would decide by chance, and "
    "are not compared.",
    "topGO's own `globaltest` stops with an error on R 4.2, so its algorithms get `globaltest::gt` as their test.",
    "topGO finds KS tails by subtraction, so small ones lose their digits and reach 0. pygsa keeps relative accuracy.",
    "When only one gene is outside a term, topGO's t test counts in the wrong direction.",
    "Large scores are best in pygsa, and small ones in topGO. A table with only `pval` means the same in both.",
    "`min_size` is 5 and `nodeSize` is 1 by default. `relations=` can leave out edges that topGO always follows.",
)


def compare(
    r: Referee, fit: Fit | pd.DataFrame, sets: MatchedSets, table: pd.DataFrame, options: Mapping[str, Any]
) -> Iterator[Quantity]:
    """R propagates the annotations, finds the universe and drops small terms itself."""
    method = Algorithm(options["algorithm"], **pick(options, ("test", "cutoff", "depth", "join")))
    rules = Selection(**pick(options, tuple(field.name for field in fields(Selection))))
    values = gene_values(fit, sets.genes, rules.suited_to(fit), options["statistic"], method.test).values
    columns, of_samples = _columns(options), method.test == "globaltest"
    assert isinstance(sets.collection, Ontology)
    for space in namespaces(sets, options["namespace"]):
        if not len(space.sets):
            continue
        ontology, names = sets.collection.select(space.name), space.sets.names
        scores = values[space.universe]
        if method.test == "fisher" and "parentchild" in columns.values() and not _hits_below_root(space, scores):
            raise ValueError("topGO's parentchild stops when no term but the root has a picked gene. Pick more genes.")
        inputs = r_inputs(ontology, sets.genes, values, method, options["min_size"], columns.values())
        tied = method.test == "ks" and len(np.unique(scores)) < len(scores)
        theirs = _by_term(_ask(r, fit, inputs | {"statistic": "ks.ties" if tied else method.test}), ontology)
        if options["max_size"] is not None:
            theirs = theirs[theirs["size"] <= options["max_size"]]
        yield Quantity("terms tested", [space.name], [len(names)], [len(theirs)], by="topGO")
        # The table's size also counts genes that are too seldom detected to be tested.
        ours, theirs = table.loc[names].assign(size=space.sets.sizes), theirs.reindex(names)
        for column in ("size", "level", "hits", "statistic", "effect", "expected"):
            if column in theirs:
                by, rtol = ("topGO", 0) if column in ("size", "level") else (OWN_R, 1e-4 if of_samples else 1e-9)
                yield Quantity(column, names, ours[column], theirs[column], by=by, rtol=rtol, atol=1e-10)
        if method.test == "fisher":
            ratio = theirs["hits"] / theirs["expected"].clip(lower=TINY)
            yield Quantity("fold_enrichment", names, ours["fold_enrichment"], ratio, by=OWN_R, rtol=1e-9)
        reason = _TIES if tied else _LONE if method.test == "t" and len(scores) - 1 in space.members.sum(axis=1) else ""
        if method.test == "sum" and "weight01" in columns.values():
            reason = _REMOVED
        mended = _by_term(r("topgo", **inputs, mended=True), ontology).reindex(names) if reason else None
        for column, algorithm in columns.items():
            second, close = f"{column}, with the test mended", _tolerance(method.test, ours[column], theirs[algorithm])
            fault = Fault(reason, second)
            yield Quantity(column, names, ours[column], theirs[algorithm], by="topGO", **close, fault=fault)
            if mended is not None:
                close = _tolerance(method.test, ours[column], mended[algorithm])
                yield Quantity(second, names, ours[column], mended[algorithm], by=OWN_R, **close)


def _columns(options: Mapping[str, Any]) -> dict[str, str]:
    """The algorithm behind each column of p-values that R can check."""
    also = options["also"].replace(",", " ").split() if isinstance(options["also"], str) else options["also"]
    columns = {f"pval_{name}": name for name in ("classic", *also)}
    columns |= dict.fromkeys(
        ("pval_genes",) if options["permutations"] else ("pval", "pval_genes"), options["algorithm"]
    )
    return {column: name for column, name in columns.items() if options["test"] != "sum" or name not in ("elim", "lea")}


def _hits_below_root(space: Namespace, picked: np.ndarray) -> bool:
    return bool((space.members @ picked)[space.graph.level > 1].any())


def _ask(r: Referee, fit: Fit | pd.DataFrame, inputs: Mapping[str, Any]) -> Any:
    if inputs["statistic"] != "globaltest":
        return r("topgo", **inputs)
    assert isinstance(fit, Fit)
    return r("topgo_globaltest", **inputs, x=fit.x, question=in_globaltest(fit.ordinary, "auto"))


def _tolerance(test: str, ours: pd.Series, theirs: pd.Series) -> dict[str, Any]:
    if test == "sum":
        floored = np.maximum(ours, 1 / _SUM_DRAWS)
        return {"rtol": 0.1, "atol": monte_carlo_tolerance(floored, theirs, 10**12, _SUM_DRAWS)}
    if test == "globaltest":
        return {"rtol": np.where(theirs > 1e-4, 0.01, 0.1), "atol": 1e-12}
    return {"rtol": 1e-10, "atol": 1e-10 if test == "ks" else 0}


def _by_term(answer: Mapping[str, Any], ontology: Ontology) -> pd.DataFrame:
    return pd.DataFrame(answer, ontology.names[answer["term"] - 1])


def r_inputs(
    ontology: Ontology, genes: pd.Index, values: np.ndarray, method: Algorithm, min_size: int, algorithms: Iterable[str]
) -> dict[str, Any]:
    """The arguments of the R function, for an ontology with one namespace."""
    if (roots := (ontology.terms["level"] == 1).sum()) > 1:
        raise ValueError(f"topGO needs a graph with one root, and this has {roots}. Join them under one term.")
    edges, annotations = ontology.edges.drop_duplicates(["child", "parent"]), ontology.annotations
    direct = annotations[annotations["gene"].isin(genes)].drop_duplicates(["gene", "term"])
    settings = {
        "elim": {"cutOff": method.cutoff},
        "lea": {"depth": method.depth},
        "parentchild": {"joinFun": "union" if method.join == "union" else "intersect"},
    }
    return {
        "terms": len(ontology),
        "child": ontology.names.get_indexer(edges["child"]) + 1,
        "parent": ontology.names.get_indexer(edges["parent"]) + 1,
        "term": ontology.names.get_indexer(direct["term"]) + 1,
        "gene": genes.get_indexer(direct["gene"]) + 1,
        "values": values.astype(float) if method.test == "fisher" else -values,
        "picks": method.test == "fisher",
        "node_size": max(min_size, 1),
        "algorithms": {name: settings.get(name, {}) for name in algorithms},
        "statistic": method.test,
    }
