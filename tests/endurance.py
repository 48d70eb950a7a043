"""Trials too long for every run. `python -m tests.endurance TRIAL [AMOUNT]`, where TRIAL is one of:

.csv .tsv .txt .arff .jsonl .mbox .bif .bifxml .net .xdsl .priorly    damaged files, for so many seconds
kills                                                                 so many kills of train and update
"""

import faulthandler
import random
import shutil
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path
from subprocess import DEVNULL

import priorly as pr
from tests.data.files.test_fuzz import SAMPLES, damaged
from tests.shared import PROJECT
from tests.stored import models
from tests.stored.damage import damaged_copies

HANG_SECONDS = 120


def damaged_files(suffix, folder, dice):
    """Endless contents, and what to do with each."""
    if suffix == ".priorly":
        while True:
            for content in damaged_copies(dice.choice(list(models.CURRENT.glob("*.priorly"))), dice.random(), 20):
                yield content, lambda path: models.answers(pr.load(path))
    if f"t{suffix}" in SAMPLES:
        whole, use = SAMPLES[f"t{suffix}"].encode(), pr.read_table
    else:
        pr.read_network(PROJECT / "examples" / "watermelon.bif").save(folder / f"whole{suffix}")
        whole, use = (folder / f"whole{suffix}").read_bytes(), lambda path: pr.read_network(path).marginals()
    while True:
        yield damaged(whole, dice), use


def fuzz(suffix, seconds, folder):
    path, end, faults = folder / f"damaged{suffix}", time.monotonic() + seconds, set()
    print(f"After a crash or a hang, its cause is {path}", flush=True)
    tried, files = 0, damaged_files(suffix, folder, random.Random())
    while time.monotonic() < end:
        tried, (content, use) = tried + 1, next(files)
        path.write_bytes(content)
        faulthandler.dump_traceback_later(HANG_SECONDS, exit=True)
        try:
            use(path)
        except pr.InputError:
            pass
        except Exception as error:
            if (fault := repr(error)[:50]) not in faults:
                faults.add(fault)
                print(path.rename(path.with_stem(f"fault-{len(faults)}")), repr(error)[:200], flush=True)
    return f"{tried:,} files", faults


def kill(count, folder):
    """Half of the kills come at any moment, and half as the new file is being written."""
    weather, old, model = PROJECT / "examples" / "weather.csv", folder / "old", folder / "model"
    pr.NaiveBayes().fit([weather] * 3, "play").save(old)
    commands = {14: ["train", weather, "--model", "nb", "-o", model], 56: ["update", model, weather]}
    longest, new, faults = 2.0, 0, set()
    for trial in range(count):
        shutil.copy(old, model)
        rows, command = random.choice(list(commands.items()))
        started, wait = time.monotonic(), random.uniform(0, longest) if trial % 2 else HANG_SECONDS
        with subprocess.Popen([sys.executable, "-m", "priorly", *command], stdout=DEVNULL, stderr=DEVNULL) as process:
            while process.poll() is None and time.monotonic() < started + wait and not any(folder.glob(".*.part")):
                time.sleep(0.001)
            process.kill()
        longest = longest if trial % 2 else time.monotonic() - started
        for draft in folder.glob(".*.part"):
            draft.unlink()
        found = pr.load(model).class_count_.sum()
        new += found == rows
        faults |= {found} - {42, rows}
    return f"{count} kills, of which {new} left the new model", faults


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    faulthandler.enable()
    trial, amount, scratch = sys.argv[1], sys.argv[2:], Path(tempfile.mkdtemp())
    if trial == "kills":
        done, found = kill(int(*amount or [200]), scratch)
    else:
        done, found = fuzz(trial, float(*amount or [600]), scratch)
    print(f"{len(found)} faults in {done}")
    sys.exit(bool(found))
