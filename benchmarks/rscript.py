"""Running a peer that lives in R."""

import shutil
import subprocess

from benchmarks.harness import Absent

_ABSENT_STATUS = 77


def rscript(script, *arguments, package="bnlearn"):
    """What an R script prints. It finds the package attached, and the arguments as text in `arguments`."""
    if not shutil.which("Rscript"):
        raise Absent(f"R with {package}")
    opening = (
        f"if (!suppressWarnings(require({package}, quietly = TRUE))) quit(status = {_ABSENT_STATUS})\n"
        "arguments <- commandArgs(trailingOnly = TRUE)\n"
    )
    done = subprocess.run(
        ["Rscript", "-", *map(str, arguments)], input=opening + script, capture_output=True, text=True
    )
    if done.returncode == _ABSENT_STATUS:
        raise Absent(f"R's {package}")
    if done.returncode:
        raise RuntimeError(f"R failed: {done.stderr}")
    return done.stdout
