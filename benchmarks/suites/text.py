"""Text: the textbook models and the default, from raw strings. Speed, size and accuracy."""

import json
import subprocess
import sys
import tarfile
import tempfile
import tracemalloc
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
from sklearn.calibration import CalibratedClassifierCV
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.naive_bayes import BernoulliNB, ComplementNB, MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import priorly as pr
from benchmarks.harness import Absent, Figure, best_time, data, race

NEWSGROUPS, SMS, WAIMAI = "20 Newsgroups", "SMS", "waimai"
CORPORA = (NEWSGROUPS, "R8", "ReutersCorn", SMS, WAIMAI)
# Tokens as near to ours as the peer's fast paths come, so that the answers can be compared.
WORDS = {"token_pattern": r"[^\W_]+"}


def from_file(name, text, label):
    table = pr.read_table(data(f"text/{name}"))
    return table[:, text].fill_null("").to_list(), table[:, label].cast(pl.String).to_numpy().astype(str)


def newsgroups():
    parts = {"train": [], "test": []}
    with tarfile.open(data("text/20news-bydate.tar.gz")) as archive:
        for member in archive:
            if member.isfile():
                folder, label, _ = member.name.split("/")[-3:]
                parts[folder.rpartition("-")[2]].append((archive.extractfile(member).read().decode("latin-1"), label))
    return [([text for text, _ in rows], np.array([label for _, label in rows])) for rows in parts.values()]


@cache
def splits(corpus):
    """Pairs of training and test rows, each (texts, labels): the corpus's own split, or else five folds."""
    if corpus == NEWSGROUPS:
        return [newsgroups()]
    if corpus == "R8":
        return [[from_file(f"r8-{part}.tsv.gz", 1, 0) for part in ("train", "test")]]
    if corpus == "ReutersCorn":
        return [[from_file(f"ReutersCorn-{part}.arff.gz", 0, 1) for part in ("train", "test")]]
    texts, labels = from_file("SMSSpamCollection.tsv.gz" if corpus == SMS else "waimai_10k.csv.gz", 1, 0)
    folds = np.random.RandomState(0).permutation(len(texts)) % 5

    def chosen(rows):
        return [texts[row] for row in np.flatnonzero(rows)], labels[rows]

    return [[chosen(folds != fold), chosen(folds == fold)] for fold in range(5)]


def textbook(name="multinomial"):
    return pr.NaiveBayes(prior="empirical", columns=pr.Text(name))


def default():
    return pr.NaiveBayes(columns="text")


def counting(corpus, model=MultinomialNB):
    return make_pipeline(CountVectorizer(**({"analyzer": "char"} if corpus == WAIMAI else WORDS)), model())


def svm(corpus):
    vectorizer = TfidfVectorizer(analyzer="char", ngram_range=(1, 2)) if corpus == WAIMAI else TfidfVectorizer()
    return make_pipeline(vectorizer, CalibratedClassifierCV(LinearSVC()))


def agree(share):
    def check(ours, theirs):
        assert (np.argmax(ours, axis=1) == np.argmax(theirs, axis=1)).mean() >= share

    return check


def fit_and_predict(work, peer_name, ours, theirs, split, share, targets, form=list):
    (texts, labels), (asked, _) = split
    texts, asked = form(texts), form(asked)

    def check_models(first, second):
        agree(share)(first.predict_proba(asked), second.predict_proba(asked))

    fits = (partial(model.fit, texts, labels) for model in (ours, theirs))
    yield race(f"{work}: fit", peer_name, *fits, check_models, targets[0])
    predictions = (partial(model.predict_proba, asked) for model in (ours, theirs))
    yield race(f"{work}: predict_proba", peer_name, *predictions, agree(share), targets[1])


def textbook_models():
    peer = "CountVectorizer, MultinomialNB"
    for corpus in (NEWSGROUPS, SMS, WAIMAI):
        share = 0.95 if corpus == WAIMAI else 0.995  # The peer's character analyzer also counts punctuation.
        models = textbook(), counting(corpus)
        yield from fit_and_predict(f"multinomial, {corpus}", peer, *models, splits(corpus)[0], share, (10, 10))
    (texts, labels), (asked, truth) = splits(SMS)[0]
    tenfold = (texts * 10, np.tile(labels, 10)), (asked * 10, truth)
    for name, form in (("Polars", pl.Series), ("pandas", pd.Series)):
        models = textbook(), counting(SMS)
        yield from fit_and_predict(f"multinomial, SMS x 10, {name}", peer, *models, tenfold, 0.995, (10, 10), form)
    tiny = (texts[:50], labels[:50]), (asked[:10], truth)
    yield from fit_and_predict("multinomial, 50 messages", peer, textbook(), counting(SMS), tiny, 0.9, (2, 2))
    for name, model in (("bernoulli", BernoulliNB), ("complement", ComplementNB)):
        models, peer = (textbook(name), counting("R8", model)), f"CountVectorizer, {model.__name__}"
        yield from fit_and_predict(f"{name}, R8", peer, *models, splits("R8")[0], 0.995, (10, 10))


