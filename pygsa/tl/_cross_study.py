"""Gene sets across studies: one's signature tested in another, and evidence combined."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import special

from pygsa._messages import check_choice, check_count, examples
from pygsa.design import Design
from pygsa.sets.gene_sets import GeneSets
from pygsa.stats.arrays import TINY
from pygsa.stats.multiple_testing import benjamini_hochberg
from pygsa.tl._gsea import gsea
from pygsa.tl._run import STUDY_OPTIONS, pick
from pygsa.tl._study import Mask, Normalize, one_study
from pygsa.tl._table import COLUMNS, note_where, plain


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
    study = one_study(
        adata, design, layer=layer, mask=mask, gene_symbols=gene_symbols, normalize=normalize, n_jobs=n_jobs
    )
    if not study.model.signed or statistic in ("f", "moderated_f"):
        raise ValueError("A signature needs a direction. Name the comparison with reference=, and use a t statistic.")
    scores = pd.Series(study.scorer(statistic).observed, study.genes).sort_index()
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
        Genes in each signature.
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
    _check_several(studies, "(adata, design)", tuple)
    if "key_added" in options:
        raise ValueError("cross_study has no one AnnData to store its result in. Keep the returned table.")
    shared = pick(options, (*STUDY_OPTIONS, "statistic"))
    found = {str(name): signatures(*study, top=top, name=str(name), **shared) for name, study in studies.items()}
    tables, options = [], {"min_size": min(top, 15), "max_size": None, **options}
    for target, (adata, design) in zip(found, studies.values(), strict=True):
        sources = {name: source for source, sets in found.items() if source != target for name in sets}
        sets = GeneSets(
            {name: found[source][name] for name, source in sources.items()},
            {name: found[source].descriptions[name] for name, source in sources.items()},
        )
        table = gsea(adata, sets, design, **options)
        table.insert(0, "study", target)
        sides = [name.rpartition(" ")[2] for name in table["gene_set"]]
        tables.append(table.assign(source=table["gene_set"].map(sources), concordant=table["direction"] == sides))
    return _finished(pd.concat(tables).drop(columns=["fdr", "fwer"]))


def combine_studies(tables: Mapping[str, pd.DataFrame], *, rule: str = "fisher") -> pd.DataFrame:
    """One result table from those of independent studies.

    Only studies that agree in direction add up: one that points the other way counts as p = 1, and ``mixed`` agrees
    with both. That needs no assumption about how often a null set is up, so it is valid for every method.

    Parameters
    ----------
    tables
        Each study's whole result table, by name. Tables cut down to their significant rows give biased results.
    rule
        ``"fisher"`` asks whether a set changes in any study, by Fisher's method over the studies that tested it.
        ``"all"`` asks whether it changes in every study, and takes the largest p-value.

    Returns
    -------
    The result table. ``statistic`` is -2 Σ ln p, ``effect`` the mean effect (missing if the methods differ), ``size``
    the largest size, and ``genes`` those that drive it in every study that agrees. ``studies`` counts those that
    tested the set, and ``agreeing`` those with its direction. Leading columns such as ``cell_type`` are matched too.
    """
    _check_several(tables, "result table", pd.DataFrame)
    check_choice("rule", rule, ("fisher", "all"))
    keys = _keys(tables)
    stacked = pd.concat(tables.values(), ignore_index=True).sort_values("pval", kind="stable")
    evidence = -2 * np.log(stacked["pval"].clip(TINY, 1))
    stacked = stacked.assign(
        up=evidence * (stacked["direction"] != "down"), down=evidence * (stacked["direction"] != "up")
    )
    sums = stacked.groupby(keys, observed=True)[["up", "down"]].transform("sum")
    stacked["side"] = np.select([sums["up"] > sums["down"], sums["up"] < sums["down"]], ["up", "down"], "mixed")
    stacked["statistic"] = sums.max(axis=1)
    stacked["agrees"] = (stacked["direction"] == stacked["side"]) | (stacked["direction"] == "mixed")
    stacked["pval"] = stacked["pval"].where(stacked["agrees"], 1)
    stacked["genes"] = stacked["genes"].fillna("").where(stacked["agrees"])
    stacked["description"] = stacked["description"].fillna("")
    table = stacked.groupby(keys, observed=True, as_index=False).agg(
        description=("description", "first"),
        size=("size", "max"),
        statistic=("statistic", "first"),
        effect=("effect", "mean"),
        direction=("side", "first"),
        pval=("pval", "max"),
        genes=("genes", _common_genes),
        studies=("agrees", "size"),
        agreeing=("agrees", "sum"),
    )
    missing = table["studies"] < len(tables)
    fisher = special.chdtrc(2 * table["studies"], table["statistic"]).clip(TINY, 1)
    table = table.assign(
        effect=table["effect"] if stacked["method"].nunique() <= 1 else np.nan,
        pval=fisher if rule == "fisher" else table["pval"].mask(missing, 1),
        padj=np.nan,
        method="combine_studies",
        # The weaker claim of the two kinds is all that a mixture supports.
        hypothesis="competitive" if (stacked["hypothesis"] == "competitive").all() else "self-contained",
        unit="samples" if (stacked["unit"] == "samples").all() else "genes",
        note=note_where(missing, "not every study tested this set"),
    )
    return _finished(table[[*keys[:-1], *COLUMNS, "studies", "agreeing"]])


def _check_several(studies: Any, what: str, kind: type) -> None:
    if not isinstance(studies, Mapping) or len(studies) < 2 or not all(isinstance(x, kind) for x in studies.values()):
        raise ValueError(f"Give at least two studies, as a dict from each name to its {what}.")


def _keys(tables: Mapping[str, pd.DataFrame]) -> list[str]:
    """The columns that identify a row: ``gene_set`` and those in front of it."""
    keys = None
    for name, table in tables.items():
        if lacking := [column for column in COLUMNS if column not in table]:
            raise ValueError(f"The table of {name!r} lacks {examples(lacking)}. Give the result table of a set test.")
        own = list(table.columns[: table.columns.get_loc("gene_set") + 1])
        if own != (keys := keys or own):
            raise ValueError(f"The table of {name!r} has rows by {examples(own)}, and the first by {examples(keys)}.")
        if table.duplicated(keys).any() or not table["pval"].between(0, 1).all():
            raise ValueError(
                f"The table of {name!r} must have one row and one p-value per set. Give one method's rows."
            )
    return keys or []


def _common_genes(texts: pd.Series) -> str:
    first, *others = [text.split(";") for text in texts.dropna()] or [[]]
    common = set(first).intersection(*others)
    return ";".join(gene for gene in first if gene in common)


def _finished(table: pd.DataFrame) -> pd.DataFrame:
    table = table.assign(padj=benjamini_hochberg(table["pval"].to_numpy(dtype=float)))
    return plain(table.sort_values(["pval", "gene_set"], kind="stable", ignore_index=True))
