"""``tl.topgo`` against topGO, on the same graph and direct annotations."""

from collections.abc import Iterator, Mapping
from dataclasses import fields
from typing import Any

import numpy as np
import pandas as pd

from pygsa.analysis.options import pick
from pygsa.analysis.selection import Selection
from pygsa.analysis.terms import gene_values, namespaces
from pygsa.r._quantity import Quantity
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
    values = gene_values(fit, sets.genes, rules, options["statistic"], method.test).values
    assert isinstance(sets.collection, Ontology)
    for space in namespaces(sets, options["namespace"]):
        if not len(space.sets):
            continue
        ontology, names = sets.collection.select(space.name), space.sets.names
        theirs = pd.DataFrame(r("topgo", **r_inputs(ontology, sets.genes, values, method, options["min_size"])))
        theirs = theirs.set_axis(ontology.names[theirs["term"] - 1])
        if options["max_size"] is not None:
            theirs = theirs[theirs["size"] <= options["max_size"]]
        yield Quantity("terms tested", [space.name], [len(names)], [len(theirs)])
        ours, theirs = table.loc[names], theirs.reindex(names)
        yield Quantity("size", names, ours["size"], theirs["size"])
        yield Quantity("level", names, ours["level"], theirs["level"])
        fault: Any = ""
        if method.test == "ks" and len(np.unique(values[space.universe])) < space.universe.sum():
            fault = "topGO orders tied scores as they were given"
        elif method.test == "t":
            fault = np.where(
                ours["size"] == space.universe.sum() - 1, "topGO reverses the test of one outside gene", ""
            )
        atol = 1e-10 if method.test == "ks" else 0
        yield Quantity("pval", names, ours["pval_genes"], theirs["pval"], rtol=1e-10, atol=atol, fault=fault)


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
