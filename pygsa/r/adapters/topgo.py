"""``tl.topgo`` against topGO, on the same graph and direct annotations."""

from collections.abc import Iterator, Mapping
from dataclasses import fields
from typing import Any

import numpy as np
import pandas as pd

from pygsa.analysis.options import pick
from pygsa.analysis.selection import Selection
from pygsa.analysis.terms import gene_values, namespaces
from pygsa.r._quantity import OWN_R, Fault, Quantity
from pygsa.r._referee import Referee
from pygsa.sets.matched import MatchedSets
from pygsa.sets.ontology import Ontology
from pygsa.stats.fits import Fit
from pygsa.stats.graphs.decorrelation import Algorithm

REFERENCE = "topGO::runTest"
DIFFERENCES = (
    "With tied scores, topGO's KS p-values depend on the order of the genes. pygsa's do not.",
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
    assert isinstance(sets.collection, Ontology)
    for space in namespaces(sets, options["namespace"]):
        if not len(space.sets):
            continue
        ontology, names = sets.collection.select(space.name), space.sets.names
        inputs = r_inputs(ontology, sets.genes, values, method, options["min_size"])
        theirs = _by_term(r("topgo", **inputs), ontology)
        if options["max_size"] is not None:
            theirs = theirs[theirs["size"] <= options["max_size"]]
        yield Quantity("terms tested", [space.name], [len(names)], [len(theirs)], by="topGO")
        ours, theirs = table.loc[names], theirs.reindex(names)
        yield Quantity("size", names, ours["size"], theirs["size"], by="topGO")
        yield Quantity("level", names, ours["level"], theirs["level"], by="topGO")
        reason = ""
        if method.test == "ks" and len(np.unique(values[space.universe])) < space.universe.sum():
            reason = "topGO orders tied scores as they were given"
        elif method.test == "t" and (theirs["size"] == space.universe.sum() - 1).any():
            reason = "topGO reverses the test of one outside gene"
        mended = _by_term(r("topgo", **inputs, mended=True), ontology).reindex(names) if reason else None
        close: dict[str, Any] = {"rtol": 1e-10, "atol": 1e-10 if method.test == "ks" else 0}
        for column in ("pval_genes",) if options["permutations"] else ("pval", "pval_genes"):
            second = f"{column}, with the test mended"
            yield Quantity(
                column, names, ours[column], theirs["pval"], by="topGO", **close, fault=Fault(reason, second)
            )
            if mended is not None:
                yield Quantity(second, names, ours[column], mended["pval"], by=OWN_R, **close)


def _by_term(answer: Mapping[str, Any], ontology: Ontology) -> pd.DataFrame:
    return pd.DataFrame(answer, ontology.names[answer["term"] - 1])


def r_inputs(
    ontology: Ontology, genes: pd.Index, values: np.ndarray, method: Algorithm, min_size: int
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
        "algorithm": method.name,
        "statistic": method.test,
        "options": settings.get(method.name, {}),
    }
