import gzip
import random
from contextlib import suppress

import pandas as pd
import pytest

from pygsa.io import read_ontology

OBO = r"""format-version: 1.2
data-version: releases/2020-01-01
default-namespace: biological_process

[Term]
id: GO:0000002
name: middle\, with a comma {source="x"} ! a comment
alt_id: GO:0000020
is_a: GO:0000001 ! root
relationship: has_part GO:0000003
relationship: occurs_in CL:0000000

[Term]
id: GO:0000003
name: leaf
relationship: part_of GO:0000002 {source="x"} ! middle

[Term]
id: GO:0000004
is_obsolete: true
replaced_by: GO:0000005

[Term]
id: GO:0000005
is_obsolete: true
replaced_by: GO:0000003

[Term]
id: GO:0000006
is_obsolete: true
consider: GO:0000003

[Term]
id: GO:0000001
name: root

[Typedef]
id: part_of
is_a: overlaps
"""
ROWS = [("11", "GO:0000020", "IDA", ""), ("12", "GO:0000004", "IEA", ""), ("13", "GO:0000001", "TAS", "")]
NEGATED = ("13", "GO:0000003", "IDA", "NOT")
EXPECTED = {"GO:0000001": {"11", "12", "13"}, "GO:0000002": {"11", "12"}, "GO:0000003": {"12"}}


def gaf(rows=(*ROWS, NEGATED), taxon="taxon:9606|taxon:10360"):
    return "!gaf-version: 2.2\n" + "".join(
        f"DB\tP{gene}\t{gene}\t{no and 'NOT|'}involved_in\t{term}\tREF\t{code}"
        f'\t\tP\t5"-end, a\t\tgene\t{taxon}\t2020\tDB\t\t\n'
        for gene, term, code, no in rows
    )


def gene2go(rows=(*ROWS, NEGATED), taxon=9606):
    return "#tax_id\tGeneID\tGO_ID\tEvidence\tQualifier\tGO_term\tPubMed\tCategory\n" + "".join(
        f"{taxon}\t{gene}\t{term}\t{code}\t{no} involved_in\tname\t-\tProcess\n" for gene, term, code, no in rows
    )


FILES = {
    "gaf": gaf(),
    "gaf_after_long_comments": "! a, b, c\n" * 300 + gaf(),
    "gaf_joined": gaf(ROWS[:1]) + gaf(ROWS[1:]),
    "gene2go": gene2go(),
    "map": "10\t\n11\tGO:0000020\n12\tGO:0000004, GO:0000002\n13\tGO:0000001\n",
    "semicolons": "11\tGO:0000020;GO:0000001\n12\tGO:0000004\n13\tGO:0000001",
    "wide": "11,GO:0000020,GO:0000001\n12,GO:0000004,\n13,GO:0000001,\n",
    "two_columns": "Locus,GO\n" + "".join(f"{gene},{term}\n" for gene, term, *_ in ROWS),
    "term_first": "term\tgene\n" + "".join(f"{term}\t{gene}\n" for gene, term, *_ in ROWS),
    "table": "My title\nSYMBOL;GO;EVIDENCE;Qualifier\n10;NA;NA;\n"
    + "".join(";".join(r) + "\n" for r in [*ROWS, NEGATED]),
    "blank_qualifier": "gene,term,qualifier\n" + "".join(f"{g},{term},{no}\n" for g, term, _, no in [*ROWS, NEGATED]),
    "eggnog": "## emapper-2.1\n#query\tscore\tPreferred_name\tGOs\n10\t9\tx\t-\n11\t9\t-\tGO:0000020,GO:0000001\n"
    "12\t9\tabc\tGO:0000004\n13\t9\t-\tGO:0000001\n## 4 queries scanned\n",
    "interproscan": "10\tmd5\tPfam\t-\n11\tmd5\tPfam\tIPR1\tGO:0000020(InterPro)|GO:0000001(PANTHER)\t-\n"
    "11\tmd5\tCoils\n12\tmd5\tPfam\tIPR2\tGO:0000004\t-\n13\tmd5\tPfam\tIPR3\tGO:0000001(InterPro)\n",
    "biomart": "Gene stable ID\tGene name\tGO term accession\n10\ta\t\n11\tb\tGO:0000020\n12\t\tGO:0000004\n"
    "13\tc\tGO:0000001\n",
    "uniprot": "Entry\tGene Ontology (process)\tGene Ontology (function)\n11\ta, b [GO:0000020]; c [GO:0000001]\t\n"
    "12\t\td [GO:0000004]\n13\tc [GO:0000001]\t\n",
    "no_header": "".join("\t".join(row) + "\n" for row in [*ROWS, NEGATED]),
    "with_from": "gene,term,with\n11,GO:0000020,P1\n12,GO:0000004,P2\n13,GO:0000001,GO:0000003\n",
    "from_r": '"gene" "go"\n' + "".join(f'"{i}" "{gene}" "{term}"\n' for i, (gene, term, *_) in enumerate(ROWS, 1)),
}


