"""One study's signature, tested in another."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from anndata import AnnData

from pygsa._messages import check_count
from pygsa.analysis.options import Mask, Normalize, Shared, pick
from pygsa.analysis.run import begin
from pygsa.analysis.table import plain
from pygsa.design import Design
from pygsa.sets.gene_sets import GeneSets
from pygsa.stats.multiple_testing import benjamini_hochberg
from pygsa.stats.per_gene.gene_scores import gene_scorer
from pygsa.tl._gsea import gsea


def signatures(
    adata: AnnData,
    design: Design,
    *,
    top: int = 100,
    name: str = "signature",
    statistic: str = "moderated_t",
    layer: str | None = None,
    mask: Mask = None,
    gene_symbols: str | None = None,
    normalize: Normalize = "auto",
    n_jobs: int | None = None,
) -> GeneSets:
    """A study's ``top`` rising and falling genes, as the sets ``"<name> up"`` and ``"<name> down"``.

    Test them only on other samples: on those that chose them, they are enriched by construction.
    """
    check_count("top", top)
    study = begin(adata, None, design, Shared(layer, mask, gene_symbols, normalize, n_jobs=n_jobs)).only_study()
    if not study.model.signed or statistic in ("f", "moderated_f"):
        raise ValueError("A signature needs a direction. Name the comparison with reference=, and use a t statistic.")
    scores = pd.Series(gene_scorer(study.fit, statistic).observed, study.genes).sort_index()
    sides = {"up": scores[scores > 0].nlargest(top), "down": scores[scores < 0].nsmallest(top)}
    return GeneSets(
        {f"{name} {side}": genes.index for side, genes in sides.items()},
        {f"{name} {side}": f"The {len(genes)} genes most {side}, by {statistic}" for side, genes in sides.items()},
    )


def cross_study(studies: Mapping[str, tuple[AnnData, Design]], *, top: int = 100, **options: Any) -> pd.DataFrame:
    """Test each study's :func:`signatures` in every other study, with :func:`gsea`.

    Parameters
    ----------
    studies
        Each study's data and design, by name. They must have different subjects and the same kind of gene identifier.
    top
        Genes in each signature. It is tested where half of them, or 15, are measured.
    options
        For :func:`gsea`. Those that prepare the data or rank the genes apply to the signatures too.

    Returns
    -------
    The result table, with ``study`` (where the set was tested) in front. ``source`` is the study that the signature
    is from, and ``concordant`` whether it moves the same way in both. ``padj`` is over all rows.

    References
    ----------
    Sweet-Cordero et al. (2005), Nature Genetics 37, 48.
    """
    pairs = list(studies.values()) if isinstance(studies, Mapping) else []
    if len(pairs) < 2 or not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in pairs):
        raise ValueError("Give at least two studies, as a dict from each name to its (adata, design).")
    if "key_added" in options:
        raise ValueError("cross_study has no one AnnData to store its result in. Keep the returned table.")
    shared = pick(options, ("layer", "mask", "gene_symbols", "normalize", "n_jobs", "statistic"))
    found = {str(name): signatures(*study, top=top, name=str(name), **shared) for name, study in studies.items()}
    # Another platform measures only some of a signature's genes, and half of a short one is enough.
    tables, options = [], {"min_size": min(-(-top // 2), 15), "max_size": None, **options}
    for target, (adata, design) in zip(found, pairs, strict=True):
        sources = {name: source for source, sets in found.items() if source != target for name in sets}
        sets = GeneSets(
            {name: found[source][name] for name, source in sources.items()},
            {name: found[source].descriptions[name] for name, source in sources.items()},
        )
        table = gsea(adata, sets, design, **options)
        table.insert(0, "study", target)
        sides = [name.rpartition(" ")[2] for name in table["gene_set"]]
        tables.append(table.assign(source=table["gene_set"].map(sources), concordant=table["direction"] == sides))
    table = pd.concat(tables).drop(columns=["fdr", "fwer"])
    table["padj"] = benjamini_hochberg(table["pval"].to_numpy())
    return plain(table.sort_values(["pval", "gene_set"], kind="stable", ignore_index=True))
