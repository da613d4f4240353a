"""Robust locally weighted regression (Cleveland 1979)."""

import numpy as np

from pygsa.stats.arrays import Floats

_ROBUST_ROUNDS = 3
# Lines are fitted at points up to this share of the range apart, and joined.
_STEP = 0.01


def lowess(x: Floats, y: Floats, span: float) -> tuple[Floats, Floats]:
    """Points of the smooth curve, between which it is straight. Each is fitted to the nearest ``span`` of the data."""
    order = np.argsort(x, kind="stable")
    x, y, count, width = x[order], y[order], max(2, int(span * len(x) + 1e-7)), np.ptp(x)
    anchors = [x[0]]
    while anchors[-1] < x[-1]:
        following, reach = np.searchsorted(x, [anchors[-1], anchors[-1] + _STEP * width], side="right")
        anchors.append(x[max(following, reach - 1)])
    at = np.array(anchors)
    # The nearest points are a run of the sorted ones: the first whose middle is not to the left.
    starts = np.searchsorted((x[:-count] + x[count:]) / 2, at)
    radii = np.maximum(at - x[starts], x[starts + count - 1] - at)
    closeness = np.zeros((len(at), len(x)))
    for row, anchor, radius in zip(closeness, at, radii, strict=True):
        near = slice(x.searchsorted(anchor - radius), x.searchsorted(anchor + radius, "right"))
        row[near] = _tapered(np.abs(x[near] - anchor) / max(radius, 1e-300), 3)
    centered = x - x.mean()
    trust: Floats = np.ones(len(x))
    terms = np.column_stack([np.ones(len(x)), centered, centered**2, y, centered * y])
    for _ in range(_ROBUST_ROUNDS + 1):
        sums = (closeness @ (terms * trust[:, None])).T
        mean, square, level, product = sums[1:] / np.maximum(sums[0], 1e-300)
        spread = square - mean**2
        slope = (product - mean * level) / np.where(spread > (1e-3 * width) ** 2, spread, np.inf)
        curve = np.where(sums[0] > 0, level + slope * (at - x.mean() - mean), y[np.searchsorted(x, at)])
        misses = np.abs(y - np.interp(x, at, curve))
        if (limit := 6 * np.median(misses)) <= 1e-7 * misses.mean():
            break
        trust = _tapered(misses / limit, 2)
    return at, curve


def _tapered(distances: Floats, power: int) -> Floats:
    """The bisquare or tricube, which is exactly 1 and 0 within a thousandth of its ends."""
    inner = distances * distances if power == 2 else distances * distances * distances
    inner = np.where(distances > 0.999, 0, 1 - inner * (distances > 0.001))
    return inner * inner if power == 2 else inner * inner * inner
