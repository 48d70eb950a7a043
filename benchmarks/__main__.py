"""Print the benchmarks as Markdown tables: `python -m benchmarks [SUITE | SUITE.CASE]...`."""

import compileall
import importlib
import os
import pkgutil
import platform
import sys
import warnings
from importlib import metadata

import priorly
from benchmarks import suites
from benchmarks.harness import Absent, Ratio
from priorly.base.errors import unknown

WORST = 20
VERSIONS = ("priorly", "numba", "numpy", "polars", "scikit-learn", "pandas", "river", "pyagrum")


def seconds(value):
    return f"{value:.3g} s" if value >= 1 else f"{value * 1e3:.3g} ms" if value >= 1e-3 else f"{value * 1e6:.3g} µs"


def line(result):
    if isinstance(result, Ratio):
        ratio = result.theirs / result.ours
        cells = [seconds(result.ours), f"{result.peer} {seconds(result.theirs)}", f"{ratio:.1f}x"]
        target, met = f"{result.target:g}x", ratio >= result.target
    else:
        cells, target, met = [result.value, "", ""], result.target, result.met
    return "| " + " | ".join([result.work, *cells, target + ("" if met else " **missed**")]) + " |"


def heading(title):
    print(f"\n## {title}\n\n| work | priorly | peer | ratio | target |\n| --- | --- | --- | --- | --- |")


def run_suite(name, wanted):
    heading(name)
    suite = importlib.import_module(f"{suites.__name__}.{name}")
    for case in suite.CASES + (getattr(suite, "CASES_BY_NAME", []) if wanted else []):
        if wanted and case.__name__ != wanted:
            continue
        try:
            for result in case():
                print(line(result), flush=True)
                yield result
        except (Absent, ModuleNotFoundError) as absent:
            print(f"| {case.__name__} | not run | absent: {absent} | | |")


def main(asked):
    warnings.simplefilter("ignore", priorly.Notice)
    compileall.compile_dir(priorly.__path__[0], quiet=1)  # As pip does for the peers, whose processes are timed too.
    installed = {package.name.lower(): package.version for package in metadata.distributions()}
    versions = ", ".join(f"{name} {installed[name]}" for name in VERSIONS if name in installed)
    print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}, {versions}")
    known = [module.name for module in pkgutil.iter_modules(suites.__path__)]
    results = []
    for request in asked or known:
        name, _, case = request.partition(".")
        if name not in known:
            sys.exit(str(unknown("suite", name, known)))
        results += run_suite(name, case)
    ratios = sorted((each for each in results if isinstance(each, Ratio)), key=lambda each: each.theirs / each.ours)
    if len(ratios) > 2 * WORST:
        heading("The lowest ratios")
        print(*map(line, ratios[:WORST]), sep="\n")


if __name__ == "__main__":
    main(sys.argv[1:])
