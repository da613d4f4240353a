from importlib.resources import files

import numpy as np
import pytest

from pygsa import Design, datasets, tl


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


def test_every_file_is_credited_and_all_are_small():
    folder = files("pygsa.datasets") / "data"
    credits = (folder / "README.md").read_text(encoding="utf-8")
    assert all(file.name in credits for file in folder.iterdir() if file.name != "README.md")
    assert sum(len(file.read_bytes()) for file in folder.iterdir()) < 5e6
