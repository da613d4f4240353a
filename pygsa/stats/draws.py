"""Sources of null draws, and the permutations that a design allows."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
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

#: Given the indices of the sets still wanted, a function from a block of draws to their statistics, draws × sets.
NullFor = Callable[[Ints], Callable[[Any], Floats]]


#: ``nudge(generator, draws, strides)`` changes sets × chains of draws in place, each set's by its stride from 0
#: (hardly) to 1 (wholly), in such a way that the change back is as likely.
Nudge = Callable[[np.random.Generator, Any, Floats], None]


@dataclass(frozen=True)
class Space:
    """Draws as points, for kinds of draw of which gene statistics are nearly linear functions."""

    #: Each draw's point, in single precision.
    coordinates: Callable[[Any], Floats]
    #: A random order of the draws' last axis, and so of their coordinates, that leaves every draw as likely as it was.
    relabel: Callable[[np.random.Generator], Ints]
    #: Likewise the points of the covariates, which move with the outcome.
    covariates: Sequence[Callable[[Any], Floats]] = ()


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
    #: Without it, small p-values can only be counted.
    nudge: Nudge | None = None
    space: Space | None = None
    #: How many different draws exist, the observed one included.
    arrangements: float = math.inf

    @property
    def width(self) -> int:
        """How many numbers one draw holds."""
        return self.block(range(1)).size

    def spans(self, start: int, stop: int) -> list[range]:
        """The blocks that cover these draws, or as many of them as exist."""
        stop = stop if self.available is None else min(stop, self.available)
        return [range(first, min(first + BLOCK, stop)) for first in range(start, stop, BLOCK)]

    def block(self, span: range) -> Any:
        return self.make(np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=(span.start,))), span)

    def aside(self, *purpose: int) -> np.random.Generator:
        """Random numbers apart from the stream, and from those for any other purpose."""
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=(0, *purpose)))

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
        orders = np.empty((len(span), model.n), dtype=np.int32)
        orders[:, np.concatenate(members)] = np.argsort(keys, axis=1)
        return orders

    # Survival without censoring has no column under test, only times.
    scores = np.column_stack([model.tested_basis, model.outcome])[:, 0] if outcome is None else outcome
    nudge = _swapper(scores, members)
    moved = [column.astype(np.float32).take for column in (scores, *model.covariate_basis.T)]
    space = Space(moved[0], lambda generator: shuffle(generator, range(1))[0], moved[1:] if outcome is None else ())
    balanced = all(block.max() == 0 or (block.max() == 1 and 2 * block.sum() == len(block)) for block in labels)
    mirrored = balanced and not model.covariates.size and model.event is None
    shuffled = Draws(shuffle, seed, None, mirrored, shuffle, nudge, space, float(min(total, 10**300)))
    if total > _MOST_ENUMERATED:
        return shuffled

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

    return replace(shuffled, make=enumerate_next, available=total - 1)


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

    def nudge(generator: np.random.Generator, directions: Floats, strides: Floats) -> None:
        directions += 2 * strides[:, None, None, None] * make(generator, range(directions.shape[1]))
        directions /= np.sqrt(np.vecdot(directions, directions))[..., None]

    def relabel(generator: np.random.Generator) -> Ints:
        return np.append(0, 1 + generator.permutation(rows - 1))

    space = Space(lambda directions: directions[..., 0, :].astype(np.float32), relabel)
    return Draws(make, seed, nudge=nudge, space=space) if count == 1 else Draws(make, seed)


def _swapper(scores: Floats, members: Sequence[Ints]) -> Nudge | None:
    """A ``nudge`` that swaps samples whose scores differ, if any in one block do."""
    sizes, samples = np.array([len(own) for own in members]), np.concatenate(members)
    starts = np.cumsum(sizes) - sizes
    widest = (np.maximum.reduceat(scores[samples], starts) - np.minimum.reduceat(scores[samples], starts)).max()
    if not widest > 0:
        return None
    blocks = np.column_stack([samples, np.repeat(starts, sizes), np.repeat(sizes, sizes)]).astype(np.uint64)
    gaps = scores / widest

    def nudge(generator: np.random.Generator, orders: Ints, strides: Floats) -> None:
        from pygsa.stats.swaps import seeds_for, swap_some

        tries = (strides * len(scores) / 2 + generator.random()).astype(int)
        swap_some(orders, tries, seeds_for(orders, generator), gaps, blocks)

    return nudge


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
