"""Threads, whole files and aligned tables."""

import os
import threading

import pytest

from priorly import InputError
from priorly.base.atomic import replacing
from priorly.base.terminal import Section, render
from priorly.base.threads import map_blocks, map_threads


def test_blocks_cover_the_rows_in_order(monkeypatch):
    monkeypatch.setenv("PRIORLY_THREADS", "3")
    assert map_blocks(lambda start, stop: (start, stop), 10, 2) == [(0, 3), (3, 6), (6, 10)]


def test_the_earliest_error_is_raised(monkeypatch):
    monkeypatch.setenv("PRIORLY_THREADS", "2")
    later_failed = threading.Event()

    def fail(item):
        later_failed.set() if item else later_failed.wait(10)
        raise InputError(f"item {item}")

    with pytest.raises(InputError, match="item 0"):
        map_threads(fail, [0, 1])


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (tmp_path / "file").write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(tmp_path / "file") as file:
        file.write(b"new")
        raise KeyboardInterrupt
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"file": "old"}


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such permissions")
def test_a_private_file_stays_private(tmp_path):
    (tmp_path / "file").touch(0o600)
    with replacing(tmp_path / "file") as file:
        file.write(b"new")
    assert (tmp_path / "file").stat().st_mode & 0o777 == 0o600


def test_chinese_cells_line_up():
    section = Section("", ["值", "n"], [["青绿", 3.0], ["pale", 1200.0], ["cut", 0.5]])
    assert render(section, most=2).splitlines() == ["  值        n", "  青绿      3", "  pale  1,200", "  … and 1 more"]
