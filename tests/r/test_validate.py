"""Verdicts, and what a user gets from validate."""

import numpy as np
import pytest
from matplotlib.figure import Figure

import pygsa
from pygsa.r._quantity import OWN_R, Fault, Quantity, judge, monte_carlo_tolerance
from pygsa.r._validation import Validation
from tests import simulate
from tests.with_r import needs_r


def validation(ours, theirs, **settings):
    return Validation("m", judge([Quantity("q", range(len(ours)), ours, theirs, by="limma", **settings)]), {}, {})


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


def test_a_known_fault_excuses_only_its_own_rows_that_a_second_check_confirms():
    def checked(reason, second):
        first = Quantity("pval", "abc", [1, 2, 3], [1, 9, 4], by="limma", fault=Fault(reason, "pval, again"))
        again = Quantity("pval, again", list(second), [2, 3][: len(second)], list(second.values()), by=OWN_R)
        return Validation("m", judge([first, again]), {}, {})

    result = checked("wrong", {"b": 2, "c": 3})
    assert result.table["verdict"].tolist()[:3] == ["agrees", "known R fault", "known R fault"]
    assert result.passed
    assert "Known R fault: wrong" in str(result)
    assert str(result).startswith("m agrees with the published R package limma and our own R.")
    assert checked(["", "", "wrong"], {"b": 2, "c": 3}).failures["name"].tolist() == ["b"]
    assert checked("wrong", {"b": 2}).failures["name"].tolist() == ["c"]
    assert checked("wrong", {"b": 2, "c": 4}).failures["quantity"].tolist() == ["pval", "pval, again"]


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
    assert " ".join(result.table) == "name quantity referee ours r difference tolerance verdict note"
    assert str(result).startswith("camera agrees with the published R package limma.")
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
