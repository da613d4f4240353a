"""Public collections of gene sets, by name."""

import re
from dataclasses import replace
from datetime import date
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from pygsa import io
from pygsa._docstrings import FILES, documented
from pygsa._messages import check_choice
from pygsa.datasets._download import Provider, choose_release, fetch_files
from pygsa.io.text import open_text
from pygsa.pp import map_genes
from pygsa.sets.gene_sets import GeneSets
from pygsa.sets.ontology import RELATIONS, Names, Ontology


class _Species(NamedTuple):
    latin: str
    go_file: str
    go_file_before_2026: str
    ncbi_folder: str


SPECIES = {
    "human": _Species("Homo sapiens", "HUMAN-uniprot", "goa_human", "Mammalia"),
    "mouse": _Species("Mus musculus", "MOUSE-mod", "mgi", "Mammalia"),
    "rat": _Species("Rattus norvegicus", "RAT-mod", "rgd", "Mammalia"),
    "zebrafish": _Species("Danio rerio", "DANRE-mod", "zfin", "Non-mammalian_vertebrates"),
}
GO = Provider(
    "GO",
    "Gene Ontology data is under CC BY 4.0. Cite it with its release: https://geneontology.org/docs/go-citation-policy/",
    r"\d{4}-\d\d-\d\d",
    "2024-01-17",
    "https://current.geneontology.org/metadata/release-date.json",
    r"date\W+{}",
)
REACTOME = Provider(
    "Reactome",
    "Reactome's data is under CC0: https://reactome.org/license",
    r"\d{2,3}",
    "95",
    "https://reactome.org/ContentService/data/database/version",
    "^{}$",
)
WIKIPATHWAYS = Provider(
    "WikiPathways",
    "WikiPathways content is under CC0: https://www.wikipathways.org",
    r"\d{8}",
    "20260210",
    "https://data.wikipathways.org/current/gmt/",
    "wikipathways-{}-gmt",
)
MSIGDB = Provider(
    "MSigDB",
    "MSigDB is under CC BY 4.0, with further terms for some sets, such as KEGG's and BioCarta's, and asks its users to "
    "register: https://www.gsea-msigdb.org/gsea/msigdb_license_terms.jsp",
    r"\d{4}\.\d",
    "2025.1",
    "https://data.broadinstitute.org/gsea-msigdb/msigdb/release/",
)
COLLECTRI = Provider(
    "CollecTRI",
    "CollecTRI gathers other resources, which keep their own terms. Cite Müller-Dott et al. (2023), and see "
    "https://zenodo.org/records/8192729",
    r"2\.0",
    "2.0",
)
NCBI = Provider(
    "NCBI", "NCBI's policies apply: https://www.ncbi.nlm.nih.gov/home/about/policies/", r"\d{4}-\d\d-\d\d", ""
)
_GO_FILES_RENAMED = "2026-06-01"
Release = str | int | None


@documented(FILES)
def fetch(name: str, species: str = "human", *, release: Release = None) -> GeneSets:
    """Download a public collection of gene sets by name. It is kept, so later calls need no network.

    Parameters
    ----------
    name
        ``"go"``, ``"go:BP"``, ``"go:MF"``, ``"go:CC"``, ``"reactome"``, ``"wikipathways"``, ``"hallmark"``,
        ``"collectri"``, or ``"msigdb:"`` followed by a collection, as in ``"msigdb:c2.cp"``.
    species
        ``"human"``, ``"mouse"`` or, except for MSigDB, ``"rat"`` or ``"zebrafish"``. CollecTRI is always human.

    Returns
    -------
    A :class:`~pygsa.GeneSets`, or for GO an :class:`~pygsa.Ontology`, in gene symbols.

    Examples
    --------
    >>> sets = pygsa.datasets.fetch("reactome", "mouse")
    """
    provider, _, part = name.lower().partition(":")
    if provider == "msigdb" and part:
        return fetch_msigdb(part, species, release=release)
    if provider == "go":
        return fetch_go(species, namespace=part.upper() or None, release=release)
    check_choice(
        "collection", name.lower(), ("go", "hallmark", "reactome", "wikipathways", "collectri", "msigdb:COLLECTION")
    )
    if provider == "collectri":
        _species(species)
        return fetch_collectri(release=release)
    if provider == "hallmark":
        return fetch_msigdb("hallmark", species, release=release)
    return (fetch_reactome if provider == "reactome" else fetch_wikipathways)(species, release=release)


