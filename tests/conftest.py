import io
import shlex
import shutil
import sys
from typing import NamedTuple

import pytest

from priorly.cli.main import run
from tests.shared import PROJECT


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """The working folder, with a copy of the examples."""
    shutil.copytree(PROJECT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def command(scratch, capfd, monkeypatch):
    """Run a command line in this process."""

    def run_line(line, stdin=b"", status=0):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        capfd.readouterr()
        outcome = Outcome(run(shlex.split(line)), *capfd.readouterr())
        assert status in (None, outcome.status), outcome.err
        return outcome

    return run_line


@pytest.fixture
def small_sample(monkeypatch):
    """A stream's sample then holds only part of a few thousand rows."""
    monkeypatch.setattr("priorly.data.streams.sampling.SAMPLE_ROWS", 800)
