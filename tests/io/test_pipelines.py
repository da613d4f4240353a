"""What pipelines write: the sheet says which columns or files are the samples."""

import gzip

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pygsa import io
from pygsa.record import Record, recording
from tests.io.saved import save, text


def sheet(*names):
    return pd.DataFrame({"replicate": range(1, len(names) + 1), "sample": names, "arm": [f"of {n}" for n in names]})


def table(folder, *names):
    """The nth column holds n and 10 n."""
    places = np.arange(1, len(names) + 1)
    return save(folder, "x.tsv", text([["gene", *names], ["A", *places], ["B", *places * 10]]))


def first_gene(adata):
    assert adata.obs["arm"].tolist() == [f"of {name}" for name in adata.obs_names]
    return adata.to_df().iloc[:, 0].to_dict()


@pytest.mark.parametrize(
    "pattern",
    ["bam/{}.sorted.bam", "./{0}/{0}_2.fq.bam", "{}Aligned.sortedByCoord.out.bam", r"R:\run\{}.d", "LFQ.intensity.{}"],
)
def test_a_sample_is_found_in_a_longer_name(pattern, tmp_path):
    names = ["WT-1", "WT-10", "WT-1_b", "CD4+"]
    adata = io.read_expression(table(tmp_path, *map(pattern.format, names)), sheet(*names[::-1]))
    assert first_gene(adata) == {"WT-1": 1, "WT-10": 2, "WT-1_b": 3, "CD4+": 4}


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.from_regex(r"[ab][12]?(_[ab12]){0,2}", fullmatch=True), min_size=2, max_size=6, unique=True))
def test_no_sample_ever_gets_another_sample_s_column(tmp_path_factory, names):
    path = table(tmp_path_factory.mktemp("names"), *(f"out/{name}.bam" for name in names))
    adata = io.read_expression(path, sheet(*sorted(names)))
    assert first_gene(adata) == {name: i for i, name in enumerate(names, 1)}


