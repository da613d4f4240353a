import numpy as np
import pytest

from pygsa.stats.quadratic.components import RULES, check_rule, component_counts

VARIANCES = np.array([9, 5, 2.5, 1, 0.9, 0.8, 0])


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        (2, 2),
        (50, 6),
        (0.4, 1),
        (0.7, 2),
        ("threshold:0.95", 4),
        ("threshold:99", 1),
        ("larger:3,0.01", 3),
        ("kaiser", 2),
        ("jolliffe", 3),
        ("elbow", 2),
        ("bartlett", 3),
    ],
)
def test_each_rule(rule, expected):
    assert component_counts(VARIANCES[None], 200, rule) == expected


@pytest.mark.parametrize("rule", [*RULES, 3, 0.9])
def test_one_component_and_none(rule):
    assert component_counts(np.array([2.0, 1e-17])[None], 10, rule) == 1
    assert component_counts(np.zeros(3)[None], 10, rule) == 0


@pytest.mark.parametrize("rule", [0, True, 1.5, "scree", "threshold:high", None])
def test_a_bad_rule_lists_the_good_ones(rule):
    with pytest.raises(ValueError, match="'kaiser'"):
        check_rule(rule)
