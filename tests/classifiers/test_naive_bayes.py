"""Naive Bayes against worked values and against peers."""

import numpy as np
import polars as pl
import pytest
from scipy import sparse, stats
from scipy.special import softmax
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import BernoulliNB, CategoricalNB, GaussianNB, MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import priorly as pr
from tests.shared import PROJECT, shared

WEATHER = PROJECT / "examples" / "weather.csv"
DAY = {"outlook": "sunny", "temperature": "cool", "humidity": "high", "windy": True}


def fitted(columns=None, alpha=1.0, **cells_by_class):
    rows = [cell if isinstance(cell, tuple) else (cell,) for cells in cells_by_class.values() for cell in cells]
    labels = [label for label, cells in cells_by_class.items() for _ in cells]
    return pr.NaiveBayes(alpha, "empirical", columns).fit([dict(zip("xy", row, strict=False)) for row in rows], labels)


def chance_of_a(model, *cells):
    return model.predict_proba_one(dict(zip("xy", cells, strict=False)))["a"]


def test_the_weather_day():
    model = pr.NaiveBayes().fit(WEATHER, "play")
    assert np.exp(model.predict_joint_log_proba(DAY))[0] == pytest.approx([15 / 784, 5 / 726])
    assert model.predict_proba_one(DAY)["no"] == pytest.approx(0.735314, abs=1e-6)
    assert model.predict_proba_one(DAY | {"windy": "TRUE"})["no"] == pytest.approx(0.735314, abs=1e-6)
    assert model.predict_proba_one(DAY | {"outlook": None})["no"] == pytest.approx(0.581420, abs=1e-6)
    assert model.predict_proba_one({}) == pytest.approx({"no": 6 / 16, "yes": 10 / 16})
    assert model.score(WEATHER, "play") == pytest.approx(13 / 14)


@pytest.mark.parametrize(
    ("alpha", "ddof", "good", "bad"), [(0, 1, 0.0523787, 6.85842e-5), (1, 0, 0.0218012, 4.91583e-5)]
)
def test_the_first_watermelon(alpha, ddof, good, bad):
    table = pr.read_table(shared("tables/watermelon3.csv"))
    with pytest.warns(pr.Notice, match="编号"):
        model = pr.NaiveBayes(alpha, columns=dict.fromkeys(["密度", "含糖率"], pr.Gaussian(ddof))).fit(table, "好瓜")
    joint = dict(zip(model.classes_, np.exp(model.predict_joint_log_proba(table[:1]))[0], strict=True))
    assert joint == pytest.approx({"是": good, "否": bad}, rel=1e-5)


def test_a_category_beside_a_number():
    model = fitted(a=[("red", 1), ("red", 3)], b=[("blue", 4), ("blue", 6), ("blue", 8)])
    assert chance_of_a(model, "red", 3.5) == pytest.approx(0.810549, abs=1e-6)


def test_a_missing_number_is_left_out():
    model = fitted(a=[1, 3, np.nan], b=[4, 6])
    assert [chance_of_a(model, 3.5), chance_of_a(model, np.nan)] == pytest.approx([0.6, 0.6])


def test_an_unseen_value_is_left_out_and_told_once(recwarn):
    model = fitted(a=["p", "p"], b=["q", "r", "r"])
    with pytest.warns(pr.Notice) as told:
        assert [chance_of_a(model, "s"), chance_of_a(model, "t")] == pytest.approx([0.4, 0.4])
    assert ["'s'" in str(notice.message) for notice in told] == [True]


def test_a_constant_column_is_no_evidence():
    assert chance_of_a(fitted(a=[5], b=[5, 5, 5]), 7) == pytest.approx(0.25)
    assert chance_of_a(fitted(a=[0.1 + 0.2], b=[0.3, 0.3, 0.3]), 0.3) == pytest.approx(0.25)


@pytest.mark.parametrize("k", [1e-100, 1e-9, 1, 1e9, 1e100])
def test_units_never_matter(k):
    model = fitted(a=[(0.001, k), (0.003, 3 * k)], b=[(0.007, k), (0.009, 3 * k)])
    assert np.subtract(*model.predict_log_proba({"x": 0.002, "y": 2 * k})[0]) == pytest.approx(18)


def test_a_class_with_spread_keeps_its_own_variance():
    whole = fitted(a=[0, 1], b=[2, 3], c=[1e6, -1e6])
    grown = fitted(a=[0, 1], b=[2, 3]).partial_fit([{"x": 1e6}, {"x": -1e6}], ["c", "c"])
    assert [chance_of_a(whole, 0.5), chance_of_a(grown, 0.5)] == pytest.approx([0.9997, 0.9997], abs=5e-5)


def test_a_class_without_spread_borrows_a_variance():
    model = fitted(a=[2, 2], b=[1, 5])
    densities = stats.norm.pdf(2.01, [2, 3], [np.sqrt(np.var([2, 2, 1, 5]) / 3), 2])
    assert chance_of_a(model, 2.01) == pytest.approx(densities[0] / densities.sum())
    assert model.predict([{"x": 2}, {"x": 2.01}]).tolist() == ["a", "a"]


