"""Make a node's dialog from settings classes, and settings from the dialog's values.

A section of the dialog is a parameter group, so a setting is saved as ``<section>/<name>``. A KNIME
parameter cannot be unset or hold numbers in a list: 0, an empty text or no column stands for "unset", and
lists other than columns are text with commas.
"""

import csv
from collections import defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple, TypeVar

import knime.extension as knext

from cabc_backend.runtime.errors import InputError
from cabc_backend.settings.declare import Settings, Spec
from cabc_backend.settings.methods import RUN
from cabc_backend.settings.table import DATA

S = TypeVar("S", bound=Settings)

MOST_OFFERED = 2000  # columns of one type in a list; KNIME sends each to the dialog once per control
_UNSET = {"integer": 0, "number": 0.0, "text": "", "column": knext.ColumnParameter.NONE}
_UNSET_WORDS = {"integer": "0", "number": "0", "text": "Empty", "texts": "Empty"}


class Controls(NamedTuple):
    """The controls for one settings class.

    They offer the columns of the inputs `ports`. If `optional`, their section shows only with such an input.
    """

    settings: type[Settings]
    ports: tuple[int, ...] = (0,)
    optional: bool = False

    def columns(self, context: knext.DialogCreationContext) -> knext.Schema:
        """The columns on offer: of a very wide table, the first and last of each type."""
        specs = context.get_input_specs()
        columns = {column.name: column for port in self.ports for column in specs[port] or ()}
        by_type = defaultdict(list)
        for column in columns.values():
            by_type[str(column.ktype)].append(column.name)
        half = MOST_OFFERED // 2
        hidden = {name for names in by_type.values() for name in names[half:-half]}
        return knext.Schema.from_columns([column for name, column in columns.items() if name not in hidden])

    def connected(self, context: knext.DialogCreationContext) -> bool:
        """Whether a table is at one of the ports."""
        return any(context.get_input_specs()[port] is not None for port in self.ports)


class Dialog:
    """The base of a node. A subclass names its controls: ``class Node(Dialog, controls=[...])``.

    `added` gives the version of each setting that the node's first release lacked, as in ``{"folds": "0.2.0"}``.
    Workflows saved before that version then load with the setting's default.
    """

    def __init_subclass__(cls, controls: list[Controls] | None = None, added: dict[str, str] | None = None) -> None:
        for key, group in _groups(controls or [], added or {}).items():
            setattr(cls, key, group)
            group.__set_name__(cls, key)

    def read(self, settings: type[S]) -> S:
        """The dialog's values as settings; raises an InputError if they do not fit together."""
        values = {
            name: _from_dialog(name, spec, getattr(getattr(self, _key(spec.section)), name))
            for name, spec in settings.specs().items()
        }
        return settings(**values)

    def guess(self, context: knext.ConfigurationContext, settings: type[S], name: str, column: str) -> None:
        """Fill in a column that the user has not chosen, and say so."""
        spec = settings.specs()[name]
        setattr(getattr(self, _key(spec.section)), name, column)
        context.set_warning(f"{spec.label}: guessed {column!r}. Open the dialog to choose another.")


def _key(section: str) -> str:
    return section.lower().replace(" ", "_")


def _groups(controls: list[Controls], added: dict[str, str]) -> dict[str, Any]:
    """The sections by key. The data comes first, and advanced sections and controls last."""
    specs = {name: spec for part in controls for name, spec in part.settings.specs().items()}
    parts = {name: part for part in controls for name in part.settings.specs()}
    since = dict.fromkeys(specs, "0.0.0") | added
    parameters = {name: _parameter(spec, parts[name], since[name]) for name, spec in specs.items()}
    sections: dict[str, list[str]] = defaultdict(list)
    for name in sorted(specs, key=lambda name: _place(specs[name])):
        sections[specs[name].section].append(name)
        if conditions := _conditions(specs[name], specs, parameters):
            parameters[name].rule(knext.And(*conditions), knext.Effect.SHOW)
    groups = {}
    for section, names in sections.items():
        members = type(section, (), {name: parameters[name] for name in names})
        oldest = min((since[name] for name in names), key=knext.Version.parse_version)
        group = knext.parameter_group(section, since_version=oldest, is_advanced=specs[names[0]].advanced)(members)()
        if (part := parts[names[0]]).optional:
            group.rule(knext.DialogContextCondition(part.connected), knext.Effect.SHOW)
        groups[_key(section)] = group
    return groups


def _place(spec: Spec) -> tuple[bool, ...]:
    return spec.section != DATA, spec.advanced, spec.section == RUN


def _conditions(spec: Spec, specs: Mapping[str, Spec], parameters: Mapping[str, Any]) -> list[knext.OneOf]:
    """What must hold for a setting to apply: its own condition, and that of the setting it depends on."""
    if spec.when is None:
        return []
    other, values = spec.when
    return [knext.OneOf(parameters[other], list(values)), *_conditions(specs[other], specs, parameters)]


def _parameter(spec: Spec, part: Controls, since: str) -> Any:
    default = _UNSET[spec.kind] if spec.default is None else spec.default
    text = spec.help.replace("Unset", _UNSET_WORDS.get(spec.kind, "None"))
    label, shared = spec.label, {"is_advanced": spec.advanced, "since_version": since}
    match spec.kind:
        case "integer" | "number":
            kind, plain = (knext.IntParameter, int) if spec.kind == "integer" else (knext.DoubleParameter, float)
            lowest = min(default, spec.minimum)  # type: ignore[type-var]
            return kind(label, text, plain(default), min_value=lowest, max_value=spec.maximum, **shared)
        case "switch":
            return knext.BoolParameter(label, text, default, **shared)
        case "choice":
            options = knext.EnumParameterOptions("Options", dict(spec.choices))
            style = knext.EnumParameter.Style.VALUE_SWITCH
            return knext.EnumParameter(label, text, default, options, style=style, **shared)
        case "text":
            return knext.StringParameter(label, text, default, **shared)
        case "integers" | "texts":
            text += " Separate them by commas."
            text += " Put a name that holds a comma in double quotes." * (spec.kind == "texts")
            return knext.StringParameter(label, text, ", ".join(map(str, default)), **shared)
        case "column":
            offer = {"include_none_column": True, "schema_provider": part.columns}
            return knext.ColumnParameter(label, text, default_value=default, **offer, **shared)
        case "columns":
            parameter = knext.MultiColumnParameter(label, text, port_index=part.ports[-1], **shared)
            parameter._schema_provider = part.columns  # unlike ColumnParameter, it takes no such argument
            return parameter


def _from_dialog(name: str, spec: Spec, value: Any) -> Any:
    if spec.default is None and value in (None, _UNSET[spec.kind]):
        return None
    if spec.kind == "texts":
        rows = csv.reader(value.splitlines(), skipinitialspace=True)
        return [item.strip() for row in rows for item in row if item.strip()]
    if spec.kind == "integers":
        try:
            return [int(item) for item in value.replace(",", " ").split()]
        except ValueError:
            raise InputError(
                f"The setting {name} ({spec.label}) is {value!r}; make it whole numbers with commas between."
            ) from None
    return value
