"""Cross-validation against refitting, and its figures against scikit-learn's."""

import numpy as np
import polars as pl
import pytest
from sklearn import metrics

import priorly as pr
from tests.shared import PROJECT, shared

LOANS = pr.read_table(PROJECT / "examples" / "loans.csv").drop("loan_id")
LOSS = {"default": {"lend": 10, "review": 1, "refuse": 0}, "repaid": {"lend": 0, "review": 0.5, "refuse": 2}}


def refitted(model, table, folds):
    classes = sorted(set(table["outcome"]))
    proba = np.zeros((len(table), len(classes)))
    for fold in set(folds):
        model.fit(table.filter(folds != fold), "outcome")
        places = np.ix_(folds == fold, [classes.index(label) for label in model.classes_])
        proba[places] = model.predict_proba(table.filter(folds == fold))
    return proba


@pytest.mark.parametrize("folds", [2, 10, 25, "loo", np.arange(60) % 3 * 7])
@pytest.mark.parametrize("model", [pr.NaiveBayes(), pr.NaiveBayes(0.5, columns={"age": "binned"})], ids=repr)
def test_the_same_numbers_as_refitting(model, folds):
    rare = {"outcome": "appealed", "job": "pilot"}
    table = LOANS[:60].with_columns(
        *(LOANS[name][:60].scatter(0, value) for name, value in rare.items()),
        LOANS["amount"][:60].scatter(1, 10**13),
        __weight__=np.linspace(0.5, 2, 60),
    )
    result = pr.cross_validate(model, table, "outcome", folds)
    np.testing.assert_allclose(result.proba, refitted(model, table, result.folds), atol=1e-9)


def test_folds_are_stratified_and_seeded():
    folds = [pr.cross_validate(pr.NaiveBayes(), LOANS, "outcome", 7, seed=seed).folds for seed in (0, 0, 1)]
    assert (folds[0] == folds[1]).all()
    assert (folds[0] != folds[2]).any()
    assert np.ptp(np.bincount(folds[0][LOANS["outcome"] == "default"])) <= 1
    assert np.ptp(np.bincount(folds[0])) <= 1


def test_copies_of_a_row_share_a_fold():
    folds = pr.cross_validate(pr.NaiveBayes(), pl.concat([LOANS[:100]] * 3), "outcome").folds.reshape(3, 100)
    assert (folds == folds[0]).all()


@pytest.mark.parametrize("weights", [None, np.linspace(0.1, 3, len(LOANS))])
def test_the_figures_equal_scikit_learns(weights):
    table = LOANS.select("job", "home", "outcome")
    result = pr.cross_validate(pr.NaiveBayes(), table, "outcome", sample_weight=weights, loss=LOSS)
    y, said, given = (
        table["outcome"].to_numpy(),
        result.classes[result.proba.argmax(axis=1)],
        {"sample_weight": weights},
    )
    assert result.accuracy == pytest.approx(metrics.accuracy_score(y, said, **given))
    assert result.log_loss == pytest.approx(metrics.log_loss(y, result.proba, **given))
    assert result.auc == pytest.approx(metrics.roc_auc_score(y, result.proba[:, 1], **given))
    assert result.baseline == pytest.approx(np.average(y == "repaid", weights=weights))
    np.testing.assert_allclose(result.confusion, metrics.confusion_matrix(y, said, **given))
    precision, recall, _, _ = metrics.precision_recall_fscore_support(y, said, **given)
    assert [*result.precision.values(), *result.recall.values()] == pytest.approx([*precision, *recall])
    actions = [
        min(LOSS["repaid"], key=lambda a: p * LOSS["default"][a] + q * LOSS["repaid"][a]) for p, q in result.proba
    ]
    plain = ["lend" if label == "repaid" else "refuse" for label in said]
    for name, taken in (("mean_loss", actions), ("most_probable_loss", plain)):
        losses = [LOSS[truth][action] for truth, action in zip(y, taken, strict=True)]
        assert result.to_dict()[name] == pytest.approx(np.average(losses, weights=weights))


def test_a_test_table_may_have_a_class_that_the_model_lacks():
    model = pr.NaiveBayes().fit([{"x": "p"}, {"x": "q"}], ["a", "c"])
    result = pr.evaluate(model, [{"x": "p"}, {"x": "p"}], ["a", "b"])
    assert result.confusion.tolist() == [[1, 0, 0], [1, 0, 0], [0, 0, 0]]
    assert result.precision == {"a": 0.5, "b": None, "c": None}
    assert np.isfinite(result.log_loss)


@pytest.mark.parametrize(
    ("y", "folds", "message"),
    [
        ("aaaa", 2, "one class"),
        ("aabb", 1, "from 2 up"),
        ("aabb", [0, 1], "4 rows but 2"),
        ("aabb", [1] * 4, "one fold"),
    ],
)
def test_bad_input(y, folds, message):
    with pytest.raises(pr.InputError, match=message):
        pr.cross_validate(pr.NaiveBayes(), np.eye(4), list(y), folds)


def test_iris_as_the_textbooks_have_it():
    assert pr.cross_validate(pr.NaiveBayes(), shared("tables/iris.arff"), "class", "loo").accuracy == pytest.approx(
        143 / 150
    )