@pytest.mark.parametrize(
    ("columns", "listed", "message"),
    [
        (["s1_L1.bam", "s1_L2.bam", "s2_L1.bam"], ["s1", "s2"], "'s1', which could be any of 's1_L1.bam', 's1_L2.bam'"),
        (["s1", "s2_old"], ["s1", "s2"], "no row for 1 of 2 samples: 's2_old'"),
        (["x_1", "x_2"], ["a", "b"], "no row for 2 of 2"),
        (["CD4+_a.bam", "CD8_a.bam"], ["CD4-_a", "CD8_a"], "no row for 1 of 2"),
    ],
)
def test_doubtful_names_are_never_guessed(columns, listed, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        io.read_expression(table(tmp_path, *columns), sheet(*listed))


def test_columns_that_the_sheet_does_not_list_are_left_out_and_reported(tmp_path):
    path = table(tmp_path, "GC", "a", "mean", "b")
    with recording(record := Record()):
        assert first_gene(io.read_expression(path, sheet("b", "a"))) == {"a": 2, "b": 4}
    assert [(step.kind, step.facts) for step in record if step.warning] == [("unlisted_samples", {"count": 2})]
    with pytest.raises(ValueError, match="no row for 2 of 4"):
        io.read_expression(path, sheet("b", "a"), unlisted="error")


def test_counts_are_preferred_among_several_measures(tmp_path):
    path = table(tmp_path, "a_FPKM", "b_FPKM", "a_count", "b_count")
    assert first_gene(io.read_expression(path, sheet("a", "b"))) == {"a": 3, "b": 4}


def test_samples_may_have_the_names_of_annotations(tmp_path):
    assert list(io.read_expression(table(tmp_path, "Start", "Mid", "End")).obs_names) == ["Start", "Mid", "End"]
    assert list(io.read_expression(table(tmp_path, "Start", "End", "a", "b")).obs_names) == ["a", "b"]
    adata = io.read_expression(table(tmp_path, "Length", "Start", "End", "Target"), sheet("Start", "End", "Target"))
    assert first_gene(adata) == {"Start": 2, "End": 3, "Target": 4}


def test_a_gene_that_the_sheet_mentions_is_no_sample(tmp_path):
    path = save(tmp_path, "x.csv", ",TP53,MYC,RB1\na,1,2,3\nb,4,5,6\n")
    assert io.read_expression(path, sheet("a", "b").assign(knocked_out=["TP53", "none"])).shape == (2, 3)


MEASURES = [f"{kind} {name}" for kind in ("Peptides", "Intensity", "LFQ intensity") for name in "ab"]
MAXQUANT = [
    ["Protein IDs", "Peptide counts (all)", "Gene names", "Intensity", *MEASURES, "Reverse", "Potential contaminant"],
    *([f"P{i}", 3, "MYC", 9e9, 1, 2, 5e6, 6e6, 7e6, 0, "", ""] for i in range(60)),
    ["P60;Q1", "6;2", "A;B", 9e9, 1, 2, 5e6, 6e6, 1e6, 2e6, "", ""],
    ["REV__P1", 1, "", 9e9, 1, 2, 5e6, 6e6, 7e6, 8e6, "+", ""],
    ["P02768", 1, "ALB", 9e9, 1, 2, 5e6, 6e6, 7e6, 8e6, "", "+"],
]


@pytest.mark.parametrize("obs", [None, sheet("a", "b"), sheet("LFQ intensity a", "LFQ.intensity.b")])
def test_maxquant(obs, tmp_path):
    with recording(record := Record()):
        adata = io.read_expression(save(tmp_path, "proteinGroups.txt", text(MAXQUANT)), obs)
    np.testing.assert_array_equal(adata.X[:, -2:], [[7e6, 1e6], [np.nan, 2e6]])
    assert adata.var["Gene names"][-2:].to_dict() == {"P59": "MYC", "P60;Q1": "A;B"}
    assert adata.uns["pygsa_matrix"] == {"holds": "intensities"}
    assert [step.facts for step in record if step.kind == "decoys" or step.warning] == [{"count": 2}]


def test_the_sheet_may_choose_another_intensity(tmp_path):
    adata = io.read_expression(save(tmp_path, "x.txt", text(MAXQUANT)), sheet("Intensity a", "Intensity b"))
    assert adata.X[:, 0].tolist() == [5e6, 6e6]


def test_dia_nn_and_its_logarithms(tmp_path):
    header = "Protein.Group\tGenes\tN.Sequences\tD:\\a.raw\tD:\\b.raw\n"
    adata = io.read_expression(save(tmp_path, "x.tsv", header + "P1\tA\t3\t7086.61\t\nCont_P2\tB\t1\t5\t6\n"))
    np.testing.assert_array_equal(adata.X, [[7086.61], [np.nan]])
    assert adata.uns["pygsa_matrix"] == {"holds": "intensities"}
    logged = io.read_expression(save(tmp_path, "x.tsv", header + "P1\tA\t3\t12.5\t0\n"))
    assert not logged.uns and logged.X.tolist() == [[12.5], [0]]


SERIES = (
    '!Series_title\t"A study"\n'
    + '!Series_summary\t"Of things, and others"\n' * 250
    + '\n!Sample_title\t"first"\t"second"\n!Sample_characteristics_ch1\t"age: 3"\t"tissue: liver"\n'
    '!Sample_characteristics_ch1\t"tissue: gut: upper"\t""\n!series_matrix_table_begin\n"ID_REF"\t"GSM1"\t"GSM2"\n'
    '"1007_s_at"\t7.5\tnull\n"53_at"\t6\t8.25\n!series_matrix_table_end\n'
)


def test_a_series_matrix_describes_its_own_samples(tmp_path):
    adata = io.read_expression(save(tmp_path, "GSE1_series_matrix.txt.gz", gzip.compress(SERIES.encode())))
    np.testing.assert_array_equal(adata.X, [[7.5, 6], [np.nan, 8.25]])
    assert adata.obs["tissue"].to_dict() == {"GSM1": "gut: upper", "GSM2": "liver"}
    np.testing.assert_array_equal(adata.obs["age"], [3, np.nan])
    assert first_gene(io.read_expression(save(tmp_path, "x.txt", SERIES), sheet("GSM1"))) == {"GSM1": 7.5}


def test_a_series_matrix_that_is_cut_or_has_no_values(tmp_path):
    with pytest.raises(ValueError, match="truncated"):
        io.read_expression(save(tmp_path, "x.txt", SERIES[: SERIES.index('"53_at"')]))
    with pytest.raises(ValueError, match="supplementary files"):
        io.read_expression(save(tmp_path, "x.txt", SERIES[: SERIES.index('"1007')] + "!series_matrix_table_end\n"))


# G1 switches from its short transcript to its long one, at the same number of molecules.
TRANSCRIPTS = {"a": [("T1.1", 100, 10), ("T2.1", 300, 0), ("T3.2", 200, 20)]}
TRANSCRIPTS["b"] = [("T1.1", 100, 0), ("T2.1", 300, 30), ("T3.2", 200, 20)]
PROGRAMS = {
    "{}/quant.sf": ["Name", "EffectiveLength", "NumReads"],
    "quants/{}_quant/abundance.tsv": ["target_id", "eff_length", "est_counts"],
    "{}.isoforms.results": ["transcript_id", "effective_length", "expected_count"],
}
MAPS = {
    "map.tsv": "T1.1\tG1\tABC\nT2.1\tG1\tABC\nT3.2\tG2\tXYZ\n",
    "from_r.csv": '"","TXNAME","GENEID"\n"1","T1","G1"\n"2","T2","G1"\n"3","T3","G2"\n',
    "typed.tsv": "tx_id\tbiotype\tgene_id\nT1\tcoding\tG1\nT2\tcoding\tG1\nT3\tcoding\tG2\n",
    "biomart.tsv": "Gene stable ID\tTranscript stable ID\tTranscript stable ID version\n"
    "G1\tT1\tT1.1\nG1\tT2\tT2.1\nG2\tT3\tT3.2\n",
    "genes.gtf": '#!genome-build X\n1\tx\tgene\t1\t9\t.\t+\t.\tgene_id "G1";\n'
    + "".join(
        f'1\tx\texon\t1\t9\t.\t+\t.\tgene_id "{gene}"; transcript_id "{name}"; gene_name "{symbol}";\n'
        for name, gene, symbol in [("T1", "G1", "ABC"), ("T1", "G1", "ABC"), ("T2", "G1", "ABC"), ("T3", "G2", "XYZ")]
    ),
}


def folder_of(place, files):
    for name, rows in files.items():
        (file := place / "data" / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text(rows))
    return place / "data"


def quantified(place, pattern="{}/quant.sf"):
    return folder_of(place, {pattern.format(name): [PROGRAMS[pattern], *rows] for name, rows in TRANSCRIPTS.items()})


@pytest.mark.parametrize("name", MAPS)
@pytest.mark.parametrize("pattern", PROGRAMS)
def test_a_longer_transcript_is_not_more_expression(pattern, name, tmp_path):
    folder = quantified(tmp_path, pattern)
    adata = io.read_expression(folder, sheet("b", "a"), transcripts=save(tmp_path, name, MAPS[name]))
    assert (list(adata.obs_names), list(adata.var_names)) == (["a", "b"], ["G1", "G2"])
    np.testing.assert_allclose(adata.X, [[15, 15], [25, 25]])
    np.testing.assert_array_equal(adata.layers["reads"], [[10, 20], [30, 20]])
    assert "ABC" not in MAPS[name] or adata.var["gene_name"].tolist() == ["ABC", "XYZ"]


def test_salmon_s_own_sums_serve_unless_a_map_is_given(tmp_path):
    folder_of(tmp_path, {f"{name}/quant.genes.sf": [PROGRAMS["{}/quant.sf"], ["OWN", 100, 5]] for name in "ab"})
    folder = quantified(tmp_path)
    assert list(io.read_expression(folder).var_names) == ["OWN"]
    assert list(io.read_expression(folder, transcripts=save(tmp_path, "m.tsv", MAPS["map.tsv"])).var_names) == [
        "G1",
        "G2",
    ]


def test_transcripts_need_their_genes(tmp_path, caplog):
    folder = quantified(tmp_path)
    with pytest.raises(ValueError, match=r"counts transcripts.*transcripts='FILE'"):
        io.read_expression(folder)
    with pytest.raises(ValueError, match="gives no gene for transcripts such as 'T1"):
        io.read_expression(folder, transcripts=save(tmp_path, "other.tsv", "X1\tG1\nX2\tG2\n"))
    with pytest.raises(ValueError, match=r"a single sample\. Give the folder"):
        io.read_expression(folder / "a" / "quant.sf")
    save(folder, "salmon_tx2gene.tsv", "T1\tG1\nT2\tG1\n")
    assert io.read_expression(folder).to_df().to_dict() == {"G1": {"a": 10, "b": 30}}
    assert "1 transcripts, with 50.0% of the reads" in caplog.text


@pytest.mark.parametrize(
    ("counts", "expected"), [((100, 52, 48), 100), ((100, 95, 5), 95), ((100, 3, 97), 97)], ids=["both", "first", "2nd"]
)
def test_star_s_column_follows_the_strand(counts, expected, tmp_path):
    rows = [["N_unmapped", 9, 9, 9], ["N_noFeature", 1, 900, 900], ["G1", *counts], ["G2", 0, 0, 0]]
    adata = io.read_expression(folder_of(tmp_path, {f"{name}_1_ReadsPerGene.out.tab": rows for name in "ab"}))
    assert adata.to_df().to_dict("index") == {name: {"G1": expected, "G2": 0} for name in ("a_1", "b_1")}


def test_htseq_among_other_files(tmp_path):
    files = {
        "a.counts.txt": [["G1", 1], ["G2", 2], ["__no_feature", 9]],
        "b.counts.txt": [["G2", 4], ["G1", 3], ["__no_feature", 9]],
        "samples.tsv": [["file", "arm"], ["a.counts.txt", "x"], ["b.counts.txt", "y"]],
    }
    folder = folder_of(tmp_path, files)
    assert io.read_expression(folder).to_df().to_dict("index") == {"a": {"G1": 1, "G2": 2}, "b": {"G1": 3, "G2": 4}}
    assert io.read_expression(folder, folder / "samples.tsv").obs["arm"].tolist() == ["x", "y"]
    save(folder, "c.counts.txt", "G1\t5\n")
    with pytest.raises(ValueError, match=r"do not list the same genes.*'G2'"):
        io.read_expression(folder)


def test_a_folder_of_something_else(tmp_path):
    with pytest.raises(ValueError, match="holds no file of salmon"):
        io.read_expression(folder_of(tmp_path, {"notes.txt": [["Some words"]]}))
