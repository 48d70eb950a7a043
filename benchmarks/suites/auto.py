"""AutoBayes: its accuracy, its speed beside a random forest and boosting, and its memory."""

import subprocess
import sys

import numpy as np
import polars as pl
from sklearn import datasets
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier

import priorly as pr
from benchmarks import tables
from benchmarks.harness import Figure, Ratio, best_time, data, race


def shown(figures):
    return "{:.4f} / {:.4f}".format(*figures)


def measured(columns, labels, folds):
    return tables.error_and_log_loss(tables.out_of_fold(pr.AutoBayes, columns, labels, folds), labels)


def accuracy():
    """Error / log loss out of fold."""
    figures = []
    for name in tables.NAMES:
        figures.append(measured(*tables.load(name)))
        yield Figure(name, shown(figures[-1]))
    total = tables.summary(figures)
    yield Figure("summary of the 25 tables", shown(total), "0.060 / 0.140", (total <= (0.06, 0.14)).all())


def other_tables():
    """Tables on which no constant was chosen."""
    files = {"connect-4.tsv.gz": "target", "satimage.tsv.gz": "target", "titanic-train.csv": "Survived"}
    found = {}
    for name, target in (files | {"oh0.wc.arff.gz": None, "tr23.wc.arff.gz": None}).items():
        table = pr.read_table(data(f"tables/{name}"))
        labels = table[target or table.columns[-1]]
        found[name] = table.drop(labels.name), np.unique(labels.cast(str).to_numpy(), return_inverse=True)[1]
    for name in ("wine", "breast_cancer", "digits"):
        cells, labels = getattr(datasets, f"load_{name}")(return_X_y=True)
        found[f"scikit-learn's {name}"] = pl.DataFrame(cells), labels
    for name, (columns, labels) in found.items():
        yield Figure(name, shown(measured(columns, labels, np.random.RandomState(0).permutation(len(labels)) % 5)))


def forest():
    return RandomForestClassifier(n_jobs=-1, random_state=0)


def boosting():
    return HistGradientBoostingClassifier(random_state=0)


def many_tables():
    """The first fold of each table. We start from the frame; the peers get their indicator matrix for free."""
    frames, matrices = [], []
    for columns, labels, folds in map(tables.load, tables.NAMES):
        filled = columns.select(name for name in columns.columns if columns[name].n_unique() > 1)
        matrix = filled.to_dummies(pl.selectors.enum()).to_numpy().astype(float)
        train, test = np.flatnonzero(folds), np.flatnonzero(folds == 0)
        frames.append((columns[train], labels[train], columns[test], labels[test]))
        matrices.append((matrix[train], labels[train], matrix[test], labels[test]))

    def error(make, splits):
        return tables.summary([np.mean(make().fit(X, y).predict(new) != truth) for X, y, new, truth in splits])

    ours, our_error = best_time(lambda: error(pr.AutoBayes, frames))
    for peer, make, target in (("random forest", forest, 5), ("HistGradientBoosting", boosting, 10)):
        theirs, their_error = best_time(lambda make=make: error(make, matrices))
        assert our_error < 1.05 * their_error
        yield Ratio(
            f"25 tables, fit and predict (error {our_error:.4f}, {their_error:.4f})", peer, ours, theirs, target
        )


def large_tables():
    for rows, columns, classes in ((1_000_000, 20, 2), (100_000, 20, 5), (10_000, 200, 10)):
        X, y = datasets.make_classification(rows + 5000, columns, n_informative=10, n_classes=classes, random_state=0)
        yield from against_boosting(f"{rows:,} x {columns}, {classes} classes", X[5000:], y[5000:], X[:5000], y[:5000])


def against_boosting(work, X, y, new, truth):
    ours, theirs = pr.AutoBayes(), boosting()

    def as_accurate(*answers):
        assert ours.score(new, truth) > theirs.score(new, truth) - 0.02

    def mostly_agree(our_proba, their_proba):
        assert np.mean(our_proba.argmax(axis=1) == their_proba.argmax(axis=1)) > 0.75

    peer = "HistGradientBoosting"
    yield race(f"{work}: fit", peer, lambda: ours.fit(X, y), lambda: theirs.fit(X, y), as_accurate)
    yield race(f"{work}: predict", peer, lambda: ours.predict_proba(X), lambda: theirs.predict_proba(X), mostly_agree)
    yield race(
        f"{work}: one row", peer, lambda: ours.predict_proba(X[:1]), lambda: theirs.predict_proba(X[:1]), as_accurate
    )


_MEASURE = """
import resource, sys, numpy as np, priorly as pr
{}
pr.AutoBayes().fit(X, y).predict_proba(X)
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3))
"""


def memory():
    """The peak of a whole process, the libraries and the table included, once the kernels are compiled."""
    many_classes = (
        "random = np.random.default_rng(0); y = random.integers(100, size=10_000); "
        "X = random.normal(size=(10_000, 200)) + 0.3 * random.normal(size=(100, 200))[y]"
    )
    wide = f"X = pr.read_table({str(data('tables/tr23.wc.arff.gz'))!r}); y = X.columns[-1]"
    for work, setup in (("10,000 x 200, 100 classes", many_classes), ("tr23, 5,833 columns", wide)):
        # A shell stands between, since a forked child starts with its parent's peak.
        command = ["sh", "-c", '"$0" -W ignore -c "$1"; exit $?', sys.executable, _MEASURE.format(setup)]
        peak = min(float(subprocess.run(command, check=True, capture_output=True).stdout) for _ in range(2))
        yield Figure(f"peak memory, {work}", f"{peak:.0f} MB", "under 500 MB", peak < 500)


CASES = [accuracy, other_tables, many_tables, large_tables, memory]
