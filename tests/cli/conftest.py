import shlex

import pytest
from click.testing import CliRunner

from cabc_backend.cli.commands import cabc as command
from cabc_backend.report import Report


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
    """Drawing the report takes most of a tiny run's time, and most tests do not look at it."""
    monkeypatch.setattr("cabc_backend.report.render", lambda result: Report("", {}))
