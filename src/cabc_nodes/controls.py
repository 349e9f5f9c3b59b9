"""How a setting is stored in a node, drawn in its dialog and read back.

A setting has a KNIME parameter of its own name, which a flow variable can always set, and may have more that only
serve the dialog. Values come and go as the JSON that KNIME stores; the dialog is a JSON Forms layout.
"""

import csv
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import knime.extension as knext

from cabc_backend.runtime.errors import InputError
from cabc_backend.settings.declare import Spec
from cabc_nodes import saved_paths

Json = dict[str, Any]


class Since(NamedTuple):
    """The first version that stored a setting's own parameter, and the first that stored its others."""

    own: str
    others: str


class Form(NamedTuple):
    """A dialog that is being laid out: KNIME's element and the stored value of each parameter, and the inputs."""

    elements: Mapping[str, Json]
    stored: Mapping[str, Any]
    inputs: Sequence[Any]

    def one_of(self, parameter: str, values: Sequence[Any]) -> Json:
        """The condition that a parameter has one of these values."""
        return {"scope": self.elements[parameter]["scope"], "schema": {"oneOf": [{"const": v} for v in values]}}


def with_options(element: Json, **options: Any) -> Json:
    """The element with these options added."""
    return element | {"options": element["options"] | options}


def shown_if(element: Json, conditions: list[Json]) -> Json:
    """The element, shown only while these conditions hold, as well as those that it had."""
    if "rule" in element:
        conditions = conditions + element["rule"]["condition"]["conditions"]
    if not conditions:
        return element
    return element | {"rule": {"effect": "SHOW", "condition": {"type": "AND", "conditions": conditions}}}


@dataclass(frozen=True)
class Control:
    """A setting that is one box or switch. Lists other than columns are text with commas."""

    name: str
    spec: Spec
    ports: tuple[int, ...]

    @property
    def advanced(self) -> bool:
        """Whether it shows only among the advanced settings."""
        return self.spec.advanced

    @property
    def unset(self) -> str:
        """What the dialog calls the unset state."""
        return self.spec.unset or "Automatic"

    @property
    def help(self) -> str:
        """The setting's help in the dialog's words."""
        text = self.spec.help.replace("Unset", self.unset)
        if self.spec.kind in ("integers", "texts"):
            text += " Separate them by commas."
        if self.spec.kind == "texts":
            text += " Put a name that holds a comma in double quotes."
        return text

    def parameters(self, since: Since) -> dict[str, Any]:
        """KNIME's parameters by name."""
        return {self.name: self._parameter(self.spec.label, self.spec.default, since.own)}

    def loaded(self, stored: Mapping[str, Any]) -> Json:
        """The stored values to replace on loading."""
        return {}

    def read(self, stored: Mapping[str, Any]) -> Any:
        """The setting's value for the backend."""
        return self._parsed(stored[self.name])

    def elements(self, form: Form) -> list[Json]:
        """What the dialog shows."""
        return [form.elements[self.name]]

    def has_one_of(self, form: Form, values: Sequence[Any]) -> Json:
        """The condition that the setting has one of these values."""
        return form.one_of(self.name, values)

    def described(self) -> list[dict[str, str]]:
        """The entries for the node's description, in Markdown."""
        choices = "".join(f"\n- {label}: {text}" for label, text in self.spec.choices.values())
        return [{"name": self.spec.label, "description": f"{self.help}\n{choices}"}]

    def _parameter(self, label: str, default: Any, since: str) -> Any:
        spec, text = self.spec, self.help
        limits = {"min_value": spec.minimum, "max_value": spec.maximum}
        match spec.kind:
            case "integer":
                return knext.IntParameter(label, text, int(default), **limits, since_version=since)
            case "number":
                return knext.DoubleParameter(label, text, float(default), **limits, since_version=since)
            case "switch":
                return knext.BoolParameter(label, text, default, since_version=since)
            case "choice":
                default = saved_paths.DefaultOutcome(default) if self.name == "outcome" else default
                return _choice(label, text, default, spec.choices, since)
            case "integers" | "texts":
                return knext.StringParameter(label, text, ", ".join(map(str, default)), since_version=since)
            case _:
                return knext.StringParameter(label, text, default, since_version=since)

    def _parsed(self, value: Any) -> Any:
        if self.spec.kind == "texts":
            return split_names(value)
        if self.spec.kind == "integers":
            try:
                return [int(item) for item in value.replace(",", " ").split()]
            except ValueError:
                raise InputError(
                    f"The setting {self.name} ({self.spec.label}) is {value!r}; "
                    "make it whole numbers with commas between."
                ) from None
        return value


