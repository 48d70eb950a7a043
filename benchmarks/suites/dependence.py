"""SPODE, TAN and AODE beside Weka and bnlearn. The peers time themselves, warm and with their table loaded."""

import os
import shutil
import subprocess
import tempfile
import time
from functools import cache, partial
from pathlib import Path

import numpy as np
import polars as pl

import priorly as pr
from benchmarks import tables
from benchmarks.harness import Absent, Figure, Ratio, best_time, data
from benchmarks.rscript import rscript

PEERS = Path(__file__).resolve().parents[1] / "peers"
LIKE_WEKA = "TAN set as Weka's"
WEKA = Path(os.environ.get("WEKA_JAR", "/usr/share/java/weka.jar"))


def run(*command):
    return subprocess.run(list(map(str, command)), check=True, capture_output=True, text=True).stdout


@cache
def compiled_runner():
    if not (WEKA.exists() and shutil.which("javac")):
        raise Absent("Weka 3.6 with a JDK")
    folder = tempfile.TemporaryDirectory()
    run("javac", "-cp", WEKA, "-d", folder.name, PEERS / "WekaRunner.java")
    return folder


def weka(model, columns, labels, folds=None):
    """Weka's probabilities, out of fold if folds are given, and otherwise its times of fitting and predicting."""
    class_path = f"{WEKA}{os.pathsep}{compiled_runner().name}"
    header = [
        f"@attribute a{place} " + (nominal(len(dtype.categories)) if dtype == pl.Enum else "numeric")
        for place, dtype in enumerate(columns.dtypes)
    ]
    rows = columns.select(pl.all().to_physical(), __class__=labels).write_csv(include_header=False, null_value="?")
    with tempfile.TemporaryDirectory() as folder:
        arguments = [Path(folder, "proba"), Path(folder, "table.arff")]
        lines = ["@relation table", *header, f"@attribute class {nominal(labels.max() + 1)}", "@data", rows]
        arguments[1].write_text("\n".join(lines))
        if folds is not None:
            arguments.append(Path(folder, "folds"))
            np.savetxt(arguments[2], folds, "%d")
        times = run("java", "-cp", class_path, "WekaRunner", model, *arguments)
        return np.loadtxt(arguments[0]), list(map(float, times.split()))


def nominal(size):
    return "{" + ",".join(map(str, range(size))) + "}"


def bnlearn(columns, labels):
    with tempfile.TemporaryDirectory() as folder:
        columns.with_columns(target=labels + 1000).write_csv(Path(folder, "table.csv"))  # R sorts them as text.
        times = rscript((PEERS / "tan.R").read_text(), Path(folder, "proba"), Path(folder, "table.csv"))
        return np.loadtxt(Path(folder, "proba")), list(map(float, times.split()))


def as_enums(cells):
    frame = pl.DataFrame(cells).cast(pl.String)
    return frame.cast({column.name: pl.Enum(column.unique().sort()) for column in frame})


def connect_4():
    cells = pr.read_table(data("tables/connect-4.tsv.gz")).to_numpy(order="c")
    return cells[:, :-1].copy(), cells[:, -1].copy()


def chained(rows, columns, values, classes):
    """Each column is its neighbour, shifted by the class, or else noise."""
    random = np.random.default_rng(0)
    labels, cells = random.integers(0, classes, rows), random.integers(0, values, (rows, columns))
    for column in range(1, columns):
        copied = random.random(rows) < 0.1 + 0.3 * column / columns
        cells[copied, column] = (cells[copied, column - 1] + labels[copied]) % values
    return cells, labels


def shapes():
    """Each table's name and rows, and whether it is timed through every interface."""
    cells, labels = connect_4()
    yield "connect-4", cells, labels, True
    yield "connect-4 five times over", np.tile(cells, (5, 1)), np.tile(labels, 5), False
    yield "1,000 x 10", *chained(1000, 10, 3, 2), False
    yield "2,000 x 300", *chained(2000, 300, 2, 2), False
    yield "50,000 x 16, 16 values, 26 classes", *chained(50_000, 16, 16, 26), False


