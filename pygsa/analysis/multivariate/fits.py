"""What the multivariate tools return.

Users' names stand only in indexes and cells, never in column names, where h5ad would read a '/' as a path.
"""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import pandas as pd

from pygsa._messages import check_choice, check_count, option
from pygsa.analysis.multivariate.blocks import Block, text_index
from pygsa.analysis.options import READING, Shared, pick
from pygsa.analysis.stored import describe_run
from pygsa.sets.gene_sets import GeneSets
from pygsa.stats.arrays import Floats, Ints
from pygsa.stats.model import sum_squares
from pygsa.stats.multivariate import trees
from pygsa.stats.multivariate.latent import unit_length

AXES = ("samples", "genes")
_MOST_SHOWN = 10


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Fit:
    """Tables, and the options that made them."""

    params: dict[str, Any]

    def __repr__(self) -> str:
        tables = [name for name in self.parts() if name != "params"]
        return f"{type(self).__name__} from tl.{self.params['method']}, with {', '.join(tables)}\n{self._overview()}"

    def _overview(self) -> str:
        raise NotImplementedError

    def parts(self) -> dict[str, Any]:
        """Everything that the result holds.

        Returns
        -------
        A dict from the name of each attribute that is set to its value.

        Examples
        --------
        >>> list(pygsa.tl.kmeans(pygsa.datasets.golub(), 2).parts())
        ['params', 'items', 'centers', 'diagnostics']
        """
        return {field.name: value for field in fields(self) if (value := getattr(self, field.name)) is not None}


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Clusters(Fit):
    """Clusters of samples or genes, as :func:`kmeans` returns them.

    ``labels`` gives each item's cluster and ``k`` the number of clusters. ``items`` has more about each item, and
    ``params`` the options that were used. For k-means, ``centers`` has each cluster's mean, and ``diagnostics`` how
    well each k fitted.
    """

    #: A row per sample or gene, with its ``cluster`` and the method's other columns.
    items: pd.DataFrame
    #: For k-means: a row per variable, and a column per cluster.
    centers: pd.DataFrame | None = None
    #: For k-means: a row per k that was tried.
    diagnostics: pd.DataFrame | None = None

    @property
    def labels(self) -> pd.Series:
        """Each item's cluster: "1", "2", … in order of first appearance."""
        if "cluster" not in self.items:
            raise ValueError(f"The tree is not cut yet. Pass {option('k')} to tl.hclust, or call tree.cut(k).")
        return self.items["cluster"]

    @property
    def k(self) -> int:
        """The number of clusters."""
        return int(self.labels.nunique())

    def _overview(self) -> str:
        text = f"{len(self.items):,} {self.params['axis']}"
        if "linkage" in self.params:
            text += f", {self.params['distance']} distance, {self.params['linkage']} linkage"
        if "cluster" not in self.items:
            return f"{text}, not cut"
        sizes = [f"{size:,}" for size in self.labels.value_counts(sort=False)]
        return f"{text}, k={self.k}, cluster sizes {', '.join(sizes[:_MOST_SHOWN])}{', …' * (self.k > _MOST_SHOWN)}"

    def gene_sets(self) -> GeneSets:
        """Turn clusters of genes into gene sets, for instance to ask :func:`ora` what each cluster's genes do.

        Returns
        -------
        A :class:`~pygsa.GeneSets` with the sets ``"cluster 1"``, ``"cluster 2"`` and so on.

        Examples
        --------
        >>> clusters = pygsa.tl.kmeans(pygsa.datasets.golub(), 3, axis="genes", scale=True)
        >>> list(clusters.gene_sets())
        ['cluster 1', 'cluster 2', 'cluster 3']
        """
        if self.params["axis"] != "genes":
            raise ValueError(f"These are clusters of samples. Cluster with {option('axis', 'genes')} to get gene sets.")
        groups = self.labels.groupby(self.labels, observed=True)
        return GeneSets({f"cluster {name}": part.index for name, part in groups}, source=f"tl.{self.params['method']}")


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Tree(Clusters):
    """A hierarchical clustering, as :func:`hclust` returns it.

    ``linkage`` holds the merges in SciPy's format, and ``items`` each item's place in the tree. Once the tree is cut,
    it has the ``labels`` and everything else that :class:`Clusters` have.
    """

    #: The merges, in the format of :func:`scipy.cluster.hierarchy.linkage`.
    linkage: Floats

    def cut(self, k: int) -> "Tree":
        """Cut the tree into clusters, without building it again.

        Parameters
        ----------
        k
            The number of clusters.

        Returns
        -------
        A new :class:`Tree` with exactly that many, which are in its ``labels``.

        Examples
        --------
        >>> tree = pygsa.tl.hclust(pygsa.datasets.golub(), linkage="ward")
        >>> tree.cut(3).labels.value_counts(sort=False).to_dict()
        {'1': 16, '2': 9, '3': 13}
        """
        check_k(k, len(self.items))
        items = self.items.assign(cluster=cluster_labels(trees.cut(self.linkage, k)))
        return Tree(params=self.params | {"k": k}, items=items, linkage=self.linkage)


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Components(Fit):
    """Components of one block of variables, as :func:`pca` returns them.

    ``summary`` has a row for each component. ``scores`` places the samples on the components, and ``loadings`` and
    ``correlations`` say how each variable goes with them; their columns are ``comp1``, ``comp2`` and so on. ``params``
    has the options that were used.
    """

    #: A row per component.
    summary: pd.DataFrame
    #: A row per sample.
    scores: pd.DataFrame
    #: A row per variable: its regression on the scores. Any column is a ranking for :func:`gsea_preranked`.
    loadings: pd.DataFrame
    #: A row per variable: its correlation with the scores.
    correlations: pd.DataFrame
    #: For PCA: the ``variance`` and ``variance_ratio`` of every component that was computed, kept or not.
    spectrum: pd.DataFrame | None = None

    def _overview(self) -> str:
        shown = self.summary.head(_MOST_SHOWN).to_string(float_format="{:.3g}".format)
        return shown + f"\n… {len(self.summary)} components in all" * (len(self.summary) > _MOST_SHOWN)


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class PairedComponents(Components):
    """Components of two blocks of variables, as :func:`cca` returns them.

    It has all that :class:`Components` have, and the ``weights`` with which the variables make up each component.
    Tables whose names start with ``other_`` are about the second block. ``tuning`` lists the models that were tried.
    """

    #: A row per variable: its weight in each component, which is 0 where a sparse fit left it out.
    weights: pd.DataFrame
    other_weights: pd.DataFrame
    other_scores: pd.DataFrame
    other_loadings: pd.DataFrame
    #: The second block's correlations with the *first* block's scores, so that both fit in one correlation circle.
    other_correlations: pd.DataFrame
    #: A row per candidate model, with ``chosen``. Its errors picked the model, so they flatter it.
    tuning: pd.DataFrame | None = None

    def selected(self, component: int = 1, *, other: bool = False) -> pd.Series:
        """The variables that a component uses.

        Parameters
        ----------
        component
            The component, counted from 1.
        other
            List the variables of the second block, in place of the first.

        Returns
        -------
        The weights that are not 0, by variable, with the strongest first.

        Examples
        --------
        >>> fit = pygsa.tl.pls(pygsa.datasets.golub(), "subtype", keep=3, folds=None)
        >>> fit.selected(1).round(2).to_dict()
        {'ZYX': 0.87, 'CD33': 0.5, 'ELANE': 0.01}
        """
        weights = (self.other_weights if other else self.weights)[component_name(self, component)]
        return weights[weights != 0].sort_values(key=np.abs, ascending=False, kind="stable")

    def gene_sets(self) -> GeneSets:
        """Turn the genes that a sparse fit selected into gene sets.

        Returns
        -------
        A :class:`~pygsa.GeneSets` with a set for each component.

        Examples
        --------
        >>> fit = pygsa.tl.pls(pygsa.datasets.golub(), "subtype", keep=3, folds=None)
        >>> fit.gene_sets()["comp1"]
        ('CD33', 'ELANE', 'ZYX')
        """
        if self.params["keep"] is None:
            raise ValueError(
                f"Every gene has a weight. Fit with {option('keep')}, or test a column of loadings as a ranking."
            )
        members = {name: weights.index[weights != 0] for name, weights in self.weights.items()}
        return GeneSets(members, source=f"tl.{self.params['method']}")


