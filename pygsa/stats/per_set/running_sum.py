"""The running sum of gene set enrichment analysis (Subramanian 2005) along one ranking.

Going down the ranking, the sum rises at each member by its share of the set's weight, and falls by an equal step at
every other gene. Tied genes make one step together, so that their order cannot matter.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from pygsa._messages import keyword
from pygsa.stats.arrays import Floats, Ints

#: A peak and a trough this close in size are a tie, which has no direction and scores 0.
BALANCE = 1e-10


@dataclass(frozen=True)
class Extremes:
    """For each set, how far its running sum rises and falls, and how many members lead there."""

    peak: Floats
    #: At most 0.
    trough: Floats
    #: Members up to the first peak, and members after the last trough: the smallest leading edge on either side.
    before_peak: Ints
    after_trough: Ints

    @property
    def score(self) -> Floats:
        return larger_extreme(self.peak, self.trough)


def larger_extreme(peak: Floats, trough: Floats) -> Floats:
    """The enrichment score."""
    balance = peak + trough
    return peak * (balance > BALANCE) + trough * (balance < -BALANCE)


def step_weights(scores: Floats, weight: float, largest: Floats | None = None) -> Floats:
    """``|score| ** weight``, scaled by the largest. None is 0, so a set whose scores all are takes equal steps."""
    if not 0 <= weight < np.inf:
        raise ValueError(f"{keyword('weight')} must be 0 or more, such as 0 (unweighted) or 1, not {weight!r}.")
    sizes = np.abs(scores)
    if weight != 1:
        sizes = (sizes / ((sizes.max() if largest is None else largest) + 1e-300)) ** weight
    sizes += 1e-200
    return sizes


def tie_spans(descending: Floats, tolerance: float = 0) -> tuple[Ints, Ints]:
    """For each position, where its run of tied scores starts and stops."""
    is_start = np.concatenate([[True], -np.diff(descending) > tolerance])
    bounds = np.append(np.flatnonzero(is_start), len(descending))
    run = np.cumsum(is_start) - 1
    return bounds[run], bounds[run + 1]


def extremes(incidence: sparse.csr_array, scores: Floats, weight: float, tolerance: float = 0) -> Extremes:
    """The extremes of every set's running sum. Scores within ``tolerance`` of the next are tied."""
    if incidence.shape[0] == 0:
        return Extremes(np.empty(0), np.empty(0), np.empty(0, dtype=int), np.empty(0, dtype=int))
    order = np.argsort(-scores)
    start, stop = tie_spans(scores[order], tolerance)
    ranked = incidence[:, order].tocsc().tocsr()
    positions, firsts, sizes = ranked.indices, ranked.indptr[:-1], np.diff(ranked.indptr)

    def per_member(values: np.ndarray) -> np.ndarray:
        return np.repeat(values, sizes)

    rises = step_weights(scores[order], weight)[positions]
    rises /= per_member(np.add.reduceat(rises, firsts))
    # Taking the last set's total of 1 off at each set's start keeps the one long cumulative sum small, and so exact.
    restarted = rises.copy()
    restarted[firsts[1:]] -= 1
    risen = np.cumsum(restarted)
    members_before = np.arange(len(positions)) - per_member(firsts)
    fall = per_member(1 / np.maximum(len(scores) - sizes, 1))
    # Inside a tie, the last member gives the sum after the whole tie, and the first the sum before it.
    after = risen - (stop[positions] - members_before - 1) * fall
    before = risen - rises - (start[positions] - members_before) * fall
    peak, trough = np.maximum.reduceat(after, firsts), np.minimum.reduceat(before, firsts)
    last_of_tie = np.append(stop[positions][1:] != stop[positions][:-1], True)
    last_of_tie[firsts[1:] - 1] = True
    at_peak = last_of_tie & (after >= per_member(peak) - 1e-12)
    at_trough = np.roll(last_of_tie, 1) & (before <= per_member(trough) + 1e-12)
    before_peak = np.minimum.reduceat(np.where(at_peak, members_before + 1, len(scores)), firsts)
    after_trough = sizes - np.maximum.reduceat(np.where(at_trough, members_before, 0), firsts)
    return Extremes(np.maximum(peak, 0), np.minimum(trough, 0), before_peak, after_trough)


def curve(members: Ints, scores: Floats, weight: float) -> Floats:
    """One set's running sum before the first gene and after each, for drawing. It crosses a tie in a straight line."""
    order = np.argsort(-scores)
    is_member = np.isin(order, members)
    rises = step_weights(scores[order], weight) * is_member
    sums = np.append(0, np.cumsum(rises / rises.sum() - ~is_member / max(len(scores) - len(members), 1)))
    ends = np.append(0, np.unique(tie_spans(scores[order])[1]))
    return np.interp(np.arange(len(sums)), ends, sums[ends])
