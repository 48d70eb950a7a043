"""The peers of the streaming suite, each run as a process: parse FILE | train FILE MODEL | predict FILE MODEL OUT."""

import pickle
import sys
from pathlib import Path


def parse(path):
    import polars as pl

    print(sum(frame.height for frame in pl.scan_csv(path).collect_batches()))


def read(path, categories=None):
    """The numbers, the categories' codes, the labels, and the categories. Arrow's parser is pandas's fastest."""
    import numpy as np
    import pandas as pd

    frame = pd.read_csv(path, engine="pyarrow")
    labels, numbers = frame.pop("label"), frame.select_dtypes("number")
    names = frame.columns.difference(numbers.columns)
    coded = {name: pd.Categorical(frame[name], categories and categories[name]) for name in names}
    codes = np.column_stack([column.codes for column in coded.values()])
    return numbers.to_numpy(float), codes, labels, {name: column.categories for name, column in coded.items()}


def train(path, model):
    from sklearn.naive_bayes import CategoricalNB, GaussianNB

    numbers, codes, labels, categories = read(path)
    classes, names = labels.factorize(sort=True)
    fitted = GaussianNB().fit(numbers, classes), CategoricalNB().fit(codes, classes), categories, names
    Path(model).write_bytes(pickle.dumps(fitted))


def predict(path, model, output):
    import pandas as pd
    from scipy.special import softmax

    gaussian, categorical, categories, names = pickle.loads(Path(model).read_bytes())
    numbers, codes, _, _ = read(path, categories)
    joint = gaussian.predict_joint_log_proba(numbers) + categorical.predict_joint_log_proba(codes)
    proba = softmax(joint - categorical.class_log_prior_, axis=1)
    frame = pd.DataFrame(proba, columns=[f"p_{name}" for name in names])
    frame.insert(0, "prediction", names[proba.argmax(axis=1)])
    frame.to_csv(output, index=False)


if __name__ == "__main__":
    {"parse": parse, "train": train, "predict": predict}[sys.argv[1]](*sys.argv[2:])
