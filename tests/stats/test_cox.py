import numpy as np
import pytest
from scipy import special

from pygsa.stats.draws import sample_permutations
from pygsa.stats.fits.cox import Cox, Hazards, martingale_residuals
from pygsa.stats.model import Model
from pygsa.stats.per_gene.gene_scores import gene_scorer
from pygsa.stats.quadratic.score_tests import CoxNull
from tests.memory import peak_bytes


def cox_scorer(x, model):
    return gene_scorer(Cox(x, model), "cox")


def survival(rng, n=30, covariates=2, strata=2, ties=True):
    z = rng.normal(size=(n, covariates))
    time = rng.exponential(np.exp(-z.sum(axis=1) / 2))
    event = (rng.random(n) < 0.8).astype(float)
    return Model("survival", np.ceil(4 * time) if ties else time, event[:, None], z, np.arange(n) % strata, (), event)


def test_scores_by_hand():
    model = Model(
        "survival", np.array([1.0, 2, 3]), np.ones((3, 1)), np.empty((3, 0)), np.zeros(3, int), (), np.ones(3)
    )
    scorer = cox_scorer(np.array([[2.0, 5], [1, 5], [0, 5]]), model)
    score, information = 1 + 1 / 2, 2 / 3 + 1 / 4
    assert scorer.observed == pytest.approx([score / information**0.5, 0])
    assert scorer.effect == pytest.approx([score / information, 0])
    assert scorer.pvals(scorer.observed) == pytest.approx([special.chdtrc(1, score**2 / information), 1])
    assert martingale_residuals(model) == pytest.approx([2 / 3, 1 / 6, -5 / 6])


@pytest.mark.parametrize("spread", [0, 1, 1000])
def test_the_walk_gives_the_sums_over_risk_sets(spread):
    rng = np.random.default_rng(0)
    fit, columns = Hazards(survival(rng), spread * rng.normal(size=30)), rng.normal(size=(30, 3))
    covariance = np.diag(fit.shares.sum(axis=0)) - fit.shares.T @ fit.shares
    np.testing.assert_allclose(fit.hazard, fit.shares.sum(axis=0), atol=1e-10)
    np.testing.assert_allclose(fit.weigh(columns), covariance @ columns, atol=1e-10)


def test_the_null_fit_needs_no_entry_for_each_event_and_sample():
    model = survival(np.random.default_rng(0), n=5000)
    assert peak_bytes(lambda: martingale_residuals(model)) < 5000**2 / 10


def test_a_block_of_permutations_equals_refitting_each():
    rng = np.random.default_rng(0)
    model = survival(rng)
    x = rng.normal(size=(model.n, 300))
    orders = sample_permutations(model, 0).first(5)
    scores, deviations = Cox(x, model).parts(orders)
    for order, score, deviation in zip(orders, scores, deviations, strict=True):
        refitted = Cox(model.residualize(x)[np.argsort(order)], model).parts(model.observed_order)
        np.testing.assert_allclose([score, deviation], np.concatenate(refitted), atol=1e-10)


def test_a_covariate_that_orders_most_events_still_gives_scores():
    rng = np.random.default_rng(1)
    time, early = np.arange(20.0), (np.arange(20) < 8)[:, None] * 1.0
    model = Model("survival", time, np.ones((20, 1)), early, np.zeros(20, int), (), np.ones(20))
    stratified = Model("survival", time, np.ones((20, 1)), early[:, :0], early[:, 0].astype(int), (), np.ones(20))
    x = rng.normal(size=(20, 5))
    np.testing.assert_allclose(cox_scorer(x, model).observed, cox_scorer(x, stratified).observed, atol=1e-6)


def test_the_stratified_global_statistic_has_its_stated_moments():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(60, 20))
    models = (survival(rng, 60, covariates=0, ties=False) for _ in range(800))
    rows = np.concatenate([CoxNull(model).test_genes(model.residualize(x).T[None]) for model in models])
    assert rows[:, 0].mean() == pytest.approx(rows[:, 1].mean(), rel=0.04)
    assert rows[:, 0].std() == pytest.approx(np.sqrt(np.mean(rows[:, 2] ** 2)), rel=0.08)
