"""The nutrimouse (Martin et al. 2007) and liver toxicity (Bushel et al. 2007) studies, as mixOmics ships them.

They are not bundled: put their .rda files in ``r_objects/`` of the folder that PYGSA_BENCHMARK_DATA names.
"""

import pytest
import rdata
from anndata import AnnData

import pygsa
from tests.benchmarks.jobs import data_folder
from tests.with_r import needs_r

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:rdata")


def read(name, second):
    folder = data_folder()
    if folder is None or not (path := folder / f"r_objects/{name}.rda").exists():
        pytest.skip(f"r_objects/{name}.rda is not in PYGSA_BENCHMARK_DATA")
    study = rdata.read_rda(path)[name]
    adata = AnnData(study["gene"])
    adata.obsm["other"] = study[second].set_axis(adata.obs_names)
    return adata, study


def test_sparse_plsda_separates_the_genotypes_in_held_out_folds():
    adata, study = read("nutrimouse", "lipid")
    adata.obs["genotype"] = study["genotype"]
    assert pygsa.tl.pls(adata, "genotype", keep="auto").performance["error_rate"] == 0


def test_liver_genes_predict_clinical_chemistry():
    adata, _ = read("liver.toxicity", "clinic")
    assert pygsa.tl.pls(adata, "other", keep=50).performance["q2"] > 0.3


@pytest.mark.parametrize("study", [("nutrimouse", "lipid"), ("liver.toxicity", "clinic")], ids=lambda study: study[0])
@pytest.mark.parametrize(
    ("tool", "options"),
    [
        ("hclust", {"linkage": "diana"}),
        ("kmeans", {"k": 3}),
        ("pca", {}),
        ("cca", {"other": "other", "method": "sparse", "keep": 20, "other_keep": 5}),
        ("pls", {"other": "other", "n_components": 4}),
        ("pls", {"other": "other", "n_components": 4, "algorithm": "simpls"}),
    ],
)
def test_r_agrees(study, tool, options):
    adata, _ = read(*study)
    needs_r("cluster", "pls")
    assert pygsa.r.validate(tool, adata, **options).passed
