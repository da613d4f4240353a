import json
import os
import re
import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest

from pygsa import Design, GeneSets, io, tl
from pygsa._messages import spelling
from pygsa.cli import main
from pygsa.cli._spelling import Flags
from pygsa.methods import METHODS
from pygsa.sets import catalog
from tests import simulate, simulate_cells
from tests.with_r import needs_r

DATA = "data.tsv --obs samples.tsv --sets sets.gmt"
GROUPS = f"{DATA} --outcome group --reference control"
NO_IEA = ("--exclude-evidence", "IEA")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, adata, sets):
    monkeypatch.chdir(tmp_path)
    adata.to_df().T.to_csv("data.tsv", sep="\t", index_label="gene")
    adata.obs.to_csv("samples.tsv", sep="\t", index_label="sample")
    tl.gene_stats(adata, simulate.GROUPS)["statistic"].to_csv("genes.rnk", sep="\t", header=False)
    io.write_gmt(GeneSets(sets), "sets.gmt")
    (tmp_path / "chain.sif").write_text("".join(f"g{i} activates g{i + 1}\n" for i in range(30)))
    return tmp_path


@pytest.fixture
def pygsa(monkeypatch, capsys):
    """Run a command line in this process, and give its status and all that it printed."""
    monkeypatch.setattr("pygsa.cli._app._set_up_process", lambda: None)

    def run(line, *more):
        monkeypatch.setattr(sys, "argv", ["pygsa", *line.split(), *more])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, "".join(capsys.readouterr())

    return run


def same_as(expected):
    table = pd.read_csv("out/results.tsv", sep="\t", keep_default_na=False)
    pd.testing.assert_frame_equal(table, expected, check_dtype=False)


@pytest.mark.parametrize("name", [name for name in METHODS if name != "topgo"])
def test_every_method_runs_and_writes_its_table_and_report(pygsa, folder, name):
    line = GROUPS.replace("--sets sets.gmt", "--pathways chain.sif") if name in ("spia", "scorepage") else GROUPS
    status, printed = pygsa(f"run {line} --method {name} -o out")
    assert status == 0, printed
    # scorepage asks whether genes move together, which has no direction.
    assert ("Up means higher in treated" in printed) == (name != "scorepage")
    assert set(pd.read_csv("out/results.tsv", sep="\t")["method"]) == {name}
    assert json.loads((folder / "out/params.json").read_text())["method"] == name
    assert sorted(path.name for path in (folder / "out").iterdir()) == ["params.json", "report.html", "results.tsv"]


@pytest.mark.parametrize(
    ("flags", "design"),
    [
        (
            "--outcome group --reference control --covariates age,sex",
            Design("group", reference="control", covariates=["age", "sex"]),
        ),
        (
            "--outcome stage --group late --reference rest --block sex",
            Design("stage", group="late", reference="rest", block="sex"),
        ),
        ("--outcome days --event relapse", Design("days", event="relapse")),
        ("--outcome dose --by sex", Design("dose", by="sex")),
        ("--outcome stage --reference early --by sex", Design("stage", reference="early", by="sex")),
        (
            "--outcome stage --reference rest --group late --group early",
            Design("stage", group=["late", "early"], reference="rest"),
        ),
        ("--formula ~dose+age --test dose --test age", Design.formula("~dose+age", test=["dose", "age"])),
        (
            "--outcome sex --reference F --subject pair --weights age",
            Design("sex", reference="F", subject="pair", weights="age"),
        ),
        ("--formula ~dose*sex --test dose:sex", Design.formula("~dose*sex", test="dose:sex")),
    ],
)
def test_flags_give_the_same_table_as_python(pygsa, adata, sets, flags, design):
    assert pygsa(f"run {DATA} {flags} -m gsa --permutations 99 --seed 3 --option score=mean -o out")[0] == 0
    same_as(tl.gsa(adata, sets, design, permutations=99, rng=3, score="mean"))


