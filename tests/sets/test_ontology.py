import pickle

import pandas as pd
import pytest

from pygsa import tl
from pygsa.sets import Ontology
from tests import ontologies
from tests.simulate import GROUPS

TERMS = pd.DataFrame(
    {"name": list("ABCDE"), "namespace": ["biological_process"] * 4 + ["molecular_function"]}, index=list("abcde")
)
EDGES = pd.DataFrame(
    [("b", "a", "part_of"), ("c", "b", "regulates"), ("c", "a", "is_a"), ("d", "a", "is_a"), ("e", "a", "part_of")],
    columns=["child", "parent", "relation"],
)
ANNOTATIONS = pd.DataFrame(
    [("x", "b", "IEA"), ("x", "b", "IDA"), ("y", "c", "IEA"), ("z", "e", "IDA"), ("z", "a", "IEA")],
    columns=["gene", "term", "evidence"],
)


def members(ontology):
    return {term: "".join(sorted(genes)) for term, genes in ontology.items()}


def test_genes_climb_the_chosen_edges_within_a_namespace():
    ontology = Ontology(TERMS, EDGES, ANNOTATIONS)
    assert members(ontology) == {"a": "xyz", "b": "xy", "c": "y", "e": "z"}
    assert ontology.terms["level"].to_dict() == {"a": 1, "b": 2, "c": 3, "e": 1}
    assert members(Ontology(TERMS, EDGES, ANNOTATIONS, relations="is_a")) == {"a": "yz", "b": "x", "c": "y", "e": "z"}
    assert members(pickle.loads(pickle.dumps(ontology))) == members(ontology)


@pytest.mark.parametrize("seed", range(5))
def test_a_term_holds_the_direct_genes_of_all_below_it(seed):
    ontology = ontologies.random(40, seed=seed)
    expected = ontology.annotations.groupby("term", observed=False)["gene"].apply(set).to_dict()
    edges = ontology.edges.sort_values("child", ascending=False)
    for child, parent in zip(edges["child"], edges["parent"], strict=True):
        expected[parent] |= expected[child]
    assert {term: set(genes) for term, genes in ontology.items()} == expected


def test_select_narrows_by_namespace_and_evidence():
    ontology = Ontology(TERMS, EDGES, ANNOTATIONS)
    assert members(ontology.select("MF")) == {"e": "z"} and list(ontology.select("MF").genes) == ["z"]
    assert members(ontology.select("biological_process", exclude_evidence="IEA")) == {"a": "x", "b": "x"}
    assert members(ontology.select(evidence=["IDA", "IMP"])) == {"a": "x", "b": "x", "e": "z"}
    assert list(ontology.annotated("MF")) == ["z"] and list(ontology.ancestors("b")) == ["a", "b"]


def test_the_evidence_summary_says_what_would_be_lost():
    summary = Ontology(TERMS, EDGES, ANNOTATIONS).evidence_summary()
    assert summary.loc["IEA"].to_dict() == {
        "annotations": 3, "share": 0.75, "annotations_only": 2, "genes": 3, "genes_only": 1
    }  # fmt: skip


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"exclude_evidence": "IAE"}, "evidence code 'IAE'"),
        ({"evidence": "IMP"}, "leaves no annotation"),
        ({"relations": ["part of"]}, "Did you mean 'part_of'"),
        ({"annotations": {"x": ["b"]}, "exclude_evidence": "IEA"}, "no evidence codes"),
        ({"annotations": {"x": ["nowhere"]}}, "No annotation is to a term"),
        ({"terms": TERMS[1:]}, "'a', which are not among the terms"),
        ({"terms": pd.concat([TERMS, TERMS[:1]])}, "'a' stand twice"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        Ontology(**{"terms": TERMS, "edges": EDGES, "annotations": ANNOTATIONS} | options)


@pytest.mark.parametrize(("edges", "through"), [("a>b b>c c>a d>a", "'a', 'b', 'c'."), ("a>a d>a", "'a'.")])
def test_a_cycle_is_an_error_that_names_its_terms(edges, through):
    with pytest.raises(ValueError, match=f"cycle, through {through} "):
        ontologies.build(edges, {"d": ["x"]})


def test_an_ontology_is_the_sets_of_any_test(adata):
    ontology = ontologies.random()
    pd.testing.assert_frame_equal(tl.camera(adata, ontology, GROUPS), tl.camera(adata, dict(ontology), GROUPS))
