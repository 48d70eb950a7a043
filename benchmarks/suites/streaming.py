"""Large files, with each side as a process of its own: speed, peak memory, and two workers against one."""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

import priorly as pr
from benchmarks.harness import Figure, Ratio

GIGABYTE = 10**9
PEER = Path(__file__).parents[1] / "peers" / "large_csv.py"
PRIORLY = [sys.executable, "-m", "priorly"]
_BLOCK_ROWS = 200_000


def mixed_rows(rows, seed):
    """Six measurements, two counts and six categories, all of which depend on the class."""
    random = np.random.default_rng(seed)
    classes = random.integers(3, size=rows)
    columns = {f"x{at}": (random.normal(size=rows) + 0.2 * at * classes).round(4) for at in range(6)}
    columns |= {f"n{at}": random.poisson(20 + at * classes) for at in range(2)}
    for at, size in enumerate((2, 4, 7, 12, 50, 300)):
        values = pl.Series([f"value{value}" for value in range(size)])
        columns[f"c{at}"] = values.gather(
            (random.integers(size, size=rows) + classes * (random.random(rows) < 0.3)) % size
        )
    return pl.DataFrame(columns | {"label": pl.Series(["low", "middle", "high"]).gather(classes)})


def write_mixed(path, size):
    """About so many bytes, with no block like another. It gives the rows."""
    with path.open("wb") as file:
        blocks = 0
        while file.tell() < size:
            mixed_rows(_BLOCK_ROWS, blocks).write_csv(file, include_header=not blocks)
            file.seek(0, os.SEEK_END)
            blocks += 1
    return blocks * _BLOCK_ROWS


@contextmanager
def mixed_file(size):
    with TemporaryDirectory() as folder:
        path = Path(folder, "mixed.csv")
        yield path, write_mixed(path, size)


def measured(*command):
    """A process's seconds, its peak resident bytes, and what it printed. A small parent keeps the peak its own."""
    watcher = (
        "import resource, subprocess, sys, time; start = time.perf_counter(); subprocess.run(sys.argv[1:], check=True);"
        "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    done = subprocess.run([sys.executable, "-c", watcher, *map(str, command)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    *printed, last = done.stdout.splitlines()
    seconds, peak = map(float, last.split())
    return seconds, peak * (1 if sys.platform == "darwin" else 1024), "\n".join(printed)


def trained(path, rows, model, *more):
    output = path.with_suffix(".priorly")
    seconds, peak, printed = measured(*PRIORLY, "train", path, "--model", model, "-o", output, "--json", *more)
    assert json.loads(printed)["rows"] == rows
    return seconds, peak


def compile_kernels(*models):
    with mixed_file(1) as (path, rows):
        for model in models:
            trained(path, rows, model)
            measured(*PRIORLY, "predict", path.with_suffix(".priorly"), path, "-o", os.devnull)


def one_gigabyte():
    compile_kernels("nb")
    with mixed_file(GIGABYTE) as (path, rows):
        ours, theirs, pickled = (path.with_name(name) for name in ("ours.csv", "theirs.csv", "model.pickle"))
        training = min(trained(path, rows, "nb")[0] for _ in range(2))
        predicting = measured(*PRIORLY, "predict", path.with_suffix(".priorly"), path, "-o", ours)[0]
        parsing = min(measured(sys.executable, PEER, "parse", path)[0] for _ in range(2))
        their_training = measured(sys.executable, PEER, "train", path, pickled)[0]
        their_predicting = measured(sys.executable, PEER, "predict", path, pickled, theirs)[0]
        answers = [pl.read_csv(each, columns=["p_high", "p_low", "p_middle"]).to_numpy() for each in (ours, theirs)]
        np.testing.assert_allclose(*answers, atol=1e-5)
    work = f"1 GB of CSV, {rows / 1e6:.1f}M rows x 15"
    yield Ratio(f"train --model nb, {work}", "pandas + scikit-learn", training, their_training, 4)
    yield Ratio(f"predict, {work}", "pandas + scikit-learn", predicting, their_predicting, 4)
    share = training / parsing
    yield Figure("the same training against Polars parsing", f"{share:.2f} times as long", "at most 1.5", share <= 1.5)


def _memory(size, name):
    compile_kernels("nb", "auto")
    with mixed_file(size) as (path, rows):
        for model in ("nb", "auto"):
            seconds, peak = trained(path, rows, model)
            value = f"{peak / 1e6:,.0f} MB, {rows / seconds:,.0f} rows a second"
            yield Figure(f"peak memory, train --model {model}, {name}", value, "under 1 GB", peak < GIGABYTE)
            seconds, peak, _ = measured(*PRIORLY, "predict", path.with_suffix(".priorly"), path, "-o", os.devnull)
            value = f"{peak / 1e6:,.0f} MB, {rows / seconds:,.0f} rows a second"
            yield Figure(f"peak memory, predict by that model, {name}", value, "under 1 GB", peak < GIGABYTE)


def memory():
    yield from _memory(GIGABYTE // 2, "500 MB")


def memory_at_five_gigabytes():
    yield from _memory(5 * GIGABYTE, "5 GB")


def workers():
    """The clusters are running and have loaded the kernels, as a standing one has. The time is that of `fit`."""
    from distributed import Client

    from priorly.cli.streams import local_cluster
    from priorly.data.files import TableStream
    from priorly.data.streams.cluster import ClusterFiles

    def fit_on(client):
        start = time.perf_counter()
        model = pr.NaiveBayes().fit(ClusterFiles(TableStream(path), client), "label")
        return time.perf_counter() - start, model.predict_proba(mixed_rows(1000, 0))

    results = []
    with mixed_file(GIGABYTE) as (path, _):
        for count in (1, 2):
            with local_cluster(count) as cluster, Client(cluster) as client:
                results.append(min((fit_on(client) for _ in range(2)), key=lambda result: result[0]))
    (one, expected), (two, answer) = results
    np.testing.assert_allclose(answer, expected, atol=1e-9)
    yield Ratio("naive Bayes on 1 GB, two one-thread workers", "one worker", two, one, 1.7)


CASES = [one_gigabyte, memory, workers]
CASES_BY_NAME = [memory_at_five_gigabytes]
