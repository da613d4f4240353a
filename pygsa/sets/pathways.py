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
    """Gene sets whose genes act on one another. They work as the gene sets of any test.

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
        """The columns ``pathway``, ``source``, ``target`` and ``sign``, for one pathway or all."""
        if name is None:
            return self._edges.copy()
        check_choice("pathway", name, self)
        return self._edges[self._edges["pathway"] == name].reset_index(drop=True)

    def rename(self, names: Mapping[Any, Any] | pd.Series) -> "Pathways":
        """The pathways with other gene identifiers, such as symbols for Entrez ids. Genes not listed keep their own."""
        names = dict(names.items())
        new = dict(zip(as_identifiers(names), as_identifiers(names.values()), strict=True))
        return self._rebuilt(list(self), {gene: [new.get(gene) or gene] for gene in self.genes})

    def over(self, genes: Iterable[str], links: Any) -> "Pathways":
        """The pathways in other identifiers. ``links`` is :attr:`genes` × the new genes, which inherit their edges."""
        links, names = sparse.csr_array(links) != 0, np.array(list(genes), dtype=object)
        new = np.split(names[links.indices], links.indptr[1:-1])
        return self._rebuilt(list(self), dict(zip(self.genes, new, strict=True)))

    def subset(self, names: Iterable[str]) -> "Pathways":
        """The named pathways, in that order."""
        return self._rebuilt(list(super().subset(names)), {gene: [gene] for gene in self.genes})

    def graph(self, name: str) -> Graph:
        """One pathway as matrices."""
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