def odd_shapes():
    (texts, _), _ = splits(NEWSGROUPS)[0]
    peer = "CountVectorizer, MultinomialNB"
    huge = [" ".join(texts[:2500]), " ".join(texts[-2500:])]
    models = textbook(), counting(NEWSGROUPS)
    yield from fit_and_predict("multinomial, two 5 MB texts", peer, *models, [(huge, [0, 1])] * 2, 1, (2, 2))
    many = (texts[:3000], np.arange(3000) // 6), (texts[:1000], None)
    yield from fit_and_predict("multinomial, 500 classes", peer, *models, many, 0.99, (2, 2))


def default_model():
    for corpus in (NEWSGROUPS, SMS, WAIMAI):
        models, peer = (default(), svm(corpus)), "TfidfVectorizer, calibrated LinearSVC"
        yield from fit_and_predict(f"Text(), {corpus}", peer, *models, splits(corpus)[0], 0.85, (5, 3))


def one_message():
    (texts, labels), (asked, truth) = splits(SMS)[0]
    asked, truth = asked[:200], truth[:200].tolist()

    def each(model):
        return lambda: [model.predict_proba([text])[0] for text in asked]

    for name, ours, theirs in (("multinomial", textbook(), counting(SMS)), ("Text()", default(), svm(SMS))):
        calls = (each(model.fit(texts, labels)) for model in (ours, theirs))
        yield race(f"{name}, one message: predict_proba", "scikit-learn", *calls, agree(0.95), 5, len(asked))
    try:
        from river import feature_extraction, naive_bayes
    except ImportError as error:
        raise Absent("river") from error

    def stream(make):
        model, answers = make(), []
        for text, label in zip(texts[:2000], labels[:2000].tolist(), strict=True):
            answers.append(model.predict_proba_one(text))
            model.learn_one(text, label)
        return [[answer.get(label, 0) for label in ("ham", "spam")] for answer in answers]

    theirs = partial(stream, lambda: feature_extraction.BagOfWords() | naive_bayes.MultinomialNB())
    for name, make in (("multinomial", textbook), ("Text()", default)):
        yield race(f"{name}, one message: predict, learn", "river", partial(stream, make), theirs, agree(0.9), 5, 2000)


SCRIPT = """
import sys, pandas as pd
from sklearn.calibration import CalibratedClassifierCV
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
table = pd.read_csv(sys.argv[1], sep="\\t", header=None, quoting=3)
model = make_pipeline(TfidfVectorizer(), CalibratedClassifierCV(LinearSVC()))
print('{"accuracy": %f}' % cross_val_score(model, table[1], table[0], cv=10).mean())
"""


def command():
    path = data("text/SMSSpamCollection.tsv.gz")

    def accuracy(*arguments):
        return lambda: json.loads(subprocess.run(arguments, capture_output=True, check=True).stdout)["accuracy"]

    def check(ours, theirs):
        assert ours >= theirs - 0.005

    ours = accuracy(Path(sys.executable).with_name("priorly"), "evaluate", path, "--json")
    yield race(
        "priorly evaluate, SMS", "a scikit-learn script", ours, accuracy(sys.executable, "-c", SCRIPT, path), check
    )


def size():
    (texts, labels), (asked, _) = splits(NEWSGROUPS)[0]
    tracemalloc.start()
    model = default().fit(texts, labels)
    model.predict_proba(asked)
    held, peak = (size / 1e6 for size in tracemalloc.get_traced_memory())
    tracemalloc.stop()
    yield Figure("Text(), 20 Newsgroups: memory", f"{held:.0f} MB, at most {peak:.0f} MB", "600 MB", peak < 600)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.priorly")
        model.save(path)
        megabytes, (seconds, _) = path.stat().st_size / 1e6, best_time(lambda: pr.load(path))
    yield Figure("Text(), 20 Newsgroups: file", f"{megabytes:.1f} MB", "40 MB", megabytes < 40)
    yield Figure("Text(), 20 Newsgroups: load", f"{seconds:.2f} s", "1 s", seconds < 1)

    def step(model):
        return best_time(lambda: model.learn_one(asked[0], labels[0]).predict_proba_one(asked[0]), 0.2)[0]

    growth = step(model) / step(default().fit(texts[::100], labels[::100]))
    yield Figure(
        "Text(), learn and predict one message: 100 times the corpus", f"{growth:.1f}x the time", "3x", growth < 3
    )


def error_and_loss(make, corpus):
    wrong, losses = [], []
    for (texts, labels), (asked, truth) in splits(corpus):
        model = make().fit(texts, labels)
        proba = model.predict_proba(asked)
        wrong += list(model.classes_[proba.argmax(axis=1)] != truth)
        losses += list(-np.log(proba[np.arange(len(truth)), model.classes_.searchsorted(truth)].clip(1e-6)))
    return np.mean(wrong), np.mean(losses)


def accuracy():
    figures = [error_and_loss(default, corpus) for corpus in CORPORA]
    for corpus, (error, loss) in zip(CORPORA, figures, strict=True):
        yield Figure(f"Text(), {corpus}: error / log loss", f"{error:.4f} / {loss:.3f}")
    error, loss = np.exp(np.log(np.array(figures) + 0.01).mean(axis=0))
    met = error <= 0.047 and loss <= 0.123
    yield Figure("Text(), geometric mean of (x + 0.01)", f"{error:.4f} / {loss:.3f}", "0.047 / 0.123", met)


CASES = [accuracy, size, textbook_models, odd_shapes, default_model, one_message, command]
