"""Reading an ontology with its annotations."""

import re
from functools import lru_cache
from os import PathLike
from pathlib import Path

import pandas as pd

from pygsa._messages import check_choice
from pygsa.io._annotations import Annotations, read_annotations
from pygsa.io._obo import read_obo
from pygsa.io.text import FilePath
from pygsa.record import mention
from pygsa.sets.ontology import RELATIONS, Names, Ontology


def read_ontology(
    obo: FilePath,
    annotations: Annotations,
    *,
    identifiers: str = "symbol",
    taxon: int | str | None = None,
    evidence: Names | None = None,
    exclude_evidence: Names | None = None,
    relations: Names = RELATIONS,
) -> Ontology:
    """Read a graph of terms, and the genes that are annotated to them.

    ``NOT`` annotations never count. Alternative ids and replaced terms are followed. Annotations to unknown terms, or
    to obsolete ones without a replacement, are left out and counted in a warning. Files may be gzipped.

    Parameters
    ----------
    obo
        The ontology in OBO format, such as ``go-basic.obo``.
    annotations
        A GAF 2 file, NCBI's ``gene2go``, or topGO's map (a gene, a tab, and its terms with commas between); a table,
        as a file or a DataFrame, with genes, terms and optionally ``evidence``, ``qualifier`` and ``taxon``; or a dict
        from gene to terms, or from term to genes.
    identifiers
        For GAF: name genes by ``"symbol"``, or by the database's ``"id"``. ``gene2go`` has only Entrez ids.
    taxon
        NCBI's number for the species to keep, such as 9606. Annotations that mix several need it.
    evidence, exclude_evidence
        Use only the annotations with these evidence codes, or all but them, as in ``exclude_evidence="IEA"``.
    relations
        The kinds of edge that genes follow upwards. The default is topGO's: ``is_a``, ``part_of`` and the three
        ``regulates`` relations. Edges between namespaces are never followed.
    """
    check_choice("kind of identifier", identifiers, ("symbol", "id"))
    graph = read_obo(obo)
    known = set(graph.terms.index)
    prefixes = tuple({term.rpartition(":")[0] + ":" for term in known if ":" in term})

    @lru_cache(maxsize=1 << 17)
    def is_term(cell: str) -> bool:
        """Whether a cell begins with the id of a term, even one that this release lacks."""
        first = re.split(r"[\s,;|]", cell.strip(), maxsplit=1)[0]
        return first in known or first.startswith(prefixes)

    table = read_annotations(annotations, is_term, identifiers, taxon)
    source = Path(obo).name + (f" ({graph.release})" if graph.release else "")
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
