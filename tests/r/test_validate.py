"""Verdicts, and what a user gets from validate."""

import numpy as np
import pytest
from matplotlib.figure import Figure

import pygsa
from pygsa.r._quantity import Quantity, monte_carlo_tolerance
from pygsa.r._validation import Validation
from tests import simulate
from tests.with_r import needs_r


def validation(ours, theirs, **settings):
    return Validation("m", Quantity("q", range(len(ours)), ours, theirs, **settings).judge(), {}, {})


@pytest.mark.parametrize(
    ("ours", "theirs", "settings", "agrees"),
    [
        (1 + 1e-9, 1, {"rtol": 1e-8}, True),
        (1 + 1e-7, 1, {"rtol": 1e-8}, False),
        (2e-30, 1e-30, {"rtol": 1e-8}, False),
        (np.nextafter(1, 2), 1, {}, False),
        (np.nan, np.nan, {}, True),
        (np.inf, np.inf, {}, True),
        (np.nan, 1, {"atol": 9}, False),
        (1, np.nan, {"atol": 9}, False),
        (1, np.inf, {"rtol": 1}, False),
    ],
)
def test_verdicts(ours, theirs, settings, agrees):
    assert validation([0, ours], [0, theirs], **settings).passed is agrees


def test_a_known_fault_excuses_only_its_own_rows():
    result = validation([1, 2, 3], [1, 2, 4], fault=["", "wrong", "wrong"])
    assert result.table["verdict"].tolist() == ["agrees", "agrees", "known R fault"]
    assert result.passed
    assert "Known R fault: wrong" in str(result)
    assert not validation([1, 2, 3], [1, 9, 4], fault=["", "", "wrong"]).passed
    assert not validation([1], [2], fault="wrong").passed, "nothing was shown to agree"


def test_monte_carlo_tolerance_passes_chance_and_catches_bias():
    rng = np.random.default_rng(0)
    truth = rng.random(4000) ** 3
    ours, theirs, halved = ((rng.binomial(2000, p) + 1) / 2001 for p in (truth, truth, truth / 2))
    assert np.all(np.abs(ours - theirs) <= monte_carlo_tolerance(ours, theirs, 2000, 2000))
    assert np.all((np.abs(halved - theirs) > monte_carlo_tolerance(halved, theirs, 2000, 2000))[truth > 0.25])


def test_plots_show_every_row():
    result = validation([1, 2, 3, np.nan], [1, 2.1, 4, 1], atol=0.5)
    assert [len(points.get_offsets()) for points in result.plot(ax=Figure().subplots()).collections] == [2, 2]
    assert result.plot("q", ax=Figure().subplots()).get_xlabel() == "q in R"


def test_a_validation_reports_each_level_with_versions_and_times():
    needs_r("limma")
    adata = simulate.study()
    result = pygsa.r.validate("camera", adata, simulate.sets(), pygsa.Design("dose", by="sex"))
    assert result.passed
    assert list(result.table) == ["name", "quantity", "ours", "r", "difference", "tolerance", "verdict", "note"]
    assert {"F: up", "M: up"} <= set(result.table["name"])
    assert list(result.versions) == ["pygsa", "R", "limma"]
    assert min(result.seconds["pygsa"], result.seconds["R"]) > 0


@pytest.mark.parametrize(
    ("method", "options", "message"),
    [
        ("gesa", {}, "no R reference for 'gesa'.*'gsea'"),
        ("camera", {"min_size": 200}, "nothing to compare"),
        ("camera", {"corelation": 0.1}, "no option 'corelation'"),
        ("gsa", {"permutations": 10, "max_permutations": 20}, "fixed count"),
    ],
)
def test_mistakes(method, options, message):
    needs_r()
    with pytest.raises(ValueError, match=message):
        pygsa.r.validate(method, simulate.study(), simulate.sets(), simulate.GROUPS, **options)
