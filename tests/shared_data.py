"""Real data sets, which the project does not ship. They are read from ../shared where that exists."""

from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"


def shared_file(name):
    """The path of a file such as "data/golub.csv"; skips the test without it."""
    if not (SHARED / name).exists():
        pytest.skip(f"../shared/{name} is not on this machine")
    return SHARED / name
