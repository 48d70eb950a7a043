import gzip
import warnings

import numpy as np
import polars as pl
import pytest

import priorly as pr
from priorly.data.files import TableStream
from priorly.data.streams import local
from priorly.data.streams.local import FileStream, LazyStream
from tests.streams import assert_alike, mixed, streamed

pytestmark = pytest.mark.usefixtures("small_sample")

ROWS, WITH_TEXT = mixed(), mixed(text=True)
MODELS = [pr.NaiveBayes, pr.SPODE, pr.TAN, pr.AODE, pr.AutoBayes]


def in_memory(model, frame, **more):
    return model.blank().partial_fit(frame, "label", **more)


def passes(stream, monkeypatch):
    titles, scan = [], stream.scan
    monkeypatch.setattr(stream, "scan", lambda title, consume: titles.append(title) or scan(title, consume))
    return titles


@pytest.mark.parametrize("make", MODELS)
def test_a_file_sorted_by_class_gives_the_model_of_all_its_rows(tmp_path, make):
    model = make().fit(streamed(WITH_TEXT.sort("label"), tmp_path / "t.csv"), "label")
    assert_alike(model, in_memory(model, WITH_TEXT), WITH_TEXT)
    fresh = mixed(2000, seed=1, text=True)
    ours, whole = (pr.evaluate(each, fresh).log_loss for each in (model, make().fit(WITH_TEXT, "label")))
    assert ours < whole + 0.02


@pytest.mark.parametrize("make", MODELS)
def test_where_the_sample_is_everything_the_schema_is_the_same_too(tmp_path, make):
    few = WITH_TEXT.head(700)
    assert_alike(make().fit(streamed(few, tmp_path / "t.csv"), "label"), make().fit(few, "label"), WITH_TEXT)


@pytest.mark.parametrize("suffix", [".csv", ".jsonl", ".parquet"])
def test_naive_bayes_takes_one_pass(tmp_path, monkeypatch, suffix):
    titles = passes(stream := streamed(ROWS.sort("label"), tmp_path / f"t{suffix}"), monkeypatch)
    assert_alike(pr.NaiveBayes().fit(stream, "label"), pr.NaiveBayes().fit(ROWS, "label"), ROWS)
    assert titles == ["Counting"]


def test_gzipped_parts_and_lazy_frames(tmp_path, monkeypatch):
    monkeypatch.setattr(local, "_LAZY_ROWS", 100)
    monkeypatch.setattr(local, "BATCH_BYTES", 8000)
    for number, part in enumerate(ROWS.iter_slices(1500)):
        (tmp_path / f"{number}.csv.gz").write_bytes(gzip.compress(part.write_csv().encode()))
    expected = pr.NaiveBayes().fit(ROWS, "label")
    for stream in (FileStream(TableStream(tmp_path / "*.gz", batch_bytes=8000)), LazyStream(ROWS.lazy())):
        assert_alike(pr.NaiveBayes().fit(stream, "label"), expected, ROWS)


LATE = {
    "numbers, then words": ["1", "2"] * 1990 + ["many"] * 20,
    "whole numbers, then decimals": ["1", "2"] * 1990 + ["2.5"] * 20,
    "nothing, then words": [None] * 3000 + ["up", "down"] * 500,
    "nothing, but for rows that the sample lacks": [None] * 3997 + ["up", "down", None],
    "one word, then sentences": ["none"] * 1000 + [f"this is the long note {row} of many" for row in range(3000)],
    "distinct codes that come again": [f"k{row % 500}x" for row in range(4000)],
    "one case, then several": ["AA"] * 3000 + ["Aa", "aa"] * 500,
    "row numbers": [str(row + 1000) for row in range(4000)],
    "shuffled row numbers": [str(row) for row in np.random.default_rng(0).permutation(4000)],
    "a rising measurement": [str(3 * row) for row in range(4000)],
}


@pytest.mark.parametrize("case", LATE)
def test_kinds_are_those_of_the_whole_file(tmp_path, case):
    stream = streamed(ROWS.with_columns(late=pl.Series(LATE[case], dtype=pl.String)), path := tmp_path / "t.csv")
    model, table = pr.NaiveBayes().fit(stream, "label"), pr.read_table(path)
    assert model.kinds_ == pr.NaiveBayes().fit(table, "label").kinds_
    assert_alike(model, in_memory(model, table), table)


def test_a_column_that_first_comes_late_can_be_given_a_kind(tmp_path):
    path = tmp_path / "t.jsonl"
    path.write_text(ROWS.head(3000).write_ndjson() + ROWS.tail(1000).with_columns(late=pl.col("count")).write_ndjson())
    model = pr.NaiveBayes(columns={"late": "poisson"}).fit(TableStream(path, batch_bytes=16_000), "label")
    assert_alike(model, pr.NaiveBayes(columns={"late": "poisson"}).fit(path, "label"), pr.read_table(path))


@pytest.mark.parametrize("make", [pr.NaiveBayes, pr.TAN, pr.AutoBayes])
def test_a_class_that_the_sample_lacks_joins(tmp_path, make):
    rows = WITH_TEXT.with_columns(WITH_TEXT["label"].clone().scatter(3998, "aa"))
    model = make().fit(stream := streamed(rows, tmp_path / "t.csv"), "label")
    assert "aa" not in stream.sample().table.cells("label")
    assert model.classes_.tolist() == ["a", "aa", "b", "c"]
    assert_alike(model, in_memory(model, rows), rows)


