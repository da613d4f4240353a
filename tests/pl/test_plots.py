import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot as plt
from matplotlib.colors import to_hex
from matplotlib.text import Text
from scipy.stats import zscore

from pygsa import Design, pl, tl
from pygsa.pl import _style
from tests import results, simulate

TABLE = results.table(
    {"A": "wxy", "B": "yx", "C": "pq", "D": "z"},
    direction=["up", "up", "down", "mixed"],
    effect=[2.0, 1.5, -1.8, 0.3],
    padj=[1e-4, 1e-3, 1e-2, 0.5],
)
OF_A_TABLE = [pl.dotplot, pl.effects, pl.barplot, pl.volcano, pl.leading_edge, pl.set_network]


def rows_of(ax):
    return [label.get_text() for label in ax.get_yticklabels()]


def columns_of(ax):
    return [label.get_text() for label in ax.get_xticklabels()]


def dots_of(ax):
    return sorted(tuple(point) for dots in ax.collections for point in dots.get_offsets().tolist())


def legend_of(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def drawn_text(ax):
    ax.figure.canvas.draw()
    return [text for text in ax.figure.findobj(Text) if text.get_visible() and text.get_text()]


@pytest.mark.parametrize("plot", OF_A_TABLE)
def test_plots_use_the_given_axes_and_leave_the_table_alone(plot):
    table, ax = TABLE.copy(), plt.subplots(ncols=2)[1][1]
    assert plot(table, ax=ax) is ax
    assert ax.has_data()
    assert len(plt.get_fignums()) == 1
    pd.testing.assert_frame_equal(table, TABLE)


@pytest.mark.parametrize("plot", OF_A_TABLE)
def test_an_empty_table_says_so(plot):
    assert "gene set to show" in plot(TABLE.head(0)).texts[0].get_text()


@pytest.mark.parametrize("plot", OF_A_TABLE)
def test_long_and_awkward_names_stay_text_inside_the_figure(plot):
    names = [*results.AWKWARD, "REACTOME_" + "VERY_LONG_" * 20 + "UP", "positive regulation of " * 9]
    table = results.table({name: [f"$\\bad{i}$"] for i, name in enumerate(names)})
    ax = plot(results.by_level(**{r"$\bad$": table, "_b": table}))
    assert any("notacommand" in text.get_text() for text in drawn_text(ax))
    inside, whole = ax.get_tightbbox(), ax.figure.bbox.padded(1)
    assert whole.contains(*inside.min) and whole.contains(*inside.max)


def test_a_shortened_name_keeps_its_end():
    assert _style.wrap("HALLMARK_KRAS_SIGNALING_UP", 16) == "HALLMARK_KRAS_\nSIGNALING_UP"
    assert _style.wrap("HALLMARK_KRAS_SIGNALING_UP", 16, 1) == "HALLMARK…LING_UP"


def test_dotplot_puts_each_set_at_its_effect():
    ax = pl.dotplot(TABLE[::-1], top=3)
    assert rows_of(ax) == ["A", "B", "C"]
    assert dots_of(ax) == [(-1.8, 2), (1.5, 1), (2.0, 0)]
    assert rows_of(pl.dotplot(TABLE, gene_sets=["D", "A"])) == ["D", "A"]


def test_dotplot_across_analyses_gives_each_a_turn_and_leaves_gaps():
    weaker = results.table({"E": "e", "A": "a"}, pval=[0.01, 0.02])
    stacked = results.by_level(B=TABLE, T=weaker)
    behind = stacked[[*TABLE, "cell"]]
    for ax in (
        pl.dotplot(stacked, top=2),
        pl.dotplot({"B": TABLE, "T": weaker}, top=2),
        pl.dotplot(behind, top=2, by="cell"),
    ):
        assert (rows_of(ax), columns_of(ax)) == (["A", "E"], ["B", "T"])
        assert ax.lines[0].get_xydata().tolist() == [[0, 1]] and "not tested" in legend_of(ax)
        assert dots_of(ax) == [(0, 0), (1, 0), (1, 1)]
    assert columns_of(pl.dotplot({"z": TABLE, "none": TABLE.head(0), "a": weaker})) == ["z", "none", "a"]
    with pytest.raises(ValueError, match="several rows for 'A'"):
        pl.dotplot(behind)


def test_analyses_keep_the_order_of_their_categories_or_numbers():
    table = results.by_level(**dict.fromkeys(("10", "2", "0", "11", "1"), TABLE))
    assert columns_of(pl.dotplot(table)) == ["0", "1", "2", "10", "11"]
    assert columns_of(pl.dotplot(table.astype({"cell": int}))) == ["0", "1", "2", "10", "11"]
    wanted = ["2", "11", "0", "1", "10"]
    assert columns_of(pl.dotplot(table.astype({"cell": pd.CategoricalDtype(wanted)}))) == wanted
    assert columns_of(pl.dotplot(table, order=[11, 0])) == ["11", "0"]
    adata = simulate.study()
    adata.obs["sex"] = pd.Categorical(adata.obs["sex"], ["M", "F"])
    tl.fry(adata, simulate.sets(), Design("group", reference="control", by="sex"), key_added="fry")
    assert columns_of(pl.dotplot(adata)) == ["M", "F"]


def test_one_cell_type_is_drawn_as_one_analysis_and_can_be_sorted():
    ax = pl.dotplot(results.by_level(B=TABLE), sort="effect")
    assert (ax.get_title(), ax.get_xlabel(), rows_of(ax)) == ("B", "NES", ["A", "B", "D", "C"])
    assert dots_of(ax) == [(-1.8, 3), (0.3, 2), (1.5, 1), (2.0, 0)]


@pytest.mark.parametrize(("effect", "shapes"), [([2, 1, -1], {"o"}), ([2, 1, 1], {"^", "v"})])
def test_the_legend_has_the_shapes_of_the_dots(effect, shapes):
    ax = pl.dotplot(TABLE.head(3).assign(effect=effect))
    assert {handle.get_marker() for handle in ax.get_legend().legend_handles} == shapes
    assert len(ax.collections) == len(shapes)


def test_effects_draws_each_contrasts_interval():
    table = tl.moderated_test(simulate.study(), simulate.sets(), Design("stage", reference="early"))
    ax = pl.effects(table, gene_sets=["down", "up"])
    assert ax.get_xlabel() == "log2 fold change against other genes" and legend_of(ax)[:2] == ["late", "middle"]
    for contrast, intervals in zip(("late", "middle"), ax.collections[::2], strict=True):
        drawn = {rows_of(ax)[round(line[0, 1])]: line[:, 0].tolist() for line in intervals.get_segments()}
        rows = table[table["contrast"] == contrast].set_index("gene_set")
        assert drawn == {name: rows.loc[name, ["low", "high"]].tolist() for name in ("down", "up")}


@pytest.mark.parametrize("plot", [pl.effects, pl.volcano])
def test_effects_of_several_methods_share_no_axis(plot):
    with pytest.raises(ValueError, match="own scale"):
        plot(pd.concat([TABLE, TABLE.assign(method="ora")]))


@pytest.mark.parametrize("plot", OF_A_TABLE)
def test_plots_take_a_stored_result_and_show_when_asked(plot, monkeypatch):
    adata, shown = simulate.study(), []
    table = tl.fry(adata, simulate.sets(), simulate.GROUPS, key_added="fry")
    tl.camera(adata, simulate.sets(), simulate.GROUPS, key_added="camera")
    monkeypatch.setattr(plt, "show", lambda: shown.append(True))
    stored, given = plot(adata, key="fry", show=True), plot(table)
    assert shown == [True] and dots_of(stored) == dots_of(given) and rows_of(stored) == rows_of(given)


def test_every_plot_takes_show():
    assert [name for name in pl.__all__ if "show" not in getattr(pl, name).__kwdefaults__] == []


def test_a_colour_map_is_used():
    ax = pl.dotplot(TABLE.head(1), cmap="Greens")
    np.testing.assert_allclose(ax.collections[0].get_facecolors()[0], plt.get_cmap("Greens")(1.0))


@pytest.mark.parametrize("own", [True, False])
def test_saved_text_is_real_text_and_no_global_setting_changes(tmp_path, own):
    before = dict(plt.rcParams)
    pl.dotplot(TABLE, ax=None if own else plt.subplots()[1])
    plt.savefig(tmp_path / "plot.pdf")
    plt.savefig(tmp_path / "plot.svg")
    pdf = (tmp_path / "plot.pdf").read_bytes()
    assert b"/Type3" not in pdf and b"/FontFile2" in pdf
    assert ">NES</text>" in (tmp_path / "plot.svg").read_text("utf-8")
    assert dict(plt.rcParams) == before


@pytest.mark.parametrize(
    ("name", "title"),
    [
        ("HALLMARK_TNFA_SIGNALING_VIA_NFKB", "TNFA signaling via NFKB"),
        ("HALLMARK_BILE_ACID_METABOLISM", "Bile acid metabolism"),
        ("HALLMARK_KRAS_SIGNALING_DN", "KRAS signaling down"),
        ("REACTOME_MRNA_SPLICING", "mRNA splicing"),
        ("GOBP_T_CELL_ACTIVATION", "T cell activation"),
        ("5990980_Cell_Cycle", "Cell Cycle"),
        ("GOLUB_ALL_VS_AML_UP", "GOLUB_ALL_VS_AML_UP"),
        ("GO_0006915", "GO_0006915"),
    ],
)
def test_names_are_readable_and_choose_their_sets(name, title):
    table = results.table({name: "x", "other": "y"})
    assert rows_of(pl.dotplot(table, gene_sets=[name])) == rows_of(pl.dotplot(table, gene_sets=[title])) == [title]


def test_sets_of_two_collections_stay_apart():
    table = results.table({"KEGG_APOPTOSIS": "x", "HALLMARK_APOPTOSIS": "y"})
    assert rows_of(pl.barplot(table)) == ["Apoptosis (KEGG)", "Apoptosis (HALLMARK)"]


def test_barplot_shows_significance_and_direction():
    bars = pl.barplot(TABLE, top=3).patches
    assert [bar.get_width() for bar in bars] == pytest.approx([4, 3, 2])
    assert [to_hex(bar.get_facecolor()).upper() for bar in bars] == [_style.UP, _style.UP, _style.DOWN]


def test_volcano_names_point_at_their_sets():
    ax = pl.volcano(TABLE, top=3)
    expected = {row.gene_set: (row.effect, -np.log10(row.pval)) for row in TABLE.head(3).itertuples()}
    assert {text.get_text(): text.xy for text in ax.texts} == expected
    assert len(dots_of(ax)) == 4
    ax.figure.canvas.draw()
    for text in ax.texts:
        point, name = ax.transData.transform(text.xy), ax.transAxes.transform(text.xyann)
        assert (name[0] < point[0]) == (text.xy[0] < 0), "a name is on the outer side of its point"


def test_leading_edge_marks_the_driving_genes():
    ax = pl.leading_edge(TABLE)
    cells = pd.DataFrame(ax.collections[0].get_array(), rows_of(ax), columns_of(ax))
    assert {name: set(row.index[row > 0]) for name, row in cells.iterrows()} == {
        "A": set("wxy"), "B": set("xy"), "C": set("pq"),
    }  # fmt: skip


def test_set_network_joins_only_themes_whose_sets_are_linked():
    table = results.table({"A": "abcd", "A2": "abcdef", "B": "efgh", "C": "yz"})
    ax = pl.set_network(table)
    places = {text.get_text(): circle.center for text, circle in zip(ax.texts, ax.patches, strict=True)}
    assert list(places) == ["A", "B", "C"]
    (line,) = ax.collections[0].get_segments()
    np.testing.assert_allclose(line, [places["A"], places["B"]])


def test_a_network_without_directions_is_coloured_by_significance():
    table = results.table({name: name for name in "ABC"}, direction="mixed", padj=[1e-9, 1e-4, 0.01])
    assert len(np.unique(pl.set_network(table).collections[-1].get_facecolors(), axis=0)) == 3


@pytest.mark.parametrize("name", ["up", "down"])
def test_running_score_reaches_the_tables_score_and_marks_its_leading_edge(name):
    adata, sets, options = simulate.counts(), simulate.sets(), {"statistic": "t", "weight": 2}
    table = tl.gsea(adata, sets, simulate.GROUPS, permutations=20, max_permutations=20, **options)
    row = table.set_index("gene_set").loc[name]
    ranking = tl.gene_stats(adata, simulate.GROUPS, statistic="t")["statistic"]
    for ax in (
        pl.running_score(adata, sets, simulate.GROUPS, gene_set=name, **options),
        pl.running_score(ranking, sets, gene_set=name, weight=2),
    ):
        assert max(ax.lines[0].get_ydata(), key=abs) == pytest.approx(row["statistic"])
        assert [len(ticks.get_segments()) for ticks in ax.collections] == [row["size"], len(row["genes"].split(";"))]


def test_running_score_of_several_sets_takes_options_and_results_from_the_stored_run():
    adata, sets, design = simulate.study(), simulate.sets(), Design("group", reference="control", by="sex")
    table = tl.gsea(adata, sets, design, weight=2, permutations=50, max_permutations=50, key_added="gsea")
    rows = table[table["sex"] == "M"].set_index("gene_set")
    ax = pl.running_score(adata, sets, key="gsea", level="M", gene_set=["up", "both"])
    for name, line, text in zip(("up", "both"), ax.lines, legend_of(ax), strict=False):
        assert max(line.get_ydata(), key=abs) == pytest.approx(rows.loc[name, "statistic"])
        assert f"NES = {rows.loc[name, 'effect']:.2f}".replace("-", "−") in text
        assert f"{rows.loc[name, 'padj']:.2g}," in text
    with pytest.raises(ValueError, match="options that the test had"):
        pl.running_score(adata, sets, design, table=table, level="M", gene_set="both")


def test_a_heatmap_of_one_contrast_shows_its_two_groups_and_their_gaps():
    adata = simulate.study()
    adata.X[:, 0] = 7 + 2 * (adata.obs["stage"] == "late") + 5 * (adata.obs["sex"] == "M")
    adata.X[0, 0] = np.nan
    design = Design("stage", reference="early", covariates=["sex"])
    ax = pl.set_heatmap(adata, {"one": ["g0"]}, design, gene_set="one", level="late")
    values = ax.images[0].get_array()[0]
    assert columns_of(ax.child_axes[0]) == ["early", "late"] and ax.get_xlabel() == "The effects of sex were removed."
    assert values.mask.tolist() == [True] + [False] * 15
    np.testing.assert_allclose(values.compressed(), zscore([0] * 7 + [1] * 8, ddof=1))


def test_set_heatmap_orders_genes_and_samples():
    ax = pl.set_heatmap(simulate.study(shift=12), simulate.sets(), simulate.GROUPS, gene_set="both")
    assert columns_of(ax.child_axes[0]) == ["control", "treated"]
    assert columns_of(ax) == [f"s{i}" for i in (*range(0, 24, 2), *range(1, 24, 2))] and not ax.get_xlabel()
    assert set(rows_of(ax)[:10]) == {f"g{i}" for i in range(10, 20)}
    values = ax.images[0].get_array()
    assert (values[:10, 12:] > 0).all() and (values[10:, 12:] < 0).all()


def test_an_unbalanced_batch_leaves_the_heatmap_without_taking_the_difference_along():
    adata = simulate.study()
    treated = (adata.obs["group"] == "treated").to_numpy()
    batch = treated.copy()
    batch[[np.flatnonzero(treated)[0], np.flatnonzero(~treated)[0]]] ^= True
    adata.obs["batch"] = np.where(batch, "late", "early")
    adata.X[:, 0] = 7 + 2 * treated + 5 * batch
    design = Design("group", reference="control", covariates=["batch"])
    values = pl.set_heatmap(adata, {"one": ["g0"]}, design, gene_set="one").images[0].get_array()[0]
    np.testing.assert_allclose(values, zscore(np.sort(treated).astype(float), ddof=1))


def test_running_score_leaves_out_the_constant_genes_that_the_test_does():
    adata, sets = simulate.study(), simulate.sets()
    adata.X[:, -100:] = 5
    ranking = tl.gene_stats(adata, simulate.GROUPS)
    score = tl.gsea_preranked(ranking, sets).set_index("gene_set").loc["both", "statistic"]
    sums = pl.running_score(ranking, sets, gene_set="both").lines[0].get_ydata()
    assert np.abs(sums).max() == pytest.approx(abs(score))


def test_bars_of_several_analyses_fall_in_order_of_length():
    table = results.table(dict.fromkeys("ABC", "x")).assign(padj=[0.04, 0.01, 0.02])
    assert rows_of(pl.barplot(table, top=2)) == ["B", "C"]


@pytest.mark.parametrize("plot", [pl.running_score, pl.set_heatmap])
def test_one_set_and_one_level_must_be_named(plot):
    adata, sets, design = simulate.study(), simulate.sets(), Design("group", reference="control", by="sex")
    assert plot(adata, sets, design, gene_set="up", level="F").has_data()
    with pytest.raises(ValueError, match="level=: 'F', 'M'"):
        plot(adata, sets, design, gene_set="up")
    with pytest.raises(ValueError, match="no set called 'sideways'"):
        plot(adata, sets, design, gene_set="sideways", level="F")
    with pytest.raises(ValueError, match="ENSG1"):
        plot(adata, sets | {"unmeasured": ["ENSG1"]}, design, gene_set="unmeasured", level="F")


def test_gene_influence_shows_one_sets_strongest_genes():
    table = tl.gene_influence(simulate.study(), simulate.sets(), Design("group", reference="control", by="sex"))
    ax = pl.gene_influence(table, gene_set="both", level="M", top=5)
    expected = table.query("gene_set == 'both' and sex == 'M'").head(5)
    assert rows_of(ax) == list(expected["gene"])
    assert [bar.get_width() for bar in ax.patches] == list(expected["influence"])
    assert list(ax.lines[0].get_xdata()) == list(expected["expected_influence"])
    with pytest.raises(ValueError, match="gene_set=: 'both'"):
        pl.gene_influence(table, level="M")


def test_overlap_prints_the_counts():
    table = pd.concat([TABLE, TABLE.assign(method="ora", pval=[0.01, 0.5, 0.5, 0.5])])
    for given in (table, tl.overlap(table)):
        assert [text.get_text() for text in pl.overlap(given).texts] == ["4", "1", "1", "1"]


def test_calibration_draws_the_rates():
    result = tl.calibrate(simulate.study(), simulate.sets(), simulate.GROUPS, ["ora", "camera"], rounds=5, alpha=0.2)
    assert list(pl.calibration(result).lines[0].get_ydata()) == list(result.summary["rate"])
    alphas, rates = pl.calibration(result, kind="curve").lines[1].get_data()
    assert rates[-10] == pytest.approx((result.pvals["camera"] <= alphas[-10]).mean())
