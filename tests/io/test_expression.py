import gzip
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pygsa import io
from tests.io.saved import FORMS, save, saved_as, text, workbook

ROWS = [
    ["gene", "s1", "007", "s 3"],
    ["TP53", 1.5, -2.25, 3],
    ["NA", 0.125, 1e-05, 12],
    ["NaN", 4.5, "NA", 6],
    ["7157", 7.75, 8.5, ""],
    ["0042", 1000.5, 0, 1],
]
VALUES = np.array([[1.5, 0.125, 4.5, 7.75, 1000.5], [-2.25, 1e-5, np.nan, 8.5, 0], [3, 12, 6, np.nan, 1]])
GENES, SAMPLES = [row[0] for row in ROWS[1:]], ROWS[0][1:]
SHEET = [
    ["sample", "drug", "dose", "id"],
    ["s 3", "None", 2.5, "01"],
    ["s1", "A", "NA", "02"],
    ["007", "NA", 0.25, "1"],
]
GCT = "#1.2\n2\t2\nNAME\tDescription\ta\tb\nNA\tna\t1\t2\n15\tan enzyme\t3.5\t\n"


@pytest.fixture
def table(tmp_path):
    return saved_as("clean", tmp_path, ROWS)


def assert_is_the_table(adata):
    assert (list(adata.obs_names), list(adata.var_names)) == (SAMPLES, GENES)
    np.testing.assert_allclose(adata.X, VALUES, rtol=1e-15)


@pytest.mark.parametrize("form", FORMS)
def test_a_table_reads_the_same_however_it_was_saved(form, tmp_path):
    assert_is_the_table(io.read_expression(saved_as(form, tmp_path, ROWS)))


@pytest.mark.parametrize("form", FORMS)
def test_a_sheet_is_joined_by_name_however_it_was_saved(form, table, tmp_path):
    obs = io.read_expression(table, saved_as(form, tmp_path, SHEET, "sheet")).obs
    assert obs["sample"].tolist() == SAMPLES
    assert obs["drug"].astype(object).fillna("?").tolist() == ["A", "?", "None"]
    np.testing.assert_array_equal(obs["dose"], [np.nan, 0.25, 2.5])
    assert obs["id"].tolist() == ["02", "1", "01"]


@pytest.mark.parametrize("corner", [[], [""], ["Gene ID"], ["#gene"]])
def test_the_corner_may_be_missing_empty_or_anything(corner, tmp_path):
    assert_is_the_table(io.read_expression(save(tmp_path, "x.tsv", text([corner + SAMPLES, *ROWS[1:]]))))


def test_a_row_of_group_labels_above_the_header(tmp_path):
    assert_is_the_table(io.read_expression(save(tmp_path, "x.tsv", text([["", "control", "", "treated"], *ROWS]))))


def test_the_gene_column_may_come_last(tmp_path):
    assert_is_the_table(io.read_expression(save(tmp_path, "x.tsv", text([[*row[1:], row[0]] for row in ROWS]))))


def test_the_sheet_settles_the_axis(tmp_path):
    turned = save(tmp_path, "x.csv", text([["", *GENES], *list(zip(*ROWS, strict=True))[1:]], ","))
    assert_is_the_table(io.read_expression(turned, saved_as("clean", tmp_path, SHEET)))
    assert_is_the_table(io.read_expression(turned, samples="rows"))
    assert io.read_expression(turned).shape == (5, 3)


def test_numbered_samples_are_not_mistaken_for_entrez_ids(tmp_path):
    path = save(tmp_path, "x.tsv", text([["gene", 1, 2, 3], *([gene, 5, 6, gene] for gene in range(1, 30))]))
    adata = io.read_expression(path, save(tmp_path, "s.csv", ",sample,arm\n1,3,c\n2,1,a\n3,2,b\n"))
    assert adata.shape == (3, 29)
    assert adata.obs["arm"].tolist() == ["a", "b", "c"]


def test_a_sheet_of_one_column_as_r_writes_it(table, tmp_path):
    sheet = save(tmp_path, "s.txt", '"arm"\n"007" "b"\n"s1" "a"\n"s 3" "c"\n')
    assert io.read_expression(table, sheet).obs["arm"].tolist() == ["a", "b", "c"]