class OptionalControl(Control):
    """A number or text that may be unset: a switch, and a box that shows while the switch is on "Custom".

    The parameter of the setting's own name is not shown. It takes what a flow variable or version 0.1.0 puts there,
    where 0 or an empty text is unset, and hands that on to the switch and the box as it is loaded. Were it the box
    itself, a number from a flow variable could not be told from one left behind the switch.
    """

    _NO_NUMBER, _NO_TEXT = -(2**31), "<as in the dialog>"

    @property
    def _switch(self) -> str:
        return f"{self.name}_choice"

    @property
    def _box(self) -> str:
        return f"{self.name}_custom"

    @property
    def _nothing(self) -> Any:
        return {"integer": self._NO_NUMBER, "number": float(self._NO_NUMBER)}.get(self.spec.kind, self._NO_TEXT)

    def parameters(self, since: Since) -> dict[str, Any]:
        spec = self.spec
        if spec.kind in ("integer", "number"):
            kind = knext.IntParameter if spec.kind == "integer" else knext.DoubleParameter
            own = kind(spec.label, self.help, self._nothing, validator=self._check, since_version=since.own)
            box = self._parameter("Value", spec.suggested or spec.minimum, since.others)
        else:
            own = knext.StringParameter(spec.label, self.help, self._nothing, since_version=since.own)
            box = self._parameter("Name" if spec.kind == "text" else "Names", "", since.others)
        choices = {"unset": (self.unset, "Needs no value."), "custom": ("Custom", "Give the value below.")}
        switch = _choice(spec.label, self.help, "unset", choices, since.others)
        return {self.name: own, self._switch: switch, self._box: box}

    def loaded(self, stored: Mapping[str, Any]) -> Json:
        given = stored.get(self.name, self._nothing)
        if given == self._nothing:
            return {}
        if self._means_unset(given):
            return {self.name: self._nothing, self._switch: "unset"}
        return {self.name: self._nothing, self._switch: "custom", self._box: given}

    def read(self, stored: Mapping[str, Any]) -> Any:
        if stored[self._switch] == "unset":
            return self.spec.default
        if stored[self._box] == "":
            raise InputError(f"{self.spec.label} is empty; fill it in, or choose {self.unset}.")
        return self._parsed(stored[self._box])

    def elements(self, form: Form) -> list[Json]:
        custom = form.one_of(self._switch, ["custom"])
        return [form.elements[self._switch], shown_if(form.elements[self._box], [custom])]

    def has_one_of(self, form: Form, values: Sequence[Any]) -> Json:
        if list(values) != [self.spec.default]:
            raise ValueError(f"A setting can depend on {self.name} only by its being unset.")
        return form.one_of(self._switch, ["unset"])

    def _means_unset(self, given: Any) -> bool:
        return given == "" or (given == 0 and self.spec.minimum != 0)

    def _check(self, given: Any) -> None:
        if given != self._nothing and not self._means_unset(given):
            self.spec.checked(self.name, given)


def split_names(text: str) -> list[str]:
    """Names with commas between, quoted as in a CSV file."""
    rows = csv.reader(text.splitlines(), skipinitialspace=True)
    return [item.strip() for row in rows for item in row if item.strip()]


def _choice(label: str, text: str, default: Any, choices: Mapping[str, tuple[str, str]], since: str) -> Any:
    styles = knext.EnumParameter.Style
    fits_in_a_row = sum(len(title) + 4 for title, _ in choices.values()) <= 48
    style = styles.VALUE_SWITCH if fits_in_a_row else styles.DROPDOWN
    options = knext.EnumParameterOptions("Options", dict(choices))
    return knext.EnumParameter(label, text, default, options, style=style, since_version=since)
