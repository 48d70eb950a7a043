import itertools
import math

import numpy as np
import polars as pl
import pytest

import priorly as pr
from priorly.distributions.dependence import counts
from priorly.distributions.dependence.parent import held_out_losses
from tests.shared import PROJECT, shared

DAY = {"outlook": "sunny", "temperature": "cool", "humidity": "high", "windy": True}


@pytest.fixture(scope="module")
def weather():
    return pr.read_table(PROJECT / "examples" / "weather.csv")


@pytest.mark.parametrize(
    ("model", "no"),
    [
        (pr.SPODE("outlook"), 0.587156),
        (pr.SPODE("humidity"), 0.821168),
        (pr.AODE(), 0.627275),
        (pr.AODE(min_count=6), 0.679319),
        (pr.AODE(min_count=99), 0.735314),
        (pr.TAN("outlook"), 0.4),
        (pr.TAN(), 0.4),
    ],
    ids=repr,
)
def test_the_weather_day(weather, model, no):
    assert model.fit(weather, "play").predict_proba_one(DAY)["no"] == pytest.approx(no, abs=1e-6)


def test_the_tree_is_shown_with_its_mutual_informations(weather, capsys):
    model = pr.TAN().fit(weather, "play")
    assert model.parents_ == {"outlook": None, "temperature": "outlook", "humidity": "temperature", "windy": "outlook"}
    information = {row[0]: row[2] for row in model.describe()[1].rows}
    assert (information["temperature"], information["windy"]) == pytest.approx((0.290840, 0.216090), abs=1e-6)
    pr.SPODE("Humidity").fit(weather, "play").show()
    assert "Super-parent: humidity" in capsys.readouterr().out


def gappy(seed, rows=120):
    random = np.random.default_rng(seed)
    labels = random.integers(0, 3, rows)
    cells = (random.integers(0, 2, (rows, 4)).cumsum(axis=1) + labels[:, None] * [1, 0, 1, 2]) % [2, 3, 4, 3] * 1.0
    cells[random.random(cells.shape) < 0.25] = np.nan
    return cells, labels


class Textbook:
    """The formulas, by counting rows and enumerating missing cells."""

    def __init__(self, cells, labels, alpha):
        self.cells, self.labels, self.alpha = cells, labels, alpha
        self.present = ~np.isnan(cells)
        self.values = [np.unique(column[~np.isnan(column)]) for column in cells.T]

    def given(self, row, column, parent):
        rows = self.present[:, column] & (True if parent is None else self.cells[:, parent] == row[parent])
        hits = np.bincount(self.labels[rows & (self.cells[:, column] == row[column])], minlength=3)
        return (hits + self.alpha) / (
            np.bincount(self.labels[rows], minlength=3) + self.alpha * len(self.values[column])
        )

    def completions(self, row):
        choices = [[cell] if cell in values else values for cell, values in zip(row, self.values, strict=True)]
        return itertools.product(*choices)

    def tree(self, row, parents):
        prior = (np.bincount(self.labels) + self.alpha) / (len(self.labels) + 3 * self.alpha)
        return prior * sum(
            math.prod(self.given(full, *family) for family in enumerate(parents)) for full in self.completions(row)
        )

    def spode(self, row, parent):
        total = self.present[:, parent].sum() + self.alpha * 3 * len(self.values[parent])
        return sum(
            (np.bincount(self.labels[self.cells[:, parent] == full[parent]], minlength=3) + self.alpha)
            / total
            * math.prod(self.given(full, column, parent) for column in range(4) if column != parent)
            for full in self.completions(row)
        )

    def aode(self, row, least):
        joints = [self.spode(row, i) for i in range(4) if (self.cells[:, i] == row[i]).sum() >= least]
        return np.mean(joints, axis=0) if joints else self.tree(row, [None] * 4)


@pytest.mark.parametrize("seed", range(3))
def test_joints_follow_the_formulas_with_gaps_and_unseen_values(seed):
    (cells, labels), asked, alpha = gappy(seed), gappy(seed + 10, 15)[0], [1, 0.5, 2][seed]
    asked[0], asked[1, seed] = np.nan, 77
    textbook, options = Textbook(cells, labels, alpha), {"alpha": alpha, "columns": "categorical"}
    tan = pr.TAN(seed, **options).fit(cells, labels)
    parents = [None if (name := tan.parents_[f"column_{j}"]) is None else int(name[-1]) - 1 for j in range(1, 5)]
    assert parents[seed] is None
    for model, formula in [
        (tan, lambda row: textbook.tree(row, parents)),
        (pr.SPODE(seed, **options).fit(cells, labels), lambda row: textbook.spode(row, seed)),
        (pr.AODE(30, **options).fit(cells, labels), lambda row: textbook.aode(row, 30)),
    ]:
        np.testing.assert_allclose(np.exp(model.predict_joint_log_proba(asked)), list(map(formula, asked)))


