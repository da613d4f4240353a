"""One cell type against the others, within each sample."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from anndata import AnnData

from pygsa._messages import NotTestableError, option
from pygsa.analysis.run import Run
from pygsa.analysis.study import Study
from pygsa.design.encode import question_columns
from pygsa.design.thirds import in_thirds
from pygsa.matrix.access import as_frame
from pygsa.matrix.contents import recognize
from pygsa.matrix.pooled_samples import pool_samples
from pygsa.record import Record, recording
from pygsa.sets.identifiers import gene_names
from pygsa.stats.arrays import Floats
from pygsa.stats.per_gene.ratios import log_ratios

# A gene needs about this many counts a sample in the weaker of two types. With fewer, its ratios are too skewed.
_LEAST_WORTH = 1


def pooled_counts(run: Run) -> dict[Study, pd.DataFrame]:
    """Each type's samples × genes, with the weak genes that its own study left out. Empty if there are no counts."""
    adata, design, shared, studies = run.data, run.design, run.shared, list(run.inputs.values())
    assert design is not None and design.by is not None
    with recording(Record(quiet=True)):
        obs = in_thirds(design, as_frame(adata.obs))[1]
        keys = list(dict.fromkeys([design.by, *design.sample_columns, *question_columns(design, obs)]))
        samples = pd.MultiIndex.from_frame(pd.concat([study.obs[keys] for study in studies]))
        groups = samples.get_indexer(pd.MultiIndex.from_frame(obs[keys]))
        x, _, held = pool_samples(adata, recognize(adata, shared.layer, shared.normalize), groups, shared.n_jobs)
    if held.kind != "counts":
        return {}
    genes = gene_names(as_frame(adata.var), shared.gene_symbols)
    counts = pd.DataFrame(x.T).groupby((genes if run.labels is None else genes.map(run.labels)).to_numpy()).sum().T
    ends = np.cumsum([len(study.obs) for study in studies])
    return {
        study: counts.iloc[end - len(study.obs) : end].set_axis(study.obs.index)
        for study, end in zip(studies, ends, strict=True)
    }


def less_the_others(own: Study, studies: list[Study], counts: Mapping[Study, pd.DataFrame]) -> AnnData:
    """One type's log2 expression, less the mean of the other types that have the same samples and express the gene.

    Were the mean over other types from sample to sample, their markers would pass for a response.
    """
    if not (others := [other for other in studies if other is not own]):
        raise NotTestableError("No other cell type could be tested, so there is nothing to compare with.")
    samples = max((own.obs.index.intersection(other.obs.index) for other in others), key=len)
    if samples.empty:
        raise NotTestableError(f"No other cell type is in the same samples. Name the donors with {option('sample')}.")
    sums, weights = np.zeros((len(samples), len(own.genes))), np.zeros(len(own.genes))
    for other in others:
        if samples.isin(other.obs.index).all():
            gaps, worth = _against(own, other, samples, counts)
            sums, weights = sums + gaps * worth, weights + worth
    if not (kept := weights > 0).any():
        raise NotTestableError("No other cell type expresses its genes.")
    return AnnData(sums[:, kept] / weights[kept], obs=own.obs.loc[samples], var=pd.DataFrame(index=own.genes[kept]))


def _against(
    own: Study, other: Study, samples: pd.Index, counts: Mapping[Study, pd.DataFrame]
) -> tuple[Floats, Floats]:
    """The differences in the genes of ``own``, and each gene's weight, which is 0 if ``other`` hardly has it."""
    frames = (counts[each] if counts else pd.DataFrame(each.x, each.obs.index, each.genes) for each in (own, other))
    x, y = (frame.reindex(index=samples, columns=own.genes).to_numpy() for frame in frames)
    if not counts:
        return np.nan_to_num(x - y), np.isfinite(x - y).all(axis=0) * other.obs["n_cells"].median()
    gaps, worth = log_ratios(np.nan_to_num(x), np.nan_to_num(y))
    return gaps, worth * (worth >= _LEAST_WORTH)
