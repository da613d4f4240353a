"""One study's signature, tested in another."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from anndata import AnnData

from pygsa._docstrings import TESTS, documented
from pygsa._messages import check_count, option
from pygsa.analysis.options import Mask, Normalize, Shared, pick
from pygsa.analysis.run import begin
from pygsa.analysis.table import plain
from pygsa.design import Design
from pygsa.sets.gene_sets import GeneSets
from pygsa.stats.multiple_testing import benjamini_hochberg
from pygsa.stats.per_gene.gene_scores import gene_scorer
from pygsa.tl._gsea import gsea


@documented(TESTS)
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
    """Turn a study's most differentially expressed genes into two gene sets, to look for in other studies.

    Test them only on other samples: on those that chose them, they are bound to be enriched.

    Parameters
    ----------
    top
        How many genes each set has, at most.
    name
        The start of the sets' names.

    Returns
    -------
    A :class:`~pygsa.GeneSets` with the sets ``"<name> up"`` and ``"<name> down"``.

    Examples
    --------
    >>> adata = pygsa.datasets.golub()
    >>> design = pygsa.Design("subtype", reference="ALL")
    >>> dict(pygsa.tl.signatures(adata, design, top=3, name="AML"))
    {'AML up': ('ZYX', 'CFD', 'ELANE'), 'AML down': ('RBBP4', 'TCF3', 'CYFIP2')}
    """
    check_count("top", top)
    study = begin(adata, None, design, Shared(layer, mask, gene_symbols, normalize, n_jobs=n_jobs)).only_study()
    if not study.model.signed or statistic in ("f", "moderated_f"):
        raise ValueError(
            f"A signature needs a direction. Name the comparison with {option('reference')}, and use a t statistic."
        )
    scores = pd.Series(gene_scorer(study.fit, statistic).observed, study.genes).sort_index()
    sides = {"up": scores[scores > 0].nlargest(top), "down": scores[scores < 0].nsmallest(top)}
    return GeneSets(
        {f"{name} {side}": genes.index for side, genes in sides.items()},
        {f"{name} {side}": f"The {len(genes)} genes most {side}, by {statistic}" for side, genes in sides.items()},
    )


def cross_study(studies: Mapping[str, tuple[AnnData, Design]], *, top: int = 100, **options: Any) -> pd.DataFrame:
    """Ask whether the genes that change in one study change the same way in the others.

    Each study's :func:`signatures` are tested in every other study, with :func:`gsea`.

    Parameters
    ----------
    studies
        Each study's data and design, by name. They must have different subjects and the same kind of gene identifier.
    top
        How many genes each signature has. It is tested in a study that measures half of them, or 15.
    options
        Keywords for :func:`gsea`. Those that prepare the data or rank the genes apply to the signatures too.

    Returns
    -------
    A result table like that of :func:`gsea`, with a column ``study`` in front, which says where the signature was
    tested. ``source`` is the study that it is from, and ``concordant`` says whether it moves the same way in both.
    ``padj`` is over all rows.

    References
    ----------
    Sweet-Cordero et al. (2005), Nature Genetics 37, 48.

    Examples
    --------
    Two halves of one study stand in for two studies here.

    >>> adata = pygsa.datasets.golub()
    >>> design = pygsa.Design("subtype", reference="ALL")
    >>> table = pygsa.tl.cross_study({"first": (adata[::2], design), "second": (adata[1::2], design)})
    >>> table.sort_values("gene_set", ignore_index=True)[["gene_set", "study", "concordant"]]
          gene_set   study  concordant
    0   first down  second        True
    1     first up  second        True
    2  second down   first        True
    3    second up   first        True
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
