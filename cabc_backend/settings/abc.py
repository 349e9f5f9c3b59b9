"""Settings of ABC Analysis and ``cabc abc``."""

from dataclasses import dataclass
from typing import Any

from cabc_backend.runtime.errors import InputError
from cabc_backend.settings.declare import Settings, setting
from cabc_backend.settings.sections import ITEMS, LIMITS, RECURSION
from cabc_backend.settings.table import letter_case_setting

_AMOUNTS = ("integer", "number")
_NAMES = ("text", "integer", "boolean", "date")


def _column(label: str, text: str, **details: Any) -> str | None:
    return setting("column", None, label, text, ITEMS, advanced=False, **details)


def _percent(default: float, sets: str) -> float:
    text = f"The percentage of the total that is reached with {sets}."
    return setting(
        "number",
        default,
        f"Percent in {sets}",
        text,
        LIMITS,
        advanced=False,
        minimum=1,
        maximum=100,
        when={"limits": ("fixed",)},
    )


def _stop(label: str, text: str) -> bool:
    return setting("switch", True, label, text, RECURSION, when={"recursive": (True,)})


@dataclass(frozen=True, kw_only=True)
class ABCSettings(Settings):
    """What to classify, and where the limits lie."""

    value: str | None = _column(
        "Value column",
        "The numbers to classify, such as importances, eigenvalues, sales or unit prices.",
        types=_AMOUNTS,
        required=True,
    )
    quantity: str | None = _column("Quantity column", "Multiply each value by this column.", types=_AMOUNTS)
    item: str | None = _column(
        "Sum by item",
        "Add up the rows of each item in this column. The output then has one row per item.",
        types=_NAMES,
    )
    group: str | None = _column("Group column", "Run one analysis for each value of this column.", types=_NAMES)
    letter_case: str = letter_case_setting("items and groups", ITEMS)
    find_totals: bool = setting(
        "switch",
        True,
        "Leave out totals",
        "Give no class to rows that hold the total, a subtotal or the average of other rows.",
        ITEMS,
        since="0.2.0",
    )
    limits: str = setting(
        "choice",
        "computed",
        "Limits",
        "Where set A and set B end.",
        LIMITS,
        advanced=False,
        choices={
            "computed": ("Computed", "From the shape of the ABC curve, after Ultsch and Lötsch."),
            "fixed": ("Fixed", "At given percentages of the total, such as 80 and 95."),
        },
    )
    a_percent: float = _percent(80.0, "set A")
    b_percent: float = _percent(95.0, "sets A and B")
    shift: bool = setting(
        "switch",
        False,
        "Shift the minimum to zero",
        "Subtract the smallest value before each analysis, so that only the excess over it counts.",
        LIMITS,
    )
    recursive: bool = setting(
        "switch",
        False,
        "Repeat on set A",
        "Analyse set A again, and its set A in turn, until a stopping rule holds.",
        RECURSION,
        advanced=False,
    )
    stop_on_uniformity: bool = _stop(
        "Stop at uniform values",
        "Stop when a Kolmogorov-Smirnov test finds no evidence against a uniform distribution in set A.",
    )
    stop_on_size: bool = _stop("Stop at a small set", "Stop when set A has no more than a given number of items.")
    small_enough: int = setting(
        "integer",
        9,
        "Items in a small set",
        "A set A of at most this many items is not divided again.",
        RECURSION,
        minimum=1,
        maximum=1_000_000_000,
        when={"recursive": (True,), "stop_on_size": (True,)},
    )

    @property
    def fixed_limits(self) -> tuple[float, float] | None:
        """The fixed limits as shares of the total, or None for computed ones."""
        return (self.a_percent / 100, self.b_percent / 100) if self.limits == "fixed" else None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.limits == "fixed" and self.a_percent > self.b_percent:
            raise InputError(
                f"The setting a_percent is {self.a_percent:g} and b_percent is {self.b_percent:g}; "
                "b_percent counts sets A and B together, so make it the larger, as in 80 and 95."
            )
