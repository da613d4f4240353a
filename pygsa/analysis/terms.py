"""What a test along the graph works on: the terms of each namespace, and a value for each gene."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import sparse

from pygsa._messages import NotTestableError, check_choice, examples, option, tool
from pygsa.analysis.gene_tables import scores_of
from pygsa.analysis.selection import Selection, gene_strength, select, table_for
from pygsa.record import mention, warn
from pygsa.sets.matched import MatchedSets
from pygsa.sets.ontology import SHORT_NAMESPACES, Ontology
from pygsa.stats.arrays import Bools, Floats, Ints
from pygsa.stats.fits import Fit
from pygsa.stats.graphs.term_graph import TermGraph


@dataclass(frozen=True, eq=False)
class Namespace:
    """One graph of terms, over its own universe."""

    name: str
    #: The terms to report, over all genes.
    sets: MatchedSets
    #: Which genes have an annotation here.
    universe: Bools
    #: The terms of the graph, which include any that are too large to report, and their members in the universe.
    terms: np.ndarray
    graph: TermGraph
    members: sparse.csr_array
    #: The position of each reported term in the graph.
    shown: Ints


@dataclass(frozen=True, eq=False)
class GeneValues:
    """The genes' side of the test."""

    table: pd.DataFrame
    selection: Selection
    statistic: str
    #: What is tested: whether each gene is picked, or its score.
    values: np.ndarray
    #: The genes to name in the table, and what orders them.
    drivers: Bools
    strength: Floats


def namespaces(sets: MatchedSets, namespace: str) -> list[Namespace]:
    """The graph of each namespace that is asked for."""
    ontology = sets.collection
    if not isinstance(ontology, Ontology):
        raise ValueError(
            f"topgo needs the graph of an Ontology, such as {tool('pygsa.datasets.go', '()')} or "
            f"{tool('pygsa.io.read_ontology', '(obo, annotations)')}, and these are plain gene sets. {tool('tl.ora')} "
            "tests those."
        )
    namespace, present = SHORT_NAMESPACES.get(namespace, namespace), ontology.namespaces
    # The default must not stand in the way of an ontology that has only one other part.
    if namespace == "BP" and len(present) == 1 and present[0] != "BP":
        namespace = present[0]
        if namespace in SHORT_NAMESPACES.values():
            warn("namespace", f"The ontology has only {namespace}, so that is tested, and not BP.")
    check_choice("namespace", namespace, [*present, "all"])
    space_of = ontology.terms["namespace"]
    homes = space_of.to_numpy()[space_of.index.get_indexer(sets.names)]
    wanted = present if namespace == "all" else [namespace]
    spaces = [_namespace(ontology, name, sets.take(np.flatnonzero(homes == name))) for name in wanted]
    if len(sets) and not any(len(space.sets) for space in spaces):
        warn(
            "no_sets",
            f"No term of {namespace} is within the size limits. Change {option('min_size')} or {option('namespace')}.",
        )
    return spaces


def gene_values(
    data: Fit | pd.DataFrame, genes: pd.Index, selection: Selection, statistic: str, test: str
) -> GeneValues:
    """The picked genes for Fisher's test, and every gene's score for the others."""
    if test == "fisher":
        table, picked = select(data, genes, selection, statistic)
        return GeneValues(table, selection, statistic, picked, picked, gene_strength(table))
    if not selection.is_default:
        rules = replace(selection, direction="both").given
        raise ValueError(f"{option('test', test)} uses every gene's score and picks none: drop {rules}.")
    table = table_for(data, genes, selection, statistic)
    scores = _scores(table, selection.direction, test)
    if not np.ptp(scores):
        raise NotTestableError("Every gene has the same score, so there is nothing to compare. Check the scores.")
    return GeneValues(table, selection, statistic, scores, scores > np.median(scores), scores)


def towards(statistics: Floats, direction: str) -> Floats:
    """Signed statistics as scores that are large for genes that move in the direction."""
    return np.abs(statistics) if direction == "both" else statistics * (1 if direction == "up" else -1)


def _scores(table: pd.DataFrame, direction: str, test: str) -> Floats:
    if "selected" in table:
        raise ValueError(
            f"{option('test', test)} needs a score for every gene. For a list or a yes/no choice, use 'fisher'."
        )
    if direction != "both" or "statistic" in table or not ("pval" in table or "padj" in table):
        return towards(scores_of(table), direction)
    scores = gene_strength(table)
    if not np.isfinite(scores).all():
        raise ValueError(
            f"{examples(table.index[~np.isfinite(scores)])} have no p-value. Leave them out of {option('universe')}."
        )
    return scores


def _namespace(ontology: Ontology, name: str, sets: MatchedSets) -> Namespace:
    universe = sets.genes.isin(ontology.annotated(name))
    terms, shown = sets, np.arange(len(sets))
    if len(closed := ontology.ancestors(sets.names)) > len(sets):
        terms = ontology.subset(closed).match(sets.genes)
        shown = closed.get_indexer(sets.names)
    members = terms.incidence[:, np.flatnonzero(universe)]
    mention(
        "universe", f"{name}: {universe.sum():,} of {len(universe):,} genes are annotated, and make up the universe."
    )
    return Namespace(name, sets, universe, terms.names, ontology.graph(terms.names), members, shown)
