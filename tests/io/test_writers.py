import csv
import os

import numpy as np
import pandas as pd
import pytest
from openpyxl import load_workbook

import pygsa
from pygsa import io
from pygsa.io.output import whole_file

FORMULAS = ["=1+1", "+SUM(A1)", "-2+3", "@SUM(A1)", " =A1", "\t=A1", "A;=1+1", "A,=1+1", "a\r=1+1", "#N/A"]


@pytest.fixture
def table():
    names = [*FORMULAS, "SEPT2", "007"]
    return pd.DataFrame({"=name": pd.Categorical(names), "effect": -1.5, "size": 3, "pval": 1e-300, "note": np.nan})


@pytest.mark.parametrize("name", ["t.tsv", "t.csv"])
@pytest.mark.parametrize("opened_with", ",;\t")
def test_text_files_run_no_formula_whatever_separator_the_spreadsheet_expects(name, opened_with, table, tmp_path):
    io.write_table(table[["=name"]], tmp_path / name)
    with (tmp_path / name).open(newline="") as file:
        cells = [cell.strip() for row in csv.reader(file, delimiter=opened_with) for cell in row]
    assert len(cells) > len(table)
    assert not [cell for cell in cells if cell.startswith(tuple("=+-@"))]


@pytest.mark.parametrize("name", ["t.tsv", "t.tsv.gz"])
def test_ordinary_text_and_numbers_are_unchanged(name, tmp_path):
    table = pd.DataFrame({"set": ["Na+, K+; -OH", 'a "b"'], "genes": "HLA-A;SEPT2", "effect": [-1 / 3, np.inf]})
    io.write_table(table, tmp_path / name)
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / name, sep="\t"), table)


def test_a_workbook_keeps_text_as_text_and_numbers_as_numbers(table, tmp_path):
    io.write_table(table, tmp_path / "t.xlsx")
    names, effects, sizes, pvals, notes = load_workbook(tmp_path / "t.xlsx").active.columns
    assert {(cell.data_type, cell.number_format) for cell in names} == {("s", "@")}
    assert [cell.value for cell in (*names[:2], *names[-2:])] == ["=name", "=1+1", "SEPT2", "007"]
    assert [column[1].value for column in (effects, sizes, pvals, notes)] == [-1.5, 3, 1e-300, None]


def test_gmt_round_trip(tmp_path):
    sets = pygsa.GeneSets({"a/b": ["NA", 7157], '"q" set': ["X"], "#1": ["X"], "empty": []}, {"a/b": 'a 5"\ttext'})
    io.write_gmt(sets, tmp_path / "s.gmt.gz")
    again = io.read_gene_sets(tmp_path / "s.gmt.gz")
    assert (again.digest, again.descriptions["a/b"]) == (sets.digest, 'a 5" text')
    with pytest.raises(ValueError, match="tabs or line breaks"):
        io.write_gmt({"a": ["X\tY"]}, tmp_path / "bad.gmt")
    assert not (tmp_path / "bad.gmt").exists()


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (path := tmp_path / "r.tsv").write_text("old")
    with pytest.raises(KeyboardInterrupt), whole_file(path) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")


def test_an_input_is_never_overwritten_under_any_name(table, tmp_path):
    (source := tmp_path / "in.tsv").write_text("data")
    (store := tmp_path / "in.zarr").mkdir()
    (tmp_path / "soft.tsv").symlink_to(source)
    os.link(source, tmp_path / "hard.tsv")
    for name in ("in.tsv", "in.zarr/../in.tsv", "soft.tsv", "hard.tsv", "in.zarr/x.tsv"):
        with pytest.raises(ValueError, match="would overwrite the input"):
            io.write_table(table, tmp_path / name, inputs=[source, store])
    (book := tmp_path / "in.xlsx").write_text("data")
    with pytest.raises(ValueError, match="would overwrite the input"):
        io.write_table(table, book, inputs=[f"{book}:counts"])
    assert source.read_text() == "data"
