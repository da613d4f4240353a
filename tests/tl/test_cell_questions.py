from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from pygsa import Design, tl
from tests import simulate_cells
from tests.simulate import gene_names
from tests.simulate_cells import DONORS, with_effect

GENES = gene_names(600)
SETS = {f"s{i}": GENES[20 * i : 20 * i + 20] for i in range(30)}
ALONG = Design("time", sample="donor")


@pytest.fixture(scope="module")
def timed():
    """The sets s1 to s5 rise, fall, peak, dip and rise only at the very end. s6 rises in one donor alone."""
    adata = simulate_cells.cells(1600, 600, depth=1.5)
    time = adata.obs["time"] = adata.obs["quality"]
    bump, one = np.exp(-(((time - 0.5) / 0.2) ** 2)), adata.obs["donor"] == "d1"
    for number, change in enumerate([time, -time, bump, -bump, 3.0 * (time > 0.7), 2 * (time - 0.5) * one], 1):
        adata = with_effect(adata, SETS[f"s{number}"], change)
    return adata


def test_trends_have_their_shapes_and_one_donor_makes_none(timed):
    table = tl.trend(timed, SETS, ALONG).set_index("gene_set")
    found = table.loc[table["padj"] < 0.05, "shape"].to_dict()
    assert found == {"s1": "rises", "s2": "falls", "s3": "peaks", "s4": "dips", "s5": "rises"}
    # The thirds are two thirds apart, and the other genes' mean includes those that change.
    assert table.loc["s1", "effect"] - table.loc["s20", "effect"] == pytest.approx(2 / 3 / np.log(2), abs=0.15)


def test_any_test_compares_the_high_third_with_the_low_within_donors(timed):
    adata = timed.copy()
    adata.obs["third"] = adata.obs.groupby("donor")["time"].rank(pct=True).sub(0.5 / 200)
    adata.obs["third"] = pd.cut(adata.obs["third"], [0, 1 / 3, 2 / 3, 1], labels=list("abc"))
    by_hand = Design("third", group="c", reference="a", sample=["donor", "third"], block="donor")
    pd.testing.assert_frame_equal(tl.fry(adata, SETS, ALONG), tl.fry(adata, SETS, by_hand))


def test_a_trend_takes_lineages_logs_unreached_cells_and_few_values(timed):
    adata = simulate_cells.logged(timed)
    adata.obs.loc[adata.obs_names[:30], "time"] = np.inf
    table = tl.trend(adata, SETS, replace(ALONG, by="cell_type"), key_added="trend")
    assert set(table.query("gene_set == 's3' and padj < 0.05 and shape == 'peaks'")["cell_type"]) == {"B", "T"}
    assert adata.uns["trend"]["params"]["method"] == "trend"
    adata.obs["time"] = adata.obs["quality"].mul(5).astype(int)
    assert tl.trend(adata, SETS, ALONG).set_index("gene_set").loc["s2", "shape"] == "falls"


@pytest.mark.parametrize(
    ("design", "message"),
    [
        (Design("time"), "sample="),
        (Design("age", sample="donor"), "same in all cells"),
        (Design("cell_type", sample="donor"), "column of numbers"),
        (replace(ALONG, block="condition"), "drop block"),
    ],
)
def test_a_trend_says_what_it_needs(timed, design, message):
    with pytest.raises(ValueError, match=message):
        tl.trend(timed, SETS, design)


@pytest.mark.parametrize("paired", [False, True])
def test_only_a_response_of_one_type_is_specific(paired):
    adata = simulate_cells.cells(2400, 600, depth=1.5)[:, 20:].copy()
    obs = adata.obs
    obs["cell_type"] = np.where(obs["quality"] < 0.15, "NK", obs["cell_type"])
    if paired:
        obs["condition"] = np.random.default_rng(0).choice(["control", "treated"], len(obs))
    treated, in_t = (obs["condition"] == "treated").to_numpy(), (obs["cell_type"] == "T").to_numpy()
    for name, change in {"s1": treated & in_t, "s2": treated, "s3": in_t}.items():
        adata = with_effect(adata, SETS[name], 1.0 * change)
    adata = adata[(obs["cell_type"] != "NK") | (obs["donor"] != "d1")]
    table = tl.specificity(adata, SETS, DONORS)
    found = table[table["padj_global"] < 0.05]
    assert found[["cell_type", "gene_set", "direction"]].to_numpy().tolist() == [["T", "s1", "up"]]
    assert found["effect"].item() == pytest.approx(1 / np.log(2), abs=0.15)
    assert (table.query("gene_set == 's2'")["pval_within"] < 0.01).sum() == 3


def test_specificity_needs_cell_types(cells):
    with pytest.raises(ValueError, match="by='cell_type'"):
        tl.specificity(cells, SETS, replace(DONORS, by=None))
    with pytest.raises(ValueError, match="No other cell type"):
        tl.specificity(cells[cells.obs["cell_type"] == "T"], SETS, DONORS)


def test_a_screen_finds_which_guide_moves_which_set():
    adata = simulate_cells.cells(1800, 600, donors=3, depth=1.5)[:, 20:].copy()
    guides = np.random.default_rng(0).choice(["control", *"abcdef"], adata.n_obs, p=[0.4, *[0.1] * 6])
    adata.obs["guide"] = guides
    adata = with_effect(with_effect(adata, SETS["s1"], -0.7 * (guides == "a")), SETS["s2"], 0.7 * (guides == "b"))
    table = tl.moderated_test(adata, SETS, Design("guide", reference="control", sample="donor"))
    found = table.loc[table["padj_global"] < 0.05, ["contrast", "gene_set", "direction"]]
    assert sorted(found.to_numpy().tolist()) == [["a", "s1", "down"], ["b", "s2", "up"]]


def test_a_covariate_of_cells_points_to_the_test_of_trends(timed):
    with pytest.raises(ValueError, match=r"tl\.trend"):
        tl.fry(timed, SETS, replace(DONORS, covariates=["time"]))


def test_a_trend_can_be_specific_too(timed):
    in_t = timed.obs["time"] * (timed.obs["cell_type"] == "T")
    table = tl.specificity(with_effect(timed, SETS["s10"], in_t), SETS, replace(ALONG, by="cell_type"))
    assert table.iloc[0][["cell_type", "gene_set", "direction"]].tolist() == ["T", "s10", "up"]


def test_a_strong_shared_response_is_not_specific_to_the_deeper_type():
    adata = simulate_cells.cells(4000, 600)[:, 20:].copy()
    adata.obs["cell_type"] = np.where(adata.obs["quality"] < 0.08, "rare", "common")
    for name, size in {"s2": 1, "s3": 2, "s4": 3}.items():
        adata = with_effect(adata, SETS[name], size * (adata.obs["condition"] == "treated"))
    table = tl.specificity(adata, SETS, DONORS).query("gene_set in ['s2', 's3', 's4']")
    # The rare type has too few counts of s4 in the controls to compare.
    assert set(table.query("cell_type == 'common' and effect_within > 1")["gene_set"]) == {"s2", "s3"}
    assert table["padj"].min() > 0.2


@pytest.mark.parametrize(("name", "asked"), [("trend", ALONG), ("specificity", DONORS), ("marker_sets", "cell_type")])
def test_a_stored_question_can_be_repeated(timed, name, asked):
    adata = timed.copy()
    table = getattr(tl, name)(adata, SETS, asked, min_size=5, key_added="stored")
    pd.testing.assert_frame_equal(tl.repeat(adata, "stored", SETS), table)
