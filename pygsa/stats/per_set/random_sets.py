"""Random gene sets on one ranking: drawing them, scoring them, and moving them about above a score.

A set is a row of positions in the ranking, in random order, so its first k entries are a random set of size k.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from pygsa.stats.arrays import Floats, Ints
from pygsa.stats.draws import Draws
from pygsa.stats.jit import kernel
from pygsa.stats.per_set.running_sum import step_weights, tie_spans
from pygsa.stats.swaps import replace_some, seeds_for

_U = np.uint64
_ONE, _WORD, _BIT, _HALF, _LOW = _U(1), _U(6), _U(63), _U(32), _U(0xFFFFFFFF)
_LANES = 32


class Ranking(NamedTuple):
    """What the running sum needs to know about each position."""

    #: Each position's weight and the start and stop of its run of tied scores, side by side for a walk to fetch.
    steps: Floats
    #: Whole numbers that total about 2⁶¹, so that adding and removing genes never accumulates error.
    weights: Ints
    #: Where the position's run of tied scores stops.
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
        parts = (whole, stops, np.append(runs, len(cuts)), cuts, wanted, np.argsort(wanted))
        return cls(np.column_stack([whole, starts, stops]), *(part.astype(np.int64) for part in parts))


def draw_sets(genes: int, size: int, count: int, generator: np.random.Generator) -> Ints:
    """``count`` random sets. Asking for a larger size only adds to each."""
    sets = np.empty((count, size), dtype=np.uint32)
    _draw(generator.integers(2**64, size=count, dtype=np.uint64), np.zeros(genes, dtype=np.uint32), sets)
    return sets


def draw_by_bin(
    starts: Ints, sizes: Ints, table: Ints, bounds: Ints, rows: Ints, size: int, generator: np.random.Generator
) -> tuple[Ints, Ints]:
    """A set for each row, and how many of its genes fell to each bin of the ranking.

    A gene's bin is a random entry of ``table[bounds[row] : bounds[row + 1]]``. Where it is full, any gene stands in.
    """
    sets, counts = np.empty((len(rows), size), dtype=np.uint32), np.zeros((len(rows), len(sizes)), dtype=np.int64)
    taken_by, seed = np.zeros(sizes.sum(), dtype=np.uint32), generator.integers(2**64, dtype=np.uint64)
    _draw_by_bin(seed, starts, sizes, table, bounds[rows], bounds[rows + 1], taken_by, sets, counts)
    return sets, counts


def set_draws(genes: int, size: int, seed: int) -> Draws:
    """A repeatable stream of :func:`draw_sets`."""

    def nudge(generator: np.random.Generator, lists: Ints, strides: Floats) -> None:
        tries = (1 + strides * (size - 1) + generator.random()).astype(int)
        replace_some(lists, tries, seeds_for(lists, generator), genes)

    return Draws(lambda generator, span: draw_sets(genes, size, len(span), generator), seed, nudge=nudge)


def prefix_extremes(ranking: Ranking, sets: Ints, sizes: Ints) -> tuple[Floats, Floats]:
    """The peak and the trough of the first k genes of each set, for each k in ascending ``sizes``: sizes × sets."""
    extremes, genes, largest = np.empty((2, len(sizes), len(sets))), len(ranking.weights), sizes[-1]
    marks, slot_of = np.zeros(genes // 64 + 1, dtype=np.uint64), np.empty(genes, dtype=np.uint32)
    lists = np.zeros((2 * _LANES, largest + 1), dtype=np.uint32)
    members, totals = np.empty((largest, 4 * _LANES)), np.ones((len(sizes), _LANES))
    _walk(
        ranking.weights,
        ranking.steps,
        sets,
        sizes,
        extremes,
        marks,
        slot_of,
        lists,
        members,
        totals,
        np.empty(4 * _LANES),
    )
    return extremes[0], extremes[1]


def mix(ranking: Ranking, sets: Ints, level: float, rounds: int, swaps: int, nearby: bool, seed: Any) -> int:
    """Change each set in place, in a way that preserves the uniform distribution over sets that peak above ``level``.

    A round picks one of the cuts at which the sum is above the level, and makes only swaps that keep it so there,
    which takes constant time to check. Sets with many such cuts are reached more often that way, and a Metropolis
    step on the ratio of the two counts undoes that.

    With ``nearby``, a gene is swapped for one about as wanted as itself. Returns the number of swaps that were kept.
    """
    genes, size = len(ranking.weights), sets.shape[1]
    marks, lists = np.zeros(genes // 64 + 1, dtype=np.uint64), np.empty((2, size + 1), dtype=np.uint32)
    found = np.empty((2, size, 4), dtype=np.int64)
    scales = genes.bit_length() if nearby else 0
    return _mix(*ranking[1:], sets, level, rounds, swaps, scales, seed, marks, lists[0], lists[1], found)


# The kernels are handed their scratch space: allocating it themselves would add to their compile time.


@kernel
def _random(state: Any) -> tuple[Any, Any]:
    """The next state, and 64 random bits: SplitMix64 (Steele, Lea and Flood 2014)."""
    state += _U(0x9E3779B97F4A7C15)
    bits = (state ^ (state >> _U(30))) * _U(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> _U(27))) * _U(0x94D049BB133111EB)
    return state, bits ^ (bits >> _U(31))


@kernel
def _draw(seeds: Ints, taken_by: Ints, sets: Ints) -> None:
    for row in range(len(seeds)):
        state, filled = seeds[row], 0
        while filled < sets.shape[1]:
            state, bits = _random(state)
            gene = ((bits >> _HALF) * _U(len(taken_by))) >> _HALF
            if taken_by[gene] <= row:
                taken_by[gene] = row + 1
                sets[row, filled] = gene
                filled += 1


@kernel
def _draw_by_bin(
    state: Any,
    starts: Ints,
    sizes: Ints,
    table: Ints,
    firsts: Ints,
    ends: Ints,
    taken_by: Ints,
    sets: Ints,
    counts: Ints,
) -> None:
    for row in range(len(sets)):
        for slot in range(sets.shape[1]):
            state, bits = _random(state)
            own = _U(table[_U(firsts[row]) + (((bits & _LOW) * _U(ends[row] - firsts[row])) >> _HALF)])
            counts[row, own] += 1
            start, width, tries = _U(starts[own]), _U(sizes[own]), 0  # a stand-in may have filled the bin
            gene = start + (((bits >> _HALF) * width) >> _HALF)
            while taken_by[gene] > row:
                tries += 1
                if counts[row, own] > sizes[own] or tries > 1000 * sizes[own]:
                    start, width = _U(0), _U(len(taken_by))
                state, bits = _random(state)
                gene = start + (((bits >> _HALF) * width) >> _HALF)
            taken_by[gene], sets[row, slot] = row + 1, gene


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
def _walk(
    weights: Ints,
    steps: Floats,
    sets: Ints,
    sizes: Ints,
    extremes: Floats,
    marks: Ints,
    slot_of: Ints,
    lists: Ints,
    members: Floats,
    totals: Floats,
    state: Floats,
) -> None:
    """Walk many sets side by side, which lets the innermost loop use vector instructions.

    The first half of ``lists`` holds each lane's genes in order, and the second where each stands in its set.
    """
    largest = len(members)
    for first in range(0, len(sets), _LANES):
        lanes = _LANES if first + _LANES < len(sets) else len(sets) - first
        for lane in range(lanes):
            total, at = 0, 0
            for slot in range(largest):
                gene = sets[first + lane, slot]
                marks[_U(gene) >> _WORD] |= _ONE << (_U(gene) & _BIT)
                slot_of[gene] = slot
                total += weights[gene]
                if slot + 1 == sizes[at]:
                    totals[at, lane] = total
                    at += 1
            _list_marked(marks, lists[lane])
            for hit in range(largest):
                gene = lists[lane, hit]
                lists[_LANES + lane, hit], marks[_U(gene) >> _WORD] = slot_of[gene], 0
        listed = largest
        for at in range(len(sizes) - 1, -1, -1):
            size = sizes[at]
            # A walk visits every listed gene, so the lists are cut down whenever half of them is not needed.
            if 2 * size <= listed:
                for lane in range(lanes):
                    kept = _U(0)
                    for hit in range(listed):
                        place = lists[_LANES + lane, hit]
                        lists[lane, kept], lists[_LANES + lane, kept] = lists[lane, hit], place
                        kept += _U(place < size)
                listed = size
            if listed == size:
                for hit in range(listed):
                    for lane in range(_LANES):
                        gene = lists[lane, hit]
                        members[hit, lane], members[hit, _LANES + lane] = lists[_LANES + lane, hit], steps[gene, 0]
                        members[hit, 2 * _LANES + lane], members[hit, 3 * _LANES + lane] = (
                            steps[gene, 1],
                            steps[gene, 2],
                        )
            fall = 1 / (len(weights) - size)
            # Masked stores take four times as long. Multiplying by 0 or 1, and adding a zero that the compiler
            # cannot foresee, keeps it from using them.
            zero = np.floor(fall / 2)
            for lane in range(_LANES):
                state[lane] = state[_LANES + lane] = state[2 * _LANES + lane] = 0
                state[3 * _LANES + lane] = 1 / totals[at, lane]
            for hit in range(listed):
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
                extremes[0, at, first + lane] = state[_LANES + lane]
                extremes[1, at, first + lane] = state[2 * _LANES + lane]


@kernel
def _cuts_above(weights: Ints, stops: Ints, runs: Ints, ascending: Ints, total: Any, level: float, found: Ints) -> int:
    """Count the cuts at which the running sum is at least ``level``.

    A row of ``found`` describes those between two members: the count so far, the number of the run after the last
    of them, and the count and weight of the members before them.
    """
    size = len(found)
    others = len(weights) - size
    rise, risen, count, filled = others / total, 0, 0, _U(0)
    ascending[size] = len(weights)
    for hit in range(size):
        gene = ascending[hit]
        risen += weights[gene]
        # With no further member, the sum would stay above the level up to this position.
        reach = hit + 1 + risen * rise - level * others
        if reach >= stops[gene]:
            end = runs[_U(reach) if reach < ascending[hit + 1] else _U(ascending[hit + 1])]
            count += end - runs[gene]
            found[filled, 0], found[filled, 1], found[filled, 2], found[filled, 3] = count, end, hit + 1, risen
            filled += _ONE
    return count


@kernel
def _mix(
    weights: Ints,
    stops: Ints,
    runs: Ints,
    cuts: Ints,
    by_want: Ints,
    places: Ints,
    sets: Ints,
    level: float,
    rounds: int,
    swaps: int,
    scales: int,
    state: Any,
    marks: Ints,
    members: Ints,
    ascending: Ints,
    found: Ints,
) -> int:
    genes, size, moved = len(weights), sets.shape[1], 0
    fall = 1 / (genes - size)
    for row in range(len(sets)):
        # Round 0 makes no swap, and only finds the cuts of the set as it stands.
        count, kept_total, kept, refused = 0, 0, 0, True
        for turn in range(rounds + 1):
            if refused:
                for word in range(len(marks)):
                    marks[word] = 0
                kept_total = 0
                for slot in range(size):
                    gene = members[slot] = sets[row, slot]
                    marks[_U(gene) >> _WORD] |= _ONE << (_U(gene) & _BIT)
                    kept_total += weights[gene]
            total, made, choice = kept_total, 0, _U(0)
            if turn:
                state, choice = _random(state)
                wanted, at = np.int64(((choice >> _HALF) * _U(count)) >> _HALF), 0
                while found[kept, at, 0] <= wanted:
                    at += 1
                cut = cuts[found[kept, at, 1] - found[kept, at, 0] + wanted]
                hits, risen = found[kept, at, 2], found[kept, at, 3]
                for swap in range(swaps):
                    state, bits = _random(state)
                    chosen = ((bits & _LOW) * _U(size)) >> _HALF
                    old = _U(members[chosen])
                    # These are -1 (all bits set) for yes and 0 for no: a branch on them could not be predicted.
                    was_before, stays = (np.int64(old) - cut) >> 63, -(swap & 1)
                    # Far in the tail hardly any gene beyond the cut will do, so every other swap stays on its side.
                    first, stop = cut & stays & ~was_before, genes - ((genes - cut) & stays & was_before)
                    new = _U(first) + (((bits >> _HALF) * _U(stop - first)) >> _HALF)
                    if scales:
                        # Any gene of the aligned block that holds the old one, which makes the way back as likely.
                        width = 4 << np.int64(bits & _U(0xFF)) % scales
                        place = places[old] ^ (np.int64(bits >> _HALF) & (width - 1))
                        new = _U(by_want[place]) if place < genes else old
                    is_before = (np.int64(new) - cut) >> 63
                    new_total = total + weights[new] - weights[old]
                    new_risen = risen + (weights[new] & is_before) - (weights[old] & was_before)
                    new_hits = hits - is_before + was_before
                    is_free = (marks[new >> _WORD] >> (new & _BIT)) & _ONE == 0
                    if is_free & (new_risen >= (level + (cut - new_hits) * fall) * new_total):
                        marks[old >> _WORD] ^= _ONE << (old & _BIT)
                        marks[new >> _WORD] |= _ONE << (new & _BIT)
                        members[chosen], total, risen, hits = new, new_total, new_risen, new_hits
                        made += 1
            _list_marked(marks, ascending)
            new_count = _cuts_above(weights, stops, runs, ascending, np.int64(total), level, found[1 - kept])
            refused = new_count == 0 or (turn > 0 and int(np.int64(choice & _LOW)) * new_count >= count * 2**32)
            if not refused:
                kept, count, kept_total = 1 - kept, new_count, total
                moved += made
                for slot in range(size):
                    sets[row, slot] = members[slot]
            elif not count:
                break
    return moved