@pytest.mark.parametrize("make", [pr.NaiveBayes, pr.AODE])
def test_unlabelled_rows_are_told_of_once(tmp_path, make):
    rows = ROWS.with_columns(ROWS["label"].clone().scatter([*range(1500), 2500, 3999], None), w=pl.col("count") / 2)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model = make().fit(streamed(rows, tmp_path / "t.csv"), "label", sample_weight="w")
    assert [str(each.message) for each in caught] == ["Skipped 1,502 rows without a label."]
    assert_alike(model, in_memory(model, rows, sample_weight="w"), rows)


@pytest.mark.filterwarnings("error::priorly.Notice")
def test_the_later_classes_of_a_sorted_file_cause_no_notice(tmp_path):
    rows = ROWS.with_columns(label=pl.int_range(pl.len()) // 100)
    stream = FileStream(TableStream(streamed(rows, tmp_path / "t.csv").files.name, batch_bytes=3000))
    assert len(pr.NaiveBayes().fit(stream, "label").classes_) == 40


def test_a_rare_class_has_its_say_in_the_bins(tmp_path, monkeypatch):
    monkeypatch.setattr("priorly.data.streams.sampling.SAMPLE_ROWS", 1000)
    sizes = np.random.default_rng(0).random(20_000).round(5)
    rows = pl.DataFrame({"size": sizes, "label": (sizes > 0.5) & (sizes < 0.503)})
    model = pr.NaiveBayes(columns="binned").fit(stream := streamed(rows, tmp_path / "t.csv"), "label")
    assert 0 < sum(stream.sample().table.cells("label")) < 8
    assert model.predict(rows.filter("label")).mean() > 0.9
    assert_alike(model, in_memory(model, rows), rows)


def test_where_few_rows_have_labels_the_sample_is_of_those(tmp_path):
    rows = ROWS.with_columns(label=pl.when(pl.int_range(pl.len()) % 20 == 0).then("label"))
    stream = streamed(rows, tmp_path / "t.csv")
    assert_alike(pr.AutoBayes().fit(stream, "label"), pr.AutoBayes().fit(rows, "label"), ROWS)
    assert pr.cross_validate(pr.NaiveBayes(), stream, "label").rows == 200


def test_a_stream_without_labels_is_refused(tmp_path):
    with pytest.raises(pr.InputError, match="No row has a label"):
        pr.NaiveBayes().fit(streamed(ROWS.with_columns(label=None), tmp_path / "t.csv"), "label")


def test_labels_in_a_list_are_taken_too(tmp_path):
    model = pr.NaiveBayes().fit(streamed(ROWS.drop("label"), tmp_path / "t.csv"), ROWS["label"].to_list())
    assert_alike(model, pr.NaiveBayes().fit(ROWS, "label"), ROWS)


@pytest.mark.parametrize("make", MODELS)
def test_updating_forgetting_and_shards(tmp_path, make):
    first, rest = WITH_TEXT.head(1500), WITH_TEXT.tail(2500)
    model, before = (make().fit(first, "label") for _ in range(2))
    stream = streamed(rest, tmp_path / "t.csv")
    assert_alike(model.partial_fit(stream), in_memory(model, WITH_TEXT), first)
    assert_alike(before.merge(before.blank().partial_fit(stream)), model, first)
    assert_alike(model.forget(stream), before, first)


@pytest.mark.parametrize("started", [0, 30])
def test_a_model_without_a_schema_gets_it_from_the_sample(tmp_path, started):
    model, rest = pr.TAN(), ROWS.slice(started).sort("label")
    if started:
        model.partial_fit(ROWS.head(started), "label")
    model.partial_fit(streamed(rest, tmp_path / "t.csv"), "label")
    assert_alike(model, in_memory(model, ROWS), ROWS)
    assert model.score(ROWS) > pr.TAN().fit(ROWS, "label").score(ROWS) - 0.02


@pytest.mark.parametrize("method", ["fit", "partial_fit", "forget"])
def test_a_bad_row_is_named_and_changes_nothing(tmp_path, method):
    model, before = (pr.NaiveBayes(columns={"count": "poisson"}).fit(ROWS, "label") for _ in range(2))
    stream = streamed(ROWS.with_columns(ROWS["count"].clone().scatter(3900, -1)), tmp_path / "t.csv")
    with pytest.raises(pr.InputError, match=r"t\.csv, line 3902, column 'count'"):
        getattr(model, method)(stream, "label")
    assert_alike(model, before, ROWS)


def test_forgetting_what_was_not_learned_changes_nothing(tmp_path):
    model, before = (pr.NaiveBayes().fit(ROWS.head(3000), "label") for _ in range(2))
    with pytest.raises(pr.InputError, match="negative"):
        model.forget(streamed(ROWS, tmp_path / "t.csv"))
    with pytest.raises(pr.InputError, match="no rows of class 'z'"):
        model.forget(streamed(ROWS.with_columns(label=pl.lit("z")), tmp_path / "t.csv"))
    assert_alike(model, before, ROWS)
    model.forget(streamed(ROWS.head(2000).with_columns(other=1.5), tmp_path / "t.csv"))
    assert_alike(model, pr.NaiveBayes().fit(ROWS.slice(2000, 1000), "label"), ROWS)


def test_answers_in_batches_are_those_of_the_whole(tmp_path):
    rows = ROWS.with_columns(ROWS["label"].clone().scatter(range(1500), None))
    model, stream = pr.NaiveBayes().fit(ROWS, "label"), streamed(rows, tmp_path / "t.csv")
    for method in ("predict", "predict_proba", "predict_log_proba", "predict_joint_log_proba"):
        np.testing.assert_array_equal(getattr(model, method)(stream), getattr(model, method)(rows))
    assert model.score(stream) == model.score(rows)
    loss = {label: {"act": float(label == "a"), "wait": 0.3} for label in "abc"}
    assert model.decide(stream, loss).equals(model.decide(rows, loss))
