import warnings

import pytest

from tests.nodes.host import NO_KNIME, Host, have_knime


@pytest.fixture(scope="session")
def host():
    if not have_knime():
        pytest.skip(NO_KNIME)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Could not read .* JavaScript")  # a checkout lacks the built scripts
        return Host()


@pytest.fixture
def no_figures(monkeypatch):
    """Spares a test that looks only at tables the drawing, which takes longer than a small analysis."""
    from cabc_backend import report

    monkeypatch.setattr(report, "render", lambda result: report.Report("", {"plot": "<svg/>"}))
