"""The items to cluster, and a tree of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy.cluster import hierarchy

from pygsa._messages import check_choice, examples, option
from pygsa.analysis.multivariate.blocks import Block, read_block
from pygsa.analysis.multivariate.fits import AXES, Tree, check_k, params_of
from pygsa.analysis.multivariate.memory import check_memory
from pygsa.analysis.options import Shared
from pygsa.record import warn
from pygsa.stats.arrays import Floats
from pygsa.stats.multivariate import trees
from pygsa.stats.multivariate.distances import DISTANCES
from pygsa.stats.multivariate.latent import standardize
from pygsa.stats.threads import thread_count

# An item sways the tree when leaving it out costs this much cophenetic correlation, or moves this share of the others.
_SWAY = 0.1
_MOST_LEFT_OUT = 2000


@dataclass(frozen=True)
class TreeOptions:
    """The keywords that all trees of one call have in common."""

    axis: str
    k: int | None
    scale: bool
    influence: bool
    max_memory: float | None
    modality: str | None


def items_for_trees(
    adata: AnnData, shared: Shared, options: TreeOptions, measures: Sequence[str], linkages: Sequence[str]
) -> tuple[Block, Floats]:
    """The block, and a row per item to cluster, once it is known that these trees can be built."""
    axis, threads = options.axis, thread_count(shared.n_jobs)
    check_choice("axis", axis, AXES)
    if (limit := options.max_memory) is not None and not (isinstance(limit, Real) and float(limit) > 0):
        raise ValueError(f"max_memory must be a number of gigabytes above 0, such as 8, not {limit!r}.")
    for distance in measures:
        check_choice("distance", distance, DISTANCES)
    for linkage in linkages:
        check_choice("linkage", linkage, trees.LINKAGES)

    def check_room(count: int) -> None:
        fewer = (
            f"Keep the most variable genes with {option('mask')}" if axis == "genes" else "Subsample or pool the rows"
        )
        needed = max(trees.bytes_needed(count, linkage, threads * options.influence) for linkage in linkages)
        way_out = f"{fewer}, or use tl.kmeans, which holds no distances."
        check_memory(needed, f"A tree of {count:,} {axis}", way_out, options.max_memory)
        if options.influence and not 4 <= count <= _MOST_LEFT_OUT:
            raise ValueError(
                f"Influence builds a tree without each of the {count:,} {axis}, and is for 4 to {_MOST_LEFT_OUT:,} "
                f"of them. Pass {option('influence', False)}."
            )

    if axis == "samples":
        check_room(adata.n_obs)
    block = read_block(adata, shared)
    if not (varies := (block.values != block.values[0]).any(axis=0)).any():
        raise ValueError("Every gene is constant, so there is nothing to cluster by.")
    if axis == "genes" and "correlation" in measures and not varies.all():
        warn("silent_genes", f"Left out {(~varies).sum():,} constant genes, which have no correlation.")
        block = block.only(columns=varies)
    items = oriented(block, axis, options.scale)
    if len(items) < 2:
        raise ValueError(f"A tree needs at least 2 {axis}.")
    if "correlation" in measures and (flat := np.ptp(items, axis=1) == 0).any():
        raise ValueError(
            f"The samples {examples(block.samples[flat])} have one value throughout, and so no correlation. "
            "Remove them, or choose another distance."
        )
    check_room(len(items))
    if options.k is not None:
        check_k(options.k, len(items))
    return block, items


def oriented(block: Block, axis: str, scale: bool) -> Floats:
    """A row per item to cluster."""
    values = standardize(block.values, True)[0] if scale else block.values
    return values if axis == "samples" else np.ascontiguousarray(values.T)


def grow(pairs: Floats, block: Block, shared: Shared, options: TreeOptions, distance: str, linkage: str) -> Tree:
    """The tree for these condensed distances."""
    merges, k = trees.build(pairs, linkage), options.k
    count = len(merges) + 1
    joins = np.empty(2 * count - 2)
    joins[merges[:, :2].astype(np.intp)] = merges[:, [2]]
    names = block.samples if options.axis == "samples" else block.names
    items = pd.DataFrame({"leaf": np.argsort(hierarchy.leaves_list(merges)), "height": joins[:count]}, names)
    if options.influence:
        change, moved = trees.influence(pairs, merges, linkage, k or 2, shared.n_jobs)
        items = items.assign(tree_change=change, moved=moved, sways=(change > _SWAY) | (moved > _SWAY * count))
    cophenetic = trees.agreement(pairs, hierarchy.cophenet(merges))
    params = params_of("hclust", shared, **vars(options), distance=distance, linkage=linkage, cophenetic=cophenetic)
    tree = Tree(params=params, items=items, linkage=merges)
    return tree if k is None else tree.cut(k)
