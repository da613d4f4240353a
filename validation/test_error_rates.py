"""The quick form of the error rate study. With few rounds, a test fails when its whole interval is over the limit."""

import pytest

from validation import error_rates
from validation.error_rates import BY_GENES, BY_SAMPLES, LIMITS, SELF_CONTAINED


@pytest.fixture(scope="module")
def people():
    return error_rates.cohort()


@pytest.mark.parametrize("size", [3, 10, 40])
def test_tests_on_samples_hold_their_level(people, size):
    rates = error_rates.false_positives(people, BY_SAMPLES, rounds=30, sizes=[size])
    over = rates[rates["low"] > rates["alpha"].map(LIMITS)]
    assert over.empty, over


def test_the_study_catches_tests_on_genes(people):
    rates = error_rates.false_positives(people, BY_GENES, rounds=30, sizes=[10])
    assert (rates["low"] > rates["alpha"].map(LIMITS)).any()


def test_omnibus_is_near_the_best_test_for_every_signal(people):
    power = error_rates.power(people, SELF_CONTAINED, rounds=15)
    # A signal that no test finds would make the comparison empty.
    assert (power.max() > 4 * 0.05).all(), power
    assert (power.max() - power.loc["omnibus"] <= 0.1).all(), power