@pytest.fixture
def read(tmp_path):
    def read(annotations, obo=OBO, pack=str.encode, **options):
        (tmp_path / "go.obo").write_bytes(pack(obo))
        if isinstance(annotations, str):
            (tmp_path / "genes").write_bytes(pack(annotations))
            annotations = tmp_path / "genes"
        return read_ontology(tmp_path / "go.obo", annotations, **options)

    return read


def members(ontology):
    return {term: set(genes) for term, genes in ontology.items()}


def as_on_windows(text):
    return gzip.compress(text.replace("\n", "\r\n").encode("utf-8-sig"))


@pytest.mark.parametrize("pack", [str.encode, as_on_windows])
@pytest.mark.parametrize("name", FILES)
def test_every_kind_of_file_reads_alike(read, name, pack, caplog):
    assert members(read(FILES[name], pack=pack)) == EXPECTED
    assert not caplog.text


@pytest.mark.parametrize(
    "annotations",
    [
        {11: "GO:0000020", 12: ["GO:0000004"], 13: {"GO:0000001"}, 14: []},
        EXPECTED,
        pd.DataFrame([*ROWS, NEGATED], columns=["Gene ID", "GO term accession", "Evidence", "Qualifier"]),
        pd.DataFrame({"source": ["GO:0000002", "GO:0000003; GO:0000002", "GO:0000001"], "target": [11.0, 12, 13]}),
    ],
)
def test_tables_and_dicts_read_alike(read, annotations):
    assert members(read(annotations)) == EXPECTED


def test_the_column_that_matches_the_data_names_the_genes(read):
    assert members(read(FILES["biomart"], genes=["b", "c", "z"]))["GO:0000001"] == {"b", "c"}
    assert members(read(FILES["eggnog"], genes=["abc"]))["GO:0000001"] == {"abc"}
    assert members(read(FILES["biomart"], genes=["11"])) == EXPECTED


def test_annotations_alone_go_on_the_bundled_graph(tmp_path):
    # No human gene takes part in photosynthesis. GO:0008632 is a former id of the apoptotic process.
    (path := tmp_path / "plant.tsv").write_text("At1\tGO:0019684\nAt2\tGO:0008632\n")
    ontology = read_ontology(annotations=path)
    assert ontology.descriptions["GO:0015979"] == "photosynthesis"
    assert [set(ontology[term]) for term in ("GO:0015979", "GO:0006915")] == [{"At1"}, {"At2"}]
    with pytest.raises(ValueError, match="needs annotations="):
        read_ontology("go.obo")


def test_names_release_and_options(read):
    ontology = read(gaf(), identifiers="id", exclude_evidence="IEA")
    assert members(ontology) == {"GO:0000001": {"P11", "P13"}, "GO:0000002": {"P11"}}
    assert ontology.descriptions["GO:0000002"] == "middle, with a comma" and ontology.namespaces == ("BP",)
    assert "2020-01-01" in ontology.source
    assert members(read(gaf(), relations=["is_a"]))["GO:0000002"] == {"11"}
    with pytest.raises(ValueError, match=r"cycle.*GO:0000002.*GO:0000003"):
        read(gaf(), relations=["part_of", "has_part"])


def test_complexes_and_bare_rna_sequences_are_not_genes(read):
    complexes = gaf([("cdk_complex", "GO:0000020", "IDA", "")]).replace("\tgene\t", "\tprotein_complex\t")
    rnas = gaf([(name, "GO:0000001", "IDA", "") for name in ("URS000039ED8D_9606", "Mir21a")])
    assert set(read(gaf() + complexes + rnas.replace("\tgene\t", "\tmiRNA\t")).genes) == {"11", "12", "13", "Mir21a"}
    assert list(read(complexes).genes) == ["cdk_complex"]