def test_aode_scores_a_long_table_as_it_scores_its_rows():
    (cells, labels), asked = gappy(0, 9000), gappy(1, 9000)[0]
    model = pr.AODE(min_count=2000, columns="categorical").fit(cells, labels)
    pieces = [model.predict_joint_log_proba(piece) for piece in np.split(asked, 18)]
    np.testing.assert_allclose(model.predict_joint_log_proba(asked), np.vstack(pieces))


def test_the_parent_is_judged_by_true_leave_one_out_loss():
    cells, labels = gappy(0, 60)
    codes = np.ascontiguousarray(np.nan_to_num(cells, nan=-1).T, np.int32)
    losses = held_out_losses(codes, np.array([2, 3, 4, 3]), labels.astype(np.int32), np.ones(60), 3, 1.0, np.arange(4))
    expected = np.zeros(4)
    for row, parent in itertools.product(range(60), range(4)):
        joint = Textbook(np.delete(cells, row, 0), np.delete(labels, row), 1).spode(cells[row], parent)
        expected[parent] -= np.log(joint[labels[row]] / joint.sum()) / 60
    np.testing.assert_allclose(losses, expected)
    assert pr.SPODE(columns="categorical").fit(cells, labels).parent_ == f"column_{expected.argmin() + 1}"


def test_numbers_are_binned_unless_given_another_kind():
    table = pr.read_table(shared("tables/titanic-train.csv"))
    model = pr.TAN(columns={"Fare": "gaussian"}).fit(table, "Survived")
    kinds = model.kinds_
    assert [kinds[name] for name in ("Age", "Fare", "Sex", "Name")] == ["binned", "gaussian", "categorical", "text"]
    assert model.score(table) > 0.8


@pytest.mark.parametrize("make", [pr.SPODE, pr.TAN])
def test_a_bad_parent_or_root_is_named(weather, make):
    with pytest.raises(pr.InputError, match="Did you mean 'outlook'"):
        make("outlok").fit(weather, "play")
    with pytest.raises(pr.InputError, match="target"):
        make("play").fit(weather, "play")
    with pytest.raises(pr.InputError, match="its kind is gaussian"):
        make("x", columns={"x": "gaussian"}).fit(weather.with_columns(x=1.5), "play")


@pytest.mark.parametrize("make", [pr.SPODE, pr.TAN, pr.AODE])
def test_one_column_is_naive_and_an_empty_column_is_nothing(weather, make):
    options = {"columns": {"empty": "categorical"}}
    with_empty = weather.select(pl.lit(None, pl.String).alias("empty"), pl.all())
    expected = make().fit(weather, "play").predict_proba(weather)
    np.testing.assert_allclose(make(**options).fit(with_empty, "play").predict_proba(with_empty), expected)
    assert make().fit(weather["outlook", "play"], "play").predict_one({"outlook": "overcast"}) == "yes"


@pytest.mark.parametrize("make", [pr.TAN, pr.AODE, lambda **options: pr.SPODE("user", **options)])
def test_pair_tables_past_the_limit_are_refused(make):
    table = pl.DataFrame({"user": np.arange(9000), "item": np.arange(9000), "y": np.arange(9000) % 2})
    with pytest.raises(pr.InputError, match=r"past the limit of 512 MB.*'user'.*AutoBayes"):
        make(columns="categorical").fit(table, "y")


def test_a_refused_batch_leaves_the_model_as_it_was(weather, monkeypatch):
    model = pr.AODE().fit(weather, "play")
    before = model.predict_proba(weather)
    monkeypatch.setattr(counts, "MAX_BYTES", 5000)
    flood = pl.concat([weather] * 9).with_columns(outlook=pl.int_range(pl.len()).cast(pl.String))
    with pytest.raises(pr.InputError, match="outlook"):
        model.partial_fit(flood)
    np.testing.assert_array_equal(model.predict_proba(weather), before)
    model.partial_fit(weather)


@pytest.mark.parametrize("make", [pr.TAN, pr.AODE, lambda: pr.SPODE("outlook")])
def test_a_column_that_comes_late_is_paired_like_the_others(weather, make):
    model = make().fit(weather.drop("windy"), "play")
    for row in weather.to_dicts():
        model.learn_one({name: row[name] for name in DAY}, row["play"])
    whole = make().fit(pl.concat([weather.with_columns(windy=None), weather], how="vertical_relaxed"), "play")
    np.testing.assert_allclose(model.predict_proba(weather), whole.predict_proba(weather))


@pytest.mark.parametrize("make", [pr.SPODE, pr.TAN, pr.AODE])
def test_without_smoothing_nothing_is_nan(weather, make):
    model = make(alpha=0).fit(weather, "play")
    assert np.isfinite(model.predict_proba(weather)).all()
    for row in weather.to_dicts():
        assert not model.explain(row)["weight"].is_nan().any()


def test_models_with_other_parents_do_not_merge(weather):
    first = pr.SPODE().fit(weather, "play")
    others = weather.with_columns(play=(pl.col("windy") ^ (pl.col("temperature") == "mild")).cast(pl.String))
    second = pr.SPODE().fit(others, "play")
    assert first.parent_ != second.parent_
    with pytest.raises(pr.InputError, match=r"the parent.*blank"):
        first.merge(second)
