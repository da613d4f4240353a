"""Small ontologies that tests share."""

from functools import cache

import numpy as np
import pandas as pd

import pygsa
from pygsa.sets import Ontology
from tests.simulate import gene_names


def build(edges, members, **options):
    """From "child>parent" words and each term's directly annotated genes."""
    pairs = pd.DataFrame([edge.split(">") for edge in edges.split()], columns=["child", "parent"])
    terms = pd.DataFrame(index=sorted({*members, *pairs["child"], *pairs["parent"]}))
    annotations = pd.DataFrame([(g, term) for term, genes in members.items() for g in genes], columns=["gene", "term"])
    return Ontology(terms, pairs, annotations, **options)


def random(terms=80, genes=300, seed=0):
    """A tangled graph over the simulated genes, whose terms hold neighbouring genes. The last five have no term."""
    rng, names = np.random.default_rng(seed), np.array(gene_names(genes))
    edges = {f"T{i:03}>T{parent:03}" for i in range(1, terms) for parent in rng.integers(i, size=rng.integers(1, 4))}
    members = {
        f"T{i:03}": names[
            (rng.integers(-genes // 8, genes // 2) + rng.integers(30, size=rng.integers(1, 12))) % (genes - 5)
        ]
        for i in range(1, terms)
    }
    return build(" ".join(sorted(edges)), members | {"T000": names[:-5]})


@cache
def immune_response():
    """The part of the bundled GO at and below "immune response"."""
    go = pygsa.datasets.go()
    below = go.names[go.graph(go.names).lineage[:, [go.names.get_loc("GO:0006955")]].toarray().ravel()]
    edges, annotations = go.edges, go.annotations
    return Ontology(
        go.terms.loc[below], edges[edges["parent"].isin(below)], annotations[annotations["term"].isin(below)]
    )
