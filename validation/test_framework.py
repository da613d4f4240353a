"""The comparison can fail: small faults in pygsa, and changed inputs, are caught. None of this needs R."""

import numpy as np
import pytest

import pygsa
from pygsa.analysis import run as _run
from pygsa.stats.fits.least_squares import LeastSquares
from pygsa.stats.tally import Tally
from pygsa.tl import _gsa
from validation.case import all_cases
from validation.recording import RECORDINGS, Replayer, StaleRecordingError, fingerprint, same_inputs

CASES = all_cases(["camera_fry_roast", "gene_stats", "gsa", "gsea", "log_cpm", "ora"])


def failures(key):
    return CASES[key].run(Replayer(key)).failures


@pytest.mark.parametrize(
    ("key", "column"),
    [
        ("ora/fisher", "pval"),
        ("gsea/two_groups", "statistic"),
        ("gsea/two_groups", "effect"),
        ("gsa/two_groups", "statistic"),
        ("camera_fry_roast/camera_two_groups", "pval"),
        ("camera_fry_roast/fry_two_groups", "pval"),
        ("camera_fry_roast/roast_two_groups", "statistic"),
    ],
)
def test_one_value_off_by_a_millionth_is_caught(monkeypatch, key, column):
    finish = _run.finish

    def perturbed(*arguments):
        table = finish(*arguments)
        table.loc[table["gene_set"] == "up", column] *= 1 + 1e-6
        return table

    monkeypatch.setattr(_run, "finish", perturbed)
    assert failures(key)[["name", "quantity"]].to_numpy().tolist()[0] == ["up", column]


def test_one_miscounted_permutation_is_caught(monkeypatch):
    monkeypatch.setattr(Tally, "exceedances", property(lambda tally: tally.above + 1))
    assert set(failures("gsea/two_groups")["quantity"]) == {"pval"}


def test_a_known_r_fault_does_not_hide_ours(monkeypatch):
    result = CASES["gsa/continuous"].run(Replayer("gsa/continuous"))
    assert "wrong outcomes" in " ".join(result.table["note"])
    scorer = _gsa.set_scorer
    monkeypatch.setattr(_gsa, "set_scorer", lambda *given, **named: lambda z: scorer(*given, **named)(z) * (1 + 1e-6))
    assert set(failures("gsa/continuous")["quantity"]) == {"statistic", "statistic, by definition"}


def test_a_slightly_wrong_variance_prior_is_caught(monkeypatch):
    prior = LeastSquares.prior
    monkeypatch.setattr(LeastSquares, "prior", lambda *arguments: [part * 1.0001 for part in prior(*arguments)])
    assert "statistic" in set(failures("gene_stats/moderated_t_two_groups")["quantity"])


@pytest.mark.parametrize("change", [{"top": 31}, {"min_size": 21}])
def test_a_recording_of_other_inputs_is_refused(monkeypatch, change):
    case = CASES["ora/top_down"]
    monkeypatch.setattr(case, "options", case.options | change | {"direction": "both"})
    with pytest.raises(StaleRecordingError, match="--record --family ora"):
        failures("ora/top_down")


def test_a_warning_of_the_preparation_is_given_once(monkeypatch, caplog):
    case = CASES["camera_fry_roast/fry_two_groups"]
    adata = case.inputs[0]()
    adata.obs.loc[adata.obs_names[0], "group"] = None
    monkeypatch.setattr(case, "inputs", (adata, *case.inputs[1:]))
    with pytest.raises(StaleRecordingError):
        failures("camera_fry_roast/fry_two_groups")
    assert caplog.text.count("Left out 1 of") == 1


def test_the_fingerprint_ignores_rounding_and_nothing_else():
    rng = np.random.default_rng(0)
    x = np.append(rng.normal(7, 1, 5999), 0).reshape(20, 300)
    inputs = {"x": x, "sets": [np.array([1, 2]), np.array([3])], "name": "a"}
    original = fingerprint(inputs)
    assert same_inputs(original, fingerprint(inputs | {"x": x + 1e-14 * rng.normal(size=x.shape)}))
    one_changed = x.copy()
    one_changed[3, 5] += 1e-5
    for change in (
        {"x": one_changed},
        {"x": x[::-1]},
        {"x": x.reshape(300, 20)},
        {"x": np.where(x == 0, np.nan, x)},
        {"sets": [np.array([1]), np.array([2, 3])]},
        {"name": "b"},
    ):
        assert not same_inputs(original, fingerprint(inputs | change))


def test_every_reference_has_cases_and_every_recording_a_case():
    cases = all_cases()
    assert {case.method for case in cases.values()} == set(pygsa.r.references())
    assert {f"{file.parent.name}/{file.stem}" for file in RECORDINGS.glob("*/*.json")} == set(cases)
