"""A finished selection: what travels from a selector to Apply Selection and Panel Predictor, and the columns it gives.

KNIME loads this to list its nodes, so the model stays text here; `prediction` reads and uses it.
"""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace

import pyarrow as pa

from cabc_backend.outcomes.kinds import KINDS
from cabc_backend.results.prediction import REMARKS
from cabc_backend.runtime.errors import InputError
from cabc_backend.runtime.fields import NUMBER, column
from cabc_backend.runtime.typed import typed
from cabc_backend.tables.names import NameIndex, counted, listed, refuse_repeats

VERSION = 2
NO_MODEL = "This selection holds no model, as those of release 0.1.0 do not; run the selector again."


@dataclass(frozen=True)
class Selection:
    """The names of the selected features, best first, and of the outcome's columns. Version 1 has the first two.

    Attributes
    ----------
    outcome
        The name of its kind.
    classes
        The labels. Of two, the second is the positive one.
    normalised
        The features whose values the normalisation changes.
    model
        The text of `model.json`.
    """

    features: tuple[str, ...]
    target: str | None = None
    event: str | None = None
    outcome: str | None = None
    classes: tuple[str, ...] = ()
    normalised: tuple[str, ...] = ()
    model: str | None = field(default=None, repr=False)

    def without_model(self) -> "Selection":
        """All that it takes to know the next node's columns."""
        return replace(self, model=None)

    def to_json(self) -> str:
        """The selection as versioned JSON."""
        return json.dumps({"version": VERSION, **asdict(self)})

    @classmethod
    def from_json(cls, text: str | bytes) -> "Selection":
        """Read what `to_json` wrote, now or in an earlier release; anything else raises an InputError."""
        try:
            content = json.loads(text)
            version = content["version"]
            if version == 1:
                content = asdict(cls(())) | {name: content[name] for name in ("features", "target")}
            if version in (1, VERSION) and (selection := typed(cls, content)).outcome in (None, *KINDS):
                return selection
        except (ValueError, LookupError, TypeError, RecursionError):
            version = VERSION
        if version in (1, VERSION):
            raise InputError("The saved selection cannot be read; run the selector again.")
        raise InputError(
            f"The selection has format version {version!r} and this release reads up to version {VERSION}; "
            "update it, or run the selector again."
        )


def prediction_schema(selection: Selection) -> pa.Schema:
    """The columns that the selection's model gives each sample."""
    if selection.outcome is None:
        raise InputError(NO_MODEL)
    predicted = [entry for entry in KINDS[selection.outcome].predictions if entry.name not in ("observed", "event")]
    labels = selection.classes if len(selection.classes) > 2 else ()
    each = [column(f"probability_{label}", NUMBER, "The probability of this class.") for label in labels]
    return pa.schema([*predicted, *each, *REMARKS])


def positions_of(names: Sequence[str], wanted: Sequence[str]) -> list[int]:
    """The position among `names` of each wanted column, or -1.

    Case and stray spaces may differ, but a column cannot stand in for a second wanted one that differs only in that.
    """
    index, spelt = NameIndex(names), set(wanted)
    found = ((name, index.get(name)) for name in wanted)
    return [-1 if at is None or (names[at] != name and names[at] in spelt) else at for name, at in found]


def reduced_columns(
    names: Sequence[str], selection: Selection, *, row_ids: str | None = None, also: Iterable[str] = ()
) -> dict[str, int]:
    """The reduced table's columns in order, each with its position among `names`.

    They are the row ids, the features, the outcome's columns if the table has them, and `also`. Features and outcome
    keep the selection's spelling, so that a model trained on the first table accepts the next.
    """
    refuse_repeats(names)
    index = NameIndex(names)
    wanted = [name for name in (*selection.features, selection.target, selection.event) if name is not None]
    positions = dict(zip(wanted, positions_of(names, wanted), strict=True))
    missing = [name for name in selection.features if positions[name] < 0]
    if missing:
        raise InputError(
            f"The table lacks {counted(len(missing), 'selected column')}, {listed(missing)}; "
            "add or rename columns so that every selected feature is there."
        )
    chosen = {} if row_ids is None else {index.find(row_ids, "id"): row_ids}
    for name, found in positions.items():
        if found >= 0:
            chosen.setdefault(found, name)
    for name in also:
        chosen.setdefault(index.find(name, "kept"), name)
    return {name: found for found, name in chosen.items()}


def reduce_table(
    table: pa.Table, selection: Selection, *, row_ids: str | None = None, also: Iterable[str] = ()
) -> pa.Table:
    """All rows of `table` with the columns that `reduced_columns` names, their types unchanged."""
    columns = reduced_columns(table.schema.names, selection, row_ids=row_ids, also=also)
    # The metadata of a table from pandas describes columns that are gone.
    return table.select(list(columns.values())).rename_columns(list(columns)).replace_schema_metadata()
