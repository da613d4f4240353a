"""The bundled map of genes: whose names these are, which genes they stand for, and those genes' orthologues."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from functools import cache
from typing import NamedTuple
from zipfile import ZipFile

from pygsa.sets.bundled import DATA
from pygsa.sets.identifiers import UNIPROT, plain_names

LATIN_NAMES = {
    "Homo sapiens": "human",
    "Mus musculus": "mouse",
    "Rattus norvegicus": "rat",
    "Danio rerio": "zebrafish",
    "Drosophila melanogaster": "fly",
    "Caenorhabditis elegans": "worm",
    "Saccharomyces cerevisiae": "yeast",
}
SPECIES = tuple(LATIN_NAMES.values())
NAMES_SOURCE = "NCBI Gene of 2022-09-12"
ORTHOLOGUES_SOURCE = "HCOP, as in babelgene 22.9"

# For fly, worm and yeast, Ensembl uses the ids of FlyBase, WormBase and SGD.
_ID_FORMS = re.compile(
    r"(?P<human>ENSG\d+)|(?P<mouse>ENSMUSG\d+)|(?P<rat>ENSRNOG\d+)|(?P<zebrafish>ENSDARG\d+)|(?P<fly>FBgn\d+)|"
    rf"(?P<worm>WBGene\d+)|(?P<yeast>Y[A-P][LR]\d{{3}}[WC](-[A-Z])?)|(?P<entrez>\d+)|(?P<uniprot>{UNIPROT})"
)
_ID_TITLES = {"fly": "FlyBase ids", "worm": "WormBase ids", "yeast": "yeast systematic names"}
_KIND_TITLES = {"symbol": "symbols", "ensembl": "Ensembl ids", "entrez": "Entrez ids", "uniprot": "UniProt ids"}
_SAMPLE = 2000
# The map has only those genes of other species that have a human orthologue, so this share of known names will do.
_LEAST_KNOWN = 0.25
# Half of all small numbers are some human gene's Entrez id, so nearly all must be.
_LEAST_KNOWN_NUMBERS = 0.8


class Naming(NamedTuple):
    """A species, and one of the kinds ``symbol``, ``ensembl``, ``entrez`` and ``uniprot``."""

    species: str
    kind: str

    def __str__(self) -> str:
        if self.kind == "ensembl" and self.species in _ID_TITLES:
            return _ID_TITLES[self.species]
        return f"{self.species} {_KIND_TITLES[self.kind]}"


@cache
def table(species: str, kind: str) -> Mapping[str, str]:
    """The symbol for each name of a kind, or for ``alias``, ``from_human`` or ``to_human``. ``|`` joins several."""
    with (DATA / "genes.zip").open("rb") as file, ZipFile(file) as archive:
        if (member := f"{species}/{kind}.tsv") not in archive.namelist():
            return {}
        cells = archive.read(member).decode().replace("\t", "\n").split("\n")
    return dict(zip(cells, cells, strict=True) if kind == "symbol" else zip(cells[::2], cells[1::2], strict=True))


def orthologues(symbol: str, source: str, target: str) -> list[str]:
    """A gene's best supported orthologues. Two other species are linked through their human ones."""
    found = [symbol]
    for species, direction in ((source, "to_human"), (target, "from_human")):
        if species != "human":
            known = table(species, direction)
            found = [other for gene in found if gene in known for other in known[gene].split("|")]
    return found


def with_orthologues(species: str, other: str) -> Collection[str]:
    """The symbols of a species from which :func:`orthologues` can set out towards another."""
    return table(other, "from_human") if species == "human" else table(species, "to_human")


def recognise(names: Sequence[str], likely: str | None = None) -> Naming | None:
    """How most of the genes are named, if the map knows them. The ``likely`` species wins a close call."""
    sample = [plain_names(name)[0] for name in names[:: max(1, len(names) // _SAMPLE)]]
    forms = Counter(found.lastgroup if (found := _ID_FORMS.fullmatch(name)) else None for name in sample)
    form = next((form for form, count in forms.items() if 2 * count > len(sample)), None)
    if form in SPECIES:
        return Naming(form, "ensembl")
    # Row numbers, even of a filtered table, lie far closer together than Entrez ids.
    if not sample or (form == "entrez" and max(int(name) for name in sample if name.isdecimal()) < 10 * len(names)):
        return None
    kind, shares = form or "symbol", {}
    for species in _candidates(kind, sample):
        shares[species] = _known_share(sample, species, kind)
        if kind == "entrez" and shares[species] >= _LEAST_KNOWN:  # No two species share an Entrez id.
            break
    best = max(shares, key=lambda species: shares[species] * (1.1 if species == likely else 1))
    least = _LEAST_KNOWN_NUMBERS if (best, kind) == ("human", "entrez") else _LEAST_KNOWN
    # Human or mouse symbols in lower case look like zebrafish's, but far more of them are human ones in capitals.
    if best == "zebrafish" and kind == "symbol":
        least = max(least, _known_share([name.upper() for name in sample], "human", kind) / 1.2)
    return Naming(best, kind) if shares[best] >= least else None


def _candidates(kind: str, sample: list[str]) -> Sequence[str]:
    if kind != "symbol":
        return SPECIES
    in_capitals = 2 * sum(name.replace("orf", "").isupper() for name in sample) > len(sample)
    return ("human", "yeast") if in_capitals else SPECIES[1:-1]


def _known_share(sample: list[str], species: str, kind: str) -> float:
    known = table(species, kind)
    share = sum(name in known for name in sample) / len(sample)
    if kind == "symbol" and share < _LEAST_KNOWN:  # Many words are some gene's alias, so these count for less.
        share += sum(name in table(species, "alias") for name in sample) / len(sample) / 2
    return share
