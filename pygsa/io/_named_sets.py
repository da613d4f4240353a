"""From the sets as a file lists them to a collection."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from pygsa._messages import examples
from pygsa.record import warn
from pygsa.sets.gene_sets import GeneSets
from pygsa.sets.identifiers import report_damaged


class NamedSet(NamedTuple):
    """A set as its file lists it. Genes may be padded, empty or repeated, and may be a mapping to their weights."""

    name: str
    description: str
    genes: Iterable[str]


def as_collection(found: Iterable[NamedSet], source: str) -> GeneSets:
    """The sets. One that is listed twice counts once, and different sets of one name are numbered."""
    listed = list(found)
    uses, versions = Counter(entry.name for entry in listed), dict[str, dict[frozenset[tuple[str, float]], str]]()
    sets, descriptions = {}, {}
    for name, description, genes in listed:
        if uses[name] > 1:
            known = versions.setdefault(name, {})
            label = f"{name} ({len(known) + 1})" if known else name
            while known and label in uses:
                label += "'"
            name = known.setdefault(_content(genes), label)
        sets[name], descriptions[name] = genes, "" if description.lower() == "na" else description
    if numbered := [name for name, known in versions.items() if len(known) > 1]:
        warn(
            "set_names",
            f"{source} has different sets under one name: {examples(numbered)}. The later ones are numbered.",
        )
    collection = GeneSets(sets, descriptions, source=source)
    if collection.genes.empty:
        raise ValueError(f"{source} has no gene sets. The file is empty, truncated or in another format.")
    report_damaged(collection.genes, source)
    return collection


def with_weights(pairs: Iterable[tuple[str, float]]) -> dict[str, float]:
    """A set's genes and weights. As in a collection, a gene that is listed twice gets the mean."""
    listed: dict[str, list[float]] = {}
    for gene, weight in pairs:
        listed.setdefault(gene, []).append(weight)
    return {gene: sum(weights) / len(weights) for gene, weights in listed.items()}


def _content(genes: Iterable[str]) -> frozenset[tuple[str, float]]:
    weights = genes if isinstance(genes, Mapping) else dict.fromkeys(genes, 1)
    return frozenset((gene.strip(), weight) for gene, weight in weights.items() if gene.strip())