def test_a_preranked_test_ranks_each_contrast(pygsa, adata, sets):
    assert pygsa(f"run {DATA} --outcome stage --reference early --by sex -m gsea_preranked -o out")[0] == 0
    ranking = tl.gene_stats(adata, Design("stage", reference="early", by="sex"))
    same_as(tl.gsea_preranked(ranking, sets).rename(columns={"group": "sex"}))


def test_cells_are_pooled_from_a_file_left_on_disk(pygsa, sets):
    cells = simulate.study(n=600)
    cells.obs["donor"] = [f"d{i % 12}" for i in range(600)]
    cells.write_h5ad("cells.h5ad")
    line = "run cells.h5ad --sets sets.gmt --outcome group --reference control -m fry -o out"
    status, printed = pygsa(line)
    assert status == 2 and "not replicates" in printed and "--sample donor" in printed
    assert pygsa(f"{line} --sample donor")[0] == 0
    same_as(tl.fry(cells, sets, Design("group", reference="control", sample="donor")))


def test_subset_and_gene_map(pygsa, folder, adata, sets):
    adata.to_df().T.rename(index=lambda gene: f"probe_{gene}").to_csv("data.tsv", sep="\t", index_label="probe")
    (folder / "map.tsv").write_text("probe\tsymbol\n" + "".join(f"probe_{gene}\t{gene}\n" for gene in adata.var_names))
    assert pygsa(f"run {GROUPS} --subset stage=early --subset stage=late --gene-map map.tsv -m camera -o out")[0] == 0
    same_as(tl.camera(adata[adata.obs["stage"] != "middle"], sets, simulate.GROUPS))


def test_hallmarks_meet_mouse_ids_unless_told_not_to(pygsa, folder):
    genes = list(catalog.table("mouse", "ensembl"))[:3000]
    pd.Series(np.random.default_rng(0).normal(size=3000), genes).to_csv("mouse.rnk", sep="\t", header=False)
    assert pygsa("run mouse.rnk --sets hallmark -m camera -o out")[0] == 0
    assert "Cdk4" in ";".join(pd.read_csv("out/results.tsv", sep="\t")["genes"]).split(";")
    assert "best supported orthologues" in (folder / "out" / "report.html").read_text(encoding="utf-8")
    status, text = pygsa("run mouse.rnk --sets hallmark -m camera --as-written -o out")
    assert status == 2 and "Unless --as-written" in text


def test_rankings_and_lists_need_no_design(pygsa, folder, adata, sets):
    assert pygsa("run genes.rnk --sets sets.gmt -o out")[0] == 0
    same_as(tl.gsea_preranked(io.read_ranking("genes.rnk"), sets))
    (folder / "picked.txt").write_text("\n".join(sets["both"]))
    assert pygsa("run picked.txt --universe genes.rnk --sets sets.gmt -o out")[0] == 0
    same_as(tl.ora(sets["both"], sets, universe=adata.var_names))


def test_expression_that_is_ranked_first_keeps_its_design(pygsa, folder, adata, sets):
    assert pygsa(f"run {GROUPS} --by sex -m gsea_preranked --statistic t -o out")[0] == 0
    ranking = tl.gene_stats(adata, Design("group", reference="control", by="sex"), statistic="t")
    same_as(tl.gsea_preranked(ranking, sets).rename(columns={"group": "sex"}))
    assert json.loads((folder / "out/params.json").read_text())["statistic"] == "t"
    page = (folder / "out/report.html").read_text(encoding="utf-8")
    assert "Up means higher in treated" in page and "differ from those tested" not in page


def test_the_record_has_the_command_the_subset_and_the_skipped_levels(pygsa, folder, adata):
    adata.obs.assign(site=["tiny"] * 2 + ["large"] * (adata.n_obs - 2)).to_csv("samples.tsv", sep="\t")
    line = f"run {GROUPS} --subset sex=F --subset sex=M --by site -m fry -o out"
    assert pygsa(line)[0] == 0
    params = json.loads((folder / "out/params.json").read_text())
    assert params["command"] == f"pygsa {line}" and params["skipped"]["level"] == ["tiny"]
    page = (folder / "out/report.html").read_text(encoding="utf-8")
    assert "tiny was not tested" in page and "Only samples with sex=F, sex=M" in page


