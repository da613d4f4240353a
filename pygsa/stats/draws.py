"""Sources of null draws, and the permutations that a design allows."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

import numpy as np

from pygsa.stats.arrays import Floats, Ints
from pygsa.stats.model import Model

#: Draws are made in blocks of this many, each from its own seed, so results never depend on the thread count.
BLOCK = 64
# Up to this many arrangements are drawn without replacement, which ends in the exact p-value.
_MOST_ENUMERATED = 1_000_000
_PAGE_DRAWS, _PAGE_VALUES = 1024, 2**21


@dataclass(frozen=True)
class Draws:
    """A repeatable stream of null draws."""

    #: ``make(generator, span)`` gives the draws numbered ``span``, one per row.
    make: Callable[[np.random.Generator, range], Any]
    seed: int
    #: How many draws exist besides the observed one; ``None`` when they never run out.
    available: int | None = None
    #: Whether one of the draws is the observed one with its sign reversed.
    mirrored: bool = False
    #: What stands for ``make`` where that lists the draws without replacement.
    with_replacement: Callable[[np.random.Generator, range], Any] | None = None
    #: ``nudge(generator, draws, stride)`` changes each draw at random, by a stride from 0 (hardly) to 1 (wholly), in
    #: such a way that the change back is as likely. Without it, small p-values can only be counted.
    nudge: Callable[[np.random.Generator, Any, float], Any] | None = None
    #: Draws × numbers of which gene statistics are nearly linear functions.
    coordinates: Callable[[Any], Floats] | None = None

    def spans(self, start: int, stop: int) -> list[range]:
        """The blocks that cover these draws, or as many of them as exist."""
        stop = stop if self.available is None else min(stop, self.available)
        return [range(first, min(first + BLOCK, stop)) for first in range(start, stop, BLOCK)]

    def block(self, span: range) -> Any:
        return self.make(np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=(span.start,))), span)

    def fresh(self, generator: np.random.Generator, count: int) -> Any:
        """Independent draws, apart from the stream."""
        return (self.with_replacement or self.make)(generator, range(count))

    def first(self, count: int) -> Any:
        """The draws that a test with ``permutations=count`` uses for every set, in one array."""
        return np.concatenate([self.block(span) for span in self.spans(0, count)])


def sample_permutations(model: Model, seed: int, outcome: Floats | None = None) -> Draws:
    """Permutations within blocks. In a draw ``order``, sample i takes the design row of sample ``order[i]``.

    ``outcome`` is what the genes are correlated with, if that is not the tested column.
    """
    members = [np.flatnonzero(model.blocks == block) for block in range(model.block_count)]
    rows = np.column_stack([model.outcome, model.tested, model.covariates])
    # Numbered so, the arrangements stay the same when group and reference swap.
    labels = [renumber(rows[samples]) for samples in members]
    counts = [_arrangement_count(block_labels) for block_labels in labels]
    total = math.prod(counts)

    def shuffle(generator: np.random.Generator, span: range) -> Ints:
        # Sorting by block first, and by a random number within it, shuffles every block at once.
        keys = model.blocks + generator.random((len(span), model.n))
        orders = np.empty((len(span), model.n), dtype=np.intp)
        orders[:, np.concatenate(members)] = np.argsort(keys, axis=1)
        return orders

    def nudge(generator: np.random.Generator, orders: Ints, stride: float) -> Ints:
        # Design rows are paired off within blocks, and each draw swaps a few pairs. So that no try is wasted on
        # equal rows, a pair's chance goes with the difference in its outcomes.
        listed, firsts = np.argsort(model.blocks + generator.random(model.n)), generator.permutation(pair_starts)
        one, other = listed[firsts], listed[firsts + 1]
        gaps = np.cumsum(np.abs(scores[one] - scores[other]))
        swaps = 1 + int(stride * (len(firsts) - 1) / 2 + generator.random())
        pairs = gaps.searchsorted((generator.random((len(orders), 1)) + np.arange(swaps)) / swaps * gaps[-1])
        starts, swapped = model.n * np.arange(len(orders))[:, None], np.tile(np.arange(model.n), len(orders))
        swapped[starts + one[pairs]], swapped[starts + other[pairs]] = other[pairs], one[pairs]
        return swapped.take(starts + orders)

    def coordinates(orders: Ints) -> Floats:
        return scores[orders]

    # Survival without censoring has no column under test, only times.
    scores = np.column_stack([model.tested_basis, model.outcome])[:, 0] if outcome is None else outcome
    ends = np.cumsum([len(samples) for samples in members])
    pair_starts = np.concatenate(
        [np.arange(end - len(own), end - 1, 2) for own, end in zip(members, ends, strict=True)]
    )
    if total > _MOST_ENUMERATED:
        return Draws(shuffle, seed, nudge=nudge, coordinates=coordinates)

    @cache
    def all_others() -> Ints:
        return 1 + np.random.default_rng(seed).permutation(total - 1)

    # A page of many draws costs hardly more than a block, since the work is a loop over the samples.
    per_page = max(BLOCK, min(_PAGE_DRAWS, _PAGE_VALUES // model.n))

    @lru_cache(maxsize=4)
    def page(number: int) -> Ints:
        numbers = all_others()[number * per_page : (number + 1) * per_page]
        orders = np.empty((len(numbers), model.n), dtype=np.intp)
        for samples, block_labels, count in zip(members, labels, counts, strict=True):
            numbers, within_block = np.divmod(numbers, count)
            orders[:, samples] = samples[_arrangements(block_labels, within_block, count)]
        return orders

    def enumerate_next(_: np.random.Generator, span: range) -> Ints:
        firsts = range(span.start - span.start % per_page, span.stop, per_page)
        return np.concatenate([page(at // per_page)[max(span.start - at, 0) : span.stop - at] for at in firsts])

    balanced = all(block.max() == 0 or (block.max() == 1 and 2 * block.sum() == len(block)) for block in labels)
    mirrored = balanced and not model.covariates.size and model.event is None
    return Draws(enumerate_next, seed, total - 1, mirrored, shuffle, nudge, coordinates)


def random_directions(model: Model, rows: int, seed: int) -> Draws:
    """Draws × tested columns × ``rows``: random orthonormal directions, the first rows being the tested ones.

    They turn with the contrast, so that swapping the groups keeps every p-value.
    """
    contrast, count = model.tested_basis[:, 0], model.tested_basis.shape[1]
    orientation = np.sign(contrast[np.abs(contrast) > 1e-8][0])

    def make(generator: np.random.Generator, span: range) -> Floats:
        vectors = generator.standard_normal((len(span), count, rows))
        vectors[:, :, 0] *= orientation
        if count > 1:
            return np.linalg.qr(vectors.swapaxes(1, 2)).Q.swapaxes(1, 2)
        return vectors / np.linalg.norm(vectors, axis=2, keepdims=True)

    def nudge(generator: np.random.Generator, directions: Floats, stride: float) -> Floats:
        moved = directions + 2 * stride * make(generator, range(len(directions)))
        return moved / np.linalg.norm(moved, axis=2, keepdims=True)

    if count > 1:
        return Draws(make, seed)
    return Draws(make, seed, nudge=nudge, coordinates=lambda directions: directions[:, 0])


def renumber(labels: np.ndarray) -> Ints:
    """Codes from 0 for the distinct labels, or rows of labels, in order of first appearance."""
    _, first, codes = np.unique(labels, axis=0 if labels.ndim > 1 else None, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[codes.ravel()]


def _arrangement_count(labels: Ints) -> int:
    return math.factorial(len(labels)) // math.prod(math.factorial(size) for size in np.bincount(labels))


def _arrangements(labels: Ints, numbers: Ints, count: int) -> Ints:
    """A permutation for each numbered arrangement of the labels. Number 0 is the arrangement in which they stand."""
    by_label = np.argsort(labels, kind="stable")
    draw = np.arange(len(numbers))
    left = np.tile(np.bincount(labels), (len(numbers), 1))
    ends = np.cumsum(left[0])
    ways = np.full(len(numbers), count)
    orders = np.empty((len(numbers), len(labels)), dtype=np.intp)
    # Positions are filled in label order, so that the lexicographically first arrangement is the observed one.
    for filled, position in enumerate(by_label):
        ways_with = ways[:, None] * left // (len(labels) - filled)
        upto = np.cumsum(ways_with, axis=1)
        label = (upto <= numbers[:, None]).sum(axis=1)
        ways = ways_with[draw, label]
        numbers = numbers - (upto[draw, label] - ways)
        orders[:, position] = by_label[ends[label] - left[draw, label]]
        left[draw, label] -= 1
    return orders
