import numpy as np
import polars as pl
import pytest

import priorly as pr
from priorly.data.streams import sampling
from priorly.evaluation.streaming import Dealer
from tests.streams import mixed, streamed

pytestmark = pytest.mark.usefixtures("small_sample")

ROWS = mixed()
LOSS = {label: {"act": float(label == "a"), "wait": 0.3} for label in "abc"}


@pytest.fixture
def folds_of(monkeypatch):
    """Each position's fold, as it is dealt."""
    dealt, seen = Dealer.dealt, {}

    def recording(self, examples, positions):
        folds = dealt(self, examples, positions)
        assert all(seen.setdefault(at, fold) == fold for at, fold in zip(positions.tolist(), folds, strict=True))
        return folds

    monkeypatch.setattr(Dealer, "dealt", recording)
    return lambda: np.array([seen[at] for at in sorted(seen)])


def assert_same_figures(ours, theirs):
    assert (ours.rows, ours.classes.tolist()) == (theirs.rows, theirs.classes.tolist())
    np.testing.assert_array_equal(ours.confusion, theirs.confusion)
    for name in ("log_loss", "mean_loss", "auc"):
        assert getattr(ours, name) == pytest.approx(getattr(theirs, name), abs=1e-9)


@pytest.mark.parametrize("known", ["abc", "ab"])
def test_a_held_out_stream_gives_the_figures_of_all_rows(tmp_path, known):
    model = pr.NaiveBayes().fit(mixed(500, seed=1).filter(pl.col("label").is_in(list(known))), "label")
    rows = ROWS.sort("label")
    stream = streamed(rows, tmp_path / "t.csv")
    ours, whole = pr.evaluate(model, stream, loss=LOSS), pr.evaluate(model, rows, loss=LOSS)
    assert_same_figures(ours, whole)
    assert len(ours.proba) == ours.examples.rows.table.rows == sampling.SAMPLE_ROWS
    np.testing.assert_array_equal(ours.proba, whole.proba[stream.sample().positions])
    assert "t.csv, line" in ours.hardest.mistakes()[0].place


@pytest.mark.parametrize("folds", [2, 5])
def test_folds_equal_the_same_folds_in_memory(tmp_path, folds_of, folds):
    rows = ROWS.with_columns(ROWS["label"].clone().scatter(3991, "rare")).filter(pl.col("label") != "c")
    ours = pr.cross_validate(pr.NaiveBayes(), streamed(rows, tmp_path / "t.csv"), "label", folds)
    assert_same_figures(ours, pr.cross_validate(pr.NaiveBayes(), rows, "label", folds_of()))
    assert np.bincount(folds_of()).min() > 0.85 * rows.height / folds


@pytest.mark.parametrize("make", [pr.NaiveBayes, pr.TAN, pr.AutoBayes])
def test_tuned_models_score_about_as_in_memory(tmp_path, make):
    rows = mixed(3000, text=True).sort("label")
    ours = pr.cross_validate(make(), streamed(rows, tmp_path / "t.csv"), "label", 4)
    whole = pr.cross_validate(make(), rows, "label", 4)
    assert (ours.rows, ours.kinds) == (3000, whole.kinds)
    assert ours.log_loss == pytest.approx(whole.log_loss, abs=0.03)


def test_no_folds_labels_choose_its_schema(tmp_path, monkeypatch):
    """Of many columns of noise, some always seem to tell the sample's labels."""
    monkeypatch.setattr(sampling, "SAMPLE_ROWS", 399)
    random = np.random.default_rng(0)
    noise = pl.DataFrame(random.normal(size=(400, 60)).round(2)).with_columns(label=random.integers(2, size=400))
    assert pr.cross_validate(pr.AutoBayes(), streamed(noise, tmp_path / "t.csv"), "label", 4).log_loss > 0.68


def test_copies_stay_in_one_fold(tmp_path, folds_of):
    once = ROWS.drop_nulls().head(1500).with_columns(other=np.random.default_rng(0).random(1500).round(6))
    pr.cross_validate(pr.NaiveBayes(), streamed(pl.concat([once, once]), tmp_path / "t.csv"), "label")
    np.testing.assert_array_equal(*folds_of().reshape(2, -1))


def test_rows_that_repeat_by_chance_are_dealt_apart(tmp_path):
    rows = ROWS.select("colour", "label")
    results = [
        pr.cross_validate(pr.NaiveBayes(), streamed(rows, tmp_path / "t.csv"), "label", seed=s) for s in (0, 0, 1)
    ]
    assert results[0].log_loss == results[1].log_loss != results[2].log_loss
    assert results[0].log_loss == pytest.approx(pr.cross_validate(pr.NaiveBayes(), rows, "label").log_loss, abs=0.005)


def test_one_class_is_refused(tmp_path):
    with pytest.raises(pr.InputError, match="one class"):
        pr.cross_validate(pr.NaiveBayes(), streamed(ROWS.with_columns(label=pl.lit("a")), tmp_path / "t.csv"), "label")
