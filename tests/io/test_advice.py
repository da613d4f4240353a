"""Doing what a message about a file says makes the command work."""

import re
import shlex
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

from pygsa.cli import main
from tests.io.saved import save, text, workbook

GENES, SAMPLES = [f"G{i}" for i in range(40)], list("abcdef")
COUNTS = np.random.default_rng(0).poisson(200, (40, 6)).tolist()
ROWS = [["gene", *SAMPLES], *([gene, *row] for gene, row in zip(GENES, COUNTS, strict=True))]
QUESTION = "--obs samples.csv --outcome arm --reference x -m fry"
TRANSCRIPTS = {
    f"salmon/{sample}/quant.sf": text(
        [["Name", "EffectiveLength", "NumReads"], *([f"T{g}", 100, row[i]] for g, row in enumerate(COUNTS))]
    )
    for i, sample in enumerate(SAMPLES)
}
SCORES = np.linspace(-3, 3, 40).round(2).tolist()


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("pygsa.cli._app._set_up_process", lambda: None)
    # What is tested here is the reading, and a report takes longer than all of it.
    monkeypatch.setattr("pygsa.report", lambda table, path, **_: Path(path).write_text(""))
    save(tmp_path, "sets.gmt", text([["first", "", *GENES[:20]], ["second", "", *GENES[22:]]]))
    save(tmp_path, "samples.csv", text([["sample", "arm"], *zip(SAMPLES, "xxxyyy", strict=True)], ","))

    def run(line, files):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            save(tmp_path, name, content)
        sets = [] if "--annotations" in line or "--sets" in line else ["--sets", "sets.gmt"]
        monkeypatch.setattr(sys, "argv", ["pygsa", "run", *shlex.split(line), *sets, "-o", "out"])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, capsys.readouterr().err

    return run


def sizes():
    return pd.read_csv("out/results.tsv", sep="\t", index_col="gene_set")["size"].to_dict()


