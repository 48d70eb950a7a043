"""What holds for every text model."""

import pickle
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pytest

import priorly as pr
from priorly.distributions.text import reading
from tests.distributions.text.corpus import corpus

TEXTS, LABELS = corpus()
ASKED = corpus(30, seed=1, words=170)[0]
KINDS = [
    pr.Text(),
    pr.Text("multinomial"),
    pr.Text("set", max_terms=40),
    pr.Text("bernoulli"),
    pr.Text("complement", stop_words=["w3"]),
    pr.Text(min_count=2, max_terms=300),
]


@pytest.fixture(params=KINDS, ids=lambda kind: " ".join(kind.summary()))
def model(request):
    return pr.NaiveBayes(columns=request.param).fit(TEXTS, LABELS)


def assert_same(first, second):
    np.testing.assert_allclose(first.predict_log_proba(ASKED), second.predict_log_proba(ASKED), rtol=0, atol=1e-9)


def test_a_text_without_a_known_word_gets_exactly_the_prior(model):
    prior = (model.class_count_ + 1) / (len(TEXTS) + 3)
    np.testing.assert_allclose(model.predict_proba(["", None, " \n", "zebra 猫 987"]), [prior] * 4, rtol=1e-14)


def test_every_way_of_adding_the_rows_agrees(model):
    one_by_one = model.blank()
    for text, label in zip(TEXTS, LABELS, strict=True):
        one_by_one.predict_proba_one(text)
        one_by_one.learn_one(text, label)
    assert_same(one_by_one, model)
    order = np.argsort(LABELS)
    first, second = (
        model.blank().partial_fit([TEXTS[row] for row in rows], [LABELS[row] for row in rows])
        for rows in (order[:15], order[15:])
    )
    assert_same(second.merge(first), model)


def test_blocks_and_threads_change_nothing(model, monkeypatch):
    whole = model.predict_log_proba(TEXTS)
    monkeypatch.setattr(reading, "BLOCK_CHARACTERS", 300)
    monkeypatch.setenv("PRIORLY_THREADS", "3")
    again = pr.NaiveBayes(columns=model.columns).fit(pl.Series(TEXTS), LABELS)
    np.testing.assert_allclose(again.predict_log_proba(TEXTS), whole, rtol=0, atol=1e-9)


def test_scoring_after_learning_sees_the_new_counts(model):
    model.predict_proba(TEXTS * 4)  # So many that every estimate is derived and kept.
    model.learn_one(ASKED[0], LABELS[0])
    assert_same(model, model.blank().partial_fit([*TEXTS, ASKED[0]], [*LABELS, LABELS[0]]))


def test_a_weight_counts_as_copies(model):
    weighted = model.blank().partial_fit(TEXTS, LABELS, sample_weight=[3] * 20 + [1] * 100)
    assert_same(weighted, model.blank().partial_fit(TEXTS + TEXTS[:20] * 2, LABELS + LABELS[:20] * 2))


