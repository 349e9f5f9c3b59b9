"""Command-line options, made from the settings' declarations."""

from collections.abc import Callable, Sequence
from typing import Any

import click

from cabc_backend.jobs.job import FILES, conditions, flag
from cabc_backend.settings.declare import Settings, Spec
from cabc_backend.settings.sections import ORDER

_COMMON = "Common options"
_METAVARS = {
    "column": "COLUMN",
    "columns": "COLUMN,...",
    "texts": "TEXT,...",
    "integers": "N,N,...",
    "integer": "N",
    "number": "NUMBER",
}


class Option(click.Option):
    """An option that the help lists under a section, with a line for each of its `choices`."""

    def __init__(self, *names: str, section: str = _COMMON, choices: Sequence[str] = (), **details: Any) -> None:
        super().__init__(names, **details)
        self.section, self.choices = section, choices


class Command(click.Command):
    """A command whose help has the common options first, and the others under the dialogs' questions."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        options = [parameter for parameter in self.get_params(ctx) if isinstance(parameter, click.Option)]
        for title in (_COMMON, *ORDER, FILES):
            if listed := [option for option in options if getattr(option, "section", _COMMON) == title]:
                with formatter.section(title):
                    for option in listed:
                        _describe(option, ctx, formatter)


def _describe(option: click.Option, ctx: click.Context, formatter: click.HelpFormatter) -> None:
    names, text = option.get_help_record(ctx) or ("", "")
    formatter.write_text(names)
    with formatter.indentation(), formatter.indentation():
        formatter.write_text(text)
        indent = " " * formatter.current_indent
        for choice in getattr(option, "choices", ()):
            formatter.write(click.wrap_text(choice, formatter.width, f"{indent}- ", f"{indent}  ") + "\n")


def options_of(settings: type[Settings]) -> list[Option]:
    """An option per setting, by section."""
    specs, order = settings.specs(), (*ORDER, FILES)
    names = sorted(specs, key=lambda name: (order.index(specs[name].section), not specs[name].required))
    return [_option(name, specs[name]) for name in names]


def _option(name: str, spec: Spec) -> Option:
    is_conditional = spec.when and name != "event"  # which itself makes the outcome a survival time
    details: dict[str, Any] = {
        "help": f"{spec.help} Only if {conditions(spec)}." if is_conditional else spec.help,
        "default": spec.default,
        "show_default": spec.default not in (None, ()),
        "section": spec.section if spec.advanced else _COMMON,
        "choices": [f"{value}: {help}" for value, (_, help) in spec.choices.items()],
    }
    if spec.kind == "switch":
        details |= {"help": f"{details['help']}  [default: {'on' if spec.default else 'off'}]", "show_default": False}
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
