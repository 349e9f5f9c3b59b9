"""How a setting is declared and checked."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any, Literal

from cabc_backend.runtime.errors import InputError

# A column is named by a string. "integers", "texts" and "columns" are tuples.
Kind = Literal["integer", "number", "switch", "choice", "text", "column", "integers", "texts", "columns"]
ColumnType = Literal["text", "integer", "number", "boolean", "date"]


@dataclass(frozen=True)
class Spec:
    """All that an interface needs in order to offer a setting. A default of None means "unset".

    Attributes
    ----------
    section
        The question that it belongs to, from `sections`. Saved workflows do not depend on it.
    advanced
        Whether the dialog hides the setting until advanced settings are shown.
    minimum, maximum
        Inclusive bounds of a number, or of each of several.
    choices
        For a choice: value -> (label, help).
    when
        Other setting -> values: the setting has an effect only while each of the others has one of its values.
    since
        The first version that has the setting. A workflow saved by an earlier one loads with the default.
    types
        For columns: the types that a dialog offers. Empty: all.
    required
        For a column: there is no run without one, so a dialog does not offer to unset it.
    unset
        What a dialog calls the unset state. Empty: "None" for a column, and otherwise "Automatic".
    suggested
        For a number that is unset by default: where a dialog's box starts. None: at the minimum.
    """

    kind: Kind
    default: Any
    label: str
    help: str
    section: str
    advanced: bool = True
    minimum: float | None = None
    maximum: float | None = None
    choices: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    when: Mapping[str, tuple[Any, ...]] = field(default_factory=dict)
    since: str = "0.1.0"
    types: tuple[ColumnType, ...] = ()
    required: bool = False
    unset: str = ""
    suggested: float | None = None

    def checked(self, name: str, value: Any) -> Any:
        """Return `value` as a plain Python value, or raise an InputError that names the setting."""
        if value is None and self.default is None:
            return None
        if self.kind not in ("integers", "texts", "columns"):
            return self._checked_item(name, value)
        if isinstance(value, str) or not hasattr(value, "__iter__"):
            value = (value,)
        return tuple(self._checked_item(name, item) for item in value)

    def _checked_item(self, name: str, value: Any) -> Any:
        if self.kind == "switch":
            valid, wanted = value in (True, False), "true or false"
            value = bool(value) if valid else value
        elif self.kind == "choice":
            valid, wanted = (
                isinstance(value, str) and value in self.choices,
                f"one of {', '.join(self.choices)}",
            )
        elif self.kind in ("integer", "integers", "number"):
            whole = self.kind != "number"
            noun = "whole number" if whole else "number"
            wanted = f"a {noun} from {self.minimum:,} to {self.maximum:,}"
            valid = isinstance(value, Integral if whole else Real) and self.minimum <= value <= self.maximum  # type: ignore[operator]
            value = (int if whole else float)(value) if valid else value
        else:
            return str(value)
        if not valid:
            raise InputError(f"The setting {name} ({self.label}) is {value!r}; make it {wanted}.")
        return value


def setting(kind: Kind, default: Any, label: str, help: str, section: str, **details: Any) -> Any:
    """Declare a dataclass field as a setting; the arguments are those of `Spec`."""
    return field(default=default, metadata={"spec": Spec(kind, default, label, help, section, **details)})


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Base of the settings classes: an instance holds valid values only."""

    @classmethod
    def specs(cls) -> dict[str, Spec]:
        """The declared settings by name."""
        return {entry.name: entry.metadata["spec"] for entry in fields(cls)}

    def applies(self, name: str) -> bool:
        """Whether the other settings let this one have an effect."""
        return all(getattr(self, other) in values for other, values in self.specs()[name].when.items())

    def named_columns(self) -> list[str]:
        """The columns that any of the settings names."""
        specs = self.specs()
        single = [getattr(self, name) for name, spec in specs.items() if spec.kind == "column"]
        several = [column for name, spec in specs.items() if spec.kind == "columns" for column in getattr(self, name)]
        return [column for column in single if column is not None] + several

    def __post_init__(self) -> None:
        for name, spec in self.specs().items():
            object.__setattr__(self, name, spec.checked(name, getattr(self, name)))
