"""``python -m tests.stored.make`` writes simulated data with every kind of stored result, in today's format.

Run it when a release brings a new ``format_version``. The file of a released format must never change.
"""

import gzip
from pathlib import Path
from tempfile import TemporaryDirectory

from pygsa import Design, tl
from pygsa.analysis.stored import FORMAT_VERSION
from tests import simulate

FOLDER = Path(__file__).parent
GENES = simulate.gene_names(24)
SETS = {"first/ten": GENES[:10], "middle": GENES[8:18], "last": GENES[18:]}


def with_stored_results():
    adata = simulate.study(n=12, genes=len(GENES), shift=0.5)
    adata.X = adata.X.round(1)
    adata.obsm["clinical"] = adata.obs[["dose", "age"]]
    paired = Design("group", reference="control", covariates=["age"], block="pair")
    by_sex = Design.formula("~ dose", test="dose", by="sex")

    tl.gsea(adata, SETS, paired, min_size=5, mask=GENES[1:], rng=7, key_added="gsea")
    tl.global_test(adata, SETS, by_sex, min_size=5, max_size=None, key_added="global_test")
    stages = Design("stage", reference="early", subject="pair")
    tl.moderated_test(adata, SETS, stages, min_size=5, key_added="moderated_test")
    tl.gene_stats(adata, paired, key_added="gene_stats")
    tl.score(adata, SETS, method="zscore", min_size=5, key_added="score")
    tl.hclust(adata, k=2, key_added="hclust")
    tl.kmeans(adata, k=2, axis="genes", key_added="kmeans")
    tl.pca(adata, n_components=2, key_added="pca")
    tl.cca(adata, "clinical", n_components=2, mask=GENES[:3], key_added="cca")
    tl.pls(adata, "group", n_components=2, folds=3, key_added="pls")
    return adata


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        draft = Path(scratch, "draft.h5ad")
        with_stored_results().write_h5ad(draft)
        # Nearly all of the file is HDF5's own padding.
        (FOLDER / f"format-{FORMAT_VERSION}.h5ad.gz").write_bytes(gzip.compress(draft.read_bytes(), mtime=0))
