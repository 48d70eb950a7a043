"""The 25 public tables on which accuracy is compared, and how it is measured."""

import numpy as np

import priorly as pr
from benchmarks.harness import DATA, data

NAMES = """
    iris vote soybean credit-g diabetes breast-cancer glass labor hypothyroid letter mushroom breast-w segment
    kr-vs-kp anneal audiology balance-scale colic hepatitis zoo car tic-tac-toe waveform pendigits adult-train
""".split()  # noqa: SIM905


def load(name):
    """A table's columns, each row's class as a number from 0, and its fold."""
    plain = f"tables/{name}.arff"
    table = pr.read_table(data(plain if (DATA / plain).exists() else f"{plain}.gz"))
    labels = np.unique(table[:, -1].cast(str).to_numpy(), return_inverse=True)[1]
    return table[:, :-1], labels, np.random.RandomState(0).permutation(len(table)) % 5


def out_of_fold(make, columns, labels, folds):
    """Each row's probabilities under a model that `make` gives, fitted on the other folds."""
    proba = np.zeros((len(labels), labels.max() + 1))
    for fold in np.unique(folds):
        model = make().fit(columns.filter(folds != fold), labels[folds != fold])
        proba[np.ix_(folds == fold, model.classes_)] = model.predict_proba(columns.filter(folds == fold))
    return proba


def error_and_log_loss(proba, labels):
    truth = proba[np.arange(len(labels)), labels]
    return np.array([np.mean(proba.argmax(axis=1) != labels), -np.log(truth.clip(1e-6)).mean()])


def summary(figures):
    """The geometric mean over tables of each figure + 0.01."""
    return np.exp(np.log(np.array(figures) + 0.01).mean(axis=0))