@pytest.mark.parametrize("extra", [3, 900])
def test_forgotten_words_leave_the_model_and_its_file(model, extra, tmp_path):
    before = pickle.loads(pickle.dumps(model))
    texts, labels = (
        [f"w3 topsecret{row} w6 170" for row in range(extra)],
        ["class 0", "class 2", "class 1"] * (extra // 3),
    )
    weights = np.random.default_rng(0).uniform(0.1, 2, extra)
    model.partial_fit(texts, labels, sample_weight=weights)
    model.forget(texts[:2], labels[:2], weights[:2]).forget(texts[2:], labels[2:], weights[2:])
    assert_same(model, before)
    np.testing.assert_allclose(model.predict_proba(["170"]), before.predict_proba([""]))
    model.save(tmp_path / "model")
    with zipfile.ZipFile(tmp_path / "model") as archive:
        assert not any(b"topsecret" in archive.read(name) for name in archive.namelist())
    assert b"topsecret" not in pickle.dumps(model)


def test_a_class_can_come_and_go(model):
    before = pickle.loads(pickle.dumps(model))
    assert_same(model.learn_one("w3 w6 new", "another").forget(["w3 w6 new"], ["another"]), before)


@pytest.mark.parametrize("text", ["zebra", TEXTS[LABELS.index("class 2")] * 3])
def test_forgetting_what_was_not_learned_changes_nothing(model, text):
    before = pickle.loads(pickle.dumps(model))
    with pytest.raises(pr.InputError, match="negative"):
        model.forget([text], ["class 0"])
    assert_same(model, before)


def test_the_file_gives_the_same_model_whatever_the_order_of_learning(model, tmp_path):
    model.save(tmp_path / "first")
    model.blank().partial_fit(TEXTS[::-1], LABELS[::-1]).save(tmp_path / "second")
    assert (tmp_path / "first").read_bytes() == (tmp_path / "second").read_bytes()
    loaded = pr.load(tmp_path / "first")
    assert_same(loaded, model)
    assert_same(loaded.merge(model), model.partial_fit(TEXTS, LABELS))


@pytest.mark.parametrize("name", ["sizes", "classes", "amounts"])
def test_damaged_counts_are_refused(model, name):
    state = model.to_state()
    counts = state["tally"]["factors"][0]["state"]["counts"][0]
    counts[name] = np.full_like(counts[name], -1 if name == "amounts" else 3)
    with pytest.raises(ValueError, match="bad"):
        pr.NaiveBayes.from_state(state)


def test_explanations_sum_to_the_log_odds(model):
    for text in [*ASKED[:5], ""]:
        second, best = np.sort(model.predict_log_proba([text])[0])[-2:]
        assert model.explain([text])["weight"].sum() == pytest.approx(best - second, abs=1e-9)


@pytest.mark.parametrize("table", [pl.DataFrame, pd.DataFrame, lambda columns: pl.DataFrame(columns).to_dicts()])
def test_text_beside_a_number(table):
    sizes = np.arange(len(TEXTS)) % 7 + 0.5
    texts = [None, *TEXTS[1:]]
    both = pr.NaiveBayes(prior="uniform").fit(table({"note": texts, "size": sizes}), LABELS)
    assert both.kinds_ == {"note": "text", "size": "gaussian"}
    text = pr.NaiveBayes(prior="uniform").fit(texts, LABELS).predict_proba(texts)
    product = text * pr.NaiveBayes(prior="uniform").fit(sizes[:, None], LABELS).predict_proba(sizes[:, None])
    proba = both.predict_proba(table({"note": texts, "size": sizes}))
    np.testing.assert_allclose(proba, product / product.sum(axis=1, keepdims=True), atol=1e-9)


@pytest.mark.parametrize("own", [lambda words: words, " ".join], ids=["lists", "spaces"])
def test_own_tokens_are_neither_split_nor_folded(own):
    table = pl.DataFrame({"words": [own(["大奖", "A-1", "的"]), own(["开会", "a-1", "的"]), None]})
    kind = pr.Text("set", pretokenized=own(["a"]) == "a", stop_words=["的"])
    model = pr.NaiveBayes(columns=kind).fit(table, ["spam", "ham", "ham"])
    assert sorted(model.explain(table[0])["term"]) == ["A-1", "prior", "大奖"]


def test_huge_texts_and_words():
    texts = [" ".join(map(str, range(300_000))), "x" * 1_000_000]
    assert pr.NaiveBayes(columns="text").partial_fit(texts, [0, 1]).predict(texts).tolist() == [0, 1]


def test_the_most_telling_words_are_shown():
    texts = ["the 大奖 prize", "a prize, the 大奖", "the meeting", "a meeting at the office"]
    for kind, spam in (("text", {"prize", "大奖"}), (pr.Text("set"), {"prize", "大"})):
        model = pr.NaiveBayes(columns=kind).fit(texts, ["spam", "spam", "ham", "ham"])
        words = {label: words for label, *words in model.describe()[1].rows}
        assert words["ham"][0] == "meeting"
        assert spam <= set(words["spam"][:4])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "multinomal"}, "Did you mean 'multinomial'"),
        ({"stop_words": "english"}, "Give a list of words"),
        ({"min_count": -1}, "min_count"),
        ({"max_terms": 0.5}, "max_terms"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(pr.InputError, match=message):
        pr.Text(**options)
