"""Downloads, from a mirror on the loopback interface that holds a few lines in each provider's format."""

import gzip
import threading
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from pygsa import datasets
from pygsa.datasets._examples import EXAMPLES

OBO = b"""format-version: 1.2
data-version: releases/2026-07-26

[Term]
id: GO:0008150
name: biological_process
namespace: biological_process

[Term]
id: GO:0000001
name: child
namespace: biological_process
is_a: GO:0008150 ! biological_process
"""
GAF = (
    "!gaf-version: 2.2\nDB\tP1\t{}\tinvolved_in\tGO:0000001\tPMID:1\tIDA\t\tP\t\t\tprotein\ttaxon:1\t20200101\tDB\t\t\n"
)
INFO = "#tax_id\tGeneID\tSymbol\tLocusTag\tSynonyms\tdbXrefs\n9\t{}\t{}\t-\t-\t-\n"
HALLMARK = "data.broadinstitute.org/gsea-msigdb/msigdb/release/2026.1.Hs/h.all.v2026.1.Hs.symbols.gmt"
HUMAN_GAF = "current.geneontology.org/annotations/gaf/HUMAN-uniprot.gaf.gz"
NCBI = "ftp.ncbi.nlm.nih.gov/gene/DATA/GENE_INFO/Mammalia"
MSIGDB = "data.broadinstitute.org/gsea-msigdb/msigdb/release/"
COLLECTRI = "zenodo.org/records/8192729/files/CollecTRI_regulons.csv"
FILES = {
    MSIGDB: b'<a href="2025.1.Hs/">.</a> <a href="2026.1.Hs/">.</a> <a href="2026.1.Mm/">.</a> <a href="7.5.1/">',
    COLLECTRI: b"source,target,weight,resources,references\nMYC,TERT,1,a;b,1\nMYC,CDKN1A,-1,a,\nSPI1,CD14,1,a,2\n",
    HALLMARK: b"P53\turl\tTP53\n",
    HALLMARK.replace("Hs", "Mm").replace("/h.", "/mh."): b"P53\turl\tTrp53\n",
    "current.geneontology.org/metadata/release-date.json": b'{"date": "2026-08-05"}',
    "current.geneontology.org/ontology/go-basic.obo": OBO,
    HUMAN_GAF: gzip.compress(GAF.format("TP53").encode()),
    "current.geneontology.org/annotations/gaf/MOUSE-mod.gaf.gz": gzip.compress(GAF.format("Trp53").encode()),
    "release.geneontology.org/2024-01-17/ontology/go-basic.obo": OBO.replace(b"2026-07-26", b"2024-01-17"),
    "release.geneontology.org/2024-01-17/annotations/goa_human.gaf.gz": gzip.compress(GAF.format("OLD").encode()),
    "reactome.org/ContentService/data/database/version": b"99",
    "download.reactome.org/99/NCBI2Reactome_All_Levels.txt": (
        b"7157\tR-HSA-1\turl\tApoptosis \tTAS\tHomo sapiens\nMN908947\tR-HSA-1\turl\tApoptosis\tTAS\tHomo sapiens\n"
        b"22059\tR-MMU-1\turl\tApoptosis\tIEA\tMus musculus\n"
    ),
    "data.wikipathways.org/current/gmt/": b'<td><a href="x">wikipathways-20260910-gmt-Homo_sapiens.gmt</a></td>',
    "data.wikipathways.org/20260910/gmt/wikipathways-20260910-gmt-Homo_sapiens.gmt": b"5% O2%W%WP1%Hs\turl\t7157\n",
    "data.wikipathways.org/20260910/gmt/wikipathways-20260910-gmt-Mus_musculus.gmt": b"p53%W%WP2%Mm\turl\t22059\n",
    f"{NCBI}/Homo_sapiens.gene_info.gz": gzip.compress(INFO.format(7157, "TP53").encode()),
    f"{NCBI}/Mus_musculus.gene_info.gz": gzip.compress(INFO.format(22059, "Trp53").encode()),
}

AIRWAY = f"raw.githubusercontent.com/bioconnector/workshops/{EXAMPLES['airway'].commit}/data"
STUDY = {"airway_rawcounts.csv": b"ensgene,a,b\nENSG00000000003,5,9\n", "airway_metadata.csv": b"id,dex\na,no\nb,yes\n"}
FILES |= {f"{AIRWAY}/{name}": content for name, content in STUDY.items()}


