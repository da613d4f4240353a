"""Random gene sets on one ranking: drawing them, scoring them, and moving them about above a score.

A set is a row of positions in the ranking, in random order, so its first k entries are a random set of size k.
"""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from pygsa.stats.arrays import Floats, Ints
from pygsa.stats.draws import Draws
from pygsa.stats.jit import kernel
from pygsa.stats.running_sum import step_weights, tie_spans

_U = np.uint64
_ONE, _WORD, _BIT, _HALF, _LOW = _U(1), _U(6), _U(63), _U(32), _U(0xFFFFFFFF)
_LANES = 32


class Ranking(NamedTuple):
    """What the running sum needs to know about each position."""

    #: Whole numbers that total about 2⁶¹, so that adding and removing genes never accumulates error.
    weights: Ints
    #: Where the position's run of tied scores starts and stops.
    starts: Ints
    stops: Ints
    #: The number of its run, and one more entry that holds the count of runs.
    runs: Ints
    #: Where each run stops: the places at which the running sum is read.
    cuts: Ints
    #: The genes in the order in which a very high score wants them, and each one's place in it. A member must be
    #: near the top, or else weigh almost nothing.
    wanted: Ints
    places: Ints

    @classmethod
    def of(cls, descending: Floats, weight: float) -> "Ranking":
        weights = step_weights(descending, weight)
        starts, stops = tie_spans(descending)
        cuts, runs = np.unique(stops, return_inverse=True)
        whole = np.ceil(weights / weights.sum() * 2.0**61)
        positions = np.arange(len(weights))
        lightness = np.argsort(np.argsort(whole, kind="stable"))
        wanted = np.argsort(np.minimum(positions, lightness), kind="stable")
        parts = (whole, starts, stops, np.append(runs, len(cuts)), cuts, wanted, np.argsort(wanted))
        return cls(*(part.astype(np.int64) for part in parts))


def draw_sets(genes: int, size: int, count: int, generator: np.random.Generator) -> Ints:
    """``count`` random sets. Asking for a larger size only adds to each."""
    return _draw(genes, size, generator.integers(2**64, size=count, dtype=np.uint64))


def set_draws(genes: int, size: int, seed: int) -> Draws:
    """A repeatable stream of :func:`draw_sets`."""
    return Draws(lambda generator, span: draw_sets(genes, size, len(span), generator), seed)


def prefix_extremes(ranking: Ranking, sets: Ints, sizes: Ints) -> tuple[Floats, Floats]:
    """The peak and the trough of the first k genes of each set, for each k in ascending ``sizes``: sizes × sets."""
    peaks, troughs = np.empty((2, len(sizes), len(sets)))
    # A walk visits every gene of its largest size, so sizes go together only within a factor of two.
    bounds = [0, *(np.flatnonzero(np.diff(np.ceil(np.log2(sizes)))) + 1), len(sizes)]
    for start, stop in pairwise(bounds):
        _walk(ranking, sets, sizes[start:stop], peaks[start:stop], troughs[start:stop])
    return peaks, troughs


@kernel
def _random(state: Any) -> tuple[Any, Any]:
    """The next state, and 64 random bits: SplitMix64 (Steele, Lea and Flood 2014)."""
    state += _U(0x9E3779B97F4A7C15)
    bits = (state ^ (state >> _U(30))) * _U(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> _U(27))) * _U(0x94D049BB133111EB)
    return state, bits ^ (bits >> _U(31))


@kernel
def _draw(genes: int, size: int, seeds: Ints) -> Ints:
    sets = np.empty((len(seeds), size), np.uint32)
    taken_by = np.zeros(genes, np.int64)
    for row in range(len(seeds)):
        state, filled = seeds[row], 0
        while filled < size:
            state, bits = _random(state)
            gene = ((bits >> _HALF) * _U(genes)) >> _HALF
            if taken_by[gene] <= row:
                taken_by[gene] = row + 1
                sets[row, filled] = gene
                filled += 1
    return sets


@kernel
def _mark(members: Ints, marks: Ints) -> None:
    """Make ``marks`` the bit set of the members."""
    for word in range(len(marks)):
        marks[word] = 0
    for gene in members:
        marks[_U(gene) >> _WORD] |= _ONE << (_U(gene) & _BIT)