@pytest.mark.parametrize("indexed", [True, False])
def test_a_frame_as_the_sheet(indexed, table):
    frame = pd.DataFrame({"name": SAMPLES[::-1], "age": [3, 2, 1]})
    assert io.read_expression(table, frame.set_index("name") if indexed else frame).obs["age"].tolist() == [1, 2, 3]


def test_mismatches_are_listed_on_both_sides(table, tmp_path, caplog):
    sheet = save(tmp_path, "s.csv", "sample,arm\ns1,a\nX007,b\ns 3,a\n")
    with pytest.raises(ValueError, match=r"no row for 1 of 3 samples: '007'.*'X007'.*differ only in spelling"):
        io.read_expression(table, sheet)
    adata = io.read_expression(table, sheet, unlisted="drop")
    np.testing.assert_array_equal(adata.X, VALUES[[0, 2]])
    assert "'007'" in caplog.text and "'X007'" in caplog.text


@pytest.mark.parametrize(
    ("sheet", "message"),
    [
        ("arm,age\na,1\nb,2\nc,3\n", "joined by name"),
        ("sample,arm\ns1,a\n007,b\ns 3,c\ns1,d\n", "several rows for 's1'"),
        ("sample,arm,arm\ns1,a,b\n007,b,b\ns 3,c,c\n", "several columns called 'arm'"),
        ("tumour,normal\ns1,007\n007,s 3\ns 3,s1\n", "could name the samples"),
    ],
)
def test_bad_sheets(sheet, message, table, tmp_path):
    with pytest.raises(ValueError, match=message):
        io.read_expression(table, save(tmp_path, "s.csv", sheet))


def test_doubtful_sheet_values_are_reported(tmp_path, caplog):
    path = save(tmp_path, "x.csv", "gene,a,b,c,d,e\nG,1,2,3,4,5\n")
    io.read_expression(path, save(tmp_path, "s.csv", "id,arm,age\na,WT,1\nb,wt,2\nc,KO,3\nd,KO,4\ne,KO,old\n"))
    assert "'WT', 'wt'" in caplog.text and "not numbers, because it holds 'old'" in caplog.text


def test_featurecounts_annotations_and_tallies_are_not_expression(tmp_path):
    content = (
        '# Program:featureCounts; Command:"featureCounts" "-a"\nGeneid\tChr\tStart\tEnd\tStrand\tLength\ta.bam\tb.bam\n'
        "G1\t1;1\t10;30\t20;40\t+;+\t22\t5\t6\nG2\t2\t7\t9\t-\t3\t0\t1\n__no_feature\t\t\t\t\t\t900\t800\n"
    )
    adata = io.read_expression(save(tmp_path, "counts.txt", content))
    assert adata.to_df().to_dict("list") == {"G1": [5, 6], "G2": [0, 1]}
    assert adata.var["Length"].tolist() == ["22", "3"]


def test_annotations_with_separators_and_line_breaks(tmp_path):
    content = 'id,a,note,b,symbol\nE1,1,"kinase, putative",2,ABL1\nE2,3,"two\nlines",4,NA\nE2,5,5" end,6,MYC\n'
    with pytest.raises(ValueError, match="line 5: a quotation mark"):
        io.read_expression(save(tmp_path, "x.csv", content.replace('5" end', '"end')))
    adata = io.read_expression(save(tmp_path, "x.csv", content))
    np.testing.assert_array_equal(adata.X, [[1, 3, 5], [2, 4, 6]])
    assert list(adata.var_names) == ["E1", "E2", "E2"]
    assert adata.var["note"].tolist() == ["kinase, putative", "two\nlines", '5" end']
    assert adata.var["symbol"].isna().tolist() == [False, True, False]