@documented(FILES)
def fetch_go(
    species: str = "human",
    *,
    namespace: str | None = None,
    identifiers: str = "symbol",
    evidence: Names | None = None,
    exclude_evidence: Names | None = None,
    relations: Names = RELATIONS,
    release: Release = None,
) -> Ontology:
    """Download the Gene Ontology with a species' own annotations.

    Both come from one release, which is named by its date, such as ``"2024-01-17"``.

    Parameters
    ----------
    identifiers
        Name the genes by ``"symbol"``, or by the ``"id"`` of the database that annotated them, such as UniProt.

    Returns
    -------
    An :class:`~pygsa.Ontology`.

    Examples
    --------
    >>> processes = pygsa.datasets.fetch_go("mouse", namespace="BP")
    """
    organism = _species(species)
    check_choice("namespace", namespace, (None, "BP", "MF", "CC"))
    check_choice("kind of identifier", identifiers, ("symbol", "id"))
    names = ["go-basic.obo", f"{species}.gaf.gz"]
    chosen = choose_release(GO, release, names)
    root = (
        "https://current.geneontology.org"
        if release in (None, "latest")
        else f"https://release.geneontology.org/{chosen}"
    )
    gaf = f"gaf/{organism.go_file}" if chosen >= _GO_FILES_RENAMED else organism.go_file_before_2026
    urls = dict(zip(names, (f"{root}/ontology/go-basic.obo", f"{root}/annotations/{gaf}.gaf.gz"), strict=True))
    read = partial(io.read_ontology, identifiers=identifiers, relations=relations)
    # The OBO file bears the date of its last edit, which is earlier, and names no release that can be fetched.
    source = f"Gene Ontology {chosen} ({organism.latin})"
    return (
        fetch_files(GO, chosen, urls, read)
        .cited_as(source)
        .select(namespace, evidence=evidence, exclude_evidence=exclude_evidence)
    )


@documented(FILES)
def fetch_reactome(species: str = "human", *, identifiers: str = "symbol", release: Release = None) -> GeneSets:
    """Download Reactome's pathways, from the broadest to the most specific.

    Releases are numbered, such as ``95``. Reactome publishes Entrez ids, so for symbols NCBI's ``gene_info`` is
    downloaded too.

    Returns
    -------
    A :class:`~pygsa.GeneSets`. The sets are named by Reactome's stable ids, and described by their titles.

    Examples
    --------
    >>> sets = pygsa.datasets.fetch_reactome("mouse")
    """
    latin, name = _species(species, identifiers).latin, "NCBI2Reactome_All_Levels.txt"
    chosen = choose_release(REACTOME, release, [name])
    url = f"https://download.reactome.org/{chosen}/{name}"
    sets = fetch_files(REACTOME, chosen, {name: url}, partial(_read_reactome, latin=latin))
    return _named(sets, f"Reactome {chosen} ({latin})", species, identifiers)


@documented(FILES)
def fetch_wikipathways(species: str = "human", *, identifiers: str = "symbol", release: Release = None) -> GeneSets:
    """Download the pathways of WikiPathways as gene sets.

    Releases are monthly and named by date, such as ``"20260210"``. WikiPathways publishes Entrez ids, so for symbols
    NCBI's ``gene_info`` is downloaded too.

    Returns
    -------
    A :class:`~pygsa.GeneSets`. The sets are named by their ids, and described by their titles.

    Examples
    --------
    >>> sets = pygsa.datasets.fetch_wikipathways("mouse")
    """
    latin = _species(species, identifiers).latin
    name = f"{latin.replace(' ', '_')}.gmt"
    chosen = choose_release(WIKIPATHWAYS, release, [name])
    url = f"https://data.wikipathways.org/{chosen}/gmt/wikipathways-{chosen}-gmt-{name}"
    sets = fetch_files(WIKIPATHWAYS, chosen, {name: url}, _read_wikipathways)
    return _named(sets, f"WikiPathways {chosen} ({latin})", species, identifiers)


@documented(FILES)
def fetch_msigdb(
    collection: str = "hallmark", species: str = "human", *, identifiers: str = "symbol", release: Release = None
) -> GeneSets:
    """Download a collection of MSigDB, the Molecular Signatures Database.

    Releases are named like ``"2025.1"``.

    Parameters
    ----------
    collection
        ``"hallmark"``, or the start of MSigDB's file name, such as ``"c2"``, ``"c2.cp.reactome"`` or, for mouse,
        ``"m5.go.bp"``.
    species
        ``"human"`` or ``"mouse"``.

    Returns
    -------
    A :class:`~pygsa.GeneSets`.

    Examples
    --------
    >>> sets = pygsa.datasets.fetch_msigdb("hallmark", "mouse")
    """
    check_choice("MSigDB species", species, ("human", "mouse"))
    _species(species, identifiers)
    code, form = ("Hs", r"h|c\d") if species == "human" else ("Mm", r"m[h\d]")
    part = {"hallmark": "h" if species == "human" else "mh"}.get(collection.lower(), collection.lower())
    if not re.fullmatch(rf"({form})(\.[a-z\d_]+)*", part):
        raise ValueError(
            f"MSigDB has no {species} collection {collection!r}. Human ones are named like 'h', 'c2' and 'c5.go.bp', "
            "and mouse ones like 'mh', 'm2' and 'm5.go.bp'."
        )
    part, kind = part if "." in part else f"{part}.all", "symbols" if identifiers == "symbol" else "entrez"
    name = f"{part}.{code}.{kind}.gmt"
    chosen = choose_release(replace(MSIGDB, listed=rf"{{}}\.{code}/"), release, [name])
    url = f"{MSIGDB.index}{chosen}.{code}/{part}.v{chosen}.{code}.{kind}.gmt"
    return fetch_files(MSIGDB, chosen, {name: url}, io.read_gene_sets).cited_as(f"MSigDB {chosen}.{code} {part}")