def test_a_class_without_values_takes_the_columns_mean_and_variance():
    densities = stats.norm.pdf(2, [4, 2, 6], [np.std([1, 3, 5, 7]), 1, 1])
    model = fitted(a=[None, None], b=[1, 3], c=[5, 7])
    assert chance_of_a(model, 2) == pytest.approx(densities[0] / densities.sum())


@pytest.mark.parametrize("unit", [1, 1e-100])
@pytest.mark.parametrize("far", [60, 1e17, 1e149])
def test_a_far_value_does_not_underflow(far, unit):
    model = fitted(a=[0, unit], b=[2 * unit, 3 * unit])
    assert [chance_of_a(model, far), chance_of_a(model, -far)] == [pytest.approx(0), pytest.approx(1)]


def test_a_row_that_every_class_rules_out_is_named():
    model = fitted(alpha=0, a=[("p", "u")], b=[("q", "v")])
    with pytest.raises(pr.ImpossibleEvidence, match="row 2"):
        model.predict_proba([{"x": "p", "y": "u"}, {"x": "p", "y": "v"}])


def test_declared_values_count_without_rows():
    table = pl.DataFrame({"x": pl.Series(["lo", "lo", "hi"], dtype=pl.Enum(["lo", "mid", "hi"]))})
    joint = pr.NaiveBayes(prior="uniform").fit(table, ["a", "a", "b"]).predict_joint_log_proba({"x": "mid"})
    assert np.exp(joint)[0] == pytest.approx([1 / 2 * 1 / 5, 1 / 2 * 1 / 4])


@pytest.mark.parametrize(("prior", "no"), [("empirical", 5 / 14), ("uniform", 0.5), ({"yes": 0.1, "no": 0.9}, 0.9)])
def test_priors(prior, no):
    assert pr.NaiveBayes(prior=prior).fit(WEATHER, "play").predict_proba_one({})["no"] == pytest.approx(no)


@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, np.float32, sparse.csr_array, sparse.coo_matrix])
@pytest.mark.parametrize(
    ("kind", "peer"),
    [
        ("gaussian", GaussianNB(var_smoothing=0)),
        ("categorical", CategoricalNB(alpha=0.5)),
        ("multinomial", MultinomialNB(alpha=0.5)),
        ("bernoulli", BernoulliNB(alpha=0.5)),
    ],
)
def test_equals_scikit_learn(kind, peer, form):
    rng = np.random.default_rng(0)
    y = rng.integers(5, size=30_000)
    X, weights = rng.binomial(3, rng.uniform(0.1, 0.6, (5, 20))[y]), rng.uniform(0, 2, len(y))
    ours = pr.NaiveBayes(0.5, "empirical", kind).fit(form(X), y, weights)
    peer.fit(X, y, weights)
    np.testing.assert_allclose(ours.predict_joint_log_proba(form(X)), peer.predict_joint_log_proba(X), atol=1e-9)
    np.testing.assert_allclose(ours.predict_log_proba(form(X)), peer.predict_log_proba(X), atol=1e-9)
    np.testing.assert_array_equal(ours.predict(form(X)), peer.predict(X))


def test_lognormal_and_poisson_equal_their_densities():
    model = fitted({"x": "lognormal", "y": "poisson"}, 0, a=[(1, 0), (4, 3)], b=[(8, 4), (32, 300)])
    densities = stats.lognorm.logpdf(5, np.log(2), scale=[2, 16]) + stats.poisson.logpmf(7, [1.5, 152])
    assert model.predict_joint_log_proba({"x": 5, "y": 7})[0] == pytest.approx(densities + np.log(0.5))


def test_bernoulli_leaves_gaps_out_and_keeps_zero_factors():
    model = fitted("bernoulli", 0, a=[(1, 1), (1, 0), (None, 0)], b=[(0, 1), (1, 1)])
    assert chance_of_a(model, 1, 1) == pytest.approx(softmax(np.log([3 / 5 * 1 / 3, 2 / 5 * 1 / 2]))[0])
    assert [chance_of_a(model, 0, None), chance_of_a(model, None, 0)] == [0, 1]


def test_works_in_a_pipeline_and_a_grid_search():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=200)
    X = rng.normal(3 * y[:, None], 1, (200, 2))
    grid = {"naivebayes__prior": [{0: 1e-30, 1: 1.0}, "uniform"]}
    search = GridSearchCV(make_pipeline(StandardScaler(), pr.NaiveBayes()), grid).fit(X, y)
    assert search.best_params_ == {"naivebayes__prior": "uniform"}
    assert search.best_score_ > 0.95


def test_adult():
    model = pr.NaiveBayes().fit(shared("tables/adult-train.arff.gz"), "class")
    assert model.score(shared("tables/adult-test.arff.gz")) == pytest.approx(0.83, abs=0.005)