@kernel
def _list_marked(marks: Ints, ascending: Ints) -> None:
    """Write the marked genes in order. ``ascending`` needs one spare place."""
    filled = _U(0)
    for word in range(len(marks)):
        bits = marks[word]
        # The first two are written whether or not they exist, which spares most of the mispredicted branches.
        for _ in range(2):
            ascending[filled] = (_U(word) << _WORD) + trailing_zeros(bits)
            filled += _U(bits != 0)
            bits &= bits - _ONE
        while bits:
            ascending[filled] = (_U(word) << _WORD) + trailing_zeros(bits)
            filled += _ONE
            bits &= bits - _ONE


@kernel
def _walk(ranking: Ranking, sets: Ints, sizes: Ints, peaks: Floats, troughs: Floats) -> None:
    """Walk many sets side by side, which lets the innermost loop use vector instructions."""
    weights, starts, stops = ranking.weights, ranking.starts, ranking.stops
    genes, largest = len(weights), sizes[-1]
    marks, ascending = np.empty(genes // 64 + 1, np.uint64), np.empty(largest + 1, np.uint32)
    slot_of, state = np.empty(genes, np.int64), np.empty(4 * _LANES)
    members, rises = np.zeros((largest, 4 * _LANES)), np.zeros((len(sizes), _LANES))
    for first in range(0, len(sets), _LANES):
        lanes = min(_LANES, len(sets) - first)
        for lane in range(lanes):
            total, at = 0, 0
            for slot in range(largest):
                gene = sets[first + lane, slot]
                slot_of[gene] = slot
                total += weights[gene]
                if slot + 1 == sizes[at]:
                    rises[at, lane] = 1 / total
                    at += 1
            _mark(sets[first + lane, :largest], marks)
            _list_marked(marks, ascending)
            for hit in range(largest):
                gene = ascending[hit]
                members[hit, lane], members[hit, _LANES + lane] = slot_of[gene], weights[gene]
                members[hit, 2 * _LANES + lane], members[hit, 3 * _LANES + lane] = starts[gene], stops[gene]
        for at in range(len(sizes)):
            size, fall = float(sizes[at]), 1 / (genes - sizes[at])
            # Masked stores take four times as long. Multiplying by 0 or 1, and adding a zero that the compiler
            # cannot foresee, keeps it from using them.
            zero = np.floor(fall / 2)
            for lane in range(_LANES):
                state[lane] = state[_LANES + lane] = state[2 * _LANES + lane] = 0
                state[3 * _LANES + lane] = rises[at, lane]
            for hit in range(largest):
                for lane in range(_LANES):
                    is_in = min(max(size - members[hit, lane], 0.0), 1.0)
                    # The height leaves out the falls, which the position gives.
                    before = state[lane] - members[hit, 2 * _LANES + lane] * fall
                    height = state[lane] + is_in * (members[hit, _LANES + lane] * state[3 * _LANES + lane] + fall)
                    after = height - members[hit, 3 * _LANES + lane] * fall
                    state[lane] = height
                    state[_LANES + lane] = max(state[_LANES + lane], is_in * after) + zero
                    state[2 * _LANES + lane] = min(state[2 * _LANES + lane], is_in * before) + zero
            for lane in range(lanes):
                peaks[at, first + lane], troughs[at, first + lane] = state[_LANES + lane], state[2 * _LANES + lane]


@kernel
def _cuts_above(ranking: Ranking, ascending: Ints, total: int, level: float, found: Ints) -> int:
    """Count the cuts at which the running sum is at least ``level``.

    A row of ``found`` describes those between two members: the count so far, the number of the run after the last
    of them, and the count and weight of the members before them.
    """
    weights, stops, runs = ranking.weights, ranking.stops, ranking.runs
    size = len(found)
    others = len(weights) - size
    rise, risen, count, filled = others / total, 0, 0, 0
    for hit in range(size):
        gene = ascending[hit]
        risen += weights[gene]
        # With no further member, the sum would stay above the level up to this position.
        reach = hit + 1 + risen * rise - level * others
        if reach >= stops[gene]:
            end = runs[int(reach) if hit + 1 == size else min(int(reach), int(ascending[hit + 1]))]
            count += end - runs[gene]
            found[filled, 0], found[filled, 1], found[filled, 2], found[filled, 3] = count, end, hit + 1, risen
            filled += 1
    return count


@kernel
def mix(ranking: Ranking, sets: Ints, level: float, rounds: int, swaps: int, nearby: bool, state: Any) -> int:
    """Change each set in place, in a way that preserves the uniform distribution over sets that peak above ``level``.

    A round picks one of the cuts at which the sum is above the level, and makes only swaps that keep it so there,
    which takes constant time to check. Sets with many such cuts are reached more often that way, and a Metropolis
    step on the ratio of the two counts undoes that.

    With ``nearby``, a gene is swapped for one about as wanted as itself. Returns the number of swaps that were kept.
    """
    weights, by_want, places = ranking.weights, ranking.wanted, ranking.places
    genes, size, moved = len(weights), sets.shape[1], 0
    scales = int(np.log2(genes)) + 1
    fall = 1 / (genes - size)
    marks = np.empty(genes // 64 + 1, np.uint64)
    members, ascending = np.empty(size, np.uint32), np.empty(size + 1, np.uint32)
    found, proposed = np.empty((size, 4), np.int64), np.empty((size, 4), np.int64)
    for row in range(len(sets)):
        kept_total = 0
        for slot in range(size):
            members[slot] = sets[row, slot]
            kept_total += weights[members[slot]]
        _mark(members, marks)
        _list_marked(marks, ascending)
        count = _cuts_above(ranking, ascending, kept_total, level, found)
        for _ in range(rounds if count else 0):
            state, choice = _random(state)
            wanted, at = np.int64(((choice >> _HALF) * _U(count)) >> _HALF), 0
            while found[at, 0] <= wanted:
                at += 1
            cut = ranking.cuts[found[at, 1] - found[at, 0] + wanted]
            total, hits, risen, made = kept_total, found[at, 2], found[at, 3], 0
            for swap in range(swaps):
                state, bits = _random(state)
                chosen = ((bits & _LOW) * _U(size)) >> _HALF
                old = members[chosen]
                # These are -1 (all bits set) for yes and 0 for no: a branch on them could not be predicted.
                was_before, stays = (np.int64(old) - cut) >> 63, -(swap & 1)
                # Far in the tail hardly any gene beyond the cut will do, so every other swap stays on its side.
                first, stop = cut & stays & ~was_before, genes - ((genes - cut) & stays & was_before)
                new = _U(first) + (((bits >> _HALF) * _U(stop - first)) >> _HALF)
                if nearby:
                    # Any gene of the aligned block that holds the old one, which makes the way back as likely.
                    width = 4 << np.int64(bits & _U(0xFF)) % scales
                    place = places[old] ^ (np.int64(bits >> _HALF) & (width - 1))
                    new = _U(by_want[place]) if place < genes else _U(old)
                is_before = (np.int64(new) - cut) >> 63
                new_total = total + weights[new] - weights[old]
                new_risen = risen + (weights[new] & is_before) - (weights[old] & was_before)
                new_hits = hits - is_before + was_before
                is_free = (marks[new >> _WORD] >> (new & _BIT)) & _ONE == 0
                if is_free & (new_risen >= (level + (cut - new_hits) * fall) * new_total):
                    marks[_U(old) >> _WORD] ^= _ONE << (_U(old) & _BIT)
                    marks[new >> _WORD] |= _ONE << (new & _BIT)
                    members[chosen], total, risen, hits = new, new_total, new_risen, new_hits
                    made += 1
            _list_marked(marks, ascending)
            new_count = _cuts_above(ranking, ascending, total, level, proposed)
            if new_count and np.int64(choice & _LOW) * new_count < count * 2**32:
                found, proposed, count, kept_total = proposed, found, new_count, total
                moved += made
                for slot in range(size):
                    sets[row, slot] = members[slot]
            else:
                for slot in range(size):
                    members[slot] = sets[row, slot]
                _mark(members, marks)
    return moved
