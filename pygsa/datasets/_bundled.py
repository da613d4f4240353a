"""Real data that ships with pygsa. ``data/README.md`` gives the credit, release and licence of each file."""

from functools import cache
from importlib.resources import files
from typing import Any

import pandas as pd
from anndata import AnnData

from pygsa._messages import check_choice
from pygsa.sets.ontology import RELATIONS, Names, Ontology

_GO_SOURCE = "Gene Ontology 2022-07-01 with NCBI's human annotations of 2022-09-12"


def golub() -> AnnData:
    """Expression in 38 acute leukaemias, from Golub et al. (1999), Science 286:531.

    ``obs["subtype"]`` is ``ALL`` (27 lymphoblastic) or ``AML`` (11 myeloid). The values are log expression,
    standardised within each sample, as in Bioconductor's multtest 2.54.0 (LGPL). Genes are named by symbol, and
    ``var`` has their ``entrez`` id, ``name`` and ``probe``. A gene with several probes has its most variable one.
    """
    table = _table("golub", index_col="symbol", dtype={"entrez": str}).rename_axis(None)
    var = table[["entrez", "name", "probe"]]
    expression = table.drop(columns=var.columns).T
    obs = pd.DataFrame({"subtype": pd.Categorical([sample[:3] for sample in expression.index])}, expression.index)
    return AnnData(expression.to_numpy().copy(order="C"), obs=obs, var=var.copy())


def go(
    namespace: str | None = None,
    *,
    identifiers: str = "symbol",
    evidence: Names | None = None,
    exclude_evidence: Names | None = None,
    relations: Names = RELATIONS,
) -> Ontology:
    """The Gene Ontology of 2022-07-01 (CC BY 4.0), with NCBI's human annotations of 2022-09-12.

    It comes from Bioconductor's GO.db and org.Hs.eg.db 3.16.0 (Artistic-2.0). For a newer release or another species,
    use :func:`pygsa.io.read_ontology`.

    Parameters
    ----------
    namespace
        ``"BP"``, ``"MF"`` or ``"CC"``. By default, all three.
    identifiers
        How genes are named: ``"symbol"`` or ``"entrez"``.
    evidence, exclude_evidence
        Use only the annotations with these evidence codes, or all but them, as in ``exclude_evidence="IEA"``.
    relations
        The kinds of edge that genes follow upwards. The default is topGO's: all five that GO's basic release has.
    """
    check_choice("kind of identifier", identifiers, ("symbol", "entrez"))
    whole = _whole_go(identifiers, (relations,) if isinstance(relations, str) else tuple(relations))
    return whole.select(namespace, evidence=evidence, exclude_evidence=exclude_evidence)


@cache
def _whole_go(identifiers: str, relations: tuple[str, ...]) -> Ontology:
    annotations = _table("go_annotations", usecols=[identifiers, "term", "evidence"], dtype="category")
    return Ontology(
        _table("go_terms", index_col="term"),
        _table("go_edges"),
        annotations.rename(columns={identifiers: "gene"}),
        relations=relations,
        source=_GO_SOURCE if relations == RELATIONS else f"{_GO_SOURCE}, along {' '.join(relations)}",
    )


def _table(name: str, **options: Any) -> pd.DataFrame:
    with (files("pygsa.datasets") / "data" / f"{name}.tsv.gz").open("rb") as file:
        return pd.read_csv(file, sep="\t", compression="gzip", na_filter=False, **options)