def against(peer, measure, make, targets):
    for shape, cells, labels, is_main in shapes():
        frame = as_enums(cells)
        theirs, (their_fit, their_predict) = measure(frame, labels)
        forms = {"Polars": frame} | ({"array": cells, "pandas": frame.to_pandas()} if is_main else {})
        for form, table in forms.items():
            model = make(columns="categorical")
            ours, (fit, predict) = timed(model, table, labels)
            known = np.isfinite(theirs).all(axis=1)  # Without smoothing, bnlearn has no answer for an empty context.
            assert known.mean() > 0.9
            np.testing.assert_allclose(ours[known], theirs[known], atol=1e-6)
            name, (fit_target, predict_target) = type(model).__name__, targets if is_main else (2, 2)
            yield Ratio(f"{name} fit, {shape}, {form}", peer, fit, their_fit, fit_target)
            yield Ratio(f"{name} predict_proba, {shape}, {form}", peer, predict, their_predict, predict_target)


def timed(model, table, labels):
    """Timed as the peers are. Each prediction is the first after a fit, so it pays for deriving the tables."""
    moments = []
    for _ in range(6):
        start = time.perf_counter()
        model.fit(table, labels)
        fitted = time.perf_counter()
        proba = model.predict_proba(table)
        moments.append([start, fitted, time.perf_counter()])
    return proba, np.diff(moments).min(axis=0)


def aode_speed():
    yield from against("Weka", partial(weka, "aode"), pr.AODE, (5, 3))


def tan_speed():
    yield from against("bnlearn", bnlearn, partial(pr.TAN, alpha=0), (10, 5))


def without_a_peer():
    cells, labels = connect_4()
    frame = as_enums(cells)
    seconds, _ = best_time(partial(pr.SPODE().fit, frame, labels))
    yield Figure("SPODE fit with its choice of parent, connect-4", f"{seconds * 1e3:.3g} ms")
    row = frame.row(0, named=True)
    for model in (pr.SPODE(), pr.TAN(), pr.AODE()):
        model.fit(frame, labels)
        calls = partial(model.predict_proba_one, row), partial(model.learn_one, row, 2)
        times = "; ".join(f"{best_time(call, 0.2)[0] * 1e6:.3g} µs" for call in calls)
        yield Figure(f"{model} on one dict of connect-4: predict_proba_one; learn_one", times)


def without_gaps(columns):
    """Weka's networks put the most frequent value in a gap, and smooth by 0.5."""
    usual = {each.name: each.drop_nulls().mode().min() if each.dtype == pl.Enum else each.median() for each in columns}
    return columns.with_columns(pl.col(name).fill_null(value) for name, value in usual.items() if value is not None)


def accuracy():
    """Error / log loss out of fold. Weka has its supervised bins, chosen inside each fold as ours are."""
    figures = {"SPODE": [], "TAN": [], LIKE_WEKA: [], "Weka's TAN": [], "AODE": [], "Weka's AODE": []}

    def shown(rows):
        return "; ".join(f"{name} {error:.3f} / {loss:.3f}" for name, (error, loss) in zip(figures, rows, strict=True))

    for name in tables.NAMES:
        columns, labels, folds = tables.load(name)
        for model, results in figures.items():
            if model.startswith("Weka"):
                proba, _ = weka(model.split()[-1].lower(), columns, labels, folds)
            elif model == LIKE_WEKA:
                proba = tables.out_of_fold(partial(pr.TAN, alpha=0.5), without_gaps(columns), labels, folds)
            else:
                proba = tables.out_of_fold(getattr(pr, model), columns, labels, folds)
            results.append(tables.error_and_log_loss(proba, labels))
        yield Figure(name, shown(results[-1] for results in figures.values()))
    totals = {model: tables.summary(results) for model, results in figures.items()}
    alike = {LIKE_WEKA: "Weka's TAN", "AODE": "Weka's AODE"}
    met = all((totals[ours] <= 1.05 * totals[theirs]).all() for ours, theirs in alike.items())
    yield Figure("summary of the 25 tables", shown(totals.values()), "within 5% of Weka, with its settings", met)


CASES = [aode_speed, tan_speed, without_a_peer, accuracy]
