"""The real studies, and small experiments drawn from them."""

from dataclasses import dataclass
from functools import cached_property

import anndata
import numpy as np
import pandas as pd

import pygsa
from pygsa import io, pp

DESIGN = pygsa.Design("case")


@dataclass(frozen=True)
class Study:
    """Samples with a Boolean ``obs["kind"]``, such as their strain. Samples of one kind are replicates."""

    adata: anndata.AnnData
    sets: pygsa.GeneSets
    counts: bool

    @cached_property
    def logged(self):
        return pp.log_cpm(self.adata, min_samples=self.adata.n_obs // 2) if self.counts else self.adata

    def of_kind(self, kind, rng):
        return rng.permutation(np.flatnonzero(self.adata.obs["kind"] == kind))

    def experiment(self, controls, cases, logged=False):
        source, rows = self.logged if logged else self.adata, np.concatenate([controls, cases])
        obs = source.obs.iloc[rows][["kind"]].assign(case=np.arange(len(rows)) >= len(controls))
        return anndata.AnnData(np.array(source.X[rows], dtype=float), obs, source.var[[]])

    def null(self, controls, cases, rng, logged=False):
        """Replicates split at random or, where one kind has too few, both kinds with the kind adjusted for."""
        sizes = self.adata.obs["kind"].value_counts()
        enough = sizes.index[sizes >= controls + cases]
        rows = self.of_kind(rng.choice(enough), rng) if len(enough) else rng.permutation(self.adata.n_obs)
        design = DESIGN if len(enough) else pygsa.Design("case", covariates=["kind"])
        return self.experiment(rows[:controls], rows[controls : controls + cases], logged), design


def _study(adata, kind, sets, counts):
    adata.obs = pd.DataFrame({"kind": np.asarray(kind)}, adata.obs_names)
    return Study(adata, sets, counts)


def yeast(folder):
    """42 wild-type and 44 snf2 cultures (Gierliński et al. 2015), with the GO slim."""
    adata = io.read_expression(folder / "rna_seq/yeast_counts.tsv.gz", obs=folder / "rna_seq/yeast_samples.tsv")
    adata = adata[~adata.obs["flagged_by_authors"].to_numpy(dtype=bool)].copy()
    return _study(adata, adata.obs["strain"] == "Snf2", io.read_gene_sets(folder / "rna_seq/yeast_go_slim.gmt"), True)


def mice(folder):
    """Striatum of 10 and 11 mice of two strains (Bottomly et al. 2011), with the hallmarks."""
    adata = io.read_expression(folder / "rna_seq/mouse_counts.tsv.gz", obs=folder / "rna_seq/mouse_samples.tsv")
    return _study(adata, adata.obs["strain"] == "DBA/2J", pygsa.datasets.hallmark(), True)


def leukaemia(folder):
    """95 patients with B-lineage leukaemia (Chiaretti et al. 2004), with every fifth GO process."""
    adata = io.read_expression(folder / "leukaemia/expression.tsv.gz", obs=folder / "leukaemia/samples.tsv")
    adata, sets = adata[adata.obs["lineage"] == "B"].copy(), io.read_gene_sets(folder / "go/go_bp.gmt.gz")
    return _study(adata, adata.obs["subtype"] == "BCR/ABL", sets.subset(sets.names[::5]), False)


def donors(folder):
    """The pooled monocytes and the pooled CD4 T cells of 8 donors (Kang et al. 2018), with the GO processes."""
    cells = anndata.read_h5ad(folder / "single_cell/kang2018_8donors.h5ad")
    cells = cells[cells.obs["cell_type"].isin(["CD14+ Monocytes", "CD4 T cells"])]
    adata = pp.pseudobulk(cells, "donor", by="cell_type")
    return _study(adata, adata.obs["cell_type"] == "CD4 T cells", io.read_gene_sets(folder / "go/go_bp.gmt.gz"), True)


def bundled():
    """The leukaemias that ship with pygsa, for the quick form."""
    adata, sets = pygsa.datasets.golub(), pygsa.datasets.go("CC")
    return _study(adata, adata.obs["subtype"] == "AML", sets, False)