CASES = {
    "a misspelt sample": (f"x.tsv {QUESTION}", {"x.tsv": text([["gene", *"abcdeg"], *ROWS[1:]])}, ""),
    "an unclear comma": (
        f"x.tsv {QUESTION}",
        {"x.tsv": text([ROWS[0], *([gene, *(f"7,{n}" for n in row)] for gene, *row in ROWS[1:])])},
        "",
    ),
    "transcripts": (
        f"salmon {QUESTION}",
        TRANSCRIPTS | {"map.tsv": text([f"T{i}", gene] for i, gene in enumerate(GENES))},
        "map.tsv",
    ),
    "an unknown score": (
        "x.tsv",
        {"x.tsv": text([["gene", "mine", "other"], *zip(GENES, SCORES, range(len(GENES)), strict=True)])},
        "mine",
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_the_first_flag_that_a_message_names_works(run, case):
    line, files, value = CASES[case]
    status, message = run(line, files)
    assert status == 2
    flag = re.search(r"--read \w+=(?:[a-z]+|,)?|--[a-z-]+ (?=FILE)", message)[0]
    status, message = run(f"{line} {flag}{value}", {})
    assert (status, sizes()) == (0, {"first": 20, "second": 18}), message


PAIRS = [["first", gene] for gene in GENES[:20]] + [["second", gene] for gene in GENES[22:]]
WIDER = [["a", "b", "c"], *([*pair, "x"] for pair in PAIRS)]
GMT = [["first", "a", *GENES[:20]], ["second", "b", *GENES[22:]]]


@pytest.mark.parametrize(
    ("name", "content", "advice", "typed"),
    [
        ("s.tsv", text(WIDER), "--read columns=SETS,GENES", "columns=a,b"),
        ("s.tsv", text(GMT), "--read format=", "format=gmt"),
    ],
    ids=["columns", "format"],
)
def test_the_flag_that_a_message_about_the_sets_names_works(run, name, content, advice, typed):
    line = f"x.tsv {QUESTION} --sets {name}"
    status, message = run(line, {"x.tsv": text(ROWS), name: content})
    assert status == 2 and advice in message
    status, message = run(f"{line} --read {typed}", {})
    assert (status, sizes()) == (0, {"first": 20, "second": 18}), message


ARMS = [["id", "arm"], *map(list, zip(SAMPLES, "xxxyyy", strict=True))]
PROBES = [ROWS[0], *([f"p{gene}", *row] for gene, *row in ROWS[1:])]
MAP = [["probe", "symbol"], *([f"p{gene}", gene] for gene in GENES)]
TX_MAP = [[f"T{i}", gene] for i, gene in enumerate(GENES)]
OTHER = [["item", "cost"], ["kit", 2], ["tips", 1]]


@pytest.mark.parametrize(
    ("line", "rows"),
    [
        (f"w.xlsx {QUESTION}", ROWS),
        (f"x.tsv {QUESTION} --obs w.xlsx", ARMS),
        (f"p.tsv {QUESTION} --gene-map w.xlsx", MAP),
        (f"salmon {QUESTION} --gene-map w.xlsx", TX_MAP),
        (f"x.tsv {QUESTION} --sets w.xlsx", [["set", "gene"], *PAIRS]),
        ("w.xlsx", [["gene", "t"], *map(list, zip(GENES, SCORES, strict=True))]),
        ("top.txt --universe w.xlsx", [["gene", "t"], *map(list, zip(GENES, SCORES, strict=True))]),
    ],
    ids=["data", "obs", "gene map", "transcripts", "sets", "ranking", "universe"],
)
def test_the_way_to_choose_a_sheet_works_for_every_file(run, line, rows):
    files = {"x.tsv": text(ROWS), "p.tsv": text(PROBES), "top.txt": "\n".join(GENES[:9]), **TRANSCRIPTS}
    status, message = run(line, files | {"w.xlsx": workbook(rows[:4], **{"2024 (new)": rows})})
    assert status == 2 and "as in w.xlsx:NAME" in message
    status, message = run(line.replace("w.xlsx", "'w.xlsx:2024 (new)'"), {})
    assert (status, sizes()) == (0, {"first": 20, "second": 18}), message


@pytest.mark.parametrize("data", ["w.xlsx:Sheet", "w.xlsx --read sheet=Sheet", "rows.tsv", "salmon"])
def test_the_only_sheets_that_list_the_samples_and_translate_the_genes_are_read(run, data):
    book = workbook(PROBES, costs=OTHER, design=ARMS, probes=MAP, transcripts=TX_MAP)
    by_sample = text(zip(["sample", *SAMPLES], *PROBES[1:], strict=True))
    files = {"w.xlsx": book, "rows.tsv": by_sample, **TRANSCRIPTS}
    status, message = run(f"{data} {QUESTION} --obs w.xlsx --gene-map w.xlsx", files)
    assert (status, sizes()) == (0, {"first": 20, "second": 18}), message


def test_the_option_for_a_sheet_reaches_the_sets(run):
    files = {"x.tsv": text(ROWS), "s.xlsx": workbook(OTHER, **{"2024": [["set", "gene"], *PAIRS]})}
    assert (run(f"x.tsv {QUESTION} --sets s.xlsx --read sheet=2024", files)[0], len(sizes())) == (0, 2)


@pytest.mark.parametrize(
    ("flags", "problem"),
    [("--sets hallmark --read format=gmt", "is bundled"), ("--sets s.tsv --read columns=a", "Name two columns")],
)
def test_a_reading_option_that_the_sets_cannot_use_is_refused(run, flags, problem):
    status, message = run(f"x.tsv {QUESTION} {flags}", {"x.tsv": text(ROWS), "s.tsv": text(WIDER)})
    assert status == 2 and problem in message


def test_the_header_that_a_message_spells_out_works(run):
    body = text(
        [gene, 9, score, 1, score, 2 * norm.sf(abs(score)), 0.9] for gene, score in zip(GENES, SCORES, strict=True)
    )
    _, message = run("x.tabular", {"x.tabular": body})
    header = re.split(", | and ", re.search(r"DESeq2 has (.*?)\.", message)[1])
    status, message = run("x.tabular", {"x.tabular": text([header]) + body})
    assert status == 0, message


@pytest.mark.parametrize("header", [[], [["Symbol", "Description", "Probe"]]])
def test_a_gene_map_s_columns_are_those_that_match_the_data_and_the_sets(run, header):
    files = {
        "x.tsv": text([ROWS[0], *([f"p{gene}", *row] for gene, *row in ROWS[1:])]),
        "map.tsv": text([*header, *([gene, "a protein", f"p{gene}"] for gene in GENES)]),
    }
    assert (run(f"x.tsv {QUESTION} --gene-map map.tsv", files)[0], sizes()) == (0, {"first": 20, "second": 18})
    status, message = run(f"x.tsv {QUESTION} --gene-map map.tsv", {"x.tsv": text(ROWS).replace("G", "H")})
    assert status == 2 and "none holds the data's genes, such as 'H0'" in message and "--" not in message


@pytest.mark.parametrize("part", ["", "--go BP"])
def test_annotations_need_no_ontology_file(run, part):
    rows = [["Gene name", "Gene stable ID", "GO term accession"], *([f"n{g}", g, "GO:0015979"] for g in GENES[:20])]
    status, message = run(f"x.tsv {QUESTION} --annotations go.tsv {part}", {"x.tsv": text(ROWS), "go.tsv": text(rows)})
    assert status == 0, message
    assert sizes()["GO:0015979"] == sizes()["GO:0008150"] == 20
