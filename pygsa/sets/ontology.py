"""Gene sets on a graph of terms, such as the Gene Ontology."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from pygsa._docstrings import FILES, documented
from pygsa._messages import check_choice, examples, option
from pygsa.record import mention, warn
from pygsa.sets.gene_sets import GeneSets
from pygsa.sets.identifiers import as_identifiers
from pygsa.sets.matched import MatchedSets
from pygsa.stats.arrays import Bools, Ints
from pygsa.stats.graphs.term_graph import TermGraph, on_cycles

#: The edges that genes follow by default, which are topGO's.
RELATIONS = ("is_a", "part_of", "regulates", "positively_regulates", "negatively_regulates")
#: GO's evidence codes. One that a set of annotations never uses is still no misspelling.
EVIDENCE_CODES = (
    *("EXP", "IDA", "IPI", "IMP", "IGI", "IEP", "HTP", "HDA", "HMP", "HGI", "HEP", "IBA", "IBD", "IKR", "IRD"),
    *("ISS", "ISO", "ISA", "ISM", "IGC", "RCA", "TAS", "NAS", "IC", "ND", "IEA"),
)
SHORT_NAMESPACES = {"biological_process": "BP", "molecular_function": "MF", "cellular_component": "CC"}

#: One name, or several.
Names = str | Iterable[str]


class Ontology(GeneSets):
    """Terms that run from the general to the specific, such as those of the Gene Ontology, with their genes.

    A term holds the genes that are annotated to it or to any term below it, and terms without a gene are left out. An
    ontology is also a :class:`GeneSets` from each term's id to its genes, with the terms' names as descriptions, so
    every test takes it. :func:`pygsa.datasets.go` and :func:`pygsa.io.read_ontology` make one.

    Parameters
    ----------
    terms
        A table indexed by term id, with the optional columns ``name`` and ``namespace``.
    edges
        A table with the columns ``child`` and ``parent``, and ``relation`` unless all are ``is_a``. It must have no
        cycle.
    annotations
        A table with the columns ``gene``, ``term`` and optionally ``evidence``, or a dict from each gene to its terms.
    relations
        The kinds of edge along which a term passes its genes up. Edges between namespaces are never followed.
    evidence, exclude_evidence
        Use only the annotations with these evidence codes, or all but them.
    source
        Where the ontology comes from. Stored results and reports quote it.

    Examples
    --------
    >>> import pandas as pd
    >>> terms = pd.DataFrame(index=["death", "apoptosis"])
    >>> edges = pd.DataFrame({"child": ["apoptosis"], "parent": ["death"]})
    >>> dict(pygsa.Ontology(terms, edges, {"CASP3": ["apoptosis"], "RIPK3": ["death"]}))
    {'death': ('CASP3', 'RIPK3'), 'apoptosis': ('CASP3',)}
    """

    def __init__(
        self,
        terms: pd.DataFrame,
        edges: pd.DataFrame,
        annotations: pd.DataFrame | Mapping[Any, Iterable[str]],
        *,
        relations: Names = RELATIONS,
        evidence: Names | None = None,
        exclude_evidence: Names | None = None,
        source: str = "",
    ) -> None:
        terms = _term_table(terms)
        edges = _followed_edges(edges, terms, _listed(relations))
        parents = _pairs(edges["child"], edges["parent"], (len(terms), len(terms)))
        if (cyclic := on_cycles(parents)).any():
            raise ValueError(
                f"The ontology has a cycle, through {examples(terms.index[cyclic])}. Remove one of the edges between "
                f"them, or leave its kind out of {option('relations')}."
            )
        annotations = _with_evidence(annotation_table(annotations), evidence, exclude_evidence)
        term, gene, genes = _annotation_codes(annotations, terms.index)
        usable = (term >= 0) & (gene >= 0)
        direct = _pairs(term[usable], gene[usable], (len(terms), len(genes)))
        graph = TermGraph.from_parents(parents)
        # Built by gene and then turned, which leaves each term's genes sorted.
        incidence = (direct.T.tocsr() @ graph.lineage).T.tocsr()

        kept = np.diff(incidence.indptr) > 0
        self._hold(terms.index[kept], genes, incidence[kept], terms["name"].to_numpy()[kept], source)
        self._terms = terms.assign(level=graph.level)[kept]
        self._graph = graph.take(kept)
        edges = edges[kept[edges["child"]]]
        self._edges = edges.assign(child=terms.index[edges["child"]], parent=terms.index[edges["parent"]])
        self._annotations = pd.DataFrame(
            {
                "gene": pd.Categorical.from_codes(gene[usable], genes),
                "term": pd.Categorical.from_codes((np.cumsum(kept) - 1)[term[usable]], self._names),
                "evidence": pd.Categorical(annotations["evidence"])[usable],
            }
        )

    @property
    def terms(self) -> pd.DataFrame:
        """Each term's ``name``, ``namespace`` and ``level``: the longest path from a root, which has level 1."""
        return self._terms.copy()

    @property
    def edges(self) -> pd.DataFrame:
        """The edges that genes follow: ``child``, ``parent`` and ``relation``."""
        return self._edges.reset_index(drop=True)

    @property
    def annotations(self) -> pd.DataFrame:
        """The direct annotations: ``gene``, ``term`` and ``evidence``."""
        return self._annotations.copy()

    @cached_property
    def namespaces(self) -> tuple[str, ...]:
        """The separate graphs that it holds. GO's are ``BP``, ``CC`` and ``MF``."""
        return tuple(sorted(self._terms["namespace"].unique()))

    @documented(FILES)
    def select(
        self, namespace: str | None = None, *, evidence: Names | None = None, exclude_evidence: Names | None = None
    ) -> "Ontology":
        """Keep one branch of the ontology, or only the annotations with some kinds of evidence.

        Returns
        -------
        An ontology of its own.

        Examples
        --------
        Molecular functions, without the annotations that no curator has reviewed:

        >>> pygsa.datasets.go().select("MF", exclude_evidence="IEA").namespaces
        ('MF',)
        """
        chosen = self if namespace is None else self._namespace(SHORT_NAMESPACES.get(namespace, namespace))
        if evidence is None and exclude_evidence is None:
            return chosen
        # Codes are checked against the whole ontology: one namespace need not use them all.
        annotations = _with_evidence(self._annotations, evidence, exclude_evidence)
        rules = {"only": evidence, "without": exclude_evidence}
        notes = [f"{word} {' '.join(_listed(codes))}" for word, codes in rules.items() if codes is not None]
        return chosen._narrowed(chosen._terms, annotations, chosen._noted(", ".join(notes)))

    def over(self, genes: Iterable[str], links: Any) -> "Ontology":
        """Rename the genes by a matrix, as :meth:`GeneSets.over` does.

        Parameters
        ----------
        genes
            The new names.
        links
            A matrix of the old :attr:`~GeneSets.genes` × the new, which is not 0 where they correspond.

        Returns
        -------
        The same terms, with their genes under the new names.

        Examples
        --------
        >>> import numpy as np
        >>> ontology = pygsa.io.read_ontology(annotations={"INS": ["GO:0005179"]})
        >>> ontology.over(["Ins1", "Ins2"], np.array([[1, 1]]))["GO:0005179"]
        ('Ins1', 'Ins2')
        """
        links, genes = sparse.csr_array(links) != 0, pd.Index(genes, dtype=object)
        moved = links[self._annotations["gene"].cat.codes.to_numpy()].tocoo()
        annotations = self._annotations.iloc[moved.row].assign(gene=pd.Categorical.from_codes(moved.col, genes))
        return self._narrowed(self._terms, annotations, self._source)

    def match(
        self, genes: pd.Index, min_size: int = 1, max_size: int | None = None, *, var: pd.DataFrame | None = None
    ) -> MatchedSets:
        # The docstring is inherited. A run's record also says which kinds of edge the genes followed.
        followed = sorted(map(str, self._edges["relation"].unique()))
        text = f"Genes count for the terms above theirs, along {', '.join(followed) or 'no'} relations."
        mention("relations", text, relations=followed)
        return super().match(genes, min_size, max_size, var=var)

    def ancestors(self, terms: Names) -> pd.Index:
        """Find the more general terms above some terms.

        Parameters
        ----------
        terms
            A term's id, or several.

        Returns
        -------
        The ids of these terms and of every term above them.

        Examples
        --------
        >>> go = pygsa.datasets.go("BP")
        >>> sorted(go.descriptions[term] for term in go.ancestors("GO:0008219"))
        ['biological_process', 'cell death', 'cellular process']
        """
        wanted = np.bincount(self._rows(terms), minlength=len(self)) > 0
        return self._names[self._graph.lineage.T @ wanted]

    def graph(self, terms: Names) -> TermGraph:
        """The graph among some terms as sparse matrices, for writing a method of your own.

        Parameters
        ----------
        terms
            The terms' ids, in the order that the rows and columns should have.

        Returns
        -------
        An object with two matrices of terms × terms. A row of ``parents`` marks the term's direct parents, and a row of
        ``lineage`` the term itself and all its ancestors. ``level`` is each term's depth.

        Examples
        --------
        >>> pygsa.datasets.go("BP").graph(["GO:0008219", "GO:0012501"]).parents.toarray().tolist()
        [[False, False], [True, False]]
        """
        return self._graph.take(self._rows(terms))

    def annotated(self, namespace: str) -> pd.Index:
        """The genes that have an annotation in one branch, from which :func:`pygsa.tl.topgo` takes its background.

        Parameters
        ----------
        namespace
            One of the :attr:`namespaces`, such as ``"BP"``.

        Returns
        -------
        The genes.

        Examples
        --------
        >>> len(pygsa.datasets.go().annotated("BP"))
        18903
        """
        roots = (self._graph.level == 1) & (self._terms["namespace"] == namespace).to_numpy()
        return self._genes[self._incidence[roots].sum(axis=0) > 0]

    def evidence_summary(self) -> pd.DataFrame:
        """See how much of the annotation rests on each kind of evidence.

        Returns
        -------
        A table with a row for each evidence code. ``annotations`` counts the pairs of gene and term that have the code,
        and ``share`` is their part of all pairs. ``genes`` counts the genes that have it. ``annotations_only`` and
        ``genes_only`` count those that would be lost without the code.

        Examples
        --------
        >>> pygsa.datasets.go("BP").evidence_summary()[["annotations", "share"]].head(3).round(2)
                  annotations  share
        evidence
        IEA             43489   0.31
        IBA             28649   0.20
        IDA             26326   0.19
        """
        counts = {}
        for unit, keys in (("annotations", ["gene", "term"]), ("genes", ["gene"])):
            distinct = self._annotations.drop_duplicates([*keys, "evidence"])
            counts[unit] = distinct["evidence"].value_counts()
            counts[f"{unit}_only"] = distinct.drop_duplicates(keys, keep=False)["evidence"].value_counts()
        table = pd.DataFrame(counts).query("annotations > 0")
        table.insert(1, "share", table["annotations"] / len(self._annotations.drop_duplicates(["gene", "term"])))
        return table.set_axis(table.index.astype(str)).sort_values("annotations", ascending=False, kind="stable")

    def _rows(self, terms: Names) -> Ints:
        wanted = pd.Index(terms if isinstance(terms, np.ndarray) else _listed(terms), dtype=object)
        rows = self._names.get_indexer(wanted)
        if (rows < 0).any():
            raise ValueError(f"The ontology has no term {examples(wanted[rows < 0])}. It has {examples(self)}.")
        return rows

    def _namespace(self, namespace: str) -> "Ontology":
        check_choice("namespace", namespace, self.namespaces)
        if len(self.namespaces) == 1:
            return self
        terms = self._terms[self._terms["namespace"] == namespace]
        return self._narrowed(terms, self._annotations, self._noted(namespace))

    def _narrowed(self, terms: pd.DataFrame, annotations: pd.DataFrame, source: str) -> "Ontology":
        edges = self._edges[self._edges["child"].isin(terms.index)]
        annotations = annotations[annotations["term"].isin(terms.index)]
        narrowed = Ontology(terms, edges, annotations, relations=edges["relation"].unique(), source=source)
        return narrowed._translating(self._translates)

    def _noted(self, note: str) -> str:
        return f"{self._source}, {note}" if self._source else note


