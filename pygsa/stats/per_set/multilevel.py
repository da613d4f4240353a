"""How often a random gene set reaches an enrichment score, however rarely.

Common scores are counted among plain random sets. Rare ones are reached by tilted sets or, where those fail, by
adaptive multilevel splitting (Korotkevich et al. 2021): keep the better half of a population, clone it, mix the clones
above the level reached, and repeat.

The sets that were dropped along the way, each weighted by its level's probability, stand for all random sets, and
their first k genes for all random sets of size k. So one run serves every score, and the sizes just below its own.

A set's result depends on its size, its score and the seed, and never on which other sets are tested.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, combinations

import numpy as np
from scipy import special

from pygsa.stats.arrays import Bools, Floats, Ints
from pygsa.stats.per_set.random_sets import Ranking, draw_sets, mix, prefix_extremes, set_draws
from pygsa.stats.per_set.running_sum import BALANCE
from pygsa.stats.per_set.tilted_sets import Bins
from pygsa.stats.tally import tie_slack
from pygsa.stats.threads import map_blocks

_MOST_ENUMERATED = 20_000
# Plain random sets are drawn this many at a time, each block from its own seed.
_BLOCK = 256
# With this many exceedances, counting is as precise as splitting must be.
_ENOUGH = 20
# A run starts from this many populations: early on, fresh sets are both cheaper and better than mixed clones.
_HEAD_START = 4
# A run has passed a target once this share of its sets reaches it.
_PASSED = 0.2
# Clones stay a little alike, so a population is worth fewer independent sets. Measured on repeated runs.
_INFLATION = 1.7
# Sets are mixed until this share of their genes has changed, and once more for so many leading zeros of p.
_TURNOVER, _DIGITS_PER_MIX, _MOST_MIXES = 0.2, 10, 30
# The variance that one halving adds to log p with 101 independent sets. A result must be at least that precise.
_VARIANCE_ALLOWED = 1 / 101
# Each try's population. Only the first try is shared between sizes.
_TRIES = (256, 288, 2048)
# Tilted sets are drawn in these batches, until the variance is within this share of what is allowed.
_TILTED_BATCHES, _TILTED_SHARE = (96, 96, 192, 384, 768), 0.6
# Few sets can miss the heaviest weights and understate their error, so there are this many for each unit of -log p.
_TILTED_PER_DEPTH = 12
# A step of the levels: far above rounding error, and far below the gap between two scores.
_STEP = 1e-12


@dataclass
class Tails:
    """For each set, its upper tail among the random sets that it is compared with."""

    pval: Floats
    #: The variance of log p: 0 when exact, and NaN when p is at its floor or rough.
    variance: Floats
    #: The mean score of those random sets, or NaN if none was seen.
    mean: Floats


@dataclass(frozen=True)
class Null:
    """Random sets on one ranking, scored by their peak."""

    ranking: Ranking
    #: Whether a set is compared only with those whose peak outweighs their trough.
    same_sign: bool
    #: Whether weights hold the peak of a high-scoring set near one place in the ranking.
    weighted: bool
    draws: int
    least_pval: float
    seed: int

    @property
    def genes(self) -> int:
        return len(self.ranking.weights)

    def count(self, sets: Ints, sizes: Ints, targets: Floats) -> Floats:
        """For each target: the sets that reach it, those it is compared with, their total score and total square."""
        distinct, which = np.unique(sizes, return_inverse=True)
        peaks = self.scores(*prefix_extremes(self.ranking, sets, distinct))
        scores = np.maximum(peaks, 0)
        by_size = np.array([(peaks >= 0).sum(axis=1), scores.sum(axis=1), (scores**2).sum(axis=1)])
        return np.vstack([(peaks[which] >= targets[:, None]).sum(axis=1), by_size[:, which]])

    def scores(self, peaks: Floats, troughs: Floats) -> Floats:
        """The score of each set that counts, and -1 for the others. A score of 0 counts for both signs."""
        if not self.same_sign:
            return peaks
        balance = peaks + troughs
        return np.where(balance < -BALANCE, -1, peaks * (balance > BALANCE))

    def runner_up(self, sizes: Ints) -> Floats:
        """A bound on the peak of any set but the top genes: it comes before some member, or after some other gene."""
        weights = np.sort(self.ranking.weights)
        return 1 - np.minimum(weights[0] / np.cumsum(weights[::-1])[sizes - 1], 1 / (self.genes - sizes))

    def sample(self, sizes: Ints, targets: Floats, n_jobs: int | None) -> Floats:
        """:meth:`count` over the plain random sets."""

        draws = set_draws(self.genes, int(sizes.max()), self.seed)

        def block(start: int) -> Floats:
            return self.count(draws.block(range(start, min(start + _BLOCK, self.draws))), sizes, targets)

        return sum(map_blocks(block, range(0, self.draws, _BLOCK), n_jobs, "Sampling"), np.zeros((4, len(sizes))))


def upper_tails(questions: Sequence[tuple[Null, Sequence[Ints]]], n_jobs: int | None) -> list[Tails]:
    """For each null, the tails of some sets, given as positions in its ranking. None may hold every gene."""
    searches = [_Search(null, members, n_jobs) for null, members in questions]
    for population in _TRIES:
        runs = [search.runs(population) for search in searches]
        _finish(sorted(chain(*runs), key=lambda run: -run.size), n_jobs)
        for search, own in zip(searches, runs, strict=True):
            search.update(own)
    return [search.tails for search in searches]


class _Search:
    """One null's tails so far, starting from enumeration or plain sampling, and the sets that need more."""

    def __init__(self, null: Null, members: Sequence[Ints], n_jobs: int | None) -> None:
        sizes = np.array([len(positions) for positions in members], dtype=np.int64)
        targets, counts = np.empty(len(sizes)), np.empty((4, len(sizes)))
        exact = special.comb(null.genes, sizes) <= _MOST_ENUMERATED
        for size in np.unique(sizes):
            rows = np.flatnonzero(sizes == size)
            # Scoring them as random sets are scored makes equal scores equal.
            observed = np.array([members[row] for row in rows.tolist()], dtype=np.uint32)
            peaks = prefix_extremes(null.ranking, observed, sizes[rows[:1]])[0][0]
            targets[rows] = peaks - tie_slack(peaks)
            if exact[rows[0]]:
                every = np.array(list(combinations(range(null.genes), size)), dtype=np.uint32)
                counts[:, rows] = null.count(every, sizes[rows], targets[rows])
        if not exact.all():
            counts[:, ~exact] = null.sample(sizes[~exact], targets[~exact], n_jobs)
        hits, compared, total, squares = counts
        with np.errstate(invalid="ignore", divide="ignore"):
            mean = total / compared
            deviations = (targets - mean) / np.sqrt(squares / compared - mean**2)
        variance = special.polygamma(1, hits + 1) - special.polygamma(1, compared + 1)
        self.tails = Tails((hits + ~exact) / (compared + ~exact), variance * ~exact, mean)
        self.null, self.sizes, self.targets = null, sizes, targets
        self.share = np.where(compared >= _ENOUGH, compared / null.draws, np.nan)
        # Swaps cannot lead to the set of the very top genes, but it needs none: it is one set in all.
        alone = ~exact & (targets > null.runner_up(sizes)) & ~np.isnan(self.share)
        pval = 1 / special.comb(null.genes, sizes[alone]) / self.share[alone]
        self.tails.pval[alone] = np.maximum(pval, null.least_pval)
        self.tails.variance[alone] = np.where(pval > null.least_pval, 1 / compared[alone] - 1 / null.draws, np.nan)
        self.pending = np.flatnonzero(~exact & ~alone & (hits < _ENOUGH))
        # Without weights the peak can lie anywhere, and tilted sets cover the tail less evenly than their error says.
        if null.weighted:
            self._tilt(n_jobs)
        # A rough -log p. The deeper the tail, the nearer a run's size must be for its sets to say much about this one.
        depth = np.where(hits > 0, -np.log(self.tails.pval), np.fmax(np.log(null.draws), deviations**2 / 2))
        # Likewise the nearer a score is to 1, where one more gene spoils it: such sets would be lost, and p too small.
        room = np.minimum(2 * (1 - targets), 1) ** 2
        stride = 2 ** np.floor(np.log2(np.maximum(2.5 * room * sizes / np.maximum(depth, 4), 1))).astype(np.int64)
        rounded = np.minimum(-(-sizes // stride) * stride, null.genes - 1)
        self.run_sizes = np.where(np.isnan(self.share), sizes, rounded)

    def _tilt(self, n_jobs: int | None) -> None:
        """Settle the pending sets that importance sampling can."""
        null, bins, rows = self.null, Bins(self.null.ranking), self.pending[~np.isnan(self.share[self.pending])]

        def tail(row: int) -> tuple[float, float]:
            size, target, share, found = int(self.sizes[row]), self.targets[row], self.share[row], np.empty(0)
            mixture = bins.mixture(size, target)
            generator = np.random.default_rng(np.random.SeedSequence(null.seed, spawn_key=(size, 0)))
            if mixture is None:
                return np.nan, np.nan
            for count in _TILTED_BATCHES:
                sets, weights = bins.draw(mixture, size, count, generator)
                scores = null.scores(*prefix_extremes(null.ranking, sets, self.sizes[row : row + 1]))[0]
                found = np.append(found, weights * (scores >= target) / share)
                if (pval := found.mean()) > 0 and len(found) >= -_TILTED_PER_DEPTH * np.log(pval):
                    variance = np.square(found / pval - 1).sum() / (len(found) * (len(found) - 1))
                    if variance <= _TILTED_SHARE * _VARIANCE_ALLOWED * np.minimum(_halvings(pval * share), 20):
                        return min(pval, 1), variance + (1 / share - 1) / null.draws
            return np.nan, np.nan

        pval, variance = np.reshape(list(map_blocks(tail, rows.tolist(), n_jobs, "Refining small p-values")), (-1, 2)).T
        rows, pval, variance = (part[~np.isnan(pval)] for part in (rows, pval, variance))
        self.tails.pval[rows] = np.maximum(pval, null.least_pval)
        self.tails.variance[rows] = np.where(pval > null.least_pval, variance, np.nan)
        self.pending = np.setdiff1d(self.pending, rows)

    def runs(self, population: int) -> list["_Run"]:
        wanted = self.run_sizes[self.pending]
        served = ((size, self.pending[wanted == size]) for size in np.unique(wanted))
        return [
            _Run(self.null, size, population, rows, self.sizes[rows], self.targets[rows], self.share[rows])
            for size, rows in served
        ]

    def update(self, runs: list["_Run"]) -> None:
        """Take the finished runs' results. A set for which they are too vague stays pending, at its own size."""
        tails, pending = self.tails, self.pending
        for run in runs:
            found = run.tails()
            tails.pval[run.rows], tails.variance[run.rows] = found.pval, found.variance
            tails.mean[run.rows] = np.where(np.isnan(run.share), found.mean, tails.mean[run.rows])
        halvings = _halvings(tails.pval[pending] * np.nan_to_num(self.share[pending], nan=1))
        precise = tails.variance[pending] <= _VARIANCE_ALLOWED * halvings
        self.pending, self.run_sizes = pending[~precise & (tails.pval[pending] > self.null.least_pval)], self.sizes


def _halvings(probability: Floats) -> Floats:
    return np.floor(1 - np.log2(probability))


def _finish(runs: list["_Run"], n_jobs: int | None) -> None:
    """Advance the runs in turns, each short enough to interrupt."""
    while runs:
        going = list(map_blocks(_Run.advance, runs, n_jobs, "Refining small p-values"))
        runs = [run for run, goes_on in zip(runs, going, strict=True) if goes_on]


class _Run:
    """One population of one size, raised level by level until it has passed every target."""

    def __init__(
        self, null: Null, size: int, population: int, rows: Ints, sizes: Ints, targets: Floats, share: Floats
    ) -> None:
        self.null, self.size, self.population = null, int(size), population
        self.rows, self.sizes, self.targets = rows, sizes, targets
        #: The probability of being compared at all, or NaN where it is so small that this run must find it.
        self.share = share
        self.generator = np.random.default_rng(np.random.SeedSequence(null.seed, spawn_key=(self.size, population)))
        #: The population, which exists only while the run climbs.
        self.sets: Ints = np.empty((0, self.size), dtype=np.uint32)
        self.open: Bools = np.ones(len(rows), dtype=bool)
        #: The probability that a random set is above the current level, and the variance of its logarithm.
        self.mass, self.mass_variance = 1.0, 0.0
        #: Weighted sums over the sets seen: those that reach the target, those compared, and their scores.
        self.reached, self.compared, self.total = np.zeros((3, len(rows)))
        #: The variance of the logarithm of ``reached``, and its covariance with that of every later level's mass.
        self.variance, self.shared_variance = np.zeros((2, len(rows)))
        self.rough: Bools = np.zeros(len(rows), dtype=bool)

    def advance(self) -> bool:
        """Climb some levels, and say whether any target is still ahead."""
        if not len(self.sets):
            self.sets = draw_sets(self.null.genes, self.size, _HEAD_START * self.population, self.generator)
        for _ in range(1 + 4_000_000 // (self.population * (self.size + 50))):
            if not self._climb():
                self.sets = self.sets[:0].copy()
                return False
        return True

    def tails(self) -> Tails:
        known = ~np.isnan(self.share)
        with np.errstate(invalid="ignore", divide="ignore"):
            pval = np.fmin(self.reached / np.where(known, self.share, self.compared), 1)
            mean = self.total / self.compared
        # The set itself is one of all possible sets.
        pval = np.maximum(pval, 1 / special.comb(self.null.genes, self.sizes))
        variance = self.variance + np.where(known, (1 / self.share - 1) / self.null.draws, 0)
        floored = pval <= self.null.least_pval
        return Tails(np.maximum(pval, self.null.least_pval), np.where(self.rough | floored, np.nan, variance), mean)

    def _climb(self) -> bool:
        null, count, rows = self.null, len(self.sets), np.flatnonzero(self.open)
        inflation, last_dropped = 1 if self.mass == 1 else _INFLATION, count - self.population // 2 - 1
        distinct = np.flatnonzero(np.bincount(np.append(self.sizes[rows], self.size)))
        peaks, troughs = prefix_extremes(null.ranking, self.sets, distinct)
        own, scores = peaks[-1], null.scores(peaks, troughs)[distinct.searchsorted(self.sizes[rows])]
        level = np.partition(own, last_dropped)[last_dropped] + _STEP
        if not (own > level).any() and (lower := own[own < level - 2 * _STEP]).size:
            level = lower.max() + _STEP  # the better half is one tie, so all of it goes on
        survives = own > level
        kept = int(survives.sum())
        reaches = scores >= self.targets[rows, None]
        hits = reaches.sum(axis=1)
        share = np.where(np.isnan(self.share[rows]), self.compared[rows], self.share[rows])
        is_floored = self.reached[rows] + self.mass <= null.least_pval * share
        # What is still above the level is too little to matter.
        is_spent = self.mass < 0.1 * self.reached[rows]
        done = (hits >= _PASSED * count) | is_spent | is_floored | (kept == 0) | (self.mass < 1e-290)

        counted = done[:, None] | ~survives
        hits = (reaches & counted).sum(axis=1)
        weight = self.mass / count
        # The population died out short of the target, so p is rough: as if one set had got there.
        self.rough[rows] = done & (self.reached[rows] == 0) & (hits == 0)
        self._add_reached(rows, hits + self.rough[rows], weight, inflation)
        self.compared[rows] += weight * ((scores >= 0) & counted).sum(axis=1)
        self.total[rows] += weight * (np.maximum(scores, 0) * counted).sum(axis=1)
        self.open[rows[done]] = False
        if done.all():
            return False

        self.mass *= kept / count
        self.mass_variance += inflation * (1 / kept - 1 / count)
        self.sets = self.sets[np.resize(self.generator.permutation(np.flatnonzero(survives)), self.population)]
        self._mix(level)
        return True

    def _mix(self, level: float) -> None:
        """Mix until enough genes have changed, and for longer far in the tail, where the peak is slow to move."""
        moved, least = 0, -np.log10(self.mass) // _DIGITS_PER_MIX
        # A round tries to swap a third of the genes, and moves the peak only a little.
        rounds = (2 if self.size > 40 else 3) * (1 if self.null.weighted else 3)
        for attempt in range(_MOST_MIXES):
            state = self.generator.integers(2**64, dtype=np.uint64)
            moved += mix(self.null.ranking, self.sets, level, rounds, 8 + self.size // 3, attempt % 2 == 1, state)
            if attempt >= least and moved >= _TURNOVER * self.sets.size:
                return

    def _add_reached(self, rows: Ints, hits: Ints, weight: float, inflation: float) -> None:
        """Add this level's hits. They share the error of all earlier levels, and have a binomial error of their own."""
        rows, hits = rows[hits > 0], hits[hits > 0]
        self.reached[rows] += weight * hits
        new = weight * hits / self.reached[rows]
        own = self.mass_variance + inflation * (1 / hits - 1 / len(self.sets))
        shared = 2 * new * (1 - new) * self.shared_variance[rows]
        self.variance[rows] = (1 - new) ** 2 * self.variance[rows] + shared + new**2 * own
        self.shared_variance[rows] += new * (self.mass_variance - self.shared_variance[rows])
