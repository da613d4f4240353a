"""The quick form of the study of the default test, on the bundled leukaemias."""

from functools import partial

import pytest

from pygsa import tl
from validation.few_replicates import finds, level, studies


@pytest.fixture(scope="module")
def study():
    return studies.bundled()


def lowest(rates):
    """With few rounds, a rate is too high only if it is so beyond chance."""
    return rates.mean() - 2 * rates.sem()


@pytest.mark.parametrize("scenario", [name for name, (_, needed) in level.SCENARIOS.items() if needed <= 20])
def test_the_default_test_holds_its_level(study, scenario):
    rates = level.rates(study, level.SCENARIOS[scenario][0], rounds=30)
    assert (lowest(rates) <= list(level.LIMITS.values())).all(), rates.mean()


def test_the_study_catches_a_test_on_genes(study):
    rates = level.rates(study, level.replicates(3), 30, partial(tl.camera, correlation=0.01))
    assert (lowest(rates) > list(level.LIMITS.values())).any()


def test_three_replicates_find_more_than_with_camera(study):
    ours, camera = (finds.confirmed(study, test, 3, 10).sum() for test in (tl.moderated_test, tl.camera))
    assert ours > 2 * camera
