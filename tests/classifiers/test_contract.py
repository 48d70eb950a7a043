"""What every classifier promises."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import priorly as pr

NAMES = ["NaiveBayes", "SPODE", "TAN", "AODE", "AutoBayes"]
WORDS = np.array(["the", "a", "loan", "rate", "late", "paid", "bank", "card", "home", "work", "good", "poor"])


def mixed(seed, rows=240):
    """Categories, numbers and sentences that depend on the class and on each other, with gaps."""
    random = np.random.default_rng(seed)
    labels = random.integers(0, 3, rows)
    shape = (labels + (random.random(rows) < 0.3)) % 3
    columns = {
        "shape": np.array(["round", "flat", "方"])[shape],
        "size": labels * 2 + random.normal(size=rows),
        "tone": np.array(["dark", "pale"])[(shape + labels + (random.random(rows) < 0.2)) % 2],
        "weight": shape * 3 + random.normal(size=rows),
        "note": [" ".join(WORDS[random.integers(label, 10 + label, 7)]) for label in labels],
    }
    gaps = {name: pl.Series(random.random(rows) < 0.1) for name in columns}
    table = pl.DataFrame(columns).select(pl.when(~gap).then(name).alias(name) for name, gap in gaps.items())
    return table.with_columns(y=np.array(["a", "b", "c"])[labels])


TABLE, ASKED = mixed(0), mixed(1, 40)
NOVEL = mixed(2, 30).with_columns(shape=pl.lit("oval"), y=pl.lit("ab"), note=pl.col("note") + " zebra")


@pytest.fixture(scope="module", params=NAMES)
def make(request):
    return getattr(pr, request.param)


@pytest.fixture(scope="module")
def fitted(make):
    """Shared by the tests, so none may change it."""
    return make().fit(TABLE, "y")


def copied(model):
    return pickle.loads(pickle.dumps(model))


def assert_same(first, second, asked=ASKED):
    assert first.classes_.tolist() == second.classes_.tolist()
    for table in (asked, NOVEL) if asked is ASKED else (asked,):
        np.testing.assert_allclose(first.predict_proba(table), second.predict_proba(table), atol=1e-9, rtol=0)


def test_all_answers_agree(fitted):
    proba, joints = fitted.predict_proba(ASKED), fitted.predict_joint_log_proba(ASKED)
    assert fitted.score(ASKED, "y") > 0.8
    np.testing.assert_allclose(proba, np.exp(joints) / np.exp(joints).sum(axis=1, keepdims=True))
    np.testing.assert_allclose(np.exp(fitted.predict_log_proba(ASKED)), proba)
    assert fitted.predict(ASKED).tolist() == fitted.classes_[proba.argmax(axis=1)].tolist()
    rows = [{name: cell for name, cell in row.items() if cell is not None} for row in ASKED.to_dicts()]
    np.testing.assert_allclose([list(fitted.predict_proba_one(row).values()) for row in rows], proba, atol=1e-12)
    np.testing.assert_allclose(fitted.predict_proba(ASKED.to_pandas().iloc[:, ::-1]), proba, atol=1e-12)
    assert fitted.predict_proba(ASKED.clear()).shape == (0, 3)


def test_fitting_is_deterministic(make, fitted):
    assert_same(make().fit(TABLE, "y"), fitted)


def test_batches_in_any_order_equal_one_fit(fitted):
    model = fitted.blank()
    assert model.predict_proba_one({"shape": "flat"}) == {}
    for batch in TABLE.sort("y", descending=True).iter_slices(70):
        model.partial_fit(batch, "y")
    assert_same(model, fitted)


def test_single_rows_equal_a_batch(fitted):
    model, rows = copied(fitted), pl.concat([ASKED, NOVEL])
    for row in rows.to_dicts():
        label = row.pop("y")
        model.predict_proba_one(row)
        model.learn_one(row, label)
    assert_same(model, copied(fitted).partial_fit(rows, "y"))


def test_forgetting_undoes_learning_and_leaves_no_trace(fitted):
    model = copied(fitted).partial_fit(NOVEL, "y")
    assert model.classes_.tolist() == ["a", "ab", "b", "c"]
    assert "oval" in repr(model.to_state())
    assert_same(model.forget(NOVEL, "y"), fitted)
    assert "oval" not in repr(model.to_state())
    assert_same(model.forget(TABLE[100:], "y"), fitted.blank().partial_fit(TABLE[:100], "y"))


def test_merging_equals_learning_both(fitted):
    first, second = fitted.blank().partial_fit(TABLE, "y"), fitted.blank().partial_fit(NOVEL, "y")
    both = copied(fitted).partial_fit(NOVEL, "y")
    assert_same(first.merge(second), both)
    assert_same(second.merge(first), both)
    assert_same(first, fitted)


def test_other_schemas_do_not_merge(make, fitted):
    with pytest.raises(pr.InputError, match=r"cannot merge.*blank"):
        fitted.merge(make(columns={"tone": "ignore"}).fit(TABLE, "y"))


def test_a_weight_is_a_repeated_row(fitted):
    weights = np.random.default_rng(0).integers(0, 4, len(TABLE))
    repeated = fitted.blank().partial_fit(TABLE[np.repeat(np.arange(len(TABLE)), weights)], "y")
    assert_same(fitted.blank().partial_fit(TABLE, "y", sample_weight=weights), repeated)
    halves = fitted.blank().partial_fit(pl.concat([TABLE, TABLE]), "y", sample_weight=np.full(2 * len(TABLE), 0.5))
    assert_same(halves, fitted)


@pytest.mark.parametrize(
    "call",
    [
        lambda model: model.forget(TABLE[:5].with_columns(shape=pl.lit("oval")), "y"),
        lambda model: model.forget(pl.concat([TABLE, TABLE]), "y"),
        lambda model: model.partial_fit(NOVEL.with_columns(weight=np.inf), "y"),
        lambda model: model.partial_fit(NOVEL.drop("size"), "y"),
        lambda model: model.learn_one({"shape": "oval", "size": "large"}, "a"),
        lambda model: model.fit(TABLE, "z"),
    ],
)
def test_a_failed_call_changes_nothing(fitted, call):
    model = copied(fitted)
    with pytest.raises(pr.InputError):
        call(model)
    assert_same(model, fitted)


def test_a_saved_or_pickled_model_goes_on_learning(fitted, tmp_path):
    fitted.save(tmp_path / "model.priorly")
    loaded = pr.load(tmp_path / "model.priorly")
    assert type(loaded) is type(fitted)
    assert_same(loaded, fitted)
    assert_same(copied(fitted), fitted)
    assert_same(loaded.partial_fit(NOVEL, "y"), copied(fitted).partial_fit(NOVEL, "y"))
    fitted.blank().save(tmp_path / "blank.priorly")
    assert_same(pr.load(tmp_path / "blank.priorly").partial_fit(TABLE, "y"), fitted)


def test_decisions_have_the_least_risk(fitted):
    losses = np.array([[0, 2, 0.3], [10, 0, 0.3], [1, 1, 0.3]])
    loss = {label: dict(zip("pqr", row, strict=True)) for label, row in zip("abc", losses.tolist(), strict=True)}
    decisions, risks = fitted.decide(ASKED, loss), fitted.predict_proba(ASKED) @ losses
    assert decisions["action"].to_list() == ["pqr"[action] for action in risks.argmin(axis=1)]
    np.testing.assert_allclose(decisions["risk"], risks.min(axis=1))


def test_explanations_sum_to_the_log_odds(fitted):
    for row in [*ASKED.to_dicts(), *NOVEL[:3].to_dicts(), {"size": None}]:
        logs = fitted.predict_log_proba([dict.fromkeys(TABLE.columns) | row])[0]
        worst, rival, best = np.argsort(logs)
        assert fitted.explain(row)["weight"].sum() == pytest.approx(logs[best] - logs[rival], abs=1e-8)
        against = fitted.explain(row, against=fitted.classes_[worst])
        assert against["weight"].sum() == pytest.approx(logs[best] - logs[worst], abs=1e-8)
    assert {"prior", "shape", "size"} <= set(fitted.explain(TABLE.drop_nulls().row(0, named=True))["term"])


def test_the_description_names_the_columns(fitted, capsys):
    fitted.show()
    shown = capsys.readouterr().out
    assert all(name in shown for name in TABLE.columns)


def test_threads_may_learn_and_predict_at_once(fitted):
    model = copied(fitted)

    def work(batch):
        model.partial_fit(batch, "y")
        return model.predict_proba(ASKED).sum(axis=1)

    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_allclose(list(pool.map(work, NOVEL.iter_slices(3))), 1)
    assert_same(model, copied(fitted).partial_fit(NOVEL, "y"))


def test_a_stream_is_not_stuck_with_the_schema_of_its_first_rows(make, fitted, tmp_path):
    model = make()
    for number, row in enumerate(TABLE.to_dicts()):
        model.learn_one({name: cell for name, cell in row.items() if name != "y" and cell is not None}, row["y"])
        if number == 5:
            model.save(tmp_path / "young.priorly")
            model = pr.load(tmp_path / "young.priorly")
    numbers = mixed(3, 400).with_columns(shape=None, tone=None, note=None)
    assert model.score(numbers, "y") > fitted.score(numbers, "y") - 0.05 > 0.6


@pytest.mark.parametrize(
    "table",
    [
        TABLE["size", "y"],
        TABLE["note", "y"],
        TABLE[:1],
        TABLE.filter(y="a"),
        pl.concat([TABLE, NOVEL[:1]]),
        TABLE.with_columns(size=pl.lit(None, pl.Float64), tone=pl.lit(None, pl.String), weight=5.0),
    ],
    ids=["one column", "only text", "one row", "one class", "one row in a class", "columns without values"],
)
def test_odd_tables_are_no_error(make, table):
    np.testing.assert_allclose(make().fit(table, "y").predict_proba(ASKED).sum(axis=1), 1)


def test_cross_validation_equals_refitting(make):
    table, folds = TABLE.drop("note"), np.arange(len(TABLE)) % 3
    proba = pr.cross_validate(make(), table, "y", folds=folds).proba
    for fold in range(3):
        refitted = make().fit(table.filter(folds != fold), "y").predict_proba(table.filter(folds == fold))
        np.testing.assert_allclose(proba[folds == fold], refitted, atol=1e-9)


@pytest.mark.parametrize("shape", [(600, 8), (200, 150)])
def test_shuffled_labels_score_at_chance(make, shape):
    random = np.random.default_rng(0)
    cells, labels = random.normal(size=shape), random.permutation(shape[0]) % 2
    cells[:, ::2] = random.integers(0, 3, cells[:, ::2].shape)
    model = make(columns=dict.fromkeys(range(0, shape[1], 2), "categorical"))
    assert pr.cross_validate(model, cells, labels, folds=4).accuracy == pytest.approx(0.5, abs=1.5 / shape[0] ** 0.5)


def test_it_serves_in_a_pipeline_and_a_search(make):
    table = TABLE.drop_nulls()
    pipeline = make_pipeline(StandardScaler(), clone(make()))
    search = GridSearchCV(pipeline, {f"{make.__name__.lower()}__columns": [None, "gaussian"]}, cv=2)
    assert search.fit(table["size", "weight"].to_numpy(), table["y"].to_numpy()).best_score_ > 0.7


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_scikit_learns_checks(make):
    results = check_estimator(make(), on_fail=None, on_skip=None)
    assert len(results) > 40
    assert {each["check_name"]: each["exception"] for each in results if each["status"] == "failed"} == {}
