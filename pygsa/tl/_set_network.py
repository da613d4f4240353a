"""Significant sets, linked by the genes that they share and grouped into themes."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from pygsa._docstrings import RESULTS, documented
from pygsa._messages import check_choice, check_share
from pygsa.analysis.findings import as_results, links_between, listed_genes, row_names, significant, titles
from pygsa.analysis.options import SetsLike, as_gene_sets
from pygsa.analysis.table import plain
from pygsa.io.graphml import write_graphml
from pygsa.sets.identifiers import as_identifiers
from pygsa.sets.mismatch import check_overlap
from pygsa.stats.graphs.set_similarity import THRESHOLDS, representatives

_THEME_GENES = 10


@dataclass(frozen=True, eq=False, repr=False)
class SetNetwork:
    """Significant sets grouped into themes, as :func:`set_network` returns them.

    ``themes`` has a row for each theme, ``nodes`` for each set, and ``edges`` for each link between two sets.
    """

    #: The rows that were used, strongest first and indexed by name, with ``label``, ``theme`` and ``representative``.
    nodes: pd.DataFrame
    #: A row per link: ``source`` (the stronger set), ``target``, ``similarity`` and the count of ``shared`` genes.
    edges: pd.DataFrame
    #: A row per theme, strongest first and indexed by its number: the representative's ``gene_set``, ``label``,
    #: ``direction``, ``effect``, ``pval`` and ``padj``, the count of ``sets``, and the ten ``genes`` that drive most.
    themes: pd.DataFrame

    def write_graphml(self, path: str | PathLike[str]) -> None:
        """Write the network for Cytoscape, with every column as an attribute.

        Open the file there with File, Import, Network from File.

        Parameters
        ----------
        path
            The file to write.

        Examples
        --------
        >>> adata = pygsa.datasets.golub()
        >>> design = pygsa.Design("subtype", reference="ALL")
        >>> table = pygsa.tl.moderated_test(adata, "hallmark", design)
        >>> pygsa.tl.set_network(table).write_graphml("themes.graphml")
        """
        write_graphml(path, self.nodes, self.edges)

    def __repr__(self) -> str:
        return f"<SetNetwork: {len(self.nodes):,} sets in {len(self.themes):,} themes, with {len(self.edges):,} links>"


@documented(RESULTS)
def set_network(
    table: pd.DataFrame,
    sets: SetsLike | None = None,
    *,
    similarity: str = "overlap",
    threshold: float | None = None,
    universe: Iterable[Any] | None = None,
    alpha: float = 0.05,
    column: str = "padj",
    top: int | None = None,
) -> SetNetwork:
    """Group significant sets that share genes into themes, so that a long list of results becomes a few findings.

    Two sets are linked if they share enough genes. Then, from the strongest set down, each joins the most similar
    representative that it is linked to, or else becomes the representative of a new theme. A set that goes up is never
    linked to one that goes down, and a mixed set may be linked to either.

    Parameters
    ----------
    table
        A result table. If it holds several analyses, each row is a node, and a theme may span them.
    sets
        The gene sets that were tested, to compare sets by all of their members. By default they are compared by the
        genes that drive them (the ``genes`` column), which links the sets that are significant for the same reason.
    similarity
        ``"overlap"`` (shared genes over the smaller set, which links a GO term to its parents), ``"jaccard"`` (over
        their union) or ``"kappa"`` (Cohen's agreement beyond chance, as in ClueGO: Bindea et al. 2009).
    threshold
        How similar two sets must be for a link. By default 0.5 for overlap, 0.25 for Jaccard and 0.4 for kappa.
    universe
        The background: the genes that count, such as those measured. Kappa also counts the genes that neither set has.
        Without a background, those are the other genes of ``sets`` or else of the table, so pass the table unfiltered.
    alpha, column
        Use the sets whose value in ``column`` is at most ``alpha``. ``alpha=1`` takes every row.
    top
        Use at most this many sets, strongest first.

    Returns
    -------
    A :class:`SetNetwork`, whose ``themes`` has a row for each theme. :func:`pygsa.pl.set_network` draws it.

    Examples
    --------
    >>> adata = pygsa.datasets.golub()
    >>> design = pygsa.Design("subtype", reference="ALL")
    >>> network = pygsa.tl.set_network(pygsa.tl.moderated_test(adata, "go:bp", design))
    >>> network.themes[["label", "direction", "sets"]].head(3)
                                label direction  sets
    theme
    1              mitotic cell cycle      down    39
    2      vesicle-mediated transport        up    69
    3           response to bacterium        up    23
    """
    check_choice("similarity", similarity, THRESHOLDS)
    threshold = THRESHOLDS[similarity] if threshold is None else threshold
    check_share("threshold", threshold, THRESHOLDS[similarity], whole=True)
    whole = as_results(table)
    nodes = significant(whole, alpha, column, top)
    names = row_names(nodes)
    if sets is None:
        compared, incidence = listed_genes(nodes)
    else:
        collection = as_gene_sets(sets).subset(nodes["gene_set"].unique())
        compared, incidence = collection.genes, collection.incidence[collection.names.get_indexer(nodes["gene_set"])]
    if universe is not None:
        background = as_identifiers(universe).dropna().unique()
        counted = compared.isin(background)
        if len(compared):
            check_overlap(compared, background, int(counted.sum()), None)
        incidence = incidence[:, np.flatnonzero(counted)]
    else:
        background = listed_genes(whole)[0] if sets is None and similarity == "kappa" else compared

    direction = nodes["direction"].to_numpy()
    earlier, later, values, shared = links_between(incidence, direction, similarity, threshold, len(background))
    chosen = representatives(len(nodes), earlier, later, values)
    leaders, theme = np.unique(chosen, return_inverse=True)
    nodes = nodes.assign(label=np.array(titles(nodes), dtype=object), theme=theme + 1)
    nodes["representative"] = chosen == np.arange(len(nodes))
    edges = pd.DataFrame({"source": names[earlier], "target": names[later], "similarity": values, "shared": shared})
    themes = nodes.iloc[leaders][["gene_set", "label", "direction", "effect", "pval", "padj"]]
    themes = themes.assign(sets=np.bincount(theme), genes=nodes.groupby("theme")["genes"].agg(_recurring).to_numpy())
    themes.index = pd.RangeIndex(1, len(leaders) + 1, name="theme")
    return SetNetwork(plain(nodes).set_axis(names), plain(edges), plain(themes))


def _recurring(listed: pd.Series) -> str:
    """A theme's most frequent driving genes; on a tie, those that its stronger sets list first."""
    counts = Counter(gene for text in listed if text for gene in text.split(";"))
    return ";".join(gene for gene, _ in counts.most_common(_THEME_GENES))