class Mirror(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(name := self.path[1:])
        content = self.server.files.get(name, b"")
        self.send_response(200 if name in self.server.files else 404)
        if length := self.server.lengths.get(name, len(content)):
            self.send_header("Content-Length", str(length))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Mirror) as server:
        server.files, server.lengths, server.asked = dict(FILES), {}, []
        monkeypatch.setenv("PYGSA_MIRROR", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("PYGSA_CACHE", str(tmp_path))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        for name, (source, _) in EXAMPLES["airway"].files.items():
            monkeypatch.setitem(EXAMPLES["airway"].files, name, (source, sha256(STUDY[source]).hexdigest()))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(("species", "gene"), [("human", "TP53"), ("mouse", "Trp53")])
@pytest.mark.parametrize(
    ("name", "release", "terms"),
    [
        ("go:BP", "2026-08-05", "CC BY 4.0"),
        ("reactome", "Reactome 99", "CC0"),
        ("wikipathways", "20260910", "CC0"),
        ("hallmark", "2026.1", "KEGG"),
    ],
)
def test_a_collection_is_fetched_once_with_its_release_and_terms(name, release, terms, species, gene, server, caplog):
    sets = datasets.fetch(name, species)
    assert set(sets.values()) == {(gene,)}
    assert release in sets.source and terms in caplog.text
    server.asked.clear()
    again = datasets.fetch(name, species)
    assert (again.digest, again.source, server.asked) == (sets.digest, sets.source, [])


def test_pathways_are_named_by_id_and_described_by_title(server):
    reactome = datasets.fetch_reactome(identifiers="entrez")
    assert (dict(reactome), dict(reactome.descriptions)) == ({"R-HSA-1": ("7157",)}, {"R-HSA-1": "Apoptosis"})
    assert dict(datasets.fetch_wikipathways(identifiers="entrez").descriptions) == {"WP1": "5% O2"}
    assert not [name for name in server.asked if "ncbi" in name]


def test_go_takes_the_options_of_its_reader_and_records_them():
    ontology = datasets.fetch_go(identifiers="id", evidence="IDA")
    assert ontology["GO:0000001"] == ("P1",) and ontology.source.endswith("only IDA")


def test_go_quotes_a_release_that_can_be_fetched_again():
    assert datasets.fetch("go:BP").source == "Gene Ontology 2026-08-05 (Homo sapiens)"


def test_msigdb_lists_its_latest_release_for_each_species(server):
    server.files[MSIGDB] += b'<a href="2027.2.Hs/">'
    server.files[HALLMARK.replace("2026.1", "2027.2")] = b"P53\turl\tMDM2\n"
    assert "2027.2.Hs" in datasets.fetch("hallmark").source
    assert "2026.1.Mm" in datasets.fetch("hallmark", "mouse").source


def test_collectri_keeps_its_signs(server):
    sets = datasets.fetch("collectri")
    assert sets.weights_of("MYC") == {"TERT": 1, "CDKN1A": -1} and sets.source == "CollecTRI 2.0"
    server.files.clear()
    assert datasets.fetch("collectri", "mouse") == sets


def test_releases_are_kept_side_by_side(server):
    assert datasets.fetch_go(release="2024-01-17")["GO:0000001"] == ("OLD",)
    assert datasets.fetch_go()["GO:0000001"] == ("OLD",)
    assert datasets.fetch_go(release="latest")["GO:0000001"] == ("TP53",)
    server.files.clear()
    assert datasets.fetch_go()["GO:0000001"] == ("TP53",)
    assert datasets.fetch_go(release="2024-01-17")["GO:0000001"] == ("OLD",)


@pytest.mark.parametrize(
    ("name", "file", "content", "length", "error"),
    [
        ("hallmark", HALLMARK, None, None, ConnectionError),
        ("hallmark", HALLMARK, b"P53\turl\tTP53\n", 99, ConnectionError),
        ("hallmark", HALLMARK, b"P53\turl\tTP", 0, ConnectionError),
        ("hallmark", HALLMARK, b"<html>\n<p>Please log in</p>\n</html>\n", None, ValueError),
        ("hallmark", MSIGDB, b"<html>Closed for maintenance</html>", None, ConnectionError),
        ("collectri", COLLECTRI, b"<html>\n<p>Too many requests</p>\n</html>\n", None, ValueError),
        ("go", HUMAN_GAF, None, None, ConnectionError),
        ("go", HUMAN_GAF, FILES[HUMAN_GAF][:-6], None, ValueError),
    ],
)
def test_a_broken_download_leaves_nothing_behind(name, file, content, length, error, server, tmp_path):
    server.files[file] = content
    if content is None:
        del server.files[file]
    if length is not None:
        server.lengths[file] = length
    with pytest.raises(error):
        datasets.fetch(name)
    assert not list(tmp_path.iterdir())
    server.files, server.lengths = FILES, {}
    assert len(datasets.fetch(name))


def test_a_download_has_a_limit(monkeypatch, tmp_path):
    monkeypatch.setattr("pygsa.datasets._download.MOST_DOWNLOAD_BYTES", 5)
    with pytest.raises(ConnectionError, match="past the limit"):
        datasets.fetch("hallmark")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: datasets.fetch("reactom"), "Did you mean 'reactome'"),
        (lambda: datasets.fetch("go", "cat"), "Unknown species"),
        (lambda: datasets.fetch("msigdb:c2", "mouse"), "no mouse collection 'c2'"),
        (lambda: datasets.fetch("reactome", release="../95"), "no release"),
        (lambda: datasets.fetch_gene_info(release="2020-01-01"), "keeps no archive"),
    ],
)
def test_bad_names_download_nothing(call, message, server):
    with pytest.raises(ValueError, match=message):
        call()
    assert not server.asked


def test_an_example_is_fetched_once_and_never_replaces_the_users_file(server, tmp_path):
    folder = datasets.fetch_example("airway", tmp_path / "study")
    assert (folder / "counts.csv").read_bytes() == STUDY["airway_rawcounts.csv"]
    (folder / "samples.csv").write_text("edited")
    (folder / "counts.csv").unlink()
    datasets.fetch_example("airway", folder)
    assert len(server.asked) == 2 and (folder / "counts.csv").exists()
    assert (folder / "samples.csv").read_text() == "edited"


def test_an_example_with_other_contents_is_refused_and_not_kept(server, tmp_path):
    server.files[f"{AIRWAY}/airway_metadata.csv"] = b"something else\n"
    with pytest.raises(ConnectionError, match="not the file that was expected"):
        datasets.fetch_example("airway", tmp_path / "study")
    assert not list(tmp_path.iterdir())
