"""What ABC Analysis tells the user: its outcome, its method and its warnings."""

from typing import Any

import pyarrow as pa

from cabc_backend.abc.items import Items, value_name
from cabc_backend.abc.schemas import item_columns
from cabc_backend.settings.abc import ABCSettings
from cabc_backend.tables.names import counted, listed


def verdict(summary: dict[str, Any], settings: ABCSettings) -> str:
    """The outcome in a sentence or two."""
    text = f"Set A has {summary['n_a']:,} of {counted(summary['n_items'], 'item')}"
    if summary["n_groups"] > 1:
        text += f" in {summary['n_groups']:,} groups"
    elif summary["n_a"]:
        text += f" and holds {summary['share_a']:.1%} of the total"
    text += f"; B has {summary['n_b']:,} and C has {summary['n_c']:,}."
    if settings.recursive and summary["n_a"]:
        reason = f" (stop: {summary['stop_reason']})" if summary["stop_reason"] else ""
        text += f" The recursion ends with {counted(summary['n_selected'], 'item')}{reason}."
    return text


def method(settings: ABCSettings) -> str:
    """A paragraph on the procedure."""
    summed = "" if settings.item is None else f", summed by {settings.item},"
    each = "" if settings.group is None else f", separately for each value of {settings.group}"
    sentences = [f"The values of {value_name(settings)}{summed} were split into the sets A, B and C{each}."]
    if settings.shift:
        sentences.append("The smallest value was subtracted before each analysis.")
    if settings.limits == "fixed":
        sentences.append(
            f"By falling value, set A ended with the item that reached {settings.a_percent:g}% of the "
            f"positive total and set B with the one that reached {settings.b_percent:g}%."
        )
    else:
        sentences.append(
            "The limits were computed from the ABC curve of the positive values, with monotone cubic "
            "interpolation (Ultsch and Lötsch 2015)."
        )
    sentences.append("Equal values were kept in one set.")
    if settings.recursive:
        stops = ["no longer shrank"]
        if settings.stop_on_size:
            stops.append(f"had at most {counted(settings.small_enough, 'item')}")
        if settings.stop_on_uniformity:
            stops.append("was consistent with a uniform distribution (Kolmogorov-Smirnov p > 0.05)")
        sentences.append(
            f"The analysis was repeated on set A (Lötsch and Ultsch 2023) until that {' or '.join(stops)}."
        )
    return " ".join(sentences)


def warnings(items: Items, summary: dict[str, Any], output: pa.Schema, settings: ABCSettings) -> list[str]:
    """What the user should know about the input, given the schema of the items table."""
    name, found = value_name(settings), []
    if not summary["n_positive"]:
        found.append(f"No value of {name!r} is positive, so all items are in set C.")
    elif not settings.shift and (count := summary["n_items"] - summary["n_positive"]):
        found.append(
            f"{name!r} is zero or negative for {counted(count, 'item')}. "
            "Such items are flagged, put in set C and left out of the total."
        )
    if items.n_missing:
        fate = "get no class" if settings.item is None else "add nothing to their item"
        found.append(f"{name!r} is missing in {counted(items.n_missing, 'row')}. Such rows {fate}.")
    if items.n_rows is not None and (count := int(items.n_rows[items.unnamed].sum())):
        found.append(
            f"{settings.item!r} is missing in {counted(count, 'row')}. "
            "Their sum is listed without a class and left out of the total."
        )
    if count := len(items.total_rows):
        found.append(
            f"Found {counted(count, 'row')} with the total of other rows, first in row {items.total_rows[0] + 1:,}. "
            "Such rows are flagged, and get no class; turn off find_totals if they are items."
        )
    if items.merged:
        found.append(
            "Names that differ only in case or spaces count as one, under the first spelling. "
            f"This concerns {listed(items.merged, 10)}; set letter_case to keep if they must stay apart."
        )
    if items.apart and settings.letter_case == "auto":
        found.append(
            "Names that differ only in case stay apart, as symbols do. "
            f"This concerns {listed(items.apart, 10)}; set letter_case to ignore if they are the same."
        )
    added = item_columns(settings)
    renamed = [new for field, new in zip(added, output.names[-len(added) :], strict=True) if new != field.name]
    if renamed:
        found.append(
            f"The table already has columns with some of the result's names; they are unchanged, and the new "
            f"ones are {listed(renamed, 10)}."
        )
    return found
