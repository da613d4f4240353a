import gzip
import random

import pytest

from pygsa import io

KGML = """<?xml version="1.0"?>
<!DOCTYPE pathway SYSTEM "KGML.dtd">
<pathway name="path:hsa1" org="hsa" title="A test">
<entry id="1" name="hsa:10 hsa:11" type="gene"/><entry id="2" name="hsa:20" type="gene"/>
<entry id="3" name="hsa:30" type="gene"/><entry id="4" name="hsa:40" type="gene"/>
<entry id="5" name="undefined" type="group"><component id="2"/><component id="3"/></entry>
<entry id="6" name="cpd:C1" type="compound"/><entry id="7" name="path:hsa2" type="map"/>
<entry id="8" name="hsa:80" type="gene"/>
<relation entry1="1" entry2="5"><subtype name="phosphorylation"/><subtype name="activation"/></relation>
<relation entry1="3" entry2="6"><subtype name="inhibition"/></relation>
<relation entry1="6" entry2="4"><subtype name="inhibition"/></relation>
<relation entry1="4" entry2="7"/><relation entry1="7" entry2="8"/>
</pathway>"""
GPML_2013 = """<Pathway xmlns="http://pathvisio.org/GPML/2013a" Name="A test">
<DataNode TextLabel="A" GraphId="a" Type="GeneProduct"><Xref ID="1"/></DataNode>
<DataNode TextLabel="B" GraphId="b" Type="Protein" GroupRef="members"><Xref ID="2"/></DataNode>
<DataNode TextLabel="C" Type="GeneProduct" GroupRef="members"><Xref ID="3"/></DataNode>
<DataNode TextLabel="D" GraphId="d" Type="GeneProduct"><Xref ID="4"/></DataNode>
<DataNode TextLabel="ATP" GraphId="m" Type="Metabolite"/><State GraphRef="a" GraphId="state"/>
<Interaction><Graphics><Point GraphRef="state"/><Point GraphRef="group" ArrowHead="Arrow"/>
<Anchor GraphId="x"/></Graphics></Interaction>
<Interaction><Graphics><Point GraphRef="x" ArrowHead="TBar"/><Point GraphRef="d"/></Graphics></Interaction>
<Interaction><Graphics><Point GraphRef="d"/><Point ArrowHead="Arrow"/></Graphics></Interaction>
<Group GroupId="members" GraphId="group" Style="Complex"/></Pathway>"""
GPML_2021 = """<Pathway xmlns="http://pathvisio.org/GPML/2021" title="A test"><DataNodes>
<DataNode textLabel="A" elementId="a" type="GeneProduct"><Xref identifier="1"/>
<States><State elementId="state"/></States></DataNode>
<DataNode textLabel="B" elementId="b" type="Protein" groupRef="group"><Xref identifier="2"/></DataNode>
<DataNode textLabel="C" elementId="c" type="GeneProduct" groupRef="group"><Xref identifier="3"/></DataNode>
<DataNode textLabel="D" elementId="d" type="GeneProduct"><Xref identifier="4"/></DataNode>
<DataNode textLabel="BC" elementId="alias" type="Alias" aliasRef="group"/></DataNodes><Interactions>
<Interaction><Waypoints><Point elementRef="state" arrowHead="Undirected"/>
<Point elementRef="alias" arrowHead="Directed"/>
<Anchor elementId="x"/></Waypoints></Interaction>
<Interaction><Waypoints><Point elementRef="d"/><Point elementRef="x" arrowHead="Inhibition"/></Waypoints></Interaction>
</Interactions><Groups><Group elementId="group" type="Complex"/></Groups></Pathway>"""
SIF = "A activates B C\nB inhibits NA\nC pp D\nE\n"
TABLE = "Source;Target;Sign\r\nA;B;1\r\nA;C;0,5\r\nB;NA;inhibition\r\nC;D;0\r\n"
SAMPLES = {"a.xml": KGML, "b.gpml": GPML_2013, "c.gpml": GPML_2021, "d.sif": SIF, "e.csv": TABLE}


def read(tmp_path, name, text, **options):
    (tmp_path / name).write_text(text, encoding="utf-8")
    return io.read_pathways(tmp_path / name, **options)


def edges(pathways):
    return {f"{row.source}{' +-'[row.sign]}{row.target}" for row in pathways.edges().itertuples()}


def test_kgml_expands_boxes_and_groups_and_bridges_compounds(tmp_path):
    pathways = read(tmp_path, "a.xml", KGML)
    assert edges(pathways) == {"10+20", "10+30", "11+20", "11+30", "20 30", "30 20", "30+40"}
    assert set(pathways["hsa1"]) == {"10", "11", "20", "30", "40", "80"} and pathways.descriptions["hsa1"] == "A test"


