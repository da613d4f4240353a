"""The global test of sets that a procedure makes up as it goes: clusters of genes, parts of terms and their unions."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from pygsa.analysis.score_rows import for_lopsided, with_set_sums
from pygsa.record import warn
from pygsa.stats.arrays import TINY, Floats
from pygsa.stats.model import Model
from pygsa.stats.quadratic.grams import map_sets
from pygsa.stats.quadratic.lopsided import linear_parts, lopsided_sets
from pygsa.stats.quadratic.score_permutations import global_null, permutation_test
from pygsa.stats.quadratic.score_tests import GlmNull, LinearNull, Null, null_model


@dataclass(frozen=True, eq=False)
class GlobalTests:
    """One outcome, and the adjusted genes that sets are made of. The options are those of ``tl.global_test``."""

    model: Model
    x: Floats
    name: str = "auto"
    directional: bool | float = False
    rng: int = 0
    n_jobs: int | None = None

    @cached_property
    def null(self) -> Null:
        return null_model(self.model, self.name)

    def __call__(self, incidence: sparse.csr_array) -> Floats:
        """A row per set: the statistic, its expectation, its standard deviation and the p-value."""
        null, (x, incidence) = self.null, with_set_sums(self.x, incidence, self.directional)
        results = map_sets(null.test_genes, x, incidence, self.n_jobs, side=null.side)
        if self.name == "auto" and null.name != "cox":
            lopsided = np.flatnonzero(
                lopsided_sets(self.model, null.residuals, linear_parts, x, incidence, self.n_jobs)
            )
            if lopsided.size:
                warn("lopsided", "Where outlying samples would make the usual p too small, it is from permutations.")
                linear = LinearNull(self.model) if isinstance(null, GlmNull) else null
                null_for = global_null(x, incidence[lopsided], self.model, linear)
                plan = for_lopsided(self.rng, self.n_jobs)
                results[lopsided, 3] = permutation_test(null_for, len(lopsided), self.model, plan)[1].pval
        results[:, 3] = np.clip(results[:, 3], TINY, 1)
        return results


def moment_columns(statistic: Floats, expected: Floats, deviation: Floats) -> dict[str, Floats]:
    """Those three, and ``z``: how many standard deviations each statistic is above its expectation."""
    z = np.divide(statistic - expected, deviation, out=np.zeros(len(statistic)), where=deviation > 1e-9 * expected)
    return {"statistic": statistic, "expected": expected, "std_dev": deviation, "z": z}
