"""Gene sets with a signed graph in each."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from pygsa._messages import check_choice, examples
from pygsa.sets.gene_sets import GeneSets
from pygsa.sets.identifiers import as_identifiers

Edge = tuple[Any, Any, int]


@dataclass(frozen=True, eq=False)
class Graph:
    """One pathway as matrices over all of its genes, measured or not."""

    genes: pd.Index
    #: At [source, target], 1 for activation and -1 for inhibition.
    signs: sparse.csr_array
    #: Symmetric, and true wherever two genes are linked in any way.
    links: sparse.csr_array


class Pathways(GeneSets):
    """Gene sets that also say how their genes act on one another.

    :func:`pygsa.tl.spia` and :func:`pygsa.tl.scorepage` use the edges, and every other test takes the pathways as plain
    gene sets. :func:`pygsa.io.read_pathways` reads them from files.

    Parameters
    ----------
    edges
        For each pathway, its ``(source, target, sign)`` edges. The sign is 1 for activation, -1 for inhibition and 0
        for a link that passes no signal, such as binding. An edge listed with both signs passes none. Loops from a
        gene to itself are dropped.
    genes
        For any pathway, further genes that have no edge.
    descriptions, source
        As for :class:`GeneSets`.

    Examples
    --------
    >>> pathways = pygsa.Pathways({"p53": [("MDM2", "TP53", -1), ("TP53", "CDKN1A", 1)]})
    >>> pathways["p53"]
    ('MDM2', 'TP53', 'CDKN1A')
    """

    def __init__(
        self,
        edges: Mapping[Any, Iterable[Edge]],
        genes: Mapping[Any, Iterable[Any]] | None = None,
        descriptions: Mapping[Any, str] | None = None,
        *,
        source: str = "",
    ) -> None:
        listed = {name: list(own) for name, own in edges.items()}
        for name, own in listed.items():
            if wrong := [edge for edge in own if len(edge) != 3 or edge[2] not in (-1, 0, 1)]:
                raise ValueError(
                    f"An edge is (source, target, sign), with sign 1, -1 or 0. {name!r} has {examples(wrong)}."
                )
        members = {name: [gene for edge in own for gene in edge[:2]] for name, own in listed.items()}
        for name, further in (genes or {}).items():
            members[name] = [*further, *members.get(name, ())]
        # As mappings, names such as NAD+ are not taken for marked genes.
        super().__init__({name: dict.fromkeys(own, 1) for name, own in members.items()}, descriptions, source=source)
        table = pd.DataFrame(
            [(str(name), *edge) for name, own in listed.items() for edge in own],
            columns=["pathway", "source", "target", "sign"],
            dtype=object,
        )
        table = table.assign(source=as_identifiers(table["source"]), target=as_identifiers(table["target"])).dropna()
        table = table[table["source"] != table["target"]].drop_duplicates().astype({"sign": int})
        self._edges = table.groupby(["pathway", "source", "target"], sort=False, as_index=False)["sign"].sum()

    def edges(self, name: str | None = None) -> pd.DataFrame:
        """The links between the genes.

        Parameters
        ----------
        name
            The name of one pathway. By default, all of them.

        Returns
        -------
        A table with a row for each edge, and the columns ``pathway``, ``source``, ``target`` and ``sign``.

        Examples
        --------
        >>> pygsa.Pathways({"p53": [("MDM2", "TP53", -1), ("TP53", "CDKN1A", 1)]}).edges("p53")
          pathway source  target  sign
        0     p53   MDM2    TP53    -1
        1     p53   TP53  CDKN1A     1
        """
        if name is None:
            return self._edges.copy()
        check_choice("pathway", name, self)
        return self._edges[self._edges["pathway"] == name].reset_index(drop=True)

    def rename(self, names: Mapping[Any, Any] | pd.Series) -> "Pathways":
        """Give the genes other names, such as symbols in place of Entrez ids.

        Parameters
        ----------
        names
            A dict or Series from old name to new. Genes that it does not list keep their names.

        Returns
        -------
        The pathways under the new names.

        Examples
        --------
        >>> pygsa.Pathways({"p53": [("4193", "7157", -1)]}).rename({"4193": "MDM2", "7157": "TP53"})["p53"]
        ('MDM2', 'TP53')
        """
        names = dict(names.items())
        new = dict(zip(as_identifiers(names), as_identifiers(names.values()), strict=True))
        return self._rebuilt(list(self), {gene: [new.get(gene) or gene] for gene in self.genes})

    def over(self, genes: Iterable[str], links: Any) -> "Pathways":
        """Rename the genes by a matrix, as :meth:`GeneSets.over` does. The new genes inherit the edges of the old.

        Parameters
        ----------
        genes
            The new names.
        links
            A matrix of the old :attr:`~GeneSets.genes` × the new, which is not 0 where they correspond.

        Returns
        -------
        The pathways under the new names.

        Examples
        --------
        >>> import numpy as np
        >>> pathways = pygsa.Pathways({"insulin": [("INS", "INSR", 1)]})
        >>> pathways.over(["Ins1", "Ins2", "Insr"], np.array([[1, 1, 0], [0, 0, 1]])).edges()
           pathway source target  sign
        0  insulin   Ins1   Insr     1
        1  insulin   Ins2   Insr     1
        """
        links, names = sparse.csr_array(links) != 0, np.array(list(genes), dtype=object)
        new = np.split(names[links.indices], links.indptr[1:-1])
        return self._rebuilt(list(self), dict(zip(self.genes, new, strict=True)))

    def subset(self, names: Iterable[str]) -> "Pathways":
        """Keep some of the pathways, with their edges.

        Parameters
        ----------
        names
            The names of the pathways to keep, in the order that you want them in.

        Returns
        -------
        Those pathways.

        Examples
        --------
        >>> pathways = pygsa.Pathways({"p53": [("MDM2", "TP53", -1)], "insulin": [("INS", "INSR", 1)]})
        >>> list(pathways.subset(["insulin"]))
        ['insulin']
        """
        return self._rebuilt(list(super().subset(names)), {gene: [gene] for gene in self.genes})

    def graph(self, name: str) -> Graph:
        """One pathway as sparse matrices, for writing a method of your own.

        Parameters
        ----------
        name
            The name of the pathway.

        Returns
        -------
        An object with the pathway's ``genes`` and two matrices of genes × genes. ``signs`` is 1 where the row's gene
        activates the column's, and -1 where it inhibits it. ``links`` is true wherever two genes are linked in any way.

        Examples
        --------
        >>> graph = pygsa.Pathways({"p53": [("MDM2", "TP53", -1)]}).graph("p53")
        >>> graph.signs.toarray().tolist()
        [[0.0, -1.0], [0.0, 0.0]]
        """
        return self._graphs[name]

    def _rebuilt(self, names: list[str], new: Mapping[str, Iterable[str]]) -> "Pathways":
        edges: dict[str, list[Edge]] = {name: [] for name in names}
        for name, source, target, sign in self._edges[self._edges["pathway"].isin(names)].itertuples(index=False):
            edges[name].extend(product(new[source], new[target], [sign]))
        genes = {name: [other for gene in self[name] for other in new[gene]] for name in names}
        return Pathways(edges, genes, self.descriptions, source=self.source)._translating(self._translates)

    @cached_property
    def _graphs(self) -> dict[str, Graph]:
        rows = self._edges.groupby("pathway", sort=False).indices
        ends = np.stack([self.genes.get_indexer(self._edges[end]) for end in ("source", "target")])
        signs, graphs = self._edges["sign"].to_numpy(dtype=float), {}
        for row, name in enumerate(self):
            members = self._incidence.indices[self._incidence.indptr[row] : self._incidence.indptr[row + 1]]
            own, shape = rows.get(name, np.empty(0, dtype=int)), (len(members), len(members))
            source, target = np.searchsorted(members, ends[:, own]).astype(np.int32)  # as SciPy's graph code wants
            signed = sparse.csr_array((signs[own], (source, target)), shape)
            signed.eliminate_zeros()
            both_ways = (np.append(source, target), np.append(target, source))
            links = sparse.csr_array((np.ones(2 * len(own), dtype=bool), both_ways), shape)
            graphs[name] = Graph(self.genes[members], signed, links)
        return graphs
