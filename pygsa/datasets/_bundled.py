"""Real data that ships with pygsa. ``data/README.md`` gives the credit, release and licence of each file."""

from collections.abc import Callable
from functools import cache, partial

import pandas as pd
from anndata import AnnData

from pygsa._docstrings import FILES, documented
from pygsa._messages import check_choice, check_count
from pygsa.sets.bundled import GO_RELEASE, bundled_table, go_graph
from pygsa.sets.gene_sets import GeneSets
from pygsa.sets.ontology import RELATIONS, Names, Ontology

_GO_SOURCE = f"Gene Ontology {GO_RELEASE} with NCBI's human annotations of 2022-09-12"


def golub() -> AnnData:
    """Example data: expression in 38 acute leukaemias, from Golub et al. (1999), Science 286:531.

    The values are log expression, standardised within each sample, as in Bioconductor's multtest 2.54.0 (LGPL). A gene
    with several probes has its most variable one.

    Returns
    -------
    An AnnData. ``obs["subtype"]`` is ``ALL`` (27 lymphoblastic leukaemias) or ``AML`` (11 myeloid ones). Genes are
    named by symbol, and ``var`` has their ``entrez`` id, ``name`` and ``probe``.

    Examples
    --------
    >>> adata = pygsa.datasets.golub()
    >>> adata.shape
    (38, 2122)
    >>> adata.obs["subtype"].value_counts().to_dict()
    {'ALL': 27, 'AML': 11}
    """
    table = bundled_table("golub", index_col="symbol", dtype={"entrez": str}).rename_axis(None)
    var = table[["entrez", "name", "probe"]]
    expression = table.drop(columns=var.columns).T
    obs = pd.DataFrame({"subtype": pd.Categorical([sample[:3] for sample in expression.index])}, expression.index)
    return AnnData(expression.to_numpy().copy(order="C"), obs=obs, var=var.copy())


@documented(FILES)
def go(
    namespace: str | None = None,
    *,
    identifiers: str = "symbol",
    evidence: Names | None = None,
    exclude_evidence: Names | None = None,
    relations: Names = RELATIONS,
) -> Ontology:
    """The Gene Ontology of 2022-07-01 (CC BY 4.0), with NCBI's human annotations of 2022-09-12.

    It ships with pygsa, and comes from Bioconductor's GO.db and org.Hs.eg.db 3.16.0 (Artistic-2.0). For a newer
    release, or for another species' own annotations, use :func:`fetch_go` or :func:`pygsa.io.read_ontology`.

    Returns
    -------
    An :class:`~pygsa.Ontology`, which :func:`pygsa.tl.topgo` needs and every other test takes as its gene sets.

    Examples
    --------
    >>> processes = pygsa.datasets.go("BP")
    >>> processes.descriptions["GO:0006915"], len(processes["GO:0006915"])
    ('apoptotic process', 1941)
    """
    check_choice("kind of identifier", identifiers, ("symbol", "entrez"))
    whole = _whole_go(identifiers, (relations,) if isinstance(relations, str) else tuple(relations))
    return whole.select(namespace, evidence=evidence, exclude_evidence=exclude_evidence)


@cache
def _whole_go(identifiers: str, relations: tuple[str, ...]) -> Ontology:
    annotations = bundled_table("go_annotations", usecols=[identifiers, "term", "evidence"], dtype="category")
    terms, edges, _ = go_graph()
    return Ontology(
        terms,
        edges,
        annotations.rename(columns={identifiers: "gene"}),
        relations=relations,
        source=_GO_SOURCE if relations == RELATIONS else f"{_GO_SOURCE}, along {' '.join(relations)}",
    )


def hallmark() -> GeneSets:
    """MSigDB's 50 hallmark gene sets, release 7.5.1 (CC BY 4.0), which are a good first collection to test.

    Each sums up one well-defined state or process in at most 200 genes. They ship with pygsa, and a test also takes
    them by name, as ``"hallmark"``. ``fetch("hallmark")`` downloads a newer release. Cite Liberzon et al. (2015), Cell
    Systems 1:417.

    Returns
    -------
    A :class:`~pygsa.GeneSets`, in human gene symbols.

    Examples
    --------
    >>> sets = pygsa.datasets.hallmark()
    >>> len(sets), len(sets["HALLMARK_HYPOXIA"])
    (50, 200)
    """
    table = bundled_table("hallmark", index_col="name")
    members = {name: genes.split() for name, genes in table["genes"].items()}
    return GeneSets(members, table["description"].to_dict(), source="MSigDB 7.5.1 hallmarks")


def progeny(species: str = "human", *, top: int | None = 500) -> GeneSets:
    """PROGENy's 14 signalling pathways, for finding which pathways are active.

    Each set holds the genes that respond to the pathway, with a positive weight if they rise and a negative one if they
    fall. So a set that is up means an active pathway. The models ship with pygsa, and are those of Bioconductor's
    progeny 1.20.0 (Apache 2.0). Cite Schubert et al. (2018), Nature Communications 9:20.

    Parameters
    ----------
    species
        ``"human"`` or ``"mouse"``. Data of another species is matched through orthologues.
    top
        How many of each pathway's most significant genes to keep. As in decoupler, only genes with p < 0.05 count,
        and ``None`` keeps them all.

    Returns
    -------
    A :class:`~pygsa.GeneSets` with signed weights, in gene symbols.

    Examples
    --------
    >>> sets = pygsa.datasets.progeny(top=100)
    >>> list(sets)[:4], sets.signed
    (['Androgen', 'EGFR', 'Estrogen', 'Hypoxia'], True)
    """
    check_choice("PROGENy species", species, ("human", "mouse"))
    table = bundled_table(f"progeny_{species}")
    if top is not None:
        check_count("top", top)
        table = table.groupby("pathway").head(top)
    members = {name: dict(zip(own["gene"], own["weight"], strict=True)) for name, own in table.groupby("pathway")}
    return GeneSets(members, source=f"PROGENy 1.20.0 ({species}, {f'top {top}' if top else 'all'} genes)")


#: The collections that can be given by name wherever gene sets are taken.
BUNDLED: dict[str, Callable[[], GeneSets]] = {
    "hallmark": hallmark,
    "progeny": progeny,
    "progeny:mouse": partial(progeny, "mouse"),
    "go": go,
    **{f"go:{namespace.lower()}": partial(go, namespace) for namespace in ("BP", "MF", "CC")},
}
