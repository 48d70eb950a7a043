"""Tables and losses as analysts save them, each against its clean twin."""

import datetime
import json

import numpy as np
import polars as pl
import pytest

import priorly as pr

ROWS = range(40)
DAY = datetime.date(2023, 3, 4)
BASE = {"x": [row % 7 + row % 2 + 0.5 for row in ROWS], "c": ["pq"[row % 3 > 0] for row in ROWS]}
LABELS = [("no", "yes")[row % 2] for row in ROWS]
ANSWERS = ["The customer paid the loan back on time", "The customer did not pay and was sent to collections"]


def target(command, tmp_path, columns):
    pl.DataFrame(columns).write_csv(tmp_path / "t.csv")
    return json.loads(command(f"train {tmp_path}/t.csv --model nb -o {tmp_path}/m --json").out)["target"]


@pytest.mark.parametrize(
    "last",
    [
        {"id": list(ROWS)},
        {"created_at": [f"2024-01-05 10:{row:02}:00" for row in ROWS]},
        {"备注": [{3: "已联系", 8: "待核实"}.get(row) for row in ROWS]},
        {"Remarks": [None] * 40},
        {"message": [ANSWERS[row % 2] for row in ROWS]},
    ],
)
def test_the_default_target_is_no_trailing_identifier_time_or_remark(command, tmp_path, last):
    assert target(command, tmp_path, BASE | {"y": LABELS} | last) == "y"


@pytest.mark.parametrize("inputs", [BASE, {"text": [f"call {row} came in about the open bill" for row in ROWS]}])
def test_labels_may_be_sentences(command, tmp_path, inputs):
    assert target(command, tmp_path, inputs | {"y": [ANSWERS[row % 2] for row in ROWS]}) == "y"


def test_phones_and_a_filtered_index_are_left_out_and_amounts_stay(tmp_path):
    long = [None if row == 5 else 13_500_000_000 + 7919 * max(row, 1) ** 2 for row in ROWS]
    columns = {"": [row * row for row in ROWS], "手机号": long, "Phone Number": long, "phone_sales": long, "y": LABELS}
    pl.DataFrame(columns).write_csv(tmp_path / "t.csv")
    assert set(pr.NaiveBayes().fit(tmp_path / "t.csv", "y").identifiers_) == {"column_1", "手机号", "Phone Number"}


def test_labels_that_share_nothing_with_the_models_are_told():
    model = pr.NaiveBayes().fit(pl.DataFrame(BASE), LABELS)
    with pytest.warns(pr.Notice, match="0, 1 are none of the model's 'no', 'yes'"):
        model.score(pl.DataFrame(BASE), [row % 2 for row in ROWS])


def test_names_are_matched_through_changed_punctuation():
    frame = pl.DataFrame({"Petal Width (cm)": BASE["x"], "收入(元)": BASE["c"]})
    model = pr.NaiveBayes().fit(frame, LABELS)
    respelt = frame.rename({"Petal Width (cm)": "Petal.Width..cm.", "收入(元)": "收入（元）"})
    assert np.array_equal(model.predict_proba(respelt), model.predict_proba(frame))
    with pytest.raises(pr.InputError, match="lacks the column"):
        model.predict_proba(respelt.with_columns(petal_width_cm=1.0))


@pytest.fixture
def dated(tmp_path):
    days = [DAY + datetime.timedelta(row - 20 + 9 * (row % 2)) for row in ROWS]
    pr.NaiveBayes().fit(pl.DataFrame(BASE | {"day": days}), LABELS).save(tmp_path / "m")
    return pr.load(tmp_path / "m")


@pytest.mark.parametrize("cell", [20230304, 44989, 44989.0])
def test_dates_that_became_numbers_are_still_dates(dated, tmp_path, cell):
    (tmp_path / "p.csv").write_text(f"x,c,day\n2,p,{cell}\n2,p,\n")
    expected = dated.predict_proba([{"x": 2, "c": "p", "day": day} for day in (DAY, None)])
    assert np.allclose(dated.predict_proba(tmp_path / "p.csv"), expected)
    assert np.allclose(dated.predict_proba({"x": 2, "c": "p", "day": cell}), expected[:1])


@pytest.mark.parametrize(("cell", "cause"), [("2023", "a date belongs"), ("03/04/2023", "day or month")])
def test_what_is_no_clear_date_is_named(dated, tmp_path, cell, cause):
    (tmp_path / "p.csv").write_text(f"x,c,day\n2,p,{cell}\n")
    with pytest.raises(pr.InputError, match=f"line 2.*{cause}"):
        dated.predict(tmp_path / "p.csv")


@pytest.mark.parametrize(
    ("text", "actions"),
    [
        ("true,action,loss\nno,lend,0\nno,refuse,2\nyes,lend,3\nyes,refuse,0\n", ("lend", "refuse")),
        ("action,no,yes\nlend,0,3\nrefuse,2,0\n", ("lend", "refuse")),
        ("class,lend,refuse,why\nno,0,2,lost profit\nyes,3,0,bad debt\n", ("lend", "refuse")),
        (",no,yes\nno,,2\nyes,3,-\n", ("no", "yes")),
    ],
)
def test_a_loss_in_another_layout_decides_alike(tmp_path, text, actions):
    frame, (lend, refuse) = pl.DataFrame(BASE), actions
    model = pr.NaiveBayes().fit(frame, LABELS)
    (tmp_path / "loss.csv").write_text(text)
    clean = {"no": {lend: 0, refuse: 2}, "yes": {lend: 3, refuse: 0}}
    assert model.decide(frame, tmp_path / "loss.csv").rows() == model.decide(frame, clean).rows()


def test_remarks_on_every_row_may_be_the_labels(command, tmp_path):
    assert target(command, tmp_path, BASE | {"Remarks": LABELS}) == "Remarks"


def test_dates_meet_a_column_that_was_trained_on_packed_ones():
    model = pr.NaiveBayes().fit(pl.DataFrame(BASE | {"day": [20230301 + row % 9 + row % 2 for row in ROWS]}), LABELS)
    spelt, packed = (model.predict_proba([{"x": 2, "c": "p", "day": day}]) for day in (DAY, 20230304))
    assert np.array_equal(spelt, packed)
