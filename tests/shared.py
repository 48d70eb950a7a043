"""Public data that stands beside the project."""

from pathlib import Path

import pytest

PROJECT = Path(__file__).resolve().parents[1]
DATA = PROJECT.parent / "shared" / "data"


def shared(name):
    """The path of a public data file; the test is skipped where it is absent."""
    if not (DATA / name).exists():
        pytest.skip(f"the public data file {name} is absent")
    return DATA / name