def test_many_blocks_agree_with_what_was_written(tmp_path, monkeypatch):
    monkeypatch.setattr("pygsa.io._values._BLOCK_CELLS", 50)
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(400, 7))).rename(
        index="g{}".format, columns="s{}".format
    )
    frame.iloc[:100] = frame.iloc[:100].round()
    frame.iloc[300:310] = np.nan
    adata = io.read_expression(save(tmp_path, "x.csv", frame.to_csv()))
    pd.testing.assert_frame_equal(adata.to_df().T, frame, rtol=1e-11, check_index_type=False, check_column_type=False)
    assert adata.X.flags.c_contiguous


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("gene,a,b\n", "no rows"),
        ("gene,a,b\nG,1,2\nH,3", "line 3: the row 'H' has 2 cells.*truncated"),
        ("gene,a,b\nG,1,2\nH,3,4\nI,5,6,7\n", "line 4: the row 'I' has 4 cells"),
        ("gene,a,b\nG,1,2\nH,3,#DIV/0!\n", "line 3: '#DIV/0!' in the column 'b'"),
        ("gene,a,b\nG,1,low\nH,3,low\nI,4,2.5\n", "'low' in the column 'b'"),
        ("gene,a,b\nG,1,5%\nH,3,7%\n", "'5%' in the column 'b'"),
        ("gene;a\nG;1,5\nH;2,5\nI;1.5\n", "line 4: '1.5' does not fit the decimal mark"),
        ("gene,a,a\nG,1,2\n", "repeated or empty sample names: 'a'"),
        ("gene,a,,b\nG,1,2,3\n", "column 3 has values but no name"),
        ("G,1.5,2\nH,3,4\n", "looks like values, not a header"),
        ("a,b\n1.5,2\n3.5,4\n", "no column of names"),
        ("gene,a\n,1\n,2\n", "does not name its genes"),
        ("gene\ta\tb\nG\t1,200\t5\nH\t7\t34,567\n", "'1,200' is ambiguous"),
        ("gene;a;b\nG;1.200;5\nH;7;34.567\n", "'1.200' is ambiguous"),
        ("gene\ta\tb\nG\t1.200\t5\nH\t7\t34.567\n", "'1.200' is ambiguous"),
        ("gene,a\nG,1\n".encode("utf-16"), "not UTF-8"),
        ("gene,Müller\nG,1\n".encode("cp1252"), "not UTF-8"),
        (gzip.compress(b"gene,a\nG,1\nH,2\n", mtime=0)[:-5], "truncated"),
    ],
)
def test_bad_tables_name_the_cause(content, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        io.read_expression(save(tmp_path, "x.txt", content))


def test_decimal_settles_an_ambiguous_file(tmp_path):
    assert io.read_expression(save(tmp_path, "x.txt", "gene\ta\nG\t1,200\n"), decimal=",").X.item() == 1.2


def test_a_workbook_of_several_tables_needs_a_choice(tmp_path):
    path = save(tmp_path, "x.xlsx", workbook(ROWS, samples=SHEET))
    with pytest.raises(ValueError, match="several sheets: 'samples', 'Sheet'"):
        io.read_expression(path)
    assert_is_the_table(io.read_expression(path, sheet="Sheet"))


@pytest.mark.parametrize("content", [GCT, GCT.replace("\n", "\t\t\r\n"), GCT.replace("\t", ",")])
@pytest.mark.parametrize("name", ["x.gct", "x.txt"])
def test_gct(name, content, tmp_path):
    adata = io.read_expression(save(tmp_path, name, content), save(tmp_path, "x.cls", "2 2 1\n# T N\nN T\n"))
    np.testing.assert_array_equal(adata.X, [[1, 3.5], [2, np.nan]])
    assert list(adata.var_names) == ["NA", "15"]
    assert adata.obs["class"].to_dict() == {"a": "N", "b": "T"}


def test_gct_with_annotations_on_both_axes(tmp_path):
    content = "#1.3\n2\t2\t2\t2\nid\tentrez\tsym\ta\tb\n"
    content += "dose\tna\tna\t0.5\t-666\ncell\t\t\tX\tY\np\t7\tA\t1\t2\nq\t8\tB\t3\t4\n"
    adata = io.read_expression(save(tmp_path, "x.gct", content))
    np.testing.assert_array_equal(adata.X, [[1, 3], [2, 4]])
    np.testing.assert_array_equal(adata.obs["dose"], [0.5, np.nan])
    assert adata.obs["cell"].tolist() == ["X", "Y"]
    assert adata.var.to_dict("list") == {"entrez": ["7", "8"], "sym": ["A", "B"]}


@pytest.mark.parametrize("descriptions", ["\tscale=1\t\tscale=2", ""])
def test_res(descriptions, tmp_path):
    content = f"Description\tAccession\tALL 1\t\tAML 2\n{descriptions}\n2\nan enzyme\tp\t1\tP\t-2\tA\n\tq\t3\tM\t4\tP"
    adata = io.read_expression(save(tmp_path, "x.res", content))
    assert adata.to_df().to_dict() == {"p": {"ALL 1": 1, "AML 2": -2}, "q": {"ALL 1": 3, "AML 2": 4}}
    assert adata.layers["present"].tolist() == [[True, False], [False, True]]


def test_a_gct_cut_anywhere_before_its_last_cell_is_an_error(tmp_path):
    for end in range(len(GCT) - 1):
        with pytest.raises(ValueError):
            io.read_expression(save(tmp_path, "x.gct", GCT[:end]))


def test_damaged_names_are_reported_and_kept(tmp_path, caplog):
    adata = io.read_expression(save(tmp_path, "x.csv", "gene,a\n2-Sep,1\nA /// B,2\nSEPT2,3\n"))
    assert list(adata.var_names) == ["2-Sep", "A /// B", "SEPT2"]
    assert "1 gene names were turned into dates" in caplog.text


def test_a_sheet_may_repeat_a_column_word_for_word(table, tmp_path):
    sheet = save(tmp_path, "s.csv", "sample,arm,sample,age,arm\n007,b,007,2,b\ns1,a,s1,1,a\ns 3,c,s 3,3,c\n")
    obs = io.read_expression(table, sheet).obs
    assert obs.to_dict("list") == {"sample": SAMPLES, "arm": ["a", "b", "c"], "age": [1, 2, 3]}
    with pytest.raises(ValueError, match="several columns called 'age'"):
        io.read_expression(table, obs.set_axis(["sample", "age", "age"], axis=1))


def test_a_workbook_whose_rows_end_in_empty_cells(tmp_path):
    rows = [[None if cell == "" else cell for cell in row] for row in ROWS]
    assert_is_the_table(io.read_expression(save(tmp_path, "x.xlsx", workbook(rows))))


@pytest.mark.parametrize("quoting", [0, 1])
@pytest.mark.parametrize("separator", "\t,;")
def test_a_row_with_several_cells_of_several_lines(tmp_path, separator, quoting):
    rows = [["gene", "note", "s1", "more"], *([f"g{i}", "two\nlines", i, "a, b\nc"] for i in range(3))]
    adata = io.read_expression(save(tmp_path, "x.txt", text(rows, separator, quoting=quoting)))
    assert (adata.X.tolist(), set(adata.var["more"])) == ([[0, 1, 2]], {"a, b\nc"})


def test_a_workbook_that_lost_its_beginning(tmp_path):
    book = workbook(ROWS)
    with pytest.raises(ValueError, match="truncated"):
        io.read_expression(save(tmp_path, "x.xlsx", book[:10] + book[410:]))
    with pytest.raises(FileNotFoundError):
        io.read_expression(tmp_path / "absent.xlsx")


def test_entrez_ids_that_pandas_saved_as_decimals(tmp_path):
    adata = io.read_expression(save(tmp_path, "x.csv", "gene,entrez,a\n7157.0,1.0,5\n4609.0,,6\n"))
    assert list(adata.var_names) == ["7157", "4609"]
    assert adata.var["entrez"].dropna().tolist() == ["1"]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.data())
