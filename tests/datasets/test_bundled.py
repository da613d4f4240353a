from importlib.resources import files

import numpy as np
import pytest

from pygsa import Design, datasets, tl
from pygsa.sets.bundled import go_graph


def test_golub_has_the_published_classes_and_markers():
    adata = datasets.golub()
    assert adata.shape == (38, 2122) and adata.var_names.is_unique and np.isfinite(adata.X).all()
    assert adata.obs["subtype"].value_counts().to_dict() == {"ALL": 27, "AML": 11}
    t = tl.gene_stats(adata, Design("subtype", reference="ALL"))["statistic"]
    assert t["CD33"] > 5 and t["CCND3"] < -5


def test_each_call_gives_its_own_golub():
    first = datasets.golub()
    first.X[:] = 0
    assert datasets.golub().X.any()


def test_go_has_the_terms_that_hold_a_human_gene():
    go = datasets.go()
    assert go.terms["namespace"].value_counts().to_dict() == {"BP": 15975, "MF": 4964, "CC": 2024}
    assert go.descriptions["GO:0006915"] == "apoptotic process" and "TP53" in go["GO:0006915"]
    assert "7157" in datasets.go("BP", identifiers="entrez")["GO:0006915"]


def test_go_can_be_narrowed():
    whole, curated = datasets.go("CC"), datasets.go("CC", exclude_evidence="IEA")
    assert whole.namespaces == ("CC",) and "IEA" not in curated.evidence_summary().index
    assert len(curated.genes) < len(whole.genes) and "without IEA" in curated.source
    nucleus, nucleolus = "GO:0005634", "GO:0005730"
    assert nucleus in whole.ancestors(nucleolus)
    assert nucleus not in datasets.go(relations="is_a").ancestors(nucleolus)
    with pytest.raises(ValueError, match=r"namespace 'bp'.*'BP'"):
        datasets.go("bp")


def test_go_names_mitochondrial_genes_as_data_does():
    go = datasets.go("BP")
    assert {"MT-CO1", "MT-ND1", "MT-ATP6", "MT-CYB"} <= set(go["GO:0006119"]) and "COX1" not in go.genes


def test_the_bare_graph_has_the_terms_of_every_organism():
    terms, edges, successors = go_graph()
    assert len(terms) == 43558 and terms.loc["GO:0015979", "name"] == "photosynthesis"
    assert edges["child"].isin(terms.index).all() and edges["parent"].isin(terms.index).all()
    assert successors["GO:0008632"] == ["GO:0006915"]


def test_hallmarks_are_the_published_fifty():
    sets = datasets.hallmark()
    assert len(sets) == 50 and sets.sizes.between(32, 200).all() and "7.5.1" in sets.source
    assert len(sets["HALLMARK_P53_PATHWAY"]) == 200 and "MDM2" in sets["HALLMARK_P53_PATHWAY"]


def test_progeny_keeps_the_most_significant_genes_with_their_signs():
    top, every = datasets.progeny(top=100), datasets.progeny(top=None)
    assert len(top) == 14 and (top.sizes == 100).all() and every.sizes["MAPK"] == 10670
    assert top.weights_of("p53")["MDM2"] > 0 > min(top.weights_of("PI3K").values())
    assert top.weights_of("Hypoxia").items() <= every.weights_of("Hypoxia").items()
    assert "Mdm2" in datasets.progeny("mouse")["p53"]
    with pytest.raises(ValueError, match="top must be"):
        datasets.progeny(top=0)


def test_bundled_sets_are_taken_by_name_unless_a_file_has_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    adata, design = datasets.golub(), Design("subtype", reference="ALL")
    assert tl.fry(adata, "Hallmark", design).equals(tl.fry(adata, datasets.hallmark(), design))
    with pytest.raises(FileNotFoundError, match=r"no file 'halmark'.*'hallmark'"):
        tl.fry(adata, "halmark", design)
    (tmp_path / "hallmark").write_text("source\ttarget\nmine\tCD33\nmine\tMPO\n")
    assert list(tl.fry(adata, "hallmark", design, min_size=1)["gene_set"]) == ["mine"]


def test_every_file_is_credited_and_all_are_small():
    folder = files("pygsa.datasets") / "data"
    credits = (folder / "README.md").read_text(encoding="utf-8")
    assert all(file.name in credits for file in folder.iterdir() if file.name != "README.md")
    assert sum(len(file.read_bytes()) for file in folder.iterdir()) < 10e6