def annotation_table(annotations: pd.DataFrame | Mapping[Any, Iterable[str]]) -> pd.DataFrame:
    """Annotations as the columns ``gene``, ``term`` and ``evidence``."""
    if isinstance(annotations, Mapping):
        terms = [_listed(listed) for listed in annotations.values()]
        genes = np.repeat(as_identifiers(annotations), [len(listed) for listed in terms])
        annotations = pd.DataFrame({"gene": genes, "term": list(chain.from_iterable(terms))})
    _check_columns("annotations", annotations, ("gene", "term"))
    return annotations if "evidence" in annotations else annotations.assign(evidence="")


def _listed(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _check_columns(what: str, table: Any, columns: tuple[str, ...]) -> None:
    if not isinstance(table, pd.DataFrame) or not all(column in table for column in columns):
        found = examples(table.columns, 10) if isinstance(table, pd.DataFrame) else f"a {type(table).__name__}"
        raise ValueError(f"The {what} must be a DataFrame with the columns {examples(columns)}, not {found}.")


def _pairs(rows: Any, columns: Any, shape: tuple[int, int]) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(rows), bool), (np.int32(rows), np.int32(columns))), shape)


def _term_table(terms: pd.DataFrame) -> pd.DataFrame:
    _check_columns("terms", terms, ())
    table = terms.reindex(columns=["name", "namespace"]).astype(object)
    table = table.where(table.notna(), "").set_axis(pd.Index(terms.index.astype(str), dtype=object, name="term"))
    if table.index.has_duplicates:
        raise ValueError(f"The terms {examples(table.index[table.index.duplicated()])} stand twice. Keep one of each.")
    return table.assign(namespace=[SHORT_NAMESPACES.get(name, name) for name in table["namespace"]])