def test_size_limits_are_named_as_flags(caplog):
    sets, genes = GeneSets({"one": ["a"]}), pd.Index(["a", "b"])
    token = spelling.set(Flags({"min_size", "max_size"}))
    try:
        sets.match(genes, 2)
        with pytest.raises(ValueError, match=r"^--min-size must be a whole number"):
            sets.match(genes, -1)
        with pytest.raises(ValueError, match="both --min-size 9 and --max-size 3"):
            sets.match(genes, 9, 3)
    finally:
        spelling.reset(token)
    assert "Change --min-size or --max-size" in caplog.text


def test_messages_name_flags_in_place_of_keywords():
    flags = Flags({"min_size", "sample", "normalize"})
    assert [flags.option("min_size"), flags.option("min_size", 5)] == ["--min-size", "--min-size 5"]
    assert [flags.option("normalize", True), flags.option("normalize", False)] == ["--normalize", "--no-normalize"]
    assert flags.design_field("sample", "my donor") == "--sample 'my donor'"
    assert [flags.option("weight", 0), flags.option("sheet")] == ["--option weight=0", "--read sheet="]
    assert [flags.tool("tl.ora", "(genes, sets)"), flags.tool("tl.pca")] == ["--method ora", "tl.pca"]


def test_the_demo_and_go_run_on_bundled_data(pygsa, folder):
    assert pygsa("demo")[0] == 0
    assert (folder / "pygsa-demo/report.html").stat().st_size > 10_000
    from pygsa import datasets

    datasets.golub().write_h5ad("golub.h5ad")
    assert (
        pygsa("run golub.h5ad --go MF --outcome subtype --reference ALL -m topgo --algorithm elim -o out", *NO_IEA)[0]
        == 0
    )
    design = Design("subtype", reference="ALL")
    same_as(
        tl.topgo(datasets.golub(), datasets.go("MF", exclude_evidence="IEA"), design, algorithm="elim", namespace="MF")
    )


def test_compare_calibrate_mediate_and_two_stage(pygsa, folder):
    assert pygsa(f"compare {GROUPS} -m fry,ora --top 40 -o out")[0] == 0
    assert pd.read_csv("out/overlap.tsv", sep="\t")["method"].tolist() == ["fry", "ora"]
    assert json.loads((folder / "out/params.json").read_text())["method"] == "compare"
    assert "picked as the strongest 40" in (folder / "out/report.html").read_text(encoding="utf-8")
    assert pygsa(f"calibrate {GROUPS} -m fry --option rounds=10 -o out")[0] == 0
    assert (folder / "out/calibration.png").exists()
    assert pygsa(f"run {GROUPS} -m mediate --option outcome=dose -o out")[0] == 0
    assert "role" in pd.read_csv("out/results.tsv", sep="\t")
    assert pygsa(f"run {GROUPS} -m two_stage -o out")[0] == 0