def test_any_layout_reads_back_whatever_the_block_size(tmp_path_factory, data):
    is_text = data.draw(st.lists(st.booleans(), max_size=4).flatmap(lambda drawn: st.permutations([*drawn, False])))
    notes = st.sampled_from(["kinase", "a, b", 'x "y"', "a;b", "two words", "two\nlines"])
    numbers = data.draw(st.sampled_from([st.integers(0, 2**70), st.integers(0, 99), st.sampled_from([0.25, -3, "NA"])]))
    body = data.draw(st.lists(st.tuples(*(notes if words else numbers for words in is_text)), min_size=3, max_size=9))
    rows = [["gene", *(f"c{i}" for i in range(len(is_text)))], *([f"g{i}", *row] for i, row in enumerate(body))]
    content = text(rows, data.draw(st.sampled_from("\t,;")), quoting=data.draw(st.integers(0, 2)))
    with patch("pygsa.io._values._BLOCK_CELLS", data.draw(st.integers(1, 40))):
        adata = io.read_expression(save(tmp_path_factory.mktemp("layout"), "x.txt", content))
    cells = np.array(body, dtype=object)
    np.testing.assert_allclose(adata.X.T, np.where(cells == "NA", np.nan, cells)[:, ~np.array(is_text)].astype(float))
    assert adata.var.to_numpy().tolist() == cells[:, is_text].tolist()
