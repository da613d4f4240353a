"""Reading an ontology with its annotations."""

import re
from collections.abc import Iterable
from functools import lru_cache
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from pygsa._docstrings import FILES, documented
from pygsa._messages import check_choice, option
from pygsa.io._annotations import Annotations, read_annotations
from pygsa.io._obo import Obo, read_obo
from pygsa.io.text import FilePath, suffix_of
from pygsa.record import mention
from pygsa.sets.bundled import GO_RELEASE, go_graph
from pygsa.sets.ontology import RELATIONS, Names, Ontology


@documented(FILES)
def read_ontology(
    obo: FilePath | None = None,
    annotations: Annotations | None = None,
    *,
    genes: Iterable[Any] | None = None,
    identifiers: str = "symbol",
    taxon: int | str | None = None,
    evidence: Names | None = None,
    exclude_evidence: Names | None = None,
    relations: Names = RELATIONS,
) -> Ontology:
    """Read which genes belong to which terms of an ontology, such as the Gene Ontology.

    Use it for a species that has no bundled annotations, or for a release of your choice. Annotations qualified by
    ``NOT`` never count. Alternative ids and replaced terms are followed. Annotations to unknown terms, or to obsolete
    ones without a replacement, are left out and counted in a warning. Files may be gzipped.

    Parameters
    ----------
    obo
        The ontology in OBO format, such as ``go-basic.obo``. Without it, the graph is the bundled Gene Ontology's.
    annotations
        A GAF 2 file or NCBI's ``gene2go``; any table, as a file or a DataFrame, with a column of genes and one that
        holds ids of terms, as from eggNOG-mapper, InterProScan, BioMart or topGO, and optionally ``evidence``,
        ``qualifier`` and ``taxon``; or a dict from gene to terms, or from term to genes.
    genes
        Your data's genes. In a table with several columns of identifiers, the one that matches them is used.
    identifiers
        For GAF: name genes by ``"symbol"``, or by the database's ``"id"``. ``gene2go`` has only Entrez ids.
    taxon
        NCBI's number for the species to keep, such as 9606. Annotations that mix several need it.

    Returns
    -------
    An :class:`~pygsa.Ontology`, which :func:`pygsa.tl.topgo` needs and every other test takes as its gene sets.

    Examples
    --------
    A gene also belongs to every term above its own, as apoptosis is a kind of cell death:

    >>> ontology = pygsa.io.read_ontology(annotations={"gene1": ["GO:0006915"], "gene2": ["GO:0008219"]})
    >>> ontology.descriptions["GO:0008219"], ontology["GO:0008219"]
    ('cell death', ('gene1', 'gene2'))
    """
    check_choice("kind of identifier", identifiers, ("symbol", "id"))
    if annotations is None:
        if obo is None or (isinstance(obo, str | PathLike) and suffix_of(obo) == ".obo"):
            raise ValueError(f"An ontology needs {option('annotations')}, which say which genes each term has.")
        obo, annotations = None, obo
    graph = Obo(*go_graph(), GO_RELEASE) if obo is None else read_obo(obo)
    known = set(graph.terms.index)
    prefixes = sorted({re.escape(term.rpartition(":")[0]) for term in known if ":" in term})
    # Programs wrap ids in their own ways: GO:0005634(InterPro), nucleus [GO:0005634], C:GO:0005634.
    prefixed = re.compile(rf"\b(?:{'|'.join(prefixes) or '(?!)'}):[\w.-]*\w")

    @lru_cache(maxsize=1 << 17)
    def terms_in(cell: str) -> tuple[str, ...]:
        return tuple(prefixed.findall(cell) or (word for word in re.split(r"[\s,;|]", cell) if word in known))

    table = read_annotations(annotations, terms_in, identifiers, taxon, genes)
    source = ("Gene Ontology" if obo is None else Path(obo).name) + (f" ({graph.release})" if graph.release else "")
    if isinstance(annotations, str | PathLike):
        source += f" with {Path(annotations).name}"
        last = str(table["term"].iloc[-1]) if len(table) else None
        if last and len(last) < min(map(len, known), default=0) and any(term.startswith(last) for term in known):
            raise ValueError(f"{annotations} ends with part of an id, {last!r}. It may be truncated: copy it again.")
    return Ontology(
        graph.terms,
        graph.edges,
        _with_successors(table, graph.successors),
        relations=relations,
        evidence=evidence,
        exclude_evidence=exclude_evidence,
        source=source,
    )


def _with_successors(table: pd.DataFrame, successors: dict[str, list[str]]) -> pd.DataFrame:
    old = table["term"].isin(successors)
    if not old.any():
        return table
    mention(
        "replaced_terms", f"Moved {old.sum():,} annotations from alternative or replaced ids to their current terms."
    )
    moved = table[old].assign(term=[successors[term] for term in table["term"][old]]).explode("term")
    return pd.concat([table[~old], moved], ignore_index=True)
