"""Puts a result's page, warnings, methods and settings into the template."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

from jinja2 import Environment, StrictUndefined, Template

from cabc_backend.report.figures.drawing import Figure
from cabc_backend.report.parts import Code, Page, Table
from cabc_backend.report.sections.abc import abc_page
from cabc_backend.report.sections.prediction import prediction_page
from cabc_backend.report.sections.selection import selection_page
from cabc_backend.report.words import abridged, first_of
from cabc_backend.results.abc import ABCResult
from cabc_backend.results.prediction import PredictionResult
from cabc_backend.results.result import DATA, Result, SelectionResult
from cabc_backend.runtime.versions import versions

_PAGES: dict[type[Result], Callable[[Any], Page]] = {
    ABCResult: abc_page,
    PredictionResult: prediction_page,
    SelectionResult: selection_page,
}
_FOR_THE_PORT = ("clusters", "performance")  # what the selectors' image ports are described to have
_RESOLVED = {"validation": "nested"}  # what a default of "auto" has become by the time of the report
_MOST_LISTED = 50


class Report(NamedTuple):
    """The page, and its figures as SVG text by file stem. The first figure is the one for an image port."""

    html: str
    figures: dict[str, str]


def render(result: Result) -> Report:
    """Draw a result. The page needs no network, is complete without its script, and depends on the result alone."""
    page = _PAGES[type(result)](result)
    blocks = [*page.lead, *(block for section in page.sections for block in section.blocks)]
    drawn = {block.name: block.svg(page.doubt) for block in blocks if isinstance(block, Figure)}
    figures = {name: drawn[name] for name in _FOR_THE_PORT if name in drawn} | drawn
    # A file's name can hold bytes that are no text.
    inputs = {role: name.encode(errors="replace").decode() for role, name in result.inputs.items() if name}
    html = _template().render(
        page=page,
        title=f"{page.subject} in {abridged(inputs[DATA], 80)}" if DATA in inputs else page.subject,
        date=result.date.isoformat(),
        verdict=result.summary["verdict"],
        warnings=[warning for warning in result.warnings if warning != result.summary["verdict"]],
        sections=[section for section in page.sections if any(section.blocks)],
        figures=figures,
        method=_method(result, page.doubt),
        inputs=inputs,
        settings=_settings_used(result, page),
    )
    return Report(html, figures)


@cache
def _template() -> Template:
    def read(name: str) -> str:
        return (files(__package__) / name).read_text(encoding="utf-8")

    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    for kind in (Figure, Table, Code):
        environment.tests[kind.__name__] = lambda block, kind=kind: isinstance(block, kind)
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    return environment.from_string(read("page.html"), {"style": read("page.css"), "script": read("page.js")})


def _method(result: Result, doubt: str) -> str:
    """The text to paste. A result that is in doubt takes its verdict along."""
    seed = getattr(result.settings, "random_state", None)
    software = ", ".join(f"{name} {version}" for name, version in versions().items())
    sentences = [
        result.summary["method"],
        doubt and result.summary["verdict"],
        "" if seed is None else f"The random seed was {seed}.",
        f"Software: {software}.",
    ]
    return " ".join(filter(None, sentences))


def _settings_used(result: Result, page: Page) -> list[tuple[str, str, str, bool]]:
    """The label, name and value of each setting that is set and had an effect, and whether that is not its default."""
    settings, used = result.settings, []
    if "outcome" in settings.specs():  # with "auto", the settings of every kind would apply
        settings = replace(settings, outcome=result.summary["outcome"])  # type: ignore[call-arg]
    for name, spec in settings.specs().items():
        value = getattr(result.settings, name)
        if settings.applies(name) and value not in (None, ()) and name not in page.unused:
            used.append((spec.label, name, _spelt(value), value != _RESOLVED.get(name, spec.default)))
    return sorted(used, key=lambda entry: not entry[-1])


def _spelt(value: Any) -> str:
    if isinstance(value, tuple):
        return first_of(value, _MOST_LISTED)
    return ("yes" if value else "no") if isinstance(value, bool) else str(value)
