"""The study of ``matrix_forms``, on small simulated experiments."""

import numpy as np
import pytest
from scipy import sparse

from tests import simulate, simulate_cells
from validation.matrix_forms import misses, study_bulk, study_cells, with_arms, with_x

GENES = 2000
MEANS = np.exp(np.random.default_rng(100).normal(4, 2, GENES))


def blocks(genes, size):
    return {f"s{i}": names for i, names in enumerate(np.reshape(simulate.gene_names(genes), (-1, size)))}


def changes(genes, size):
    """A third of the sets are changed, half of them each way."""
    return np.repeat(np.resize([1.6, 1, 1, 0.6, 1, 1], genes // size), size)


def bulk(seed, change=1):
    rng, in_b = np.random.default_rng(seed), np.arange(8) >= 4
    means = MEANS * rng.uniform(0.8, 1.25, (8, 1)) * np.where(in_b[:, None], change, 1)
    return with_arms(with_x(simulate.study(8, GENES), rng.poisson(rng.gamma(30, means / 30))), in_b)


def cells(seed, change=1):
    rng, adata = np.random.default_rng(seed), simulate_cells.cells(n=800, genes=240, seed=seed)
    in_b = rng.random(adata.n_obs) < 0.5
    means = rng.lognormal(0.5, 1, 240) * rng.uniform(0.5, 1.5, (800, 1)) * np.where(in_b[:, None], change, 1)
    return with_arms(with_x(adata, sparse.csr_matrix(rng.poisson(means))), in_b)


@pytest.mark.parametrize("normalize", ["auto", False])
def test_bulk_forms_agree_and_hold_their_error_rate_only_when_recognised(normalize):
    nulls, changed = [bulk(seed) for seed in range(4)], bulk(9, changes(GENES, 40))
    table = study_bulk(nulls, changed, blocks(GENES, 40), shares=(1, 0.2), normalize=normalize)
    if normalize:
        assert misses(table).empty, misses(table).to_string()
    else:
        assert table.loc[("log2(CPM + 1)", 0.2), "p < 0.05"] > 0.15 and len(misses(table)) > 5


def test_cell_forms_agree_and_hold_their_error_rate():
    nulls, changed = [cells(seed) for seed in range(8)], cells(99, changes(240, 15))
    table = study_cells(nulls, changed, blocks(240, 15), shares=(1, 0.5))
    assert misses(table).empty, misses(table).to_string()
