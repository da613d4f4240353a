"""How many principal components to keep."""

import re
from numbers import Integral, Real

import numpy as np
from scipy import special

from pygsa.stats.arrays import TINY, Floats, Ints

#: A count; a share of the variance, between 0 and 1; ``"threshold:VALUE"``; or a name in ``RULES``.
Rule = int | float | str
RULES = ("kaiser", "jolliffe", "elbow", "bartlett")

#: Eigenvalues under this share of the largest are rounding error.
NEGLIGIBLE = 1e-10
_BARTLETT_LEVEL = 0.05


def component_counts(eigenvalues: Floats, n: int, rule: Rule) -> Ints:
    """The number that the rule keeps, for each row of the components' variances on ``n`` samples.

    A row descends and may end in zeros. Its count is at least 1 and at most the number of positive eigenvalues; 0 only
    when there are none.
    """
    positive = eigenvalues > NEGLIGIBLE * np.maximum(eigenvalues[:, :1], 0)
    values, ranks = eigenvalues * positive, positive.sum(axis=1, keepdims=True)
    totals = values.sum(axis=1, keepdims=True)
    if isinstance(rule, Integral):
        counts = np.full(len(values), rule)
    elif not isinstance(rule, str):
        counts = 1 + (np.cumsum(values, axis=1) < (rule - 1e-12) * totals).sum(axis=1)
    elif rule in ("kaiser", "jolliffe"):
        counts = (values * ranks > (1 + 1e-12) * (1 if rule == "kaiser" else 0.7) * totals).sum(axis=1)
    elif parts := _alternatives(rule):
        counts = np.max([component_counts(eigenvalues, n, part) for part in parts], axis=0)
    elif rule == "elbow":
        counts = _elbow(values, ranks)
    elif rule == "bartlett":
        counts = _bartlett(values, ranks, n)
    else:
        counts = (values > _threshold(rule)).sum(axis=1)
    return np.minimum(np.maximum(counts, 1), ranks[:, 0])


def check_rule(rule: object) -> None:
    """Refuse anything that is not a rule."""
    if isinstance(rule, str):
        known = rule in RULES or _threshold(rule) >= 0 or bool(_alternatives(rule))
    elif isinstance(rule, Integral):
        known = not isinstance(rule, bool) and int(rule) >= 1
    else:
        known = isinstance(rule, Real) and 0 < float(rule) < 1
    if not known:
        raise ValueError(
            f"{rule!r} is no rule for the number of components. Give a count such as 3, a share of the variance such "
            f"as 0.7, a least variance such as 'threshold:1.5', or one of {', '.join(map(repr, RULES))}."
        )


def _alternatives(rule: str) -> list[Rule]:
    """The count and the share in a rule such as "larger:3,0.7"."""
    found = re.fullmatch(r"larger:([1-9]\d*), ?(0?\.\d*[1-9]\d*)", rule)
    return [int(found[1]), float(found[2])] if found else []


def _threshold(rule: str) -> float:
    name, _, value = rule.partition(":")
    try:
        return float(value) if name == "threshold" else np.nan
    except ValueError:
        return np.nan


def _elbow(values: Floats, ranks: Ints) -> Ints:
    """Zhu and Ghodsi (2006). With a pooled variance, the likeliest split has the most spread between its two groups."""
    first = np.arange(1, values.shape[1] + 1)
    sums = np.cumsum(values, axis=1)
    between = sums**2 / first + (sums[:, -1:] - sums) ** 2 / np.maximum(ranks - first, 1)
    return 1 + np.argmax(np.where(first < ranks, between, -1), axis=1)


def _bartlett(values: Floats, ranks: Ints, n: int) -> Ints:
    """The first q at which the remaining eigenvalues pass for equal. A single one always does."""
    left = np.maximum(ranks - np.arange(values.shape[1]), 1)
    logs = np.log(np.where(values > 0, values, 1))
    sums, log_sums = (np.cumsum(part[:, ::-1], axis=1)[:, ::-1] for part in (values, logs))
    statistics = (n - (2 * ranks + 11) / 6) * (left * np.log(sums / left + TINY) - log_sums)
    pvals = special.chdtrc(np.maximum((left + 2) * (left - 1) / 2, 1), np.maximum(statistics, 0))
    return np.argmax((pvals > _BARTLETT_LEVEL) | (left == 1), axis=1)