def fetch_collectri(*, release: Release = None) -> GeneSets:
    """Download CollecTRI's targets of transcription factors, for finding which factors are active.

    A target has the weight 1 if the factor activates it and -1 if it represses it, so a set that is up means an active
    factor. The genes are human, and tests match them to other species through orthologues.

    Parameters
    ----------
    release
        The only release is ``"2.0"``.

    Returns
    -------
    A :class:`~pygsa.GeneSets` with a signed set for each factor.

    Examples
    --------
    >>> regulons = pygsa.datasets.fetch_collectri()
    """
    name = "CollecTRI_regulons.csv"
    chosen = choose_release(COLLECTRI, release, [name])
    urls = {name: f"https://zenodo.org/records/8192729/files/{name}"}
    return fetch_files(COLLECTRI, chosen, urls, _read_collectri).cited_as(f"CollecTRI {chosen}")


@documented(FILES)
def fetch_gene_info(species: str = "human", *, target: str = "symbol", release: Release = None) -> pd.Series:
    """Download NCBI's current translation of gene identifiers, for :func:`pygsa.pp.map_genes`.

    Parameters
    ----------
    target
        What to translate symbols, aliases, Entrez ids and Ensembl ids into: ``"symbol"``, ``"entrez"`` or
        ``"ensembl"``.
    release
        NCBI rebuilds the file daily and keeps no archive, so a release is the day of a download, such as
        ``"2026-01-31"``. By default it is the newest that you have. ``"latest"`` downloads today's.

    Returns
    -------
    A Series of the new names, indexed by the old. Its ``name`` gives the release.

    Examples
    --------
    >>> symbols = pygsa.datasets.fetch_gene_info("human")
    >>> pygsa.pp.map_genes(["7157"], symbols)
    ['TP53']
    """
    organism, today = _species(species), date.today().isoformat()
    check_choice("target", target, ("symbol", "entrez", "ensembl"))
    name = f"{organism.latin.replace(' ', '_')}.gene_info.gz"
    provider = replace(NCBI, example=today)
    chosen = choose_release(provider, release, [name])
    url = f"https://ftp.ncbi.nlm.nih.gov/gene/DATA/GENE_INFO/{organism.ncbi_folder}/{name}"
    urls = {name: url if chosen == today else None}
    return fetch_files(provider, chosen, urls, partial(io.read_gene_map, target=target)).rename(
        f"NCBI gene_info {chosen}"
    )


def _species(species: str, identifiers: str = "symbol") -> _Species:
    check_choice("species", species, SPECIES)
    check_choice("kind of identifier", identifiers, ("symbol", "entrez"))
    return SPECIES[species]


def _named(sets: GeneSets, source: str, species: str, identifiers: str) -> GeneSets:
    if identifiers == "entrez":
        return sets.cited_as(source)
    symbols = fetch_gene_info(species)
    return map_genes(sets, symbols[symbols.index.isin(sets.genes)]).cited_as(f"{source}, symbols from {symbols.name}")


def _read_reactome(path: Path, latin: str) -> GeneSets:
    sets: dict[str, list[str]] = {}
    titles = {}
    with open_text(path) as text:
        for number, line in enumerate(text, 1):
            if len(cells := line.rstrip("\n").split("\t")) != 6:
                raise ValueError(f"Line {number} of {path.name} lacks Reactome's six columns. Try another release.")
            gene, pathway, _, title, _, species = cells
            # Sequence accessions of pathogens stand among the gene ids.
            if species == latin and gene.isdecimal():
                sets.setdefault(pathway, []).append(gene)
                titles[pathway] = title.strip()
    if not sets:
        raise ValueError(f"{path.name} has no pathway for {latin}.")
    return GeneSets(sets, titles)


def _read_collectri(path: Path) -> GeneSets:
    table = pd.read_csv(path, keep_default_na=False, dtype=str)
    if not {"source", "target", "weight"} <= set(table):
        raise ValueError(f"{path.name} lacks CollecTRI's columns source, target and weight. Try again later.")
    return GeneSets.from_frame(table)


def _read_wikipathways(path: Path) -> GeneSets:
    sets = io.read_gene_sets(path)
    # Each name is title%release%id%species, and a title may hold a % of its own.
    fields = [name.rsplit("%", 3) for name in sets]
    if any(len(parts) != 4 for parts in fields):
        raise ValueError(f"{path.name} does not name its sets as WikiPathways does. Try another release.")
    return GeneSets.from_incidence((f[2] for f in fields), sets.genes, sets.incidence, (f[0].strip() for f in fields))
