"""The first rounds of the random sweep, live in R."""

from itertools import islice

import pytest

import pygsa
from tests.with_r import skip_without_r
from validation.sweep import outcome

ROUNDS = 3


@pytest.mark.parametrize("method", pygsa.r.references())
def test_live_sweep(method, request):
    request.node.user_properties.append(("validation", (method, "sweep")))
    rounds = (outcome(method, number) for number in range(5 * ROUNDS))
    with skip_without_r():
        compared = list(islice((each for each in rounds if each[0] != "refused"), ROUNDS))
    assert [verdict for verdict, _ in compared] == ["agree"] * ROUNDS, "\n\n".join(details for _, details in compared)
