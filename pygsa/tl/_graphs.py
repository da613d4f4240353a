"""What the topology tests share: each tested pathway's graph, laid over the measured genes."""

import numpy as np

from pygsa.sets.matched import MatchedSets
from pygsa.sets.pathways import Graph, Pathways
from pygsa.stats.arrays import Floats, Ints
from pygsa.stats.topology import heaviest_part


def graphs_of(sets: MatchedSets, method: str) -> list[tuple[Graph, Ints]]:
    """Each graph, and where its genes are among the measured ones. Others, at -1, still pass signals on."""
    if not isinstance(sets.collection, Pathways):
        raise ValueError(
            f"{method} needs pathways with edges, and these are plain gene sets. Read graphs with io.read_pathways, "
            "or use a test without topology, such as tl.ora or tl.gsea."
        )
    graphs = [sets.collection.graph(name) for name in sets.names]
    return [(graph, sets.genes.get_indexer(graph.genes)) for graph in graphs]


def component(graph: Graph, change: Floats) -> str:
    """The ``component`` column: the connected part where most of the change lies, strongest genes first."""
    part = np.flatnonzero(heaviest_part(graph.links, change))
    return ";".join(gene for _, gene in sorted(zip(-change[part], graph.genes.to_numpy()[part], strict=True)))