@pytest.mark.parametrize("text", [GPML_2013, GPML_2021])
def test_gpml_follows_states_groups_and_anchors(tmp_path, text):
    assert edges(read(tmp_path, "p.gpml", text)) == {"A+B", "A+C", "B C", "C B", "D-B", "D-C"}
    assert set(read(tmp_path, "p.gpml", text, identifiers="xref")["p"]) == {"1", "2", "3", "4"}


def test_gpml_genes_are_known_by_their_references(tmp_path):
    nodes = [
        ("p53", "Protein", "Entrez Gene", "7157"),
        ("c-Myc", "GeneProduct", "Ensembl", "ENSG00000136997"),
        ("ERK2", "Unknown", "Uniprot-TrEMBL", "P28482-2"),
        ("Hb alpha", "Protein", "uniprot", "P69905"),
        ("CD4", "GeneProduct", "hgnc", "1678"),
        ("AKT", "Protein", "", ""),
        ("water", "Metabolite", "PubChem-compound", "962"),
    ]
    node = '<DataNode TextLabel="{}" Type="{}"><Xref Database="{}" ID="{}"/></DataNode>'
    text = '<Pathway xmlns="http://pathvisio.org/GPML/2013a" Organism="Homo sapiens">'
    text += "".join(node.format(*fields) for fields in nodes) + "</Pathway>"
    assert set(read(tmp_path, "p.gpml", text)["p"]) == {"TP53", "MYC", "MAPK1", "HBA1", "HBA2", "CD4", "AKT"}
    assert "p53" in read(tmp_path, "p.gpml", text, identifiers="label")["p"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        *(
            (f"mim-{head}", "Conversion")
            for head in ("conversion", "modification", "cleavage", "gap", "branching-left")
        ),
        ("mim-necessary-stimulation", "Stimulation"),
        ("mim-covalent-bond", "Binding"),
        ("mim-inhibition", "Inhibition"),
        ("Line", "Undirected"),
    ],
)
def test_both_versions_of_gpml_sign_an_arrow_alike(tmp_path, old, new):
    texts = GPML_2013.replace('"Arrow"', f'"{old}"'), GPML_2021.replace('"Directed"', f'"{new}"')
    assert edges(read(tmp_path, "old.gpml", texts[0])) == edges(read(tmp_path, "new.gpml", texts[1]))


@pytest.mark.parametrize(
    ("name", "text"), [("p.sif", SIF), ("p.sif", "\ufeff" + SIF.replace(" ", "\t")), ("p.csv", TABLE)]
)
def test_edge_lists_keep_their_signs(tmp_path, name, text):
    assert edges(read(tmp_path, name, text)) == {"A+B", "A+C", "B-NA", "C D"}


def test_a_folder_is_read_whole_and_a_repeated_name_is_refused(tmp_path):
    (tmp_path / "a.xml.gz").write_bytes(gzip.compress(KGML.encode()))
    (tmp_path / "d.sif").write_text(SIF)
    assert list(io.read_pathways(tmp_path)) == ["hsa1", "d"]
    with pytest.raises(ValueError, match="Several pathways are called 'd'"):
        io.read_pathways([tmp_path, tmp_path / "d.sif"])


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.xml", KGML[:-30], "truncated"),
        ("a.xml", '<!DOCTYPE p [<!ENTITY a "aa">]><pathway title="&a;"/>', "entities"),
        ("a.xml", "<html/>", "neither KGML nor GPML"),
        (
            "a.xml",
            KGML.replace("hsa:10 ", " ".join(f"hsa:{i} " for i in range(3000)))
            .replace('2="5"', '2="5"/><relation entry1="8" entry2="1"')
            .replace("hsa:80", "hsa:9 " * 1000),
            "limit",
        ),
        ("a.sif", "A pp B\nC pp", "line 2"),
        ("a.csv", "a,b\nx,y\n", "needs the columns"),
    ],
    ids=["truncated", "entities", "other", "huge", "sif", "table"],
)
def test_a_bad_file_names_the_cause(tmp_path, name, text, message):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, name, text)


@pytest.mark.parametrize("name", SAMPLES)
def test_a_damaged_file_gives_pathways_or_a_clear_error(tmp_path, name):
    rng, text, outcomes = random.Random(0), SAMPLES[name], set()
    for _ in range(120):
        at, length, other = rng.randrange(len(text)), rng.randrange(6), rng.randrange(len(text))
        try:
            outcomes.add(len(read(tmp_path, name, text[:at] + text[other : other + length] + text[at + length :])) > 0)
        except ValueError as error:
            assert name in str(error)
    assert outcomes == {True}
