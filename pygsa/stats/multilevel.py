"""How often a random gene set reaches an enrichment score, however rarely.

Common scores are counted among plain random sets. Rare ones are reached by adaptive multilevel splitting (Korotkevich
et al. 2021): keep the better half of a population, clone it, mix the clones above the level reached, and repeat.
The sets that were dropped along the way, each weighted by its level's probability, stand for all random sets, and
their first k genes for all random sets of size k. So one run serves every score, and the sizes just below its own.

A set's result depends on its size, its score and the seed, and never on which other sets are tested.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy import special

from pygsa.stats.arrays import Bools, Floats, Ints
from pygsa.stats.random_sets import Ranking, draw_sets, mix, prefix_extremes, set_draws
from pygsa.stats.resampling import tie_slack
from pygsa.stats.running_sum import BALANCE
from pygsa.stats.threads import map_blocks

_MOST_ENUMERATED = 20_000
# With this many exceedances, counting is as precise as splitting.
_ENOUGH = 25
# Clones stay a little alike, so a population is worth fewer independent sets. Measured on repeated runs.
_INFLATION = 1.7
# Sets are mixed until this share of their genes has changed, and once more for so many leading zeros of p.
_TURNOVER, _DIGITS_PER_MIX, _MOST_MIXES = 0.2, 10, 30
# The variance that one halving adds to log p with 101 independent sets. A result must be at least that precise.
_VARIANCE_ALLOWED = 1 / 101
# Each try's population. Only the first try is shared between sizes.
_TRIES = (256, 288, 2048)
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

    def tails(self, members: list[Ints], n_jobs: int | None) -> Tails:
        """The tails of sets given as positions in the ranking. None may hold every gene."""
        sizes = np.array([len(positions) for positions in members], dtype=np.int64)
        # Scoring them as random sets are scored makes equal scores equal.
        targets = np.empty(len(sizes))
        for size in np.unique(sizes):
            rows = np.flatnonzero(sizes == size)
            observed = np.array([members[row] for row in rows], dtype=np.uint32)
            targets[rows] = prefix_extremes(self.ranking, observed, sizes[rows[:1]])[0][0]
        targets -= tie_slack(targets)
        tails = Tails(*np.full((3, len(sizes)), np.nan))
        genes = len(self.ranking.weights)
        few = np.isin(sizes, [size for size in np.unique(sizes) if special.comb(genes, size) <= _MOST_ENUMERATED])
        for size in np.unique(sizes[few]):
            rows = np.flatnonzero(sizes == size)
            every = np.array(list(combinations(range(genes), size)), dtype=np.uint32)
            hits, compared, total, _ = self._count(every, sizes[rows], targets[rows])
            tails.pval[rows], tails.variance[rows], tails.mean[rows] = hits / compared, 0, total / compared
        if (rows := np.flatnonzero(~few)).size:
            sampled = self._sample(sizes[rows], targets[rows], n_jobs)
            tails.pval[rows], tails.variance[rows], tails.mean[rows] = sampled.pval, sampled.variance, sampled.mean
        return tails

    def _count(self, sets: Ints, sizes: Ints, targets: Floats) -> Floats:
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

    def _sample(self, sizes: Ints, targets: Floats, n_jobs: int | None) -> Tails:
        genes = len(self.ranking.weights)
        source = set_draws(genes, int(sizes.max()), self.seed)
        counts = map_blocks(
            lambda span: self._count(source.block(span), sizes, targets),
            source.spans(0, self.draws),
            n_jobs,
            "Sampling",
        )
        hits, compared, total, squares = sum(counts, np.zeros((4, len(sizes))))
        with np.errstate(invalid="ignore", divide="ignore"):
            mean = total / compared
            deviations = (targets - mean) / np.sqrt(squares / compared - mean**2)
        variance = special.polygamma(1, hits + 1) - special.polygamma(1, compared + 1)
        tails = Tails((hits + 1) / (compared + 1), variance, mean)

        share = np.where(compared >= _ENOUGH, compared / self.draws, np.nan)
        pending = np.flatnonzero(hits < _ENOUGH)
        # A rough -log p. The deeper the tail, the nearer a run's size must be for its sets to say much about this one.
        depth = np.where(hits > 0, -np.log(tails.pval), np.fmax(np.log(self.draws), deviations**2 / 2))
        stride = 2 ** np.floor(np.log2(np.maximum(2.5 * sizes / np.maximum(depth, 4), 1))).astype(np.int64)
        run_sizes = np.where(np.isnan(share), sizes, np.minimum(-(-sizes // stride) * stride, genes - 1))
        for population in _TRIES:
            runs = [
                _Run(self, size, population, rows, sizes[rows], targets[rows], share[rows])
                for size in np.unique(run_sizes[pending])[::-1]
                if (rows := pending[run_sizes[pending] == size]).size
            ]
            _finish(runs, n_jobs)
            for run in runs:
                found = run.tails()
                tails.pval[run.rows], tails.variance[run.rows] = found.pval, found.variance
                tails.mean[run.rows] = np.where(np.isnan(run.share), found.mean, tails.mean[run.rows])
            halvings = np.floor(1 - np.log2(tails.pval[pending] * np.nan_to_num(share[pending], nan=1)))
            precise = tails.variance[pending] <= _VARIANCE_ALLOWED * halvings
            pending, run_sizes = pending[~precise & (tails.pval[pending] > self.least_pval)], sizes
        return tails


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
            self.sets = draw_sets(len(self.null.ranking.weights), self.size, self.population, self.generator)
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
        pval = np.maximum(pval, 1 / special.comb(len(self.null.ranking.weights), self.sizes))
        variance = self.variance + np.where(known, (1 / self.share - 1) / self.null.draws, 0)
        floored = pval <= self.null.least_pval
        return Tails(np.maximum(pval, self.null.least_pval), np.where(self.rough | floored, np.nan, variance), mean)

    def _climb(self) -> bool:
        null, count, rows = self.null, self.population, np.flatnonzero(self.open)
        distinct = np.flatnonzero(np.bincount(np.append(self.sizes[rows], self.size)))
        peaks, troughs = prefix_extremes(null.ranking, self.sets, distinct)
        own, scores = peaks[-1], null.scores(peaks, troughs)[distinct.searchsorted(self.sizes[rows])]
        level = np.partition(own, count // 2 - 1)[count // 2 - 1] + _STEP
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
        done = (3 * hits >= count) | is_spent | is_floored | (kept == 0) | (self.mass < 1e-290)

        counted = done[:, None] | ~survives
        hits = (reaches & counted).sum(axis=1)
        weight = self.mass / count
        # The population died out short of the target, so p is rough: as if one set had got there.
        self.rough[rows] = done & (self.reached[rows] == 0) & (hits == 0)
        self._add_reached(rows, hits + self.rough[rows], weight)
        self.compared[rows] += weight * ((scores >= 0) & counted).sum(axis=1)
        self.total[rows] += weight * (np.maximum(scores, 0) * counted).sum(axis=1)
        self.open[rows[done]] = False
        if done.all():
            return False

        self.mass *= kept / count
        self.mass_variance += _INFLATION * (1 / kept - 1 / count)
        self.sets = self.sets[np.resize(self.generator.permutation(np.flatnonzero(survives)), count)]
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

    def _add_reached(self, rows: Ints, hits: Ints, weight: float) -> None:
        """Add this level's hits. They share the error of all earlier levels, and have a binomial error of their own."""
        rows, hits = rows[hits > 0], hits[hits > 0]
        self.reached[rows] += weight * hits
        new = weight * hits / self.reached[rows]
        own = self.mass_variance + _INFLATION * (1 / hits - 1 / self.population)
        shared = 2 * new * (1 - new) * self.shared_variance[rows]
        self.variance[rows] = (1 - new) ** 2 * self.variance[rows] + shared + new**2 * own
        self.shared_variance[rows] += new * (self.mass_variance - self.shared_variance[rows])