def _followed_edges(edges: pd.DataFrame, terms: pd.DataFrame, relations: list[str]) -> pd.DataFrame:
    """The edges of those kinds that stay within a namespace, with each end as a position in ``terms``."""
    _check_columns("edges", edges, ("child", "parent"))
    edges = edges if "relation" in edges else edges.assign(relation="is_a")
    known = dict.fromkeys([*RELATIONS, *edges["relation"].unique()])
    for relation in relations:
        check_choice("relation", relation, known)
    edges = edges[edges["relation"].isin(relations)]
    child, parent = (terms.index.get_indexer(edges[end].astype(str)) for end in ("child", "parent"))
    if (child < 0).any() or (parent < 0).any():
        unknown = dict.fromkeys([*edges["child"][child < 0], *edges["parent"][parent < 0]])
        raise ValueError(f"Edges lead to {examples(unknown)}, which are not among the terms. Add them to the terms.")
    namespace = pd.factorize(terms["namespace"])[0]
    coded = pd.DataFrame({"child": child, "parent": parent, "relation": edges["relation"].to_numpy(dtype=object)})
    return coded[namespace[child] == namespace[parent]]


def _with_evidence(annotations: pd.DataFrame, evidence: Names | None, exclude: Names | None) -> pd.DataFrame:
    if evidence is None and exclude is None:
        return annotations
    codes = annotations["evidence"]
    present = sorted(code for code in codes.dropna().unique() if code)
    if not present:
        raise ValueError("These annotations have no evidence codes to choose by. Read them from GAF or gene2go.")
    kept: Bools = np.ones(len(codes), dtype=bool)
    for listed, wanted in ((evidence, True), (exclude, False)):
        if listed is not None:
            for code in (listed := _listed(listed)):
                check_choice("evidence code", code, dict.fromkeys([*present, *EVIDENCE_CODES]))
            kept &= codes.isin(listed).to_numpy() == wanted
    if not kept.any():
        raise ValueError(f"That choice of evidence leaves no annotation. They have the codes {examples(present, 30)}.")
    return annotations[kept]


def _annotation_codes(annotations: pd.DataFrame, terms: pd.Index) -> tuple[Ints, Ints, pd.Index]:
    """Each annotation's position among the terms and among the genes, or -1, and those genes."""
    spelling, distinct = pd.factorize(annotations["term"])
    found = terms.get_indexer(as_identifiers(distinct))
    term = np.append(found, -1)[spelling]
    if not (term >= 0).any():
        raise ValueError(
            f"No annotation is to a term of the ontology. They name {examples(distinct) or 'none'}; the ontology has "
            f"{examples(terms) or 'none'}. Give annotations from gene to terms, for this ontology."
        )
    if (found < 0).any():
        warn(
            "unknown_terms",
            f"Left out {(term < 0).sum():,} of {len(term):,} annotations, to {(found < 0).sum():,} terms that the "
            f"ontology does not have: {examples(distinct[found < 0])}.",
        )
    spelling, distinct = pd.factorize(annotations["gene"].where(term >= 0))
    codes, genes = pd.factorize(as_identifiers(distinct))
    if genes.empty:
        raise ValueError("The annotations name no gene: that column is empty. Fill it, or give another.")
    return term, np.append(codes, -1)[spelling], genes
