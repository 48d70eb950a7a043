"""What a report adds to an evaluation, in seconds and bytes, and how long a drawing takes."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import polars as pl

import priorly as pr
from benchmarks.harness import Figure, best_time, data
from priorly.evaluation.leaks import likely_leaks

MOST_SECONDS = 3
MOST_BYTES = 2_000_000


def _page_figures(work, seconds, page):
    size = page.stat().st_size
    yield Figure(f"{work}: time", f"{seconds:.2f} s", f"under {MOST_SECONDS} s", seconds < MOST_SECONDS)
    yield Figure(f"{work}: size", f"{size / 1000:,.0f} kB", f"under {MOST_BYTES // 1000:,} kB", size < MOST_BYTES)


def added_to_the_command():
    """With the libraries' loading. Two folds keep the evaluation's own time from drowning the difference."""
    command = [sys.executable, "-m", "priorly", "evaluate", data("tables/adult-train.arff.gz"), "--folds", "2"]
    with tempfile.TemporaryDirectory() as folder:
        page = Path(folder, "page.html")
        plain, reported = (
            best_time(partial(subprocess.run, command + more, check=True, capture_output=True))[0]
            for more in ([], ["--report", page])
        )
        yield from _page_figures("evaluate --report, adult", reported - plain, page)


def pages():
    adult = pr.read_table(data("tables/adult-train.arff.gz"))
    tables = {
        "adult": (adult, -1),
        "adult ten times over": (pl.concat([adult] * 10), -1),
        "letter, 26 classes": (pr.read_table(data("tables/letter.arff.gz")), -1),
        "tr23, 5,832 columns": (pr.read_table(data("tables/tr23.wc.arff.gz")), -1),
        "SMS": (pr.read_table(data("text/SMSSpamCollection.tsv.gz")), 0),
    }
    with tempfile.TemporaryDirectory() as folder:
        page = Path(folder, "page.html")
        for name, (table, target) in tables.items():
            result = pr.cross_validate(pr.AutoBayes(), table, table.columns[target], 2)
            yield from _page_figures(f"report, {name}", best_time(partial(result.report, page))[0], page)
            seconds, _ = best_time(partial(likely_leaks, result.examples.rows, result.kinds), 0.2)
            yield Figure(f"looking for leaks, {name}", f"{1000 * seconds:.1f} ms", "under 50 ms", seconds < 0.05)


def drawings():
    with tempfile.TemporaryDirectory() as folder:
        page = Path(folder, "network.svg")
        for name in ("alarm", "andes", "link"):
            network = pr.read_network(data(f"networks/{name}.bif"))
            yield from _page_figures(f"drawing {name}", best_time(partial(network.draw, page))[0], page)


CASES = [added_to_the_command, pages, drawings]
