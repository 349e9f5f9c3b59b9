"""Command-line options, made from the settings' declarations."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import click

from cabc_backend.jobs.job import conditions, flag
from cabc_backend.settings.declare import Settings, Spec

_COMMON = "Common options"
_METAVARS = {"column": "COLUMN", "columns": "COLUMN,...", "texts": "TEXT,...", "integers": "N,N,..."}


class Option(click.Option):
    """An option that the help lists under a section."""

    def __init__(self, *names: str, section: str = _COMMON, **details: Any) -> None:
        super().__init__(names, **details)
        self.section = section


class Command(click.Command):
    """A command whose help has the common options first, and the others by section."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = defaultdict(list, {_COMMON: []})
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (record := parameter.get_help_record(ctx)):
                sections[getattr(parameter, "section", _COMMON)].append(record)
        for title, records in sections.items():
            with formatter.section(title):
                formatter.write_dl(records)


def options_of(settings: type[Settings], first: str) -> list[Option]:
    """An option per setting, beginning with the section of the setting `first`."""
    specs = settings.specs()
    names = sorted(specs, key=lambda name: specs[name].section != specs[first].section)
    return [_option(name, specs[name]) for name in names]


def _option(name: str, spec: Spec) -> Option:
    text = " ".join([spec.help, *(f"{value}: {help}" for value, (_, help) in spec.choices.items())])
    if spec.when:
        text += f" Only if {conditions(spec)}."
    details: dict[str, Any] = {
        "help": text,
        "default": spec.default,
        "show_default": spec.default not in (None, ()),
    }
    details["section"] = spec.section if spec.advanced else _COMMON
    if spec.kind == "switch":
        return Option(f"{flag(name)}/{flag(f'no_{name}')}", **details)
    if spec.kind == "integers":
        details["default"] = ",".join(map(str, spec.default))
    types: dict[str, click.ParamType | Callable[[str], Any]] = {
        "integer": click.INT,
        "number": click.FLOAT,
        "choice": click.Choice(list(spec.choices), case_sensitive=False),
        "integers": _integers,
    }
    return Option(
        flag(name),
        type=types.get(spec.kind, click.STRING),
        multiple=spec.kind in ("texts", "columns"),
        metavar=_METAVARS.get(spec.kind),
        **details,
    )


def _integers(text: str) -> tuple[int, ...]:
    try:
        return tuple(map(int, text.replace(",", " ").split()))
    except ValueError:
        raise click.BadParameter(f"{text!r} is no list of whole numbers, such as 20,5,2.") from None
