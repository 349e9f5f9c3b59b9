import pytest

from cabc_backend.files.model import Request
from cabc_backend.files.tables import read_table


@pytest.fixture
def saved(tmp_path):
    """Save text or bytes as a file, and return its path."""

    def save(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def read(saved):
    """Read text or bytes as a table, and return its columns as lists."""
    return lambda content, **request: read_table(saved(content), Request(**request)).table.to_pydict()