def test_validate_exits_with_one_on_disagreement(pygsa, folder, monkeypatch):
    needs_r("limma")
    assert pygsa(f"validate {GROUPS} -m camera -o out")[0] == 0
    assert sorted(path.name for path in (folder / "out").iterdir()) == ["agreement.png", "validation.tsv"]
    monkeypatch.setattr("pygsa.stats.fits.least_squares.hill", lambda t, df: t)
    status, printed = pygsa(f"validate {GROUPS} -m camera")
    assert status == 1 and "DOES NOT AGREE" in printed


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"run {DATA} --outcome gruop -o out", "Did you mean 'group'"),
        (f"run {GROUPS} -m gesa -o out", "Unknown method 'gesa'"),
        (f"run {GROUPS} --top 5 -o out", "--top is an option of ora, topgo"),
        (f"run {GROUPS} -m gsea --option wieght=2 -o out", "Did you mean 'weight'"),
        (f"run {GROUPS} --species mouse -o out", "--species goes with --fetch"),
        (f"run {GROUPS} --go BP -o out", "--sets and --go each name"),
        (f"run {DATA} --outcome stage -o out", "with --reference (and --group)"),
        ("run data.tsv --sets sets.gmt --outcome group -o out", "--obs FILE"),
        ("run data.tsv --sets sets.gmt -o out", "say what to test with --outcome"),
        (f"run {GROUPS} -m mediate --option outcome=dose --option confidence=high -o out", "must be a number"),
        (f"calibrate {GROUPS} -o sets.gmt/below", "sets.gmt is a file"),
        (f"run {GROUPS} -m gsea --option weight=heavy -o out", "weight must be a number"),
        (f"run {GROUPS} --read sheets=1 -o out", "Did you mean 'sheet'"),
        (f"run {GROUPS} --subset sex=X -o out", "Unknown 'sex' level 'X'"),
        (f"run {GROUPS} -m mediate -o out", "--option outcome=COLUMN"),
        (f"run {GROUPS.replace('data.tsv', 'absent.tsv')} -o out", "absent.tsv: No such file"),
        (f"run {DATA} -o out", "--obs needs --outcome"),
        ("run genes.rnk --sets sets.gmt -m gsea -o out", "--outcome"),
        ("run genes.rnk -o out", "Name the gene sets"),
        (f"run {GROUPS}", "-o FOLDER"),
        (f"run {GROUPS} -o sets.gmt", "is a file"),
    ],
)
def test_a_mistake_gives_one_message_and_writes_nothing(pygsa, folder, line, message):
    status, printed = pygsa(line)
    assert status == 2 and message in printed and printed.count("Error") == 1
    assert not (folder / "out").exists()


def test_an_input_is_never_overwritten(pygsa, folder):
    before = (folder / "genes.rnk").rename("results.tsv").read_text()
    status, printed = pygsa("run results.tsv --sets sets.gmt -o .")
    assert status == 2 and "overwrite the input" in printed
    assert (folder / "results.tsv").read_text() == before


def test_the_list_of_methods_says_what_each_takes(pygsa):
    status, printed = pygsa("methods")
    rows = {line.split()[0]: line.split()[1:4] for line in printed.splitlines() if line}
    assert status == 0 and {*METHODS, "mediate", "two_stage"} <= set(rows)
    assert rows["gsea_preranked"] == ["competitive", "genes", "------7-"] and "7  a ranking" in printed


def test_help_imports_nothing_heavy():
    run = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "pygsa", "run", "--help"], capture_output=True, text=True
    )
    # FORCE_COLOR and some CI services turn colours on, whose codes split a flag.
    assert run.returncode == 0 and "--outcome" in re.sub(r"\x1b\[[\d;]*m", "", run.stdout)
    imported = {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}
    assert "typer" in imported and not imported & {"anndata", "numpy", "pandas", "numba"}


@pytest.mark.skipif(os.name != "posix", reason="sends a POSIX signal")
def test_ctrl_c_ends_a_long_run_cleanly(folder):
    # Two groups of 12 have so few arrangements that many cores could finish first.
    line = f"run {DATA} --outcome dose -m gsea --permutations 1000000000 -o out"
    command = [sys.executable, "-m", "pygsa", *line.split()]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            next(line for line in process.stderr if "Testing" in line)
            time.sleep(1)
            process.send_signal(signal.SIGINT)
            assert process.wait(30) == 130 and "Traceback" not in process.stderr.read()
        finally:
            process.kill()
    assert not (folder / "out").exists()


def test_a_test_that_cannot_reach_the_fdr_says_so_in_place_of_a_count(pygsa):
    simulate.study(n=6, shift=3).write_h5ad("small.h5ad")
    line = "run small.h5ad --sets sets.gmt --outcome group --reference control -o out"
    printed = pygsa(f"{line} -m gsea")[1]
    assert "cannot reach 5% FDR" in printed and "--method moderated_test" in printed and "sets pass" not in printed
    assert "2 of 15 tested sets pass" in pygsa(line)[1]


