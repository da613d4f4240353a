import gzip
import json

import pytest

from pygsa import io
from tests.io.saved import FORMS, save, saved_as

SETS = {"first set": {"TP53", "NA", "7157"}, "NaN": {"NA", "MYC"}}
GMT = "first set\tan example\tTP53\tNA\t7157\nNaN\tna\tNA\tMYC\n"
GMX = "first set\tNaN\nan example\tna\nTP53\tNA\nNA\tMYC\n7157\n"
PAIRS = [[name, gene] for name, genes in SETS.items() for gene in sorted(genes)]


def members(sets):
    return {name: set(genes) for name, genes in sets.items()}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("x.gmt", GMT),
        ("x.GMT.gz", gzip.compress(GMT.encode(), mtime=0)),
        ("x.gmt.txt", "\ufeff" + GMT.replace("\n", "\t\t\r\n\r\n")),
        ("x.gmt", "Our sets\t\t\n# a comment\n" + GMT.replace("\t", " \t ")),
        ("x.gmt", GMT.replace("an example", "\"quoted\" first, then 'more'").replace("NaN", '"NaN"')),
        ("x.gmt", GMT.replace("an example", 'at 5" long')),
        ("enrichr.txt", "first set\t\tTP53,1.0\tNA,0.5\t7157,-1e-3\t\nNaN\t\tNA,1\tMYC,1.0\t\n"),
        ("x.gmx", GMX),
        ("x.gmx", "Our sets\n" + GMX.replace("an example\tna", "\t")),
        ("x.json", json.dumps({name: {"geneSymbols": sorted(genes)} for name, genes in SETS.items()})),
        ("x.json", "\ufeff" + json.dumps({"first set": ["TP53", "NA", 7157], "NaN": ["NA", "MYC"]})),
        ("x.tsv", "".join(f"{name}\t{gene}\n" for name, gene in PAIRS)),
        ("x.csv", "Gene Symbol,Pathway\n" + "".join(f"{gene},{name}\n" for name, gene in PAIRS)),
        ("x.csv", "values,ind\n" + "".join(f"{gene},{name}\n" for name, gene in PAIRS)),
        ("x.csv", 'term,genes\nfirst set,"TP53, NA, 7157"\nNaN,NA;MYC\n'),
    ],
)
def test_every_format_gives_the_same_sets(name, content, tmp_path):
    sets = io.read_gene_sets(save(tmp_path, name, content))
    assert members(sets) == SETS
    assert sets.source == name


@pytest.mark.parametrize("form", FORMS)
def test_a_table_of_pairs_reads_the_same_however_it_was_saved(form, tmp_path):
    assert members(io.read_gene_sets(saved_as(form, tmp_path, [["Source", "TARGET"], *PAIRS]))) == SETS


@pytest.mark.parametrize(("name", "content"), [("x.gmt", GMT), ("x.gmx", GMX)])
def test_descriptions(name, content, tmp_path):
    assert dict(io.read_gene_sets(save(tmp_path, name, content)).descriptions) == {"first set": "an example", "NaN": ""}


def test_grp_is_named_by_its_file_or_by_msigdb_header(tmp_path):
    assert members(io.read_gene_sets(save(tmp_path, "up.grp", "# note\nA\n\nNA\n"))) == {"up": {"A", "NA"}}
    assert members(io.read_gene_sets(save(tmp_path, "up.grp", "HYPOXIA\n# https://x.org\nA\n"))) == {"HYPOXIA": {"A"}}


def test_a_map_from_gene_to_go_terms(tmp_path):
    sets = io.read_gene_sets(save(tmp_path, "x.map", "068\tGO:0000001, GO:0000002\n119\tGO:0000002\n120\t\n"))
    assert members(sets) == {"GO:0000001": {"068"}, "GO:0000002": {"068", "119"}}


def test_columns_choose_from_a_wider_table(tmp_path):
    path = save(tmp_path, "x.csv", "a,b,c\n1,S,G\n2,S,H\n")
    with pytest.raises(ValueError, match="columns="):
        io.read_gene_sets(path)
    assert members(io.read_gene_sets(path, columns=("b", "c"))) == {"S": {"G", "H"}}


def test_name_clashes_are_kept_apart(tmp_path):
    one = save(tmp_path, "one.gmt", "S\t\tA\nS\t\tB\nS\t\tA\nS (2)\t\tC\nT\t\tD\n")
    assert members(io.read_gene_sets(one)) == {"S": {"A"}, "S (2)'": {"B"}, "S (2)": {"C"}, "T": {"D"}}
    two, three = save(tmp_path, "two.gmt", "S\t\tA\nT\t\tB\n"), save(tmp_path, "three.gmt", "T\t\tC\n")
    assert members(io.read_gene_sets([two, three])) == {"S": {"A"}, "two:T": {"B"}, "three:T": {"C"}}
    assert list(io.read_gene_sets({"x": two, "y": three})) == ["S", "x:T", "y:T"]
    assert len(io.read_gene_sets(save(tmp_path, "x.json", '{"S": ["A"], "S": ["B"]}'))) == 2


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("x.gmt", "", "no gene sets"),
        ("x.gmt", GMT + "thi", "line 3.*complete"),
        ("x.gmt", GMT.replace("\t", " "), "line 1.*tabs"),
        ("x.gmt", GMT.replace("an example", '"open'), "line 1: a quotation mark"),
        ("x.gmt.gz", gzip.compress(GMT.encode(), mtime=0)[:-9], "truncated"),
        ("x.gmx", GMX + "A\tB\tC\n", "line 6.*no name"),
        ("x.grp", "A\tB\n", "one gene on each line"),
        ("x.json", '{"S": ["A", "B"', "truncated"),
        ("x.json", '{"S": {"genes": "A"}}', "'S' is not a gene set"),
        ("x.csv", "set,gene\nS,A\n,B\n", "line 3: the row has no set name"),
        ("x.obo", "[Term]\n", "read_ontology"),
    ],
)
def test_bad_files_name_the_cause(name, content, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        io.read_gene_sets(save(tmp_path, name, content))


def test_set_names_that_differ_only_in_typing_are_reported(tmp_path, caplog):
    sets = io.read_gene_sets(save(tmp_path, "x.csv", "term,gene\nApoptosis,7157.0\napoptosis.,581.0\ngrowth,\n"))
    assert members(sets) == {"Apoptosis": {"7157"}, "apoptosis.": {"581"}, "growth": set()}
    assert "'Apoptosis', 'apoptosis.', which are read as different sets" in caplog.text
