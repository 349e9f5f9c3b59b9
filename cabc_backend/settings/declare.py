"""How a setting is declared and checked."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any, Literal

from cabc_backend.runtime.errors import InputError

# A column is named by a string. "integers", "texts" and "columns" are tuples.
Kind = Literal["integer", "number", "switch", "choice", "text", "column", "integers", "texts", "columns"]


@dataclass(frozen=True)
class Spec:
    """All that an interface needs in order to offer a setting. A default of None means "unset".

    Attributes
    ----------
    section
        The dialog section.
    advanced
        Whether the dialog hides the setting until advanced settings are shown.
    minimum, maximum
        Inclusive bounds of a number, or of each of several.
    choices
        For a choice: value -> (label, help).
    when
        (other setting, values): the setting has an effect only while the other has one of these values.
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
    when: tuple[str, tuple[Any, ...]] | None = None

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
            wanted = f"a {'whole ' * whole}number from {self.minimum:,} to {self.maximum:,}"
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

    def __post_init__(self) -> None:
        for name, spec in self.specs().items():
            object.__setattr__(self, name, spec.checked(name, getattr(self, name)))