def test_a_run_removes_what_an_earlier_comparison_left_and_nothing_else(pygsa, folder):
    assert pygsa(f"compare {GROUPS} -m fry,camera -o out")[0] == pygsa(f"run {GROUPS} -o out")[0] == 0
    assert {path.name for path in (folder / "out").iterdir()} == {"results.tsv", "report.html", "params.json"}
    (folder / "out" / "overlap.tsv").write_text("mine")
    assert pygsa(f"run {GROUPS} -o out")[0] == 0 and (folder / "out" / "overlap.tsv").read_text() == "mine"


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_a_reader_that_leaves_does_not_cost_the_results(folder, monkeypatch, unbuffered):
    monkeypatch.setenv("PYTHONUNBUFFERED", unbuffered)
    command = [sys.executable, "-m", "pygsa", *f"run {GROUPS} -o out".split()]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        process.stdout.close()
    assert process.returncode == 0 and (folder / "out" / "report.html").exists()


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_a_stop_while_writing_leaves_no_draft(folder, stop):
    script = f"import os, pygsa.cli; pygsa.report = lambda *_, **__: os.kill(os.getpid(), {stop:d}); pygsa.cli.main()"
    ended = subprocess.run([sys.executable, "-c", script, *f"run {GROUPS} -o out".split()], capture_output=True)
    assert ended.returncode == 128 + stop and not list((folder / "out").iterdir())


@pytest.mark.parametrize("damaged", ["*.nbi", "*.nbc"])
def test_a_damaged_cache_of_compiled_loops_is_rebuilt(folder, monkeypatch, damaged):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(folder / "cache"))
    script = folder / "loop.py"
    script.write_text("from pygsa.stats.jit import kernel\nassert kernel(lambda x: 2 * x)(2) == 4\n")
    subprocess.run([sys.executable, script], check=True)
    (file,) = (folder / "cache").rglob(damaged)
    file.write_bytes(b"")
    subprocess.run([sys.executable, script], check=True)
    assert file.stat().st_size


def test_a_matrix_of_no_known_kind_is_refused_until_its_kind_is_named(pygsa, folder, adata):
    adata = adata.copy()
    adata.X = 100 * (adata.X + 3) * np.tile([1, 2], adata.n_obs // 2)[:, None]
    adata.write_h5ad(folder / "unknown.h5ad")
    line = "run unknown.h5ad --sets sets.gmt --outcome group --reference control --method fry -o out"
    status, printed = pygsa(line)
    assert status == 2 and "--holds linear" in printed and not (folder / "out").exists()
    assert pygsa(f"{line} --holds linear")[0] == 0
    same_as(tl.fry(adata, io.read_gene_sets("sets.gmt"), simulate.GROUPS, normalize="linear"))


def test_the_questions_about_cells_and_signed_sets(pygsa, cells):
    cells.copy().write_h5ad("cells.h5ad")
    sets, line = io.read_gene_sets("sets.gmt"), "run cells.h5ad --sets sets.gmt -o out"
    along, middle = Design("quality", sample="donor"), Design("quality", group="middle", sample="donor")
    for flags, expected in {
        "--groupby cell_type": tl.marker_sets(cells, sets, "cell_type"),
        "--groupby cell_type -m ora --top 20": tl.ora(cells, sets, key="cell_type", top=20),
        "--outcome quality --sample donor -m trend": tl.trend(cells, sets, along),
        "--outcome quality --group middle --sample donor": tl.moderated_test(cells, sets, middle),
        "--outcome condition --reference control --sample donor --by cell_type -m specificity": tl.specificity(
            cells, sets, simulate_cells.DONORS
        ),
    }.items():
        status, printed = pygsa(f"{line} {flags}")
        assert status == 0, printed
        same_as(expected)
    io.write_gmt({"X_UP": sets["up"], "X_DN": sets["down"]}, "sets.gmt")
    assert pygsa(f"run {GROUPS} --signs pair -o out")[0] == 0
    assert pd.read_csv("out/results.tsv", sep="\t")[["gene_set", "direction"]].to_numpy().tolist() == [["X", "up"]]
    status, printed = pygsa(f"run {GROUPS} --signs pair -m gsa -o out")
    assert status == 2 and "--signs split" in printed
