"""Small random corpora in which each class has its own taste in words."""

import numpy as np


def corpus(texts=120, classes=3, words=150, seed=0, longest=45):
    rng = np.random.default_rng(seed)
    spellings = np.array([f"w{'long' * (word % 3)}{word}" if word % 10 else str(word**2) for word in range(words)])
    tastes = np.random.default_rng(0).dirichlet(np.full(words, 0.3), classes) + 1 / words
    labels = rng.choice(classes, texts, p=np.arange(1, classes + 1) / sum(range(classes + 1)))
    documents = [rng.choice(spellings, rng.integers(1, longest), p=tastes[label] / 2) for label in labels]
    return [" ".join(document) for document in documents], [f"class {label}" for label in labels]