def params_of(method: str, shared: Shared, /, **own: Any) -> dict[str, Any]:
    """The options of a call, and what it settled on."""
    return describe_run(method, None, pick(vars(shared), READING) | own)


def check_k(k: int, count: int) -> None:
    """Refuse an impossible number of clusters."""
    check_count("k", k)
    if k > count:
        raise ValueError(
            f"{option('k', int(k))} is more than the {count:,} distinct items to cluster. Ask for fewer clusters."
        )


def cluster_labels(codes: Ints) -> pd.Categorical:
    """Codes from 0 as the categories "1", "2", …."""
    return pd.Categorical.from_codes(codes, text_index(range(1, codes.max() + 2)))


def component_name(fit: Components, component: int) -> str:
    """The column of a component, counted from 1."""
    check_choice("component", component, range(1, fit.scores.shape[1] + 1))
    return str(fit.scores.columns[component - 1])


def component_names(count: int) -> pd.Index:
    return text_index(f"comp{i + 1}" for i in range(count))


def by_component(values: Floats, index: pd.Index) -> pd.DataFrame:
    """A table with a column per component."""
    return pd.DataFrame(values, index, component_names(values.shape[1]))


def paired_tables(
    blocks: tuple[Block, Block],
    standardized: tuple[Floats, Floats],
    weights: tuple[Floats, Floats],
    scores: tuple[Floats, Floats],
) -> dict[str, Any]:
    """The tables that CCA and PLS share. ``summary`` has each pair's correlation and its share of each block."""
    tables: dict[str, Any] = {}
    summary = {"correlation": np.einsum("ij,ij->j", *map(unit_length, scores))}
    sides = zip(("", "other_"), blocks, standardized, weights, scores, strict=True)
    for prefix, block, centred, its_weights, its_scores in sides:
        projected = centred.T @ unit_length(its_scores)
        squares = sum_squares(centred)
        summary[f"{prefix}variance_ratio"] = sum_squares(projected) / squares.sum()
        with_first = centred.T @ unit_length(scores[0]) if prefix else projected
        tables |= {
            f"{prefix}weights": by_component(its_weights, block.names),
            f"{prefix}scores": by_component(its_scores, block.samples),
            f"{prefix}loadings": by_component(projected / np.sqrt(sum_squares(its_scores)), block.names),
            f"{prefix}correlations": by_component(
                with_first / np.sqrt(np.where(squares > 0, squares, 1))[:, None], block.names
            ),
        }
    return tables | {"summary": pd.DataFrame(summary, component_names(scores[0].shape[1]))}
