"""On real worker processes, over loopback."""

import json
import logging
import os
import signal
import socket
import time
import warnings

import numpy as np
import polars as pl
import pytest

import priorly as pr
from priorly.data.files import TableStream
from priorly.data.streams.cluster import ClusterFiles
from tests.streams import assert_alike, mixed

distributed = pytest.importorskip("distributed")
dd = pytest.importorskip("dask.dataframe")

ROWS = mixed(text=True).sort("label")
PLAIN = ROWS.drop("note")


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": logging.CRITICAL}
    options["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        cluster.get_client() as ours,
    ):
        yield ours


def partitioned(frame, partitions=7):
    return dd.from_pandas(frame.to_pandas(), npartitions=partitions)


def on_cluster(frame, path, client):
    frame.write_csv(path)
    return ClusterFiles(TableStream(path, batch_bytes=16_000), client)


@pytest.mark.parametrize("make", [pr.NaiveBayes, pr.AODE, pr.AutoBayes])
def test_a_dask_frame_gives_the_model_in_memory(client, make):
    model = make().fit(frame := partitioned(ROWS), "label")
    assert_alike(model, make().fit(ROWS, "label"), ROWS)
    lazy, expected = model.predict_proba(frame), model.predict_proba(ROWS)
    model.partial_fit(ROWS.head(100))
    np.testing.assert_allclose(lazy.compute(), expected, atol=1e-12)


def test_labels_and_weights_may_be_dask_series(client):
    frame, expected = partitioned(PLAIN), pr.NaiveBayes().fit(PLAIN, "label", sample_weight=PLAIN["count"] + 1)
    for features in (frame, frame.drop(columns="label")):
        assert_alike(pr.NaiveBayes().fit(features, frame["label"], frame["count"] + 1), expected, PLAIN)
    assert expected.predict(frame).compute().tolist() == expected.predict(PLAIN).tolist()
    assert expected.score(frame) == pytest.approx(expected.score(PLAIN))


def test_empty_partitions_and_unknown_categories(client):
    frame, rows = partitioned(PLAIN), PLAIN.filter(pl.col("label") != "a")
    frame = frame[frame["label"] != "a"].astype({"colour": "category"})
    model = pr.NaiveBayes().fit(frame, "label")
    assert_alike(model, pr.NaiveBayes().fit(rows, "label"), rows)
    np.testing.assert_allclose(model.predict_proba(frame), model.predict_proba(rows), atol=1e-12)


def test_evaluating_a_dask_frame(client, small_sample):
    frame, model = partitioned(PLAIN), pr.NaiveBayes().fit(PLAIN.tail(2000), "label")
    assert pr.evaluate(model, frame).log_loss == pytest.approx(pr.evaluate(model, PLAIN).log_loss)
    ours, whole = (pr.cross_validate(pr.NaiveBayes(), rows, "label", 3) for rows in (frame, PLAIN))
    assert (ours.rows, ours.log_loss) == (4000, pytest.approx(whole.log_loss, abs=0.01))


def test_files_are_counted_under_the_samples_schema(client, tmp_path, small_sample):
    model = pr.TAN().fit(on_cluster(ROWS, tmp_path / "t.csv", client), "label")
    assert_alike(model, model.blank().partial_fit(ROWS), ROWS)


def test_a_late_type_and_the_notices_reach_the_user(client, tmp_path):
    rows = PLAIN.with_columns(
        PLAIN["count"].cast(pl.String).scatter(3990, "many"), PLAIN["label"].clone().scatter([5, 3000], None)
    )
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", pr.Notice)
        model = pr.NaiveBayes().fit(on_cluster(rows, tmp_path / "t.csv", client), "label")
    told = " ".join(str(each.message) for each in caught)
    assert told.count("Skipped") == told.count("Skipped 2 rows") == told.count("line 3992: column 'count'") == 1
    assert_alike(model, pr.NaiveBayes().fit(rows, "label"), rows)


@pytest.mark.parametrize("make", [pr.NaiveBayes, pr.TAN])
def test_the_first_bad_row_is_named(client, tmp_path, make):
    rows = PLAIN.with_columns(PLAIN["size"].clone().scatter([2500, 3900], 1e200))
    with pytest.raises(pr.InputError, match=r"t\.csv, line 2502, column 'size'"):
        make().fit(on_cluster(rows, tmp_path / "t.csv", client), "label")
    with pytest.raises(pr.InputError, match="partition 2, row 501, column 'size'"):
        pr.NaiveBayes().fit(PLAIN, "label").partial_fit(partitioned(rows, 4))


def test_a_file_that_the_workers_cannot_see_is_named_as_the_cause(client, tmp_path, monkeypatch):
    stream = on_cluster(PLAIN, path := tmp_path / "t.csv", client)
    runs = stream._runs()
    monkeypatch.setattr(stream, "_runs", lambda: path.unlink() or runs)
    with pytest.raises(pr.InputError, match="Every worker must see the files"):
        pr.NaiveBayes().fit(stream, "label")


def test_the_command_trains_on_a_scheduler(client, command):
    PLAIN.head(2000).write_csv("1.csv")
    PLAIN.tail(2000).write_csv("2.csv")
    there = f"--cluster {client.scheduler.address}"
    assert json.loads(command(f"train 1.csv 2.csv --model tan {there} -o all.priorly --json").out)["rows"] == 4000
    assert_alike(pr.load("all.priorly"), pr.TAN().fit(PLAIN, "label"), PLAIN)
    command(f"train '?.csv' --like all.priorly {there} -o like.priorly")
    assert_alike(pr.load("like.priorly"), pr.load("all.priorly"), PLAIN)
    PLAIN.rename({"size": "width"}).write_csv("3.csv")
    assert "3.csv differ from those of 1.csv" in command(f"train 1.csv 3.csv {there} -o x.priorly", status=2).err


def test_a_killed_workers_rows_count_exactly_once(client, tmp_path):
    marker, counted = tmp_path / "killed", tmp_path / "counted"

    class Killer(distributed.WorkerPlugin):
        """Ends the first worker that has counted two pieces, whose sums are lost with it."""

        done = 0

        def transition(self, key, start, finish, **more):
            if (start, finish) == ("executing", "memory") and "sum_pieces" in str(key):
                self.done += 1
                with counted.open("a") as log:
                    log.write(f"{key}\n")
                if self.done == 2 and not marker.exists():
                    marker.touch()
                    os.kill(os.getpid(), signal.SIGKILL)

    client.register_plugin(Killer(), name="killer")
    model = pr.NaiveBayes().fit(on_cluster(PLAIN, tmp_path / "t.csv", client), "label")
    keys = counted.read_text().split()
    assert marker.exists()
    assert len(keys) > len(set(keys))
    assert_alike(model, pr.NaiveBayes().fit(PLAIN, "label"), PLAIN)


@pytest.mark.parametrize("address", ["tcp://127.0.0.1:{port}", "nonsense://"])
def test_an_unreachable_scheduler_is_an_error_within_seconds(command, monkeypatch, address):
    monkeypatch.setattr("priorly.cli.streams._SECONDS_TO_CONNECT", 0.3)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        address = address.format(port=ours.getsockname()[1])
    started = time.monotonic()
    outcome = command(f"train examples/loans.csv --cluster {address} -o m.priorly", status=2)
    assert f"No Dask scheduler answers at '{address}'" in outcome.err
    assert time.monotonic() - started < 20
