"""Placing an acyclic graph in layers, after Sugiyama, Tagawa and Toda (1981)."""

from itertools import pairwise

import numpy as np
from scipy.optimize import isotonic_regression

from pygsa.stats.arrays import Floats, Ints

# The room that an edge takes where it passes through a layer. A node takes 1.
_LANE = 0.12
_SWEEPS = 12


def place(layer: Ints, edges: list[tuple[int, int]]) -> tuple[Floats, list[Floats]]:
    """Each node's x, and for each edge (upper node, lower node) its x in every layer from the one to the other."""
    layers, routes = list(layer), []
    for upper, lower in edges:
        between = range(layer[upper] + 1, layer[lower])
        routes.append([upper, *range(len(layers), len(layers) + len(between)), lower])
        layers.extend(between)
    rows: list[Ints] = [np.flatnonzero(np.array(layers) == number) for number in range(max(layers) + 1)]
    steps = np.array([step for route in routes for step in pairwise(route)], dtype=int).reshape(-1, 2)
    widths = np.where(np.arange(len(layers)) < len(layer), 1, _LANE)
    x = np.zeros(len(layers))

    def settle(row: Ints, links: Ints, reorder: bool) -> Ints:
        """Move a layer's nodes as near to the mean of their neighbours as they can go without overlap."""
        counts = np.bincount(links[:, 0], minlength=len(x))[row]
        sums = np.bincount(links[:, 0], x[links[:, 1]], len(x))[row]
        wished = np.where(counts > 0, sums / np.maximum(counts, 1), x[row])
        order = np.argsort(wished, kind="stable") if reorder else np.arange(len(row))
        offsets = np.cumsum(widths[row[order]]) - widths[row[order]] / 2
        x[row[order]] = isotonic_regression(wished[order] - offsets).x + offsets
        return row[order]

    attempts = []
    for sweep in range(_SWEEPS):
        downwards = sweep % 2 == 0
        for number in sorted(range(len(rows)), reverse=not downwards):
            rows[number] = settle(rows[number], steps[:, ::-1] if downwards else steps, True)
        attempts.append((_crossings(x, steps, np.array(layers)), x.copy(), list(rows)))
    _, x, rows = min(attempts, key=lambda attempt: attempt[0])
    for _ in range(_SWEEPS):
        for row in rows:
            settle(row, np.vstack([steps, steps[:, ::-1]]), False)
    return x[: len(layer)], [x[route] for route in routes]


def _crossings(x: Floats, steps: Ints, layers: Ints) -> int:
    total = 0
    for number in np.unique(layers):
        upper, lower = x[steps[layers[steps[:, 0]] == number]].T
        total += ((upper[:, None] < upper) & (lower[:, None] > lower)).sum()
    return int(total)
