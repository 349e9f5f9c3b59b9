"""Puts a result's sections, warnings and methods into the template."""

from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from cabc_backend.report.abc_sections import abc_sections
from cabc_backend.report.canvas import drawing
from cabc_backend.report.parts import first_of
from cabc_backend.report.selection_sections import selection_sections
from cabc_backend.results.abc import ABCResult
from cabc_backend.results.result import Result
from cabc_backend.runtime.versions import versions
from cabc_backend.settings.declare import Settings

_TITLES = {
    "abc": "ABC Analysis",
    "select": "Recursive cABC Selector",
    "rce-ife": "RCE-IFE Loop",
    "score-clusters": "Cluster Scorer",
}
_MOST_LISTED = 50


class Report(NamedTuple):
    """The page, and its figures as SVG text by file stem. The first figure is the one for an image port."""

    html: str
    figures: dict[str, str]


def render(result: Result) -> Report:
    """Draw a result. The page needs no network or scripts, and the same result gives the same text."""
    with drawing():
        sections = abc_sections(result) if isinstance(result, ABCResult) else selection_sections(result)
    templates = Environment(
        loader=PackageLoader(__name__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    summary = result.summary
    html = templates.get_template("page.html").render(
        title=_TITLES[result.analysis],
        on_clusters=result.analysis in ("rce-ife", "score-clusters"),
        verdict=summary["verdict"],
        doubtful=result.analysis != "abc" and not summary["better_than_chance"],
        sections=sections,
        warnings=result.warnings,
        method=summary["method"],
        seed=getattr(result.settings, "random_state", None),
        settings=_settings_in_force(result.settings),
        versions=versions(),
    )
    return Report(html, {chart.name: chart.svg for section in sections for chart in section.charts})


def _settings_in_force(settings: Settings) -> list[tuple[str, str, str]]:
    return [
        (spec.label, name, _spelt(getattr(settings, name)))
        for name, spec in settings.specs().items()
        if settings.applies(name)
    ]


def _spelt(value: Any) -> str:
    if value is None or value == ():
        return "unset"
    if isinstance(value, tuple):
        return first_of(value, _MOST_LISTED)
    return ("yes" if value else "no") if isinstance(value, bool) else str(value)
