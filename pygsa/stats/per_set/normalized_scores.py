"""Normalised enrichment scores, and the FDR and FWER that Subramanian (2005) builds on them."""

from collections.abc import Callable, Sequence

import numpy as np

from pygsa.stats.arrays import Floats, Ints
from pygsa.stats.tally import tie_slack
from pygsa.stats.threads import map_blocks

# Normalising needs the null twice. This many blocks are kept, and later ones computed again, so memory stays flat.
_KEPT_BLOCKS = 16


class NullScores:
    """Watches the null scores go by. The observed arrangement counts as one of them, so every set has a mean."""

    def __init__(self, observed: Floats) -> None:
        self._observed = observed
        self._sums, self._counts = np.zeros((2, 2, len(observed)))
        self._kept: list[Floats] = []
        self._add(observed[None])

    def watch(self, null: Floats) -> None:
        self._add(null)
        if len(self._kept) < _KEPT_BLOCKS:
            self._kept.append(null)

    def normalize(self, scores: Floats) -> Floats:
        """Scores over the mean size of their set's null scores of the same sign."""
        inverse = np.divide(self._counts, self._sums, out=np.zeros_like(self._sums), where=self._sums > 0)
        return scores * np.where(scores >= 0, inverse[0], inverse[1])

    def error_rates(
        self, spans: Sequence[range], null_of: Callable[[range], Floats], n_jobs: int | None
    ) -> tuple[Floats, Floats]:
        """The FDR and the FWER of each set, each among the scores of its own sign."""
        observed = self.normalize(self._observed)
        up = observed >= 0
        # The last two limits count all the positive and all the negative scores.
        limits = np.append(observed - np.where(up, 1, -1) * tie_slack(observed), [1e-300, -1e-300])

        def beyond(values: Floats) -> Ints:
            below = np.searchsorted(np.sort(values, axis=None), limits)
            return np.where(np.append(up, [True, False]), values.size - below, below)

        def count(block: int) -> Ints:
            null = self.normalize(self._kept[block] if block < len(self._kept) else null_of(spans[block]))
            furthest = np.where(up, beyond(null.max(axis=1))[:-2], beyond(null.min(axis=1))[:-2])
            return np.concatenate([furthest, beyond(null)])

        def share(counts: Ints) -> Floats:
            return counts[:-2] / np.maximum(np.where(up, counts[-2], counts[-1]), 1)

        if not len(observed):
            return observed, observed
        counts = sum(map_blocks(count, range(len(spans)), n_jobs, "Normalising"), start=np.zeros(1, dtype=int))
        furthest, pooled = np.split(counts, [len(observed)])
        among_observed = beyond(observed)
        fdr = np.minimum(1, share(pooled + among_observed) / np.maximum(share(among_observed), 1e-300))
        fwer = (furthest + 1) / (spans[-1].stop + 1)
        return np.where(observed == 0, 1, fdr), np.where(observed == 0, 1, fwer)

    def _add(self, null: Floats) -> None:
        positive = np.maximum(null, 0).sum(axis=0)
        self._sums += [positive, positive - null.sum(axis=0)]
        self._counts += [(null >= 0).sum(axis=0), (null <= 0).sum(axis=0)]
