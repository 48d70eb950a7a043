"""Small models of every type. `python -m tests.stored.models` saves those that this format version lacks."""

import json
import warnings
from pathlib import Path

import polars as pl

import priorly as pr
from priorly.base.archive import VERSION

FOLDER = Path(__file__).parent
CURRENT = FOLDER / f"version-{VERSION}"
WORDS = ["win", "cash", "now", "lunch", "at", "noon", "免费", "会议"]


def table(first, last):
    """Made by arithmetic, so that the rows never change with a library's random numbers."""
    rows = []
    for row in range(first, last):
        label, noise = row % 3, row * row * 7919 % 101
        rows.append(
            {
                "colour": None if row % 11 == 0 else ["red", "green", "蓝"][(label + (noise > 70)) % 3],
                "size": 1 + label + noise / 40,
                "weight": None if row % 13 == 0 else 1 + label * noise / 30 + row % 7,
                "calls": noise % (3 + 2 * label),
                "on": int(noise > 25 * (label + 1)),
                "u": noise % 4 + label,
                "v": noise % 3,
                "note": " ".join(WORDS[(2 * label + noise * place % 5) % 8] for place in range(6)),
                "y": ["a", "b", "丙"][label],
            }
        )
    return pl.DataFrame(rows)


def fitted(model):
    return lambda: model.fit(table(0, 120), "y")


KINDS = {"weight": "lognormal", "calls": "poisson", "on": "bernoulli", "u": "multinomial", "v": "multinomial"}
MAKERS = {
    "naive-bayes": fitted(pr.NaiveBayes(0.5, {"a": 0.5, "b": 0.3, "丙": 0.2}, KINDS | {"size": pr.Gaussian(1)})),
    **{
        f"text-{name}": fitted(pr.NaiveBayes(columns={"note": pr.Text(name), "size": "binned"}))
        for name in ("multinomial", "set", "bernoulli", "complement")
    },
    "spode": fitted(pr.SPODE()),
    "tan": fitted(pr.TAN(root="size")),
    "aode": fitted(pr.AODE(min_count=2)),
    "aode-early": lambda: pr.AODE().partial_fit(table(0, 30), "y"),
    "auto": fitted(pr.AutoBayes()),
    "auto-counts": fitted(pr.AutoBayes(columns=KINDS)),
    "network": lambda: pr.fit_network(table(0, 120)["y", "colour", "size"], [("y", "colour"), ("y", "size")]),
}


def answers(model):
    """Predictions, and for a classifier also those after learning and forgetting, which need all its statistics."""
    asked = table(200, 206)
    if isinstance(model, pr.BayesianNetwork):
        return [model.predict_proba(asked["colour", "size"], "y")]
    model.explain(asked[0]), model.describe()
    return [
        model.predict_proba(asked),
        model.partial_fit(table(300, 302), "y").predict_proba(asked),
        model.merge(model.blank().partial_fit(table(302, 304), "y")).forget(table(0, 2), "y").predict_proba(asked),
    ]


if __name__ == "__main__":
    warnings.simplefilter("ignore", pr.Notice)
    CURRENT.mkdir(exist_ok=True)
    for name, make in MAKERS.items():
        if not (path := CURRENT / f"{name}.priorly").exists():
            (model := make()).save(path)
            path.with_suffix(".json").write_text(json.dumps([each.tolist() for each in answers(model)]) + "\n")
