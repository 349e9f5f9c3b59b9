import shlex

import pytest
from click.testing import CliRunner

from cabc_backend.cli.commands import cabc as command


@pytest.fixture
def cabc(tmp_path, monkeypatch):
    """Run a command line in an empty folder, and return what it printed. A traceback fails the test."""
    monkeypatch.chdir(tmp_path)

    def run(line, *more, fails=False):
        result = CliRunner().invoke(command, [*shlex.split(line), *map(str, more)], catch_exceptions=False)
        assert bool(result.exit_code) == fails, result.output
        return result.output

    return run


@pytest.fixture
def no_figures(monkeypatch):
    """Drawing takes most of a tiny run's time, and most tests do not look at it."""
    monkeypatch.setattr("cabc_backend.report.page.abc_sections", lambda result: [])
    monkeypatch.setattr("cabc_backend.report.page.selection_sections", lambda result: [])
