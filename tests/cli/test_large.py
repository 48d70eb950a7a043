"""The commands on inputs of many batches, and what an interruption leaves."""

import json
import resource
import signal
import subprocess
import sys
import time
from functools import partial

import numpy as np
import polars as pl
import pytest

import priorly as pr
from priorly.data.files import TableStream
from tests.streams import assert_alike, mixed

ROWS = mixed().sort("label")
# The command in a process of its own, with batches so small that some thousand rows keep it busy.
SMALL_BATCHES = [
    sys.executable,
    "-c",
    "from priorly.data.files import TableStream; TableStream.__init__.__defaults__ = (None, 500);"
    "from priorly.cli.main import main; main()",
]


@pytest.fixture(autouse=True)
def small_batches(monkeypatch, small_sample, scratch):
    monkeypatch.setattr("priorly.data.files.TableStream", partial(TableStream, batch_bytes=8000))
    ROWS.write_csv("rows.csv")


def test_shards_from_standard_input_merge_into_the_whole(command):
    command("train rows.csv -o whole.priorly")
    for number, shard in enumerate(ROWS.iter_slices(2000)):
        command(f"train - --like whole.priorly -o {number}.priorly", stdin=shard.write_csv().encode())
    command("merge 0.priorly 1.priorly -o merged.priorly")
    assert_alike(pr.load("merged.priorly"), pr.load("whole.priorly"), ROWS)
    command("update 0.priorly rows.csv")
    command("forget 0.priorly -", stdin=ROWS.head(2000).write_csv().encode())
    assert_alike(pr.load("0.priorly"), pr.load("whole.priorly"), ROWS)
    command("predict whole.priorly rows.csv -o out.csv")
    expected = pr.load("whole.priorly").predict_proba(ROWS)
    np.testing.assert_allclose(pl.read_csv("out.csv").drop("prediction").to_numpy(), expected, atol=1e-12)


def test_a_last_column_that_starts_empty_is_not_taken_for_the_target(command):
    notes = [None] * 2000 + [f"a remark on the row number {row}" for row in range(2000)]
    ROWS.with_columns(note=pl.Series(notes)).write_csv("rows.csv")
    assert json.loads(command("train rows.csv --model nb -o m.priorly --json").out)["target"] == "label"


def test_a_local_cluster_gives_the_same_model(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setenv("PRIORLY_THREADS", "1")
    line = [*SMALL_BATCHES, "train", "-", "--model", "nb", "--cluster", "local", "-o", "m.priorly"]
    done = subprocess.run(line, input=ROWS.write_csv(), capture_output=True, text=True, check=True)
    assert "Traceback" not in done.stderr
    assert_alike(pr.load("m.priorly"), pr.NaiveBayes().fit(ROWS, "label"), ROWS)


def test_evaluate_covers_all_rows(command):
    folded = json.loads(command("evaluate rows.csv --model nb,tan --folds 3 --json").out)
    assert [each["rows"] for each in folded["models"]] == [4000, 4000]
    tested = json.loads(command("evaluate rows.csv --model nb --test rows.csv --json").out)
    assert tested["accuracy"] == pytest.approx(pr.NaiveBayes().fit(ROWS, "label").score(ROWS))


@pytest.mark.parametrize("line", ["train bad.csv", "train bad.csv --model nb", "predict m.priorly bad.csv"])
def test_a_ragged_row_deep_in_a_file_is_named(command, scratch, line):
    pr.NaiveBayes().fit(ROWS, "label").save("m.priorly")
    (scratch / "bad.csv").write_text(ROWS.write_csv() + "1,2,red,a,more\n" + ROWS.write_csv(include_header=False))
    (scratch / "old").write_text("old")
    assert "bad.csv, line 4002 has 5 cells" in command(f"{line} -o old", status=2).err
    assert (scratch / "old").read_text() == "old"


def predicting(*arguments, **options):
    pr.NaiveBayes().fit(ROWS, "label").save("m.priorly")
    pl.concat([ROWS] * 20).write_csv("long.csv")
    line = [*SMALL_BATCHES, "predict", "m.priorly", "long.csv", *arguments]
    return subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interruption_leaves_the_old_output_whole(scratch, sent):
    (scratch / "out.csv").write_text("old")
    with predicting("-o", "out.csv", preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as process:
        while process.poll() is None and not any(draft.stat().st_size for draft in scratch.glob(".out.csv.*")):
            time.sleep(0.01)
        process.send_signal(sent)
        assert "Traceback" not in process.communicate()[1]
    assert process.returncode in (128 + sent, -sent)
    assert (scratch / "out.csv").read_text() == "old"
    assert sent == signal.SIGKILL or not list(scratch.glob(".out.csv.*"))


def test_a_closed_pipe_ends_quietly():
    with predicting() as process:
        assert process.stdout.readline().startswith("prediction,")
        process.stdout.close()
        assert "Error" not in process.stderr.read()
    assert process.returncode in (0, 1)


@pytest.mark.parametrize("line", ["predict m.priorly rows.csv -o old", "update m.priorly rows.csv", "train - -o old"])
def test_a_full_disk_leaves_the_old_files_whole(command, scratch, line):
    command("train rows.csv --model nb -o m.priorly")
    command("predict m.priorly rows.csv -o old")
    before = {name: (scratch / name).read_bytes() for name in ("m.priorly", "old", "rows.csv")}
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (500, limits[1]))
    try:
        outcome = command(line, stdin=before["rows.csv"], status=None)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert outcome.status == 2
    assert "room" in outcome.err
    assert {name: (scratch / name).read_bytes() for name in before} == before
    assert not list(scratch.glob(".*.part"))