def test_evidence_codes_count_in_any_letter_case(read):
    assert "12" not in read(gaf().replace("IEA", "iea"), exclude_evidence="IEA").genes


def test_unknown_and_obsolete_terms_are_counted(read, caplog):
    assert members(read(gaf([*ROWS, ("14", "GO:0000006", "IDA", ""), ("15", "GO:0000099", "IDA", "")]))) == EXPECTED
    assert "Left out 2 of 5 annotations, to 2 terms" in caplog.text


@pytest.mark.parametrize("write", [gaf, gene2go])
def test_several_taxa_need_a_choice(read, write):
    mixed = write() + write([("99", "GO:0000003", "IDA", "")], taxon=10090)
    with pytest.raises(ValueError, match=r"several taxa.*'9606', '10090'.*taxon="):
        read(mixed)
    assert members(read(mixed, taxon=9606)) == EXPECTED
    with pytest.raises(ValueError, match="no annotation for taxon 7227"):
        read(mixed, taxon=7227)


@pytest.mark.parametrize(
    ("annotations", "obo", "message"),
    [
        (gaf()[:-30], OBO, "line 5.*truncated"),
        (gene2go()[:-12], OBO, "line 5.*truncated"),
        (FILES["map"][:-4], OBO, "GO:0000.*truncated"),
        (gaf(), OBO[: OBO.index("[Term]\nid: GO:0000001")], "'GO:0000001'.*truncated"),
        (gaf(), OBO[: OBO.index("me: root")], "ends inside a line"),
        (OBO, gaf(), r"no \[Term\]"),
        ("", OBO, "names no term"),
        ("gene,term\n,GO:0000001\n", OBO, "name no gene"),
        ("term,evidence\nGO:0000001,IDA\n", OBO, "holds the genes"),
        ("DB\tP1\tenables\tGO:0000001\tREF\n", OBO, "GPAD"),
    ],
    ids=range(10),
)
def test_broken_files_are_errors(read, annotations, obo, message):
    with pytest.raises(ValueError, match=message):
        read(annotations, obo)


def test_damaged_files_give_a_result_or_a_value_error(read):
    rng = random.Random(0)
    scraps = ["", "\t", "\n", '"', ",", ":", "!", "#", "[Term]\n", "GO:0000001", "is_a:", "\\", " ", "é", "NOT"]

    def damaged(text):
        for _ in range(rng.randint(1, 4)):
            at = rng.randrange(len(text) + 1)
            text = text[:at] + rng.choice(scraps) + text[at + rng.choice([0, 1, 5, 40, 10_000]) :]
        return text

    for _ in range(250):
        annotations = rng.choice(list(FILES.values()))
        with suppress(ValueError):
            assert len(read(annotations, damaged(OBO)) if rng.random() < 0.3 else read(damaged(annotations)))


@pytest.mark.parametrize("header", [0, 1])
def test_gene2go_with_ids_that_a_spreadsheet_changed(read, header):
    def changed(pattern, taxon=9606):
        lines = gene2go([(pattern.format(gene), *rest) for gene, *rest in ROWS], taxon).splitlines(keepends=True)
        return "".join(lines[1 - header :])

    assert members(read(changed("{}.0", "9606.0"), taxon=9606)) == EXPECTED
    for pattern in ("1.{}E+08", "100,0{}"):
        with pytest.raises(ValueError, match=r"in place of Entrez ids\. A spreadsheet"):
            read(changed(pattern))


def test_other_species_do_not_count_towards_the_limit(read, monkeypatch):
    for module in ("_rows", "_annotations"):
        monkeypatch.setattr(f"pygsa.io.{module}.MOST_ROWS", 300)
    mixed = gene2go(ROWS * 200, taxon=960) + gene2go() + gene2go(ROWS * 200, taxon=96060)
    assert members(read(mixed, taxon=9606)) == EXPECTED
    with pytest.raises(ValueError, match="limit of 300 annotations"):
        read(mixed, taxon=960)
