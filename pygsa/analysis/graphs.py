"""What the topology tests share: each tested pathway's graph, laid over the measured genes."""

import numpy as np

from pygsa._messages import tool
from pygsa.sets.matched import MatchedSets
from pygsa.sets.pathways import Graph, Pathways
from pygsa.stats.arrays import Bools, Floats, Ints
from pygsa.stats.graphs.topology import heaviest_part


def graphs_of(sets: MatchedSets, method: str) -> list[tuple[Graph, Ints]]:
    """Each graph, and where its genes are among the measured ones. Others, at -1, still pass signals on."""
    if not isinstance(sets.collection, Pathways):
        raise ValueError(
            f"{method} needs pathways with edges, and these are plain gene sets. Read graphs with "
            f"{tool('io.read_pathways')}, or use a test without topology, such as {tool('tl.ora')} or "
            f"{tool('tl.gsea')}."
        )
    graphs = [sets.collection.graph(name) for name in sets.names]
    return [(graph, sets.genes.get_indexer(graph.genes)) for graph in graphs]


def components(graphs: list[tuple[Graph, Ints]], changes: list[Floats]) -> np.ndarray:
    """The ``component`` column: the connected part of each graph where most of the change lies."""
    parts = [heaviest_part(graph.links, change) for (graph, _), change in zip(graphs, changes, strict=True)]
    return listed_genes(graphs, changes, parts)


def listed_genes(graphs: list[tuple[Graph, Ints]], strengths: list[Floats], chosen: list[Bools]) -> np.ndarray:
    """The chosen genes of each graph joined by ``;``, strongest first and ties by name."""
    texts = np.empty(len(graphs), dtype=object)
    for row, ((graph, _), strength, own) in enumerate(zip(graphs, strengths, chosen, strict=True)):
        ranked = sorted(zip((-strength[own]).tolist(), graph.genes.to_numpy()[own].tolist(), strict=True))
        texts[row] = ";".join([gene for _, gene in ranked])
    return texts
